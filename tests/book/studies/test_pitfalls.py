"""The stored runs of "How a search fools itself", and the facts that the chapter states."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from swarmbook.studies import pitfalls
from swarmfs.datasets import Table, load_dataset
from swarmfs.experiments import load_results
from swarmfs.experiments.store import CELL
from swarmfs.experiments.tasks import cells_of


@pytest.fixture(scope="module")
def stored():
    return load_results("pitfalls")


def outside(name):
    try:
        return load_dataset(name, download=False)
    except (OSError, ValueError):
        pytest.skip(f"{name} is not bundled; set SWARMFS_DATA")


def heart_grids():
    outside("heart_72")
    return pitfalls.heart_grids()


SAMPLES = {
    "noise": lambda: [pitfalls.noise_grid(100, n_tables=1)],
    "budget": lambda: [replace(pitfalls.budget_grid(), datasets=["sonar"])],
    "genes": lambda: [replace(pitfalls.gene_grid(), datasets=["khan_83"])],
    "heart": heart_grids,
    "coins": lambda: [
        replace(grid, datasets=grid.datasets[:1])
        for grid in pitfalls.coin_grids(outside("parkinsons"))
    ],
}


@pytest.mark.parametrize("part", SAMPLES)
def test_a_run_of_every_method_comes_out_as_stored(stored, part):
    rows = stored[stored["run"] == 0].set_index(CELL).sort_index()
    for cell in cells_of(SAMPLES[part]()):
        if cell.protocol.max_evaluations > 3000:
            continue
        row, data = rows.loc[tuple(cell.labels.values())], cell.protocol.load(cell.dataset)
        again = cell.protocol.run(data, cell.method.select, 0, row["seed"])
        assert (cell.settings, data.digest) == (row["settings"], row["data"])
        for column in again.keys() - {"seconds", "curve"}:
            assert again[column] == pytest.approx(row[column]), f"{column} of {cell.labels}"


def test_every_cell_is_whole(stored):
    family = stored["dataset"].str.replace(r" \d+$", "", regex=True)  # one run per made-up table
    assert stored.assign(dataset=family).groupby(CELL).size().eq(pitfalls.RUNS).all()
    assert stored["error"].isna().all()


def test_the_recorded_columns_agree_with_scikit_learn():
    grid = pitfalls.noise_grid(100, n_tables=1)
    split = grid.protocol.split(grid.protocol.load(grid.datasets[0]), 0)
    X, y, knn, mask = split.training.X, split.training.y, KNeighborsClassifier(), np.arange(100) < 7

    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    leaked = cross_val_score(knn, X[:, mask], y, cv=folds).mean()
    assert pitfalls.new_folds(split, mask) == pytest.approx({"leaked": leaked})

    top = SelectKBest(k=7).fit(X, y).get_support()
    assert pitfalls.equal_size_filter(split, mask) == {
        "filter_accuracy": pytest.approx(
            knn.fit(X[:, top], y).score(split.X_test[:, top], split.y_test)
        ),
        "filter_mask": np.packbits(top).tobytes(),
    }


def test_a_coin_is_tossed_once_for_each_subject():
    subjects = pd.Series(np.tile(np.arange(20), 3))
    table = Table(pd.DataFrame(np.eye(60)), pd.Series(np.zeros(60)), subjects, "made up")
    by_row, by_subject = pitfalls.coin_grids(table)
    assert (by_row.protocol.grouped, by_subject.protocol.grouped) == (False, True)
    assert len({tuple(each.y) for each in by_row.datasets}) == pitfalls.RUNS
    assert all(each.y.groupby(subjects).nunique().eq(1).all() for each in by_row.datasets)


def test_heart_has_the_same_splits_with_and_without_its_leak(stored):
    heart = stored[stored["dataset"] == "heart_72"]
    assert heart.groupby("run")["split_seed"].nunique().eq(1).all()
    widths = heart.groupby("variant")["n_features"].unique().map(list)
    assert widths.to_dict() == {"default": [72], "no angiography": [62]}


def test_hearts_class_is_a_function_of_its_angiography_columns():
    heart = outside("heart_72")
    assert heart.X.columns[pitfalls.ANGIOGRAPHY.index].tolist() == pitfalls.ANGIOGRAPHY.tolist()
    narrowed = heart.X == 2
    arteries = ["ladprox laddist diag", "cxmain ramus om1 om2", "rcaprox rcadist"]
    count = sum(narrowed[parts.split()].any(axis=1) for parts in arteries)
    assert np.where(narrowed["lmt"], 4, count).tolist() == heart.y.astype(int).tolist()
