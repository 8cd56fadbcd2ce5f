"""What every optimiser promises."""

import random

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from swarmfs.experiments.functions import FUNCTIONS
from swarmfs.fitness.subsets import SubsetSpace
from swarmfs.optimizers import DA, OPTIMIZERS, SFE, RankRefine
from swarmfs.optimizers.base import Training
from swarmfs.search import Control, minimize, search_subsets

pytestmark = pytest.mark.filterwarnings("error")

REAL = [key for key, optimizer in OPTIMIZERS.items() if not optimizer.binary]
BINARY = [key for key in OPTIMIZERS if key not in REAL]
every = pytest.mark.parametrize("key", OPTIMIZERS)
every_real = pytest.mark.parametrize("key", REAL)


def search(optimizer, n_features=12, budget=200, seed=0, scorer=None, space=None, **options):
    rng = np.random.default_rng(0)
    X, y = rng.random((24, n_features)), np.arange(24) % 2
    training = Training(X, y, True, list(StratifiedKFold(3).split(X, y)))
    worth = rng.normal(size=n_features)
    return search_subsets(
        scorer or (lambda masks: (masks * worth).sum(axis=1)),  # scores of either sign
        space or n_features,
        optimizer=optimizer,
        max_evaluations=budget,
        training=training,
        random_state=seed,
        **options,
    )


@every
@pytest.mark.parametrize("budget", [1, 7, 31, 157])
def test_spends_exactly_its_budget(key, budget):
    result = search(key, budget=budget)
    assert result.n_evaluations == len(result.history) == budget
    assert result.mask.any()


@every
def test_a_seed_fixes_the_run_whatever_the_batch_size(key):
    first, again = search(key), search(key, control=Control(batch_size=7))
    assert first.history.equals(again.history)
    assert (first.mask == again.mask).all()
    assert not first.history.equals(search(key, seed=1).history)


@every
def test_answers_with_the_best_it_evaluated(key):
    scores = {}

    def rugged(masks):
        values = [hash(tuple(mask.tolist())) % 9 for mask in masks]  # with many ties
        scores.update(zip(map(bytes, masks), values, strict=True))
        return np.array(values)

    optimizer = RankRefine(consensus=False) if key == "rank-refine" else key
    result = search(optimizer, scorer=rugged, fitness="score")
    assert result.score == scores[bytes(result.mask)] == max(scores.values())
    if not issubclass(OPTIMIZERS[key], SFE):
        assert bytes(result.mask) == max(scores, key=scores.get)


@every
def test_never_answers_with_no_features_though_fewer_is_fitter(key):
    result = search(key, n_features=3, scorer=lambda masks: -masks.sum(axis=1))
    assert result.mask.sum() == 1


@every
@pytest.mark.parametrize("n_features", [1, 2])
@pytest.mark.parametrize("encoding", ["unit", "symmetric"])
def test_copes_with_one_and_two_features(key, n_features, encoding):
    result = search(key, n_features, 400, scorer=lambda masks: masks.sum(axis=1), encoding=encoding)
    assert result.mask.all()


@every
def test_copes_with_nan_fitness(key):
    result = search(key, budget=400, scorer=lambda masks: np.where(masks[:, 0], np.nan, 0.5))
    assert result.score == 0.5
    assert not result.mask[0]
    result = search(key, budget=400, scorer=lambda masks: np.full(len(masks), np.nan))
    assert result.mask.any()


@every
def test_leaves_global_random_state_alone(key):
    def state():
        _, words, *rest = np.random.get_state()  # noqa: NPY002
        return random.getstate(), words.tolist(), rest

    before = state()
    search(key, seed=None)
    assert state() == before


@every
def test_runs_at_its_smallest_population_and_refuses_less(key):
    optimizer = OPTIMIZERS[key]
    for population in (optimizer.min_population, optimizer.min_population + 1):
        assert search(optimizer(population=population), budget=60).n_evaluations == 60
    with pytest.raises(ValueError, match="population of at least"):
        optimizer(population=optimizer.min_population - 1)


@every
def test_every_subset_obeys_the_limits(key):
    def checked(masks):
        assert set(masks.sum(axis=1)) <= {3, 4, 5}
        assert masks[:, 7].all()
        return masks[:, :20].sum(axis=1)

    space = SubsetSpace(300, forced=[7], min_size=3, max_size=5)
    assert checked(search(key, 300, scorer=checked, space=space).mask[None]) >= 1


@pytest.mark.parametrize("key", BINARY)
def test_binary_searches_still_learn_under_a_tight_size_limit(key):
    def best(optimizer):
        worth = np.linspace(0, 1, 2000) ** 4
        space = SubsetSpace(2000, max_size=10)
        runs = [
            search(optimizer, 2000, 1500, seed, lambda m: m @ worth, space) for seed in range(3)
        ]
        return np.mean([run.score for run in runs])

    assert best(key) > best("random") + 0.4


@every_real
@pytest.mark.parametrize("cost", ["slope", "holes", "nan", "huge"])
def test_stays_in_its_box(key, cost):
    low, high = np.array([-3, 2, 0, 5, -1e6]), np.array([-1, 9, 1e-9, 5, 1e6])
    seen = []

    def f(x):
        seen.append(x)
        return {
            "slope": x[:, 0] - x[:, 1],
            "holes": np.where(x[:, 0] < -2, np.inf, x[:, 1]),
            "nan": np.full(len(x), np.nan),
            "huge": 1e300 * x[:, 4],
        }[cost]

    bounds = np.c_[low, high]
    result = minimize(
        f, bounds, optimizer=key, max_evaluations=500, random_state=0, vectorized=True
    )
    x = np.concatenate(seen)
    assert len(x) == result.nfev == 500
    assert ((low <= x) & (x <= high)).all()
    assert result.fun == np.fmin(f(x), np.inf).min()


@pytest.mark.parametrize("key", BINARY)
def test_minimize_refuses_a_binary_optimiser(key):
    with pytest.raises(ValueError, match="is binary"):
        minimize(np.sum, [(0, 1)], optimizer=key, max_evaluations=10)


def on_shifted_spheres(optimizer):
    spheres = [FUNCTIONS["sphere"].shifted(seed) for seed in range(5)]
    options = {"optimizer": optimizer, "max_evaluations": 3000, "vectorized": True}
    return np.mean([minimize(f, f.bounds, random_state=0, **options).fun for f in spheres])


@pytest.mark.parametrize("key", [key for key in REAL if key not in ("random", "da")])
def test_beats_random_search_on_a_shifted_sphere(key):
    assert on_shifted_spheres(key) < 0.6 * on_shifted_spheres("random")


def test_da_beats_random_search_only_without_separation_and_the_enemy():
    yardstick = 0.6 * on_shifted_spheres("random")
    assert on_shifted_spheres(DA(separation=0, enemy=0)) < yardstick < on_shifted_spheres("da")
