import numpy as np
import pytest
from scipy.optimize import differential_evolution

from swarmfs import minimize
from swarmfs.optimizers import External
from swarmfs.search import search_subsets

BOX = [(-5, 5)] * 3


def test_it_evaluates_what_the_library_would_alone_until_the_budget_is_spent():
    seeds, alone = [], []

    def run(f, bounds, seed):
        seeds.append(seed)
        differential_evolution(f, bounds, seed=seed, tol=0, maxiter=20, polish=False)

    result = minimize(lambda x: x @ x, BOX, optimizer=External(run), max_evaluations=200)
    run(lambda x: alone.append(x @ x) or x @ x, BOX, seeds[0])
    assert len(alone) > result.nfev == 200
    assert result.history == pytest.approx(np.minimum.accumulate(alone[:200]))


def test_a_library_that_swallows_errors_is_still_stopped_and_cleans_up():
    ended = []

    def run(f, bounds, seed):
        try:
            while True:
                try:
                    f(np.full((7, len(bounds)), 99.0))
                except Exception:
                    continue
        finally:
            ended.append(True)

    result = minimize(np.sum, BOX, optimizer=External(run), max_evaluations=30)
    assert (result.nfev, result.x.tolist(), ended) == (30, [5, 5, 5], [True])


def test_it_may_finish_early_and_an_empty_subset_has_a_finite_cost():
    costs = []

    def run(f, bounds, seed):
        costs.extend([f(bounds[:, 1]), f(bounds[:, 0])])

    result = search_subsets(lambda masks: masks.mean(axis=1), 4, optimizer=External(run))
    assert (result.stopped, result.n_evaluations, result.mask.sum()) == ("finished", 2, 4)
    assert costs == pytest.approx([-1, 1e30])


def test_the_librarys_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        minimize(np.sum, BOX, optimizer=External(lambda *_: 1 / 0), max_evaluations=5)
