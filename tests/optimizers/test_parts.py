import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtri

from swarmfs.fitness.objective import SubsetObjective
from swarmfs.fitness.subsets import SubsetSpace
from swarmfs.optimizers import Problem
from swarmfs.optimizers.dragonfly import levy_flight
from swarmfs.optimizers.draws import rand, rand_through
from swarmfs.optimizers.parts import relative_quality, spiral, swap_tails

COSTS = Problem(4, 0.0, 1.0, 0.5, None, 100)
SCORES = Problem(4, 0.0, 1.0, 0.5, None, 100, space=SubsetSpace(4, max_size=2))


def test_cheap_draws_have_the_right_distributions():
    rng, n = np.random.default_rng(0), 20_001
    r1, r2 = rand(rng, 2, n)
    assert stats.kstest(r1, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(r1, r2)[0, 1]) < 0.03
    assert stats.kstest(rand_through(ndtri, rng, n), "norm").pvalue > 0.01
    n1, n2 = rng.standard_normal((2, n))
    assert stats.ks_2samp(levy_flight(rng, n), 0.0069657 * n1 / abs(n2) ** (2 / 3)).pvalue > 0.01


def test_spiral_matches_double_precision():
    turn = np.linspace(-1.2, 1, 1001)
    exact = 1 + 3 * np.exp(turn) * np.cos(2 * np.pi * turn)
    np.testing.assert_allclose(spiral(-2.0, 1.0, turn), exact, atol=3e-6)


@pytest.mark.parametrize(
    ("problem", "fitness", "expected"),
    [
        (SCORES, [0.2, 0.8, 0, -np.inf], [0.25, 1, 0, 0]),
        (SCORES, [0, 0], [1, 1]),
        (SCORES, [-1, -3, -np.inf], [1, 0.5, 0]),
        (COSTS, [-1, 0, 3], [0.125, 0.25, 1]),
        (COSTS, [1, 3], [0.5, 1]),
        (COSTS, [-np.inf, -np.inf], [1, 1]),
    ],
)
def test_relative_quality(problem, fitness, expected):
    np.testing.assert_allclose(relative_quality(np.array(fitness, float), problem), expected)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([COSTS, SCORES]))
def test_relative_quality_keeps_the_order_of_any_fitness(fitness, problem):
    quality = relative_quality(np.sort(fitness), problem)
    assert (np.diff(quality, prepend=0) >= 0).all()
    assert quality[-1] == 1


@given(st.integers(1, 6), st.integers(0, 99))
def test_swap_tails_keeps_each_column_and_both_heads(n_dims, seed):
    start = np.arange(2 * n_dims).reshape(2, -1)
    x = start.copy()
    swap_tails(x, np.array([[0, 1]]), 1, np.random.default_rng(seed))
    assert (np.sort(x, axis=0) == start).all()
    assert (x[:, 0] == start[:, 0]).all()
    assert (x[0, -1] == start[1, -1]) == (n_dims > 1)


def test_a_mask_is_cut_to_the_preferred_among_its_set_bits():
    masks = np.array([[1, 1, 1, 0], [0, 0, 1, 0]], bool)
    objective = SubsetObjective(None, SCORES.space, None, None, np.random.default_rng(0))
    legal = objective.legal(masks, np.array([[4, 0, 2, 9]] * 2))
    assert legal.tolist() == [[1, 0, 1, 0], [0, 0, 1, 0]]
