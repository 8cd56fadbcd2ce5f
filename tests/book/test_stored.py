"""The runs in data/results, against the notebooks' declarations and the code as it is now."""

from functools import cache

import pytest

from swarmbook.reproduce import declared
from swarmbook.runs import split
from swarmfs.datasets import load_dataset
from swarmfs.experiments.store import DATA, RESULTS, Store
from swarmfs.experiments.tasks import cells_of

EXPERIMENTS = sorted({path.stem for path in RESULTS.glob("*.parquet")} - {"speed", "agreement"})


@cache
def cells():
    return {name: cells_of(grids) for name, grids in declared().items()}


def test_every_declared_experiment_has_a_file():
    assert sorted(cells()) == EXPERIMENTS


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_a_file_holds_its_declared_runs_and_no_others(experiment):
    rows = Store(experiment).read()
    found, lacking = split(cells()[experiment], rows)
    assert [cell.labels for cell in lacking] == []
    assert len(found) == len(rows)
    assert rows.groupby("dataset")["data"].nunique().eq(1).all()


@pytest.mark.parametrize(
    ("experiment", "dataset"),
    [
        ("xie2021", "sonar"),
        ("xie2021_ordered", "ionosphere_33"),
        ("bajer2020", "ionosphere"),
        ("bundled", "wine"),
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
    chosen = [cell for cell in cells()[experiment] if cell.labels["dataset"] == dataset]
    assert len(chosen) == len(stored) > 0
    for cell in chosen:
        (row,) = split([cell], stored)[0].to_dict("records")
        data = cell.protocol.load(dataset)
        again = cell.identity(1, data) | cell.protocol.run(data, cell.method.select, 1, row["seed"])
        del again["seconds"], again["settings"]
        for column, value in again.items():
            expected = row[column]
            expected = expected if isinstance(value, str | bytes) else pytest.approx(expected, 1e-6)
            assert value == expected, f"{column} of {cell.labels} is stale"


def test_a_main_grid_holds_the_papers_whole_budget():
    runs = {name: sum(cell.runs for cell in each) for name, each in cells().items()}
    assert runs["xie2021"] == 13 * (17 + 4) * 30
    assert runs["bajer2020"] == 14 * (7 + 1 + 10 + 4) * 25
    assert runs["xie2021_functions"] == 11 * 10 * 30 * 4


def test_the_data_folder_is_under_40_megabytes():
    assert sum(path.stat().st_size for path in DATA.rglob("*.*")) < 40e6
