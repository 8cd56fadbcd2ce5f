from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

from swarmfs import minimize
from swarmfs.fitness.subsets import SubsetSpace
from swarmfs.optimizers import Optimizer, Stopped
from swarmfs.search import Control, search_subsets

WEIGHTS = np.array([0.5, -0.2, 0.3, 0.0, -0.1, 0.05, 0.0, 0.15])


class Additive:
    def __init__(self, interrupt_at=None):
        self.asked, self.interrupt_at = [], interrupt_at

    def __call__(self, masks):
        if self.interrupt_at is not None and len(self.asked) >= self.interrupt_at:
            raise KeyboardInterrupt
        self.asked += map(tuple, masks)
        return (masks @ WEIGHTS).round(9)


def search(scorer=None, space=8, **options):
    options = {"optimizer": "random", "random_state": 0} | options
    return search_subsets(scorer or Additive(), space, **options)


def test_finds_the_smallest_best_subset_and_the_exact_front():
    result = search(max_evaluations=6000)
    assert result.mask.tolist() == (WEIGHTS > 0).tolist()
    every = np.array(list(product([False, True], repeat=8)))
    best = [(every[every.sum(axis=1) == size] @ WEIGHTS).max() for size in (1, 2, 3, 4)]
    assert result.front.n_features.tolist() == [1, 2, 3, 4]
    assert result.front.score.tolist() == pytest.approx(best)
    assert np.stack(result.front["mask"]) @ WEIGHTS == pytest.approx(best)


def test_repeats_and_empty_subsets_count_but_are_not_scored():
    scorer = Additive()
    result = search(scorer, max_evaluations=1000)
    assert len(set(scorer.asked)) == len(scorer.asked) == result.n_distinct < 256
    assert all(any(mask) for mask in scorer.asked)
    assert result.n_evaluations == len(result.history) == 1000
    assert (result.history.query("n_features == 0").fitness == -np.inf).sum() > 0


def test_history_follows_the_fittest():
    history = search(max_evaluations=100, fitness="xie").history
    assert history.best_fitness.tolist() == history.fitness.cummax().tolist()
    expected = 0.9 * history.best_score + 0.1 / history.best_n_features
    assert history.best_fitness.tolist() == pytest.approx(expected.tolist())


def test_a_fitness_may_be_a_plain_function_of_numbers():
    result = search(fitness=lambda score, size, n: score if size == 6 else -1)
    assert result.mask.sum() == 6


@pytest.mark.parametrize("seed", range(10))
def test_a_budget_of_one_still_answers(seed):
    result = search(lambda masks: [1.0], 1, max_evaluations=1, random_state=seed)
    assert result.mask.tolist() == [True]


@pytest.mark.parametrize("optimizer", ["pso", "psova1", "psova2"])
def test_every_candidate_is_legal(optimizer):
    scorer = Additive()
    space = SubsetSpace(8, unit_of=[0, 0, 1, 2, 3, 4, 5, 6], forced=[3], min_size=3, max_size=4)
    result = search(scorer, space, optimizer=optimizer, max_evaluations=600)
    assert all(m[0] == m[1] and m[4] and 3 <= sum(m) <= 4 for m in scorer.asked)
    assert np.flatnonzero(result.mask).tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("control", "stopped", "spent"),
    [
        (Control(max_time=1e-9, batch_size=4), "time", 1),
        (Control(callback=lambda run: run.n_evaluations > 40), "callback", 60),
        (Control(batch_size=7), "budget", 100),
    ],
)
def test_stopping(control, stopped, spent):
    result = search(control=control, max_evaluations=100)
    assert (result.stopped, result.n_evaluations) == (stopped, spent)


def test_patience_counts_from_the_last_gain():
    result = search(control=Control(patience=50, batch_size=1))
    assert result.stopped == "patience"
    assert result.n_evaluations == result.history.fitness.idxmax() + 1 + 50


