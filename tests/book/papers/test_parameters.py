import pytest

from swarmbook.papers.parameters import with_parameters
from swarmbook.runs import runs_of
from swarmfs.datasets import load_dataset
from swarmfs.experiments import Bajer, Grid, Method, Xie, load_results
from swarmfs.experiments.tasks import cells_of
from swarmfs.optimizers import SCA

OWN_CLASS = """
from dataclasses import dataclass
from swarmfs.optimizers import Optimizer

@dataclass(frozen=True, kw_only=True)
class Guess(Optimizer):
    def search(self, problem, rng):
        yield problem.uniform(rng, self.population)
"""
LONGER = Method("de", variant="longer", max_evaluations=9000)
EXPERIMENTS = {
    "first": [Grid(Xie(), ["sonar"], ["de", LONGER], 30), Grid(Xie(), ["wdbc"], ["de"], 10)],
    "second": [Grid(Bajer(), ["wine"], ["sca", Method("sca", SCA(population=5), "small")], 25)],
}


def test_without_parameters_nothing_changes():
    assert with_parameters(EXPERIMENTS) == EXPERIMENTS


def test_a_declared_set_keeps_its_grid_and_a_new_one_joins_the_first():
    asked = with_parameters(EXPERIMENTS, datasets="wdbc, vehicle", optimizers="DE")
    assert list(asked) == ["first"]
    assert [(grid.datasets, grid.runs) for grid in asked["first"]] == [
        (["vehicle"], 30),
        (["wdbc"], 10),
    ]


def test_a_budget_scales_a_methods_own_and_keeps_the_papers_settings():
    before, after = (
        cells_of(each["first"])[1]
        for each in (EXPERIMENTS, with_parameters(EXPERIMENTS, max_evaluations=100))
    )
    assert after.protocol.max_evaluations == 300
    assert after.method.select == before.method.select


def test_a_users_table_and_class_run_into_their_folder(tmp_path):
    wine = load_dataset("wine")
    wine.X.assign(kind=wine.y).to_csv(tmp_path / "mine.csv", index=False)
    (tmp_path / "guess.py").write_text(OWN_CLASS)
    optimizers = ["SCA", "jaya", f"{tmp_path / 'guess.py'}:Guess"]
    asked = with_parameters(
        EXPERIMENTS, f"{tmp_path / 'mine.csv'}, sonar", optimizers, 2, 40, "kind"
    )
    rows = runs_of("second", asked["second"], tmp_path, n_jobs=1)
    budgets = rows.groupby("method")["n_evaluations"].mean().to_dict()
    assert budgets == {"sca": 40, "sca small": 40, "jaya": 40, "Guess": 30}
    assert len(load_results("second", tmp_path)) == 16


def test_a_wrong_optimiser_is_named():
    with pytest.raises(ValueError, match="Did you mean"):
        with_parameters(EXPERIMENTS, optimizers="psova3")
