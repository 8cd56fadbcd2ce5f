"""The verdict rules on made-up runs, where the right verdicts are known."""

import re
from itertools import product
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from docutils.nodes import make_id

from swarmbook.papers import claims_bajer, claims_xie
from swarmbook.papers.findings import whole_experiments
from swarmbook.papers.pages import beside, report
from swarmbook.papers.reported import BAJER_SETS, FAMILIES, RIVALS, STAND_INS, XIE_SETS
from swarmbook.papers.tables import swarm_tests
from swarmbook.papers.verdicts import Claim, Evidence, Topic, verdict
from swarmfs.experiments import load_results
from swarmfs.experiments.functions import FUNCTIONS
from swarmfs.experiments.store import Store

CHAPTERS = Path(__file__).parents[3] / "notebooks/experiments"
PAPERS = {"xie": claims_xie.TOPICS, "bajer": claims_bajer.TOPICS}
# Best first. On made-up runs in these orders, the papers' claims about order all hold.
STEPS = [f"psova{n}{steps}" for steps in ("", " 1+2+3", " 1+2", " 1") for n in (2, 1)]
XIE = [*dict.fromkeys(["psova2", "psova1", "de", "bbpsova", "sca", *RIVALS])]
BAJER = ["mu-plus-lambda", "de", "jaya", "abc", "woa N=70", "pso c1=2.0412", "sca N=70", "sga"]
BAJER += [
    name for name in dict.fromkeys(["sca", "woa", *np.concatenate(FAMILIES)]) if name not in BAJER
]
ABOUT_ORDER = {
    "xie": ["1a", "1b", "1c", "1d", "1e", "1f", "2", "3", "7", "8", "9", "10", "11"],
    "bajer": ["1", "2", "3", "4", "5", "12", "14", "15", "16"],
}


def made_up(sets, order, sign, protocol="xie"):
    labels = product(sets, enumerate(order), range(5))
    rows = pd.DataFrame(
        [(name, method, run, -sign * place) for name, (place, method), run in labels],
        columns=["dataset", "method", "run", "score"],
    )
    turned = rows["dataset"].isin(STAND_INS) & (protocol == "xie")
    score = 0.5 + rows["score"].mask(turned, -rows["score"]) / 100
    return rows.assign(
        protocol=protocol,
        variant="default",
        split_seed=rows["run"],
        test_accuracy=score + rows["run"] / 1e4,
        test_f1=score,
        value=1 - score,
        curve=[np.full(100, each) for each in score],
        n_train=70,
        n_test=30,
        n_features=8,
        n_selected=4,
        mask=b"\xf0",
    )


def judged(paper, sign):
    xie = made_up(XIE_SETS.values(), XIE, sign)
    bajer = made_up(BAJER_SETS.values(), BAJER, sign, "bajer")
    runs = {
        "xie2021": xie,
        "xie2021_ordered": xie[xie["dataset"] == "arcene"],
        "xie2021_ablation": made_up(["voice", "seizure"], [*STEPS, "pso"], sign),
        "xie2021_functions": made_up(FUNCTIONS, [*STEPS, "pso"], sign, "centred"),
        "bajer2020": bajer,
        "bajer2020_readings": bajer,
    }
    found = pd.concat(topic.judge(runs) for topic in PAPERS[paper])
    return found.drop_duplicates("claim").set_index("claim").loc[ABOUT_ORDER[paper]]


@pytest.mark.parametrize("paper", PAPERS)
def test_claims_about_order_follow_the_runs(paper):
    ordered, upside_down = judged(paper, 1), judged(paper, -1)
    assert (ordered["held"] == ordered["cases"]).all()
    assert (ordered["paper"] > 0.75).all()
    calibrated = ordered.index.isin(["9", "10", "11"]) & (paper == "xie")
    assert set(ordered.loc[~calibrated, "verdict"]) == {"reproduced"}
    assert set(ordered.loc[calibrated, "verdict"]) <= {"calibrated: agrees"}
    assert set(upside_down.loc[~calibrated, "verdict"]) == {"not reproduced"}
    assert set(upside_down.loc[calibrated, "verdict"]) <= {"calibrated: disagrees"}


def test_the_rule_includes_its_thresholds():
    agreements = [(0.82 - 0.5) / 0.4, 0.79, (2 / 3 - 0.5) / 0.5, 0.33]
    assert [*map(verdict, agreements)] == [
        "reproduced",
        *["partly reproduced"] * 2,
        "not reproduced",
    ]


def test_a_verdict_shows_its_value_and_says_if_it_changes_with_the_reading():
    claim = Claim(
        "1", "All hold.", Evidence("Table 1", "page.ipynb#table"), "rows", lambda t: t["x"]
    )
    counts = {"a": 10, "b": 7, "c": 10}
    readings = {name: pd.DataFrame({"x": np.arange(10) < n}) for name, n in counts.items()}
    for names, changes in ("abc", True), ("ac", False):
        topic = Topic("Topic", "", [claim], [], lambda names=names: {n: readings[n] for n in names})
        text = report(topic, topic.judge({}), "paper")
        assert 'id="paper-1"' in text
        assert "**Reproduced** (a; c). 10 of 10" in text
        assert ("changes with the reading" in text) == changes
        assert (
            "7 of 10 cases hold, 70% against the paper's 100%: agreement 0.40" in text
        ) == changes


def test_every_claim_links_to_a_heading_that_exists():
    for claim in (claim for topics in PAPERS.values() for t in topics for claim in t.claims):
        page, anchor = claim.evidence.link.split("#")
        text = "\n".join(cell.source for cell in nbformat.read(CHAPTERS / page, 4).cells)
        headings = re.findall(r"^#+ (.*)", text.replace("'", ""), re.M)
        assert anchor in map(make_id, headings), claim.text


@pytest.mark.parametrize(
    ("spoil", "whole"),
    [
        (lambda rows: rows, True),
        (lambda rows: rows[1:], False),
        (lambda rows: rows.assign(n_evaluations=60), False),
        (lambda rows: rows.assign(data="another table"), False),
    ],
)
def test_a_folder_is_judged_only_where_it_has_the_whole_grid(tmp_path, spoil, whole):
    spoil(load_results("xie2021_ablation")).to_parquet(Store("xie2021_ablation", tmp_path).path)
    runs = whole_experiments(tmp_path)
    assert list(runs) == ["xie2021_ablation"] * whole
    assert (claims_xie.ABLATION.judge(runs)["verdict"] == "runs missing").all() != whole


def test_a_figure_stands_beside_the_papers_where_it_has_one():
    ours, papers = pd.DataFrame({"a": [1234.5, 0.01234]}), pd.DataFrame({"a": [99.96]})
    assert beside(ours, papers, "g")["a"].tolist() == ["1,230 (100)", "0.0123"]


@pytest.mark.parametrize(("protocol", "paired"), [("xie", True), ("xie_ordered", False)])
def test_runs_on_one_split_get_no_test_across_splits(protocol, paired):
    tests = swarm_tests(made_up(["voice"], XIE, 1, protocol))
    assert tests["low"].notna().tolist() == [paired] * 30
