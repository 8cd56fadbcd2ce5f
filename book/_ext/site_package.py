"""The site carries its own package, and each notebook's page says how to run it with that."""

import os
import subprocess
import sys
import tomllib
from html import escape
from pathlib import Path
from urllib.parse import urlparse

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
STEM = f"{PROJECT['name'].replace('-', '_')}-{PROJECT['version']}"
WHEEL, ARCHIVE = f"{STEM}-py3-none-any.whl", f"{STEM}.tar.gz"
BOX = '<div class="highlight-bash notranslate"><div class="highlight"><pre>{}</pre></div></div>'
PLACE = "<!-- how to install -->"  # a prose page gets the instructions here


def build_package(app, error):
    if error is None and app.builder.name == "html":
        command = ["-m", "build", "--no-isolation", "--outdir", Path(app.outdir, "download")]
        done = subprocess.run(
            [sys.executable, *command, app.srcdir], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"The package did not build.\n{done.stdout}{done.stderr}")


def how_to_install(link, notebook=""):
    commands = f'pip install "{WHEEL}[lab]"\njupyter lab {notebook}'.rstrip()
    where = " beside the notebook" if notebook else ""
    return (
        f"<p>Save {link(f'download/{WHEEL}', 'the package')}{where}"
        ". In that folder, with Python 3.11 or later:</p>"
        f"{BOX.format(escape(commands))}"
        "<p>Do not install <code>swarmfs</code> by name: that name on PyPI is someone else's. "
        f"{link(f'download/{ARCHIVE}', 'The source archive')} has every notebook, and the "
        "<code>make</code> commands.</p>"
    )


def online_links(path):
    """Links to the source and to Colab, if the build was told the repository's address."""
    if not (repository := escape(os.environ.get("SWARMFS_REPOSITORY", "").rstrip("/"))):
        return ""
    colab = f"https://colab.research.google.com/github{urlparse(repository).path}/blob/main/{path}"
    install = f'%pip install "{PROJECT["name"]}[notebooks] @ git+{repository}"'
    return (
        f'<p>See <a href="{repository}/blob/main/{path}">the source</a>, or '
        f'<a href="{colab}">open it in Colab</a> and first run:</p>'
        f"{BOX.format(install)}"
    )


def offer_download(app, pagename, templatename, context, doctree):
    def link(path, text):
        return f'<a download href="{context["pathto"](path, resource=True)}">{text}</a>'

    if context.get("page_source_suffix") == ".ipynb":
        path = f"{pagename}.ipynb"
        block = (
            f'<div class="notebook-links">{link(f"_sources/{path}", "Download this notebook")}'
            f"<details><summary>How to run it</summary>{how_to_install(link, Path(path).name)}"
            f"{online_links(path)}</details></div>"
        )
        context["body"] = context["body"].replace("</h1>", f"</h1>{block}", 1)
    elif PLACE in context.get("body", ""):
        context["body"] = context["body"].replace(PLACE, how_to_install(link))


def setup(app):
    app.connect("html-page-context", offer_download)
    app.connect("build-finished", build_package)
    return {"parallel_read_safe": True}
