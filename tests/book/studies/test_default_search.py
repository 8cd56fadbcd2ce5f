"""The default search's stored runs, against the code as it is now."""

import pytest

from swarmbook.studies import default_search
from swarmfs.experiments import load_results
from swarmfs.experiments.store import CELL
from swarmfs.experiments.tasks import cells_of


@pytest.fixture(scope="module")
def stored():
    return load_results("default_search")


@pytest.mark.parametrize("dataset", ["ionosphere", "vehicle"])
def test_a_run_of_every_method_comes_out_as_stored(stored, dataset):
    rows = stored[stored["run"] == 1].set_index(CELL).sort_index()
    for cell in cells_of(default_search.with_rivals([dataset], wide=False)):
        row = rows.loc[tuple(cell.labels.values())]
        again = cell.protocol.run(cell.protocol.load(dataset), cell.method.select, 1, row["seed"])
        assert cell.settings == row["settings"]
        assert (again["mask"], again["test_accuracy"]) == (row["mask"], row["test_accuracy"])


def test_every_cell_is_whole(stored):
    one_run_each = stored["dataset"].str.fullmatch(r"(xor|parity) \d+")
    assert one_run_each.sum() == 2 * default_search.RUNS
    assert stored[~one_run_each].groupby(CELL).size().eq(default_search.RUNS).all()
    assert stored["error"].isna().all()
