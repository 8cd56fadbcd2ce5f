"""The README's figures are those of the stored runs."""

import re
from pathlib import Path

import nbformat

from swarmbook.papers import findings
from swarmbook.studies.default_search import UNSEEN

ROOT = Path(__file__).resolve().parents[2]
README = " ".join((ROOT / "README.md").read_text("utf-8").split())


def test_the_findings_are_as_computed():
    computed = findings.headlines() | {"default": findings.default_search(UNSEEN)}
    for key in ("lead", "split", "bajer", "default"):
        assert " ".join(computed[key].split()) in README


def test_the_speeds_are_those_that_the_speed_chapter_computes():
    cells = nbformat.read(ROOT / "notebooks/experiments/speed.ipynb", 4).cells
    shown = [out.get("data", {}) for cell in cells for out in cell.get("outputs", [])]
    table = next(each["text/markdown"] for each in shown if "text/markdown" in each)
    rows = [line for line in table.splitlines() if "cross_val_score" in line or "library" in line]
    assert len(rows) == 3
    for line in [table.splitlines()[0], *rows]:
        assert line in README
    assert len(re.findall(r"\*\*[\d.]+\*\*", README)) == "".join(rows).count("**") // 2
