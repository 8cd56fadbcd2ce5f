import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from swarmbook.chapters import ablation
from swarmbook.chapters.ablation import Study, cell, compare
from swarmbook.chapters.ablation_panels import Runs
from swarmbook.chapters.ablations import ABLATIONS, DATASETS, EXPERIMENT, PROTOCOL, RUNS, grids
from swarmbook.display import explore
from swarmfs.assessment.measures import Interval
from swarmfs.datasets import load_dataset
from swarmfs.experiments import load_results, run_experiment
from swarmfs.experiments.tasks import Grid
from swarmfs.optimizers import PSOVA1, PSOVA2


def test_the_stored_runs_are_exactly_those_declared():
    stored = load_results(EXPERIMENT)
    cells = [(*cell.labels.values(), cell.settings) for cell in grids()[0].cells()]
    counts = stored.groupby(["protocol", "dataset", "optimizer", "variant", "settings"]).size()
    assert counts.to_dict() == dict.fromkeys(cells, RUNS)
    assert stored["error"].isna().all()
    assert (stored.groupby(["dataset", "run"])["split_seed"].nunique() == 1).all()


def test_stored_runs_come_out_the_same_again(tmp_path):
    methods = [ABLATIONS[name].arm() for name in ("gaussian_leader", "psova1", "psova2", "fitness")]
    again = run_experiment("again", Grid(PROTOCOL, DATASETS, methods, 1), tmp_path, progress=False)
    stored = again[["dataset", "optimizer", "variant", "run"]].merge(load_results(EXPERIMENT))
    columns = ["mask", "test_accuracy", "search_score", "n_distinct"]
    assert len(again) == 12
    pd.testing.assert_frame_equal(again[columns], stored[columns], check_dtype=False)


def test_a_switchboard_starts_as_the_published_swarm():
    assert ABLATIONS["psova1"].arm().select == PSOVA1()
    assert ABLATIONS["psova2"].arm().select == PSOVA2()


def test_a_live_run_equals_the_stored_one():
    study = Study("gaussian_leader", live_runs=2)
    method = study.ablation.arm(leader_step=0.3)
    live, stored = study._run("sonar", method), study.runs("sonar", method, 2)
    assert [*live.rows["mask"]] == [*stored.rows["mask"]]


def test_only_held_out_intervals_are_widened():
    noise = np.array([-1, 1] * 10)
    scores = {"search_score": 0.8, "test_accuracy": 0.8, "n_selected": 9, "n_test": 3, "n_train": 7}
    base = pd.DataFrame(scores, range(20))
    better = 0.81 + 0.01 * noise
    changed = base.assign(search_score=better, test_accuracy=better, n_selected=6 + noise)

    plain = ttest_rel(100 * better, np.full(20, 80)).confidence_interval()
    assert Runs(changed).interval("search_score", Runs(base))[1:3] == pytest.approx(plain)
    row = compare("T", {"wine": (Runs(changed), Runs(base))}).splitlines()[-1]
    assert [entry.startswith("**") for entry in row.split(" | ")[1:]] == [True, False, True]


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((0.8, -0.03, 1.7), "+0.8 (−0.03 to +1.7)"),
        ((0.7, 0.012, 1.3), "**+0.7 (+0.01 to +1.3)**"),
        ((-0.2, -0.5, -0.00004), "**−0.2 (−0.5 to −0.00004)**"),
        ((0.02, 0.01, 0.03), "**+0.02 (+0.01 to +0.03)**"),
        ((-0.04, -1.1, 1.0), "0.0 (−1.1 to +1.0)"),
        ((0.0, 0.0, 0.0), "0.0 (0.0 to 0.0)"),
    ],
)
def test_an_interval_shows_on_which_side_of_zero_it_ends(interval, text):
    assert cell(Interval(*interval, p=np.nan)).replace("\xa0", " ") == text


def test_scores_that_differ_in_their_last_bits_are_equal():
    scores = {"test_accuracy": 0.8, "n_selected": 9, "n_test": 3, "n_train": 7}
    one, other = (
        Runs(pd.DataFrame(scores | {"search_score": s}, range(5))) for s in (0.3, 0.1 * 3)
    )
    assert one.interval("search_score", other)[:3] == (0, 0, 0)


def test_the_readers_own_table_runs_live(tmp_path, monkeypatch):
    wine = load_dataset("wine")
    wine.X.assign(kind=wine.y).to_csv(tmp_path / "my_wine.csv", index=False)
    shown = []
    monkeypatch.setattr(explore, "display", lambda bundle, raw: shown.append(bundle["text/plain"]))
    monkeypatch.setattr(ablation, "markdown", shown.append)
    study = Study("mirroring", str(tmp_path / "my_wine.csv"), "kind", live_runs=2)
    study.explore()
    study.findings()
    assert shown[0].startswith("Run live on 2 splits of my_wine")
    assert r"my\_wine" in shown[1]
    assert "sonar" not in "".join(shown)
