"""The runs in data/results, against the code as it is now."""

import numpy as np
import pytest

from swarmbook.papers.grids import EXPERIMENTS
from swarmbook.papers.results import stored_results
from swarmfs.datasets import load_dataset
from swarmfs.experiments.store import CELL, DATA, Store
from swarmfs.experiments.tasks import cells_of


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_grid_is_stored_whole_with_its_declared_settings(experiment):
    rows = Store(experiment).read()
    assert stored_results(experiment).cells["whole"].all()
    declared = {
        (*cell.labels.values(), cell.settings) for cell in cells_of(EXPERIMENTS[experiment])
    }
    assert set(rows[[*CELL, "settings"]].itertuples(index=False, name=None)) <= declared
    assert rows["error"].isna().all()
    assert rows.groupby("dataset")["data"].nunique().eq(1).all()


@pytest.mark.parametrize(
    ("experiment", "dataset"),
    [
        ("xie2021", "sonar"),
        ("bajer2020", "ionosphere"),
        ("crossover", "sonar"),
        ("xie2021_readings", "wdbc"),
        ("xie2021_functions", "griewank"),
        ("xie2021_ablation", "voice"),
        ("grouped", "voice"),
    ],
)
def test_a_run_of_every_method_comes_out_as_stored(experiment, dataset):
    if dataset == "voice":
        try:
            load_dataset(dataset, download=False)
        except (OSError, ValueError):
            pytest.skip("voice is not bundled; set SWARMFS_DATA")
    stored = Store(experiment).read().query("dataset == @dataset and run == 1")
    assert len(stored)
    cells = {tuple(cell.labels.values()): cell for cell in cells_of(EXPERIMENTS[experiment])}
    for row in stored.to_dict("records"):
        cell = cells[tuple(row[label] for label in CELL)]
        data = cell.protocol.load(dataset)
        again = cell.identity(1, data) | cell.protocol.run(data, cell.method.select, 1, row["seed"])
        del again["seconds"]
        for column, value in again.items():
            expected = row[column]
            expected = expected if isinstance(value, str | bytes) else pytest.approx(expected, 1e-6)
            assert value == expected, f"{column} of {cell.labels} is stale"


def test_a_main_grid_holds_the_papers_whole_budget():
    runs = {name: sum(cell.runs for cell in cells_of(grids)) for name, grids in EXPERIMENTS.items()}
    assert runs["xie2021"] == 13 * (17 + 4) * 30
    assert runs["bajer2020"] == 14 * (7 + 1 + 10 + 4) * 25
    assert runs["xie2021_functions"] == 11 * 10 * 30 * 4


def test_the_data_folder_is_under_40_megabytes():
    assert np.sum([path.stat().st_size for path in DATA.rglob("*.*")]) < 40e6
