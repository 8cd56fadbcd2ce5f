import warnings
from types import SimpleNamespace

import pytest

from swarmbook.display import notebook
from swarmbook.display.style import figure, literal, png

FIRST = "data = 'wine'\nmax_features = None\nseed = 0\n"


def check_after(monkeypatch, *cells, known=("data", "max_features", "seed")):
    shell = SimpleNamespace(user_ns={"In": ["", *cells, "check_parameters(...)"]})
    monkeypatch.setattr(notebook, "get_ipython", lambda: shell)
    monkeypatch.setattr(notebook.logging, "getLogger", lambda name="": notebook.logging.Logger(""))
    try:
        notebook.check_parameters(*known)
    finally:
        monkeypatch.undo()


@pytest.mark.parametrize(
    "cells",
    [
        [FIRST + "max_feature = 3"],
        [FIRST.replace("max_features", "max_feature")],
        [FIRST, "# Parameters\nmax_feature = 3"],
        [FIRST + "max_feature = 3", "# Parameters\ndata = 'sonar'\nseed = 1"],
        [FIRST, "result = 1", "oops(", FIRST + "max_feature = 3", "print(seed)"],
    ],
    ids=["added", "changed", "papermill", "added, under papermill", "second Run All"],
)
def test_a_misspelt_parameter_is_an_error_on_every_route(monkeypatch, cells):
    with pytest.raises(ValueError, match=r"'max_feature'. Did you mean 'max_features'\?"):
        check_after(monkeypatch, *cells)


def test_a_mended_slip_a_helper_and_later_cells_pass(monkeypatch):
    helper = "home = 'tables'\n" + FIRST.replace("'wine'", "home + '/a.csv'")
    check_after(monkeypatch, FIRST + "sead = 3", helper, "seed, other = 1, 2")


def test_chinese_names_are_drawn():
    fig, ax = figure()
    ax.set_yticks([0, 1], [literal("年龄"), literal("혈압 ($)")])
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each glyph that it draws as a box
        png(fig)