def test_batch_size_does_not_change_the_search():
    whole = search(optimizer="psova1", max_evaluations=300)
    split = search(optimizer="psova1", max_evaluations=300, control=Control(batch_size=4))
    assert whole.history.equals(split.history)


def test_interrupt():
    scorer = Additive(interrupt_at=40)
    result = search(scorer, control=Control(keep_on_interrupt=True))
    assert result.stopped == "interrupt"
    assert result.score == pytest.approx((np.array(scorer.asked) @ WEIGHTS).max())
    with pytest.raises(KeyboardInterrupt):
        search(Additive(interrupt_at=40))


def test_an_optimizer_may_give_its_own_answer():
    @dataclass(frozen=True)
    class Modest(Optimizer):
        def search(self, problem, rng):
            yield np.eye(8, dtype=bool)
            return np.arange(8) == 2

    result = search(optimizer=Modest())
    assert (result.mask.argmax(), result.score, result.stopped) == (2, 0.3, "finished")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "psvoa2"}, "Did you mean 'psova2'"),
        ({"fitness": "xei"}, "Did you mean 'xie'"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"max_evaluations": 1e3}, "max_evaluations"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        search(**options)


def test_minimize_is_the_same_vectorized_or_not():
    options = {"optimizer": "psova1", "max_evaluations": 2000, "random_state": 1}
    bounds = [(0, 10), (-300, -100)]

    def cost(x):
        return (x[..., 0] - 7) ** 2 + (x[..., 1] + 250) ** 2

    one, many = (minimize(cost, bounds, vectorized=v, **options) for v in (False, True))
    assert one.x.tolist() == many.x.tolist() == pytest.approx([7, -250], abs=0.05)
    assert one.fun == cost(one.x) == one.history[-1]


@pytest.mark.parametrize("bounds", [[], [0, 1], [(0, np.inf)], [(1, 0)]])
def test_bad_bounds(bounds):
    with pytest.raises(ValueError, match="bounds"):
        minimize(sum, bounds, optimizer="pso", max_evaluations=5)


def test_weighted_fitness_is_the_fields_usual():
    history = search(fitness="weighted", max_evaluations=30).history.dropna()
    cost = 0.99 * (1 - history["score"]) + 0.01 * history["n_features"] / 8
    assert history["fitness"].to_numpy() == pytest.approx(1 - cost)


@pytest.mark.parametrize("offset", [-9, 0, 9])
def test_a_fitness_that_prefers_worse_scores_is_refused(offset):
    def scorer(masks):
        return masks @ WEIGHTS + offset

    with pytest.raises(ValueError, match="prefers the worse"):
        search(scorer, fitness=lambda score, size, n: 0.99 * (1 - score) + 0.01 * size / n)
    assert search(scorer, fitness=lambda score, size, n: -size).mask.sum() == 1


@pytest.mark.parametrize("stop", [{}, {"control": Control(patience=1, batch_size=1)}])
def test_an_optimiser_returns_its_answer_and_its_masks_are_left_alone(stop):
    proposed, poor = np.ones((3, 8), bool), np.arange(8) == 1

    class Stubborn(Optimizer):
        def search(self, problem, rng):
            try:
                while True:
                    yield proposed
            except Stopped:
                return poor

    result = search(
        None, SubsetSpace(8, max_size=2), optimizer=Stubborn(), max_evaluations=9, **stop
    )
    assert (result.mask.tolist(), result.score) == (poor.tolist(), -0.2)
    assert proposed.all()


def test_batches_shrink_to_fit_the_time_that_is_left(monkeypatch):
    clock = [0.0]

    def slow(masks):
        clock[0] += len(masks)
        return masks.mean(axis=1)

    for module in ("swarmfs.search", "swarmfs.optimizers.base"):
        monkeypatch.setattr(f"{module}.monotonic", lambda: clock[0])
    assert search(slow, 99, control=Control(max_time=14.5)).stopped == "time"
    assert clock == [15]
