import base64
import re

import numpy as np
import pandas as pd
import pytest

from swarmbook.comparison import plots as comparison
from swarmbook.display import notebook
from swarmbook.display.style import png
from swarmbook.papers import pages
from swarmbook.papers.results import Results
from swarmfs.experiments import Grid, Method, Xie, run_experiment

HOSTILE = "=$a_{ & <b>$"


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    for module in (pages, notebook):
        monkeypatch.setattr(module, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


def test_a_bar_joins_each_largest_group_within_the_critical_difference():
    # Four methods on ten sets: the critical difference is 1.48, so only neighbours are joined.
    means = pd.DataFrame(np.tile([0.6, 0.9, 0.7, 0.8], (10, 1)), columns=[*"dacb"])
    ax = comparison.rank_diagram(means, "").axes[0]
    assert [text.get_text() for text in ax.texts] == [*"abcd"]
    bars = [segment[:, 1].round().tolist() for segment in ax.collections[-1].get_segments()]
    assert bars == [[0, 1], [1, 2], [2, 3]]


def test_a_users_names_stay_text(shown, tmp_path):
    frame = pd.DataFrame({"method": [HOSTILE], "mean": [0.5]})
    assert png(comparison.dot_plot(frame, HOSTILE, "score"))  # as a formula it would not parse
    pages.show_table(frame, "scores", folder=tmp_path)
    assert r"=\$a\_\{ \& \<b\>\$" in shown[0]["text/markdown"]
    linked = base64.b64decode(re.search(r'base64,([^"]+)', shown[1]["text/html"])[1])
    assert linked == (tmp_path / "scores.csv").read_bytes()
    assert linked.decode("utf-8-sig").splitlines() == ["method,mean", f"'{HOSTILE},0.5"]
    assert r"=\$a\_\{ \& <b>\$ & 0.500 \\" in pages.latex(frame.set_index("method"), "Scores.")


def test_wins_and_losses_have_a_direction():
    tests = pd.DataFrame(
        {"gain": [0.1, 0.1, -0.1, 0], "p": [0.01, 0.2, 0.01, 1], "p_holm": [0.04, 0.4, 0.06, 1]}
    )
    counts = pages.wins_and_losses(tests.assign(p_paired=np.nan, pair="a"), "pair")
    assert counts.loc["a"].tolist() == [4, "2 / 1", "1 / 1", "1 / 0"]


def test_coverage_names_missing_and_failed_cells_and_marks_stand_ins(shown, tmp_path):
    broken = Method("broken", lambda training, scorer: [True])
    made = Grid(Xie(max_evaluations=30), ["wine"], ["pso", broken], 1)
    rows = run_experiment("trial", made, tmp_path, progress=False)
    pages.coverage(Results.of([Grid(made.protocol, ["wine", "sonar"], made.methods, 1)], rows))
    said = shown[0]["text/markdown"]
    for part in (
        "3 of this grid's 4 cells",
        "broken on wine",
        "every method on sonar (stand-in)",
        "one boolean per column",
    ):
        assert part in said
