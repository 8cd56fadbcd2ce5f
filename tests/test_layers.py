"""Imports point down the map in book/reference/contributing.md, and make no circle."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAP = (ROOT / "book/reference/contributing.md").read_text("utf-8").split("## A map")[1]
LEVEL = {
    part: level
    for level, row in enumerate(re.findall(r"^\| (`.*?) \|", MAP.split("\n## ")[0], re.MULTILINE))
    for part in re.findall(r"`(?:book/)?(\w+)", row)
}
MODULES = {
    ".".join(path.relative_to(top.parent).with_suffix("").parts): path.read_text("utf-8")
    for top in (ROOT / "swarmfs", ROOT / "book/swarmbook")
    for path in top.rglob("*.py")
}


def imports(module, source):
    """The project's modules that this source imports, in any of Python's ways."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names += [f"{base}.{alias.name}" for alias in node.names]
    found = set()
    for name in names:
        parent = name.rpartition(".")[0]
        choices = name, f"{name}.__init__", parent, f"{parent}.__init__"
        found.update([each for each in choices if each in MODULES][:1])
    return found


def level(module):
    top, part, *_ = module.split(".")
    return (
        -1 if part == "__init__" and top == "swarmfs" else LEVEL[part if top == "swarmfs" else top]
    )


def upward(module, source):
    return {each for each in imports(module, source) if level(each) < level(module)}


@pytest.mark.parametrize(
    "source",
    [
        "from swarmfs import search",
        "from swarmfs import SwarmSelector",
        "import swarmfs.selector",
        "from ..search import Run",
        "def late():\n    from swarmbook.display import style",
    ],
)
def test_an_upward_import_is_seen_however_it_is_written(source):
    assert upward("swarmfs.fitness.knn", source)


def test_imports_point_down():
    library = {name: text for name, text in MODULES.items() if name.startswith("swarmfs.")}
    assert {name: up for name, text in library.items() if (up := upward(name, text))} == {}


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: imports(name, source) for name, source in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, source in MODULES.items():
        for name in re.findall(r"^(?:class )?([A-Z][a-z]\w*)(?: =|\(|:)", source, re.MULTILINE):
            homes[name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_importing_the_package_loads_no_plotting_or_notebook_library():
    code = "import sys, swarmfs; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"matplotlib", "IPython", "ipywidgets", "dask"} & set(loaded.stdout.split())
