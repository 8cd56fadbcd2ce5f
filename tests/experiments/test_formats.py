"""Results that users stored must open in every later release. Never edit a file under formats/."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from swarmbook.comparison.yardsticks import FILTER
from swarmfs.experiments import Grid, Method, Xie, load_results, run_experiment, unpack_masks
from swarmfs.experiments.store import FORMAT_VERSION
from swarmfs.experiments.tasks import cells_of
from swarmfs.optimizers import PSOVA2


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_version_opens_whole(version):
    rows = load_results("trial", Path(__file__).parent / "formats" / str(version))
    wine = rows[rows["dataset"] == "wine"]
    assert wine["optimizer"].tolist() == ["filter", "filter", "pso", "pso"]
    assert (wine["test_accuracy"] * 54).round().tolist() == [53, 50, 49, 53]
    assert unpack_masks(wine).sum(axis=1).tolist() == [6, 5, 5, 5]
    assert wine["curve"].iloc[2][-1] == pytest.approx(0.8975)
    assert rows["value"].dropna().tolist() == pytest.approx([94.763168])
    assert rows["error"].isna().all()


def test_version_1_runs_still_match_after_a_new_default_field(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parent / "formats/1/trial.parquet", tmp_path)
    later = dataclasses.make_dataclass("Xie", [("shuffle", bool, True)], bases=(Xie,), frozen=True)
    later.__module__ = "swarmfs.moved"
    monkeypatch.setattr(Xie, "run", None)  # nothing may be made again
    grid = Grid(later(max_evaluations=60), ["wine"], ["pso", FILTER], 2)
    rows = run_experiment("trial", grid, tmp_path, progress=False)
    assert (rows["test_accuracy"] * 54).round().tolist() == [49, 53, 53, 50]
    assert not (tmp_path / "superseded").exists()
    (cell, _) = cells_of(
        dataclasses.replace(grid, protocol=later(shuffle=False, max_evaluations=60))
    )
    assert not cell.made(rows["settings"][0])


def test_psova2s_version_1_runs_are_those_of_a_g_per_coordinate():
    (now,) = cells_of(Grid(Xie(), ["wine"], ["psova2"], 1))
    (then,) = cells_of(Grid(Xie(), ["wine"], [Method("psova2", PSOVA2(one_step=False))], 1))
    text = now.settings.replace("one_step=True, ", "").replace("one_coefficient=False, ", "")
    assert (then.made(text), now.made(text)) == (True, False)
