import numpy as np
import pytest

from swarmbook.chapters import ablation, own_table
from swarmbook.chapters.declaration import Ablation, only, switch
from swarmbook.chapters.own_table import UnusableTableError, on_own_table, show_own_table
from swarmbook.display import explore
from swarmfs.datasets import load_dataset
from swarmfs.experiments import Grid, Xie
from swarmfs.optimizers import PSO, PSOVA1

ALONE = only(PSOVA1, mirroring=True)
ABLATION = Ablation(ALONE, {"mirroring": switch("mirroring")}, PSO(), {"Added": (ALONE, PSO())})
GRID = Grid(Xie(max_evaluations=60), ["sonar"], ABLATION.methods, 20)


@pytest.fixture
def wine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = load_dataset("wine")
    return table.X.assign(kind=table.y)


def test_blank_cells_and_text_are_read_and_the_results_stand_apart(wine, monkeypatch):
    wine.iloc[3, 0] = np.nan
    wine.assign(site=np.resize(["north", "south"], len(wine))).to_csv("my_wine.csv", index=False)
    shown = []
    monkeypatch.setattr(explore, "display", lambda it, raw: shown.append(it.get("text/plain", "")))
    for module in ablation, own_table:
        monkeypatch.setattr(module, "markdown", shown.append)
    runs_of = own_table.runs_of
    monkeypatch.setattr(own_table, "runs_of", lambda *given: runs_of(*given, n_jobs=1))
    show_own_table(ABLATION, GRID, 2, "my_wine.csv", target="kind", groups=None)
    heading, figure, _, table = shown
    assert heading.startswith(r"### Your results on my\_wine")
    assert figure.startswith("On 2 splits of my_wine")
    assert r"| my\_wine" in table
    assert "sonar" not in "".join(shown)


def test_a_blank_is_filled_from_the_training_rows_alone(wine):
    wine.iloc[::4, 0] = np.nan
    wine.to_csv("wine.csv", index=False)
    grid = on_own_table(GRID, "wine.csv", target="kind")
    protocol, data = grid.protocol, grid.protocol.load(grid.datasets[0])
    train, test = protocol.hold_out(
        data, np.arange(len(wine)), 0.3, protocol.split_seed(data.name, 0)
    )
    before = protocol.split(data, 0).training.X
    data.X[test] *= 100
    np.testing.assert_array_equal(protocol.split(data, 0).training.X, before)
    blank = np.isnan(data.X[train, 0])
    assert before[blank, 0] == pytest.approx(np.median(before[~blank, 0]))


def test_a_subjects_rows_stay_on_one_side(wine):
    wine.assign(who=np.arange(len(wine)) // 4).to_csv("wine.csv", index=False)
    assert on_own_table(GRID, "wine.csv", target="kind", groups="who").protocol.grouped


@pytest.mark.parametrize(
    ("file", "target", "says"),
    [
        ("wine.csv", "alcohol", "'alcohol' is a quantity.* Set target to a column of classes"),
        ("wine.csv", "kynd", "Did you mean 'kind'"),
        ("gone.csv", "kind", "gone.csv"),
        ("lone.csv", "kind", "lone.* cannot be split|one row"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_table_that_cannot_be_used_is_refused_in_one_line(wine, file, target, says):
    wine.to_csv("wine.csv", index=False)
    wine.assign(kind=[7, *wine["kind"][1:]]).to_csv("lone.csv", index=False)
    with pytest.raises(UnusableTableError, match=says) as caught:
        on_own_table(GRID, file, target=target)
    (line,) = caught.value._render_traceback_()
    assert "\n" not in line
