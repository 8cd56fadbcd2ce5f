import pytest

from swarmbook import reproduce as entry
from swarmbook.papers.request import Request
from swarmfs.datasets import load_dataset
from swarmfs.experiments import Grid, Xie, load_results

OWN_CLASS = """
from dataclasses import dataclass
from swarmfs.optimizers import Optimizer

@dataclass(frozen=True, kw_only=True)
class Guess(Optimizer):
    def search(self, problem, rng):
        yield problem.uniform(rng, self.population)
"""


def test_by_default_nothing_is_run(tmp_path):
    results = Request.of({"output": tmp_path, "unrelated": 1}).results("encoding")
    assert results.cells["whole"].all()
    assert not list(tmp_path.iterdir())


def test_a_users_table_and_class_run_into_their_folder(tmp_path):
    wine = load_dataset("wine")
    wine.X.assign(kind=wine.y).to_csv(tmp_path / "mine.csv", index=False)
    (tmp_path / "guess.py").write_text(OWN_CLASS)
    request = Request(
        datasets=f"{tmp_path / 'mine.csv'}, sonar",
        target="kind",
        optimizers=["SCA", "sfe", f"{tmp_path / 'guess.py'}:Guess"],
        runs=2,
        max_evaluations=40,
        output=tmp_path / "out",
        progress=False,
    )
    budgets = request.results("bajer2020").means("n_evaluations")
    assert budgets.shape == (2, 7)  # SCA brings its five population sizes
    assert budgets.iloc[0][["sca", "sca N=70", "sfe", "Guess"]].tolist() == [40, 40, 40, 30]
    assert len(load_results("bajer2020", tmp_path / "out")) == 28


def test_a_new_optimiser_meets_the_stored_runs_on_their_splits(tmp_path):
    request = Request(optimizers="jaya", datasets="sonar", runs=2, output=tmp_path, progress=False)
    name, results = request.beside_stored("xie2021")
    assert name == "jaya"
    assert set(load_results("xie2021", tmp_path)["optimizer"]) == {"jaya"}
    assert {"jaya", "psova2", "filter"} <= set(results.rows["method"])
    assert results.rows.groupby("run")["split_seed"].nunique().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"datasets": "wine"}, "Unknown data set of xie2021"),
        ({"runs": 31}, "has only 30"),
        ({"optimizers": "psova3"}, "Did you mean"),
        ({"optimizers": "swarmfs.optimizers:PSOVA3"}, "Unknown class 'PSOVA3'. Did you mean"),
    ],
)
def test_a_wrong_parameter_is_named(tmp_path, parameters, message):
    with pytest.raises(ValueError, match=message):
        Request(**{"optimizers": "pso", "output": tmp_path} | parameters).beside_stored("xie2021")


def test_the_command_runs_what_it_can_and_names_what_it_cannot(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("SWARMFS_DATA", raising=False)
    small = Grid(Xie(max_evaluations=30), [load_dataset("wine")], ["pso", "de"], 2)
    monkeypatch.setitem(entry.STORED, "small", lambda: [small])
    monkeypatch.setitem(entry.STORED, "absent", lambda: [Grid(Xie(), ["alon"], ["pso"], 2)])
    options = ["--folder", str(tmp_path), "--n-jobs", "1"]

    assert entry.main(["absent", "small", *options, "--skip", "de"]) == 1
    said = capsys.readouterr().out
    assert said.count("Skipping alon") == 1
    assert "small: 1 of 2 cells are whole" in said
    assert entry.main(["Small", *options]) == 0
    assert entry.main(["default_search", "small", *options]) == 1
    assert "Skipping default_search: Put oh0.wc.arff in" in capsys.readouterr().out
    assert len(load_results("small", tmp_path)) == 4
