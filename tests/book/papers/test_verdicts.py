"""The verdict rules on made-up runs, where the right verdicts are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from swarmbook.papers import claims_bajer, claims_xie
from swarmbook.papers.grids import EXPERIMENTS
from swarmbook.papers.reported import STAND_INS
from swarmbook.papers.results import Results, method_name
from swarmbook.papers.verdicts import judge_all, verdict
from swarmfs.experiments.tasks import cells_of

# Best first. On made-up runs in this order, the papers' claims about order all hold.
XIE_ORDER = [
    "psova2",
    "psova1",
    *(f"psova{n} {steps}" for steps in ("1+2+3", "1+2", "1") for n in (2, 1)),
    "psova1 mirroring",
]
BAJER_ORDER = [
    "de",
    "mu-plus-lambda",
    "jaya",
    "abc",
    "woa N=70",
    "pso c1=2.0412",
    "sca N=70",
    "sga",
    "sca",
    "woa",
    "pso",
]


def made_up(experiment, order, runs=5):
    grids = [replace(grid, runs=runs) for grid in EXPERIMENTS[experiment]]
    rows = []
    for cell in cells_of(grids):
        name = method_name(cell.method.name, cell.method.variant)
        score = 0.9 - 0.01 * (order.index(name) if name in order else len(order))
        score = 1.8 - score if cell.dataset in STAND_INS and experiment == "xie2021" else score
        rows += [
            {**cell.labels, "settings": cell.settings, "run": run, "split_seed": run}
            | {"test_accuracy": score + run / 1e4, "test_f1": score, "value": 1 - score}
            | {"curve": np.full(100, score)}
            for run in range(runs)
        ]
    rows = pd.DataFrame(rows).assign(
        error=None, n_train=70, n_test=30, n_features=72, mask=b"\xf0" * 9
    )
    return grids, rows


@pytest.fixture(scope="module")
def runs():
    names = {"xie2021": XIE_ORDER, "xie2021_ablation": XIE_ORDER, "xie2021_functions": XIE_ORDER}
    return {
        name: made_up(name, order) for name, order in (names | {"bajer2020": BAJER_ORDER}).items()
    }


def judged(claims, runs, change=lambda rows: rows):
    stored = {name: Results.of(grids, change(rows)) for name, (grids, rows) in runs.items()}
    return judge_all(claims, stored).set_index("text")


@pytest.mark.parametrize(
    ("share", "expected"),
    [
        (1, "reproduced"),
        (0.82, "reproduced"),
        (0.81, "partly reproduced"),
        (0.64, "partly reproduced"),
        (0.63, "not reproduced"),
        (0, "not reproduced"),
    ],
)
def test_the_rule_measures_from_chance_to_the_papers_share(share, expected):
    assert verdict(share, paper_share=0.9, chance=0.5) == expected


def test_every_paper_share_is_well_above_chance():
    for claim in claims_xie.CLAIMS + claims_bajer.CLAIMS:
        assert claim.paper_cases().mean() > claim.chance + 0.2, claim.text


def test_claims_about_order_follow_the_runs(runs):
    def reversed_scores(rows):
        flipped = {name: -rows[name] for name in ("test_accuracy", "test_f1", "value", "curve")}
        return rows.assign(**flipped)

    claims = claims_xie.CLAIMS + claims_bajer.CLAIMS
    ordered, upside_down = judged(claims, runs), judged(claims, runs, reversed_scores)
    about_order = ordered["source"].isin(
        [f"Table {n}" for n in (2, 3, 4, 5, 6, 7, 10, 11)] + ["Figures 4, 5"]
    ) & (ordered["chance"] > 0)
    assert about_order.sum() == 19
    assert (ordered["held"] == ordered["cases"])[about_order].all()
    calibrated = ordered["source"] == "Table 11"
    assert set(ordered.loc[about_order & ~calibrated, "verdict"]) == {"reproduced"}
    assert set(ordered.loc[calibrated, "verdict"]) == {"calibrated"}
    assert set(upside_down.loc[about_order, "verdict"]) == {"not reproduced"}
    assert ordered.loc["DE ends the search with the best validation F1.", "held"] == 6
    assert ordered.loc["WOA ends the search with the worst validation F1.", "held"] == 5


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows, one: rows[~one],
        lambda rows, one: rows.assign(error=np.where(one, "MemoryError", None)),
        lambda rows, one: rows.assign(settings=rows["settings"].mask(one, "other")),
    ],
)
def test_one_bad_run_withholds_the_verdict(runs, spoil):
    def change(rows):
        return spoil(rows, rows.eval("dataset == 'seizure' and optimizer == 'gwo' and run == 2"))

    found = judged(claims_xie.CLAIMS[:1], {"xie2021": runs["xie2021"]}, change).iloc[0]
    assert found[["verdict", "so_far", "missing", "sets"]].tolist() == [
        "runs missing",
        "reproduced",
        1,
        9,
    ]


def test_without_runs_there_is_no_verdict(runs):
    found = judged(claims_xie.CLAIMS + claims_bajer.CLAIMS, runs, lambda rows: rows[:0])
    assert set(found["verdict"]) == {"runs missing", "not testable"}
    assert found["so_far"].isna().all()
