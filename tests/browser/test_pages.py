"""Every page of the built book is whole, and each check here catches the fault it is for."""

import filecmp
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).resolve().parents[2]
PAGES = re.findall(r"(?:root|file): *([\w/-]+)", (ROOT / "_toc.yml").read_text())
PHONE = 400
MARKUP = re.compile(r"\$\$|\$[^$\s]*[\\_^][^$]*\$|\\[a-z]+\{|\*\*\w[^*]{0,200}\*\*")

READ_PAGE = """async () => {
    await window.MathJax?.startup?.promise;
    const article = document.querySelector("article.bd-article") ?? document.body;
    const all = (selector, within = article) => [...within.querySelectorAll(selector)];
    const prose = article.cloneNode(true);
    all("pre, code, script, style, .math, .sig", prose).forEach(e => e.remove());
    return {
        links: all("a[href], link[href], img[src]", document).map(e => e.href ?? e.src),
        images: all("img").map(e => [e.src, e.alt]),
        // MathJax sets an unknown command in red, and reports nothing.
        formulas: all(".math:not(:has(mjx-container)), mjx-merror, mtext[mathcolor=red]")
            .map(e => e.textContent),
        prose: prose.textContent,
        width: document.documentElement.scrollWidth,
    };
}"""


def file_of(address):
    return Path(url2pathname(urlsplit(address).path))


@cache
def anchors(file):
    return {"", *re.findall(r'\sid="([^"]+)"', file.read_text("utf-8"))}


def leads_somewhere(address, site):
    """Whether a link stays whole when the site moves. Outside links are not fetched."""
    parts = urlsplit(address)
    if parts.scheme == "data":
        return bool(parts.path.partition(",")[2])
    if parts.scheme != "file":
        return parts.scheme in ("http", "https") and bool(parts.netloc)
    file = file_of(address)
    if not (file.is_relative_to(site) and file.is_file()):
        return False
    return not parts.fragment or unquote(parts.fragment) in anchors(file)


def flaws(page, site):
    """What is wrong with the open page, in words."""
    seen = page.evaluate(READ_PAGE)
    for link in set(seen["links"]):
        if not leads_somewhere(link, site):
            yield f"broken link: {link}"
    for formula in seen["formulas"]:
        yield f"formula not set: {formula}"
    for markup in MARKUP.findall(seen["prose"]):
        yield f"raw markup: {markup}"
    for _, alt in seen["images"]:
        if len(alt.split()) < 3:
            yield f"no real alt text: {alt!r}"
    if seen["width"] > page.viewport_size["width"]:
        yield f"too wide: {seen['width']} pixels"
    files = [file_of(a) for a in [page.url, *dict(seen["images"])] if a.startswith("file:")]
    if (size := sum(file.stat().st_size for file in files if file.exists())) > 3_000_000:
        yield f"too heavy: {size:,} bytes"


def test_every_notebook_is_in_the_book():
    notebooks = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/[!.]*/*.ipynb")]
    names = {path.relative_to(ROOT).with_suffix("").as_posix() for path in notebooks}
    assert names <= set(PAGES)


@pytest.mark.parametrize("name", [*PAGES, "search", "genindex"])
def test_page_is_whole_on_a_phone(name, visit, page, site):
    visit(name, width=PHONE)
    assert list(flaws(page, site)) == []
    if (notebook := ROOT / f"{name}.ipynb").exists():
        address = page.locator(".notebook-links > a").evaluate("link => link.href")
        assert filecmp.cmp(file_of(address), notebook, shallow=False), "is the site out of date?"


PLANTED = {
    '<a href="gone.html">a</a>': "broken link: .*gone.html",
    '<a href="../references.html#nobody">a</a>': "broken link: .*#nobody",
    '<a href="/book/references.html">a</a>': "broken link: file:///book/",
    f'<a href="{(ROOT / "LICENSE").as_uri()}">a</a>': "broken link: .*LICENSE",
    '<a download href="data:text/plain;base64,">a</a>': "broken link: data:",
    '<img src="gone.png" alt="a lost picture" loading="lazy" hidden>': "broken link: .*gone.png",
    '<img src="../../_static/favicon.svg" alt="logo">': "no real alt text: 'logo'",
    '<link rel="stylesheet" href="gone.css">': "Failed to load resource: .*FILE_NOT_FOUND",
    '<script src="https://example.invalid/a.js"></script>': "outside request: ",
    "<script>undeclared()</script>": "script error: .*undeclared",
    r'<span class="math">\(\nosuch\)</span>': "formula not set: .*nosuch",
    r'<span class="math">\(x^1^2\)</span>': "formula not set: ",
    '<span class="math">never typeset</span>': "formula not set: never typeset",
    "<p>**bold**</p>": r"raw markup: \*\*bold",
    "<p>$x_i$</p>": r"raw markup: \$x_i",
    "<style>body { min-width: 900px; }</style>": "too wide: ",
    f"<!-- {' ' * 3_000_000} -->": "too heavy: ",
}


def test_each_planted_fault_is_caught(page, site, faults, tmp_path):
    sound = site / "book/reference/notation.html"
    html = sound.read_text("utf-8").replace("<head>", f'<head><base href="{sound.as_uri()}">')
    spoilt = tmp_path / "spoilt.html"
    spoilt.write_text(html.replace("</article>", "".join(PLANTED) + "</article>"), "utf-8")
    page.set_viewport_size({"width": PHONE, "height": 900})
    page.goto(spoilt.as_uri())
    found = [*flaws(page, site), *faults]
    faults.clear()
    for pattern in PLANTED.values():
        matches = [flaw for flaw in found if re.match(pattern, flaw)]
        assert matches, f"{pattern} is not among {found}"
        found.remove(matches[0])
