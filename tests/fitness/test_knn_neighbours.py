"""The kernel's neighbours against the plain float64 computation that defines them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.preprocessing import minmax_scale

from swarmfs.fitness import neighbours
from swarmfs.fitness.neighbours import Neighbours


def plain_neighbours(X, splits, mask, k):
    found = []
    for train, test in splits:
        train = np.sort(train)
        distances = cdist(X[test][:, mask], X[train][:, mask], "sqeuclidean")
        found.append(train[np.argsort(distances, axis=1, kind="stable")[:, :k]])
    return np.sort(np.concatenate(found))


def winners(classes, rows):
    return (classes[rows][..., None] == np.arange(classes.max() + 1)).sum(axis=-2).argmax(axis=-1)


def assert_exact(X, splits, masks, k):
    """Check the sets, and the votes where the kernel is told that only they matter."""
    expected = np.array([plain_neighbours(X, splits, mask, k) for mask in masks])
    np.testing.assert_array_equal(Neighbours(X, splits, k)(masks), expected)
    classes = np.random.default_rng(k).choice(3, len(X), p=[0.5, 0.4, 0.1])
    voters = Neighbours(X, splits, k, classes=classes)(masks)
    np.testing.assert_array_equal(winners(classes, voters), winners(classes, expected))


def halfway(rng, shape):
    """Values all but halfway between grid points, so that rounding errors are at their worst."""
    X = (rng.integers(8000, 8004, shape) + 0.5 + rng.uniform(-1e-3, 1e-3, shape)) / 2**14
    X[0], X[1] = 0, 1
    return X


def mixed(rng, shape):
    kinds = [make(rng, shape) for name, make in INPUTS.items() if name != "mixed"]
    return np.column_stack([kinds[j % len(kinds)][:, j] for j in range(shape[1])])


INPUTS = {
    "smooth": lambda rng, shape: minmax_scale(rng.normal(size=shape)),
    "integers": lambda rng, shape: rng.integers(-3, 7, shape) * 1.0,
    "large integers": lambda rng, shape: rng.integers(8, size=shape) * 2301.0,
    "scaled integers": lambda rng, shape: rng.integers(8, size=shape) / 7,
    "binary": lambda rng, shape: rng.integers(2, size=shape) * 1.0,
    "at the limit": lambda rng, shape: rng.choice([-8397.4, 8397.4], size=shape),
    "mostly zero": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.1),
    "repeated rows": lambda rng, shape: rng.random(shape)[rng.integers(7, size=shape[0])],
    "nearly repeated rows": lambda rng, shape: (
        rng.random(shape)[rng.integers(7, size=shape[0])] + 1e-9 * rng.random(shape)
    ),
    "constant columns": lambda rng, shape: np.maximum(rng.random(shape), np.arange(shape[1]) % 3),
    "offset": lambda rng, shape: 1e8 + rng.normal(size=shape),
    "last bits": lambda rng, shape: 1 + rng.integers(4, size=shape) * 2.0**-52,
    "scales": lambda rng, shape: rng.normal(size=shape) * 10 ** rng.uniform(-6, 6, shape[1]),
    "close scales": lambda rng, shape: halfway(rng, shape) * 2.0 ** rng.integers(3, size=shape[1]),
    "outliers": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "row scales": lambda rng, shape: (
        (9 + rng.random(shape)) * 10 ** rng.uniform(-9, 0, (shape[0], 1))
    ),
    "one far row": lambda rng, shape: rng.random(shape) + 1e6 * (np.arange(shape[0]) == 3)[:, None],
    "squares underflow": lambda rng, shape: rng.normal(size=shape) * 1e-162,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e130,
    "halfway": halfway,
    "mixed": mixed,
}


def bootstrap(X):
    draws = np.random.default_rng(0).integers(len(X), size=(3, len(X)))
    return [(train, np.setdiff1d(np.arange(len(X)), train)) for train in draws]


SPLITTERS = {
    "folds": KFold(10, shuffle=True, random_state=0).split,
    "groups": lambda X: GroupKFold(3).split(X, groups=np.arange(len(X)) % 7),
    "leave one out": LeaveOneOut().split,
    "repeated": RepeatedKFold(n_splits=7, n_repeats=5, random_state=0).split,
    "shuffled": ShuffleSplit(4, test_size=0.1, train_size=0.5, random_state=0).split,
    "hold-out": ShuffleSplit(1, test_size=0.3, random_state=0).split,
    "time": TimeSeriesSplit(3, gap=2).split,
    "bootstrap": bootstrap,
    "tests on some training rows": lambda X: [(np.arange(len(X)), np.array([3, 1, 3, 34]))],
}


def some_masks(rng, n_features):
    sizes = [1, 1, 2, 3, 8, n_features // 3, n_features]
    return np.array([rng.permutation(n_features) < size for size in sizes])


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_under_every_splitter(kind, splitter):
    rng = np.random.default_rng(0)
    X = INPUTS[kind](rng, (107, 41))
    assert_exact(X, list(SPLITTERS[splitter](X)), some_masks(rng, 41), 5)


@pytest.mark.parametrize("kind", INPUTS)
def test_wide_data(kind):
    rng = np.random.default_rng(1)
    X = INPUTS[kind](rng, (45, 3001))
    assert_exact(X, list(KFold(5).split(X)), some_masks(rng, 3001), 3)


@pytest.mark.parametrize("splitter", ["folds", "repeated", "time", "bootstrap"])
@pytest.mark.parametrize("kind", ["smooth", "binary", "repeated rows", "row scales", "mixed"])
def test_each_split_with_its_own_scales(kind, splitter):
    rng = np.random.default_rng(2)
    X = INPUTS[kind](rng, (70, 21))
    splits, masks = list(SPLITTERS[splitter](X))[:34], some_masks(rng, 21)[2:]
    scales = rng.choice(
        [0.5, 1, 2] if kind == "binary" else rng.lognormal(size=9), (len(splits), 21)
    )
    expected = [
        np.vstack(
            [plain_neighbours(X * scales[s], [splits[s]], mask, 4) for s in range(len(splits))]
        )
        for mask in masks
    ]
    np.testing.assert_array_equal(Neighbours(X, splits, 4, scales=scales)(masks), expected)


@pytest.mark.parametrize("kind", ["smooth", "binary", "scaled integers", "mostly zero"])
def test_many_rows(kind):
    rng = np.random.default_rng(3)
    X = INPUTS[kind](rng, (1100, 9))
    assert_exact(X, list(KFold(2).split(X)), some_masks(rng, 9)[1:5], 5)


@pytest.mark.parametrize("k", [1, 4, 5])
@pytest.mark.parametrize("kind", INPUTS)
def test_the_race_between_two_classes(kind, k, monkeypatch):
    monkeypatch.setattr(neighbours, "RACE_ROWS", 0)
    rng = np.random.default_rng(k)
    X = INPUTS[kind](rng, (640 + k, 12))
    splits, masks = list(SPLITTERS["folds"](X)), some_masks(rng, 12)[1:5]
    radii = np.abs(X - X.mean(axis=0)).sum(axis=1)
    expected = np.array([plain_neighbours(X, splits, mask, k) for mask in masks])
    for classes in (rng.random(len(X)) < 0.4, radii > np.median(radii), np.arange(len(X)) > 0):
        finder = Neighbours(X, splits, k, classes=classes.astype(int))
        finder._race_up_to = X.shape[1]  # even where the sweep is quicker
        np.testing.assert_array_equal(winners(classes, finder(masks)), winners(classes, expected))


def test_the_race_is_kept_for_tables_on_which_it_saves_work():
    rng = np.random.default_rng(0)
    X, classes = rng.normal(size=(1100, 90)), np.arange(1100) % 2
    splits = list(SPLITTERS["folds"](X))
    assert Neighbours(X, splits, classes=classes)._race_up_to < 45
    assert Neighbours(X * 9.0 ** classes[:, None], splits, classes=classes)._race_up_to >= 90
    assert Neighbours(X, splits, classes=np.arange(1100) % 3)._race_up_to is None


@pytest.mark.parametrize("kind", ["smooth", "integers", "large integers"])
def test_row_numbers_that_take_most_of_a_key(kind):
    rng = np.random.default_rng(0)
    X = INPUTS[kind](rng, (300_000, 6))
    rows = rng.permutation(len(X))
    assert_exact(X, [(rows[:2000], rows[-40:])], some_masks(rng, 6)[1:5], 5)


@pytest.mark.parametrize("size", [0.4, 0.55, 0.75, 1])
def test_long_sums_of_products_do_not_overflow(size):
    """How many products are summed at once depends on the norms of the rows."""
    rng = np.random.default_rng(0)
    X = 8397 * size * rng.uniform(0.9, 1, (40, 240)) * rng.choice([-1, 1], (40, 1))
    X[np.arange(240) % 40, np.arange(240)] = 8397
    X[np.arange(1, 241) % 40, np.arange(240)] = -8397
    assert_exact(X, list(KFold(4).split(X)), np.ones((1, 240), bool), 3)


@pytest.mark.parametrize("scales", [np.ones((2, 4)), np.full((1, 4), 1e141), [[np.nan] * 4]])
def test_unusable_scales_are_refused(scales):
    with pytest.raises(ValueError, match=r"scales must have shape \(1, 4\)"):
        Neighbours(np.eye(4), [([0, 1], [2])], 1, scales=scales)


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="at most 4,000,000 rows"):
        Neighbours(np.zeros((4_000_001, 1), np.int8), [([0], [1])], 1)


def test_a_sparse_table_gives_the_same():
    X, masks = INPUTS["mostly zero"](np.random.default_rng(0), (60, 9)), np.ones((1, 9), bool)
    splits = list(KFold(3).split(X))
    assert_exact(X, splits, masks, 5)
    np.testing.assert_array_equal(
        Neighbours(csc_array(X), splits)(masks), Neighbours(X, splits)(masks)
    )


@pytest.mark.parametrize("k", [1, 2, 8, 9, 33, 100])
@pytest.mark.parametrize("kind", ["smooth", "binary", "scaled integers", "repeated rows"])
def test_any_number_of_neighbours(kind, k):
    rng = np.random.default_rng(k)
    X = INPUTS[kind](rng, (150, 20))
    assert_exact(X, list(KFold(3).split(X)), some_masks(rng, 20), k)


@settings(max_examples=200)
@given(st.data())
def test_any_values_and_any_splits(data):
    n_rows, n_features = data.draw(st.integers(1, 70)), data.draw(st.integers(1, 6))
    value = st.floats(-1e140, 1e140) | st.floats(-1, 1) | st.integers(-4, 4).map(float)
    X = data.draw(arrays(float, (n_rows, n_features), elements=value))
    rows = st.lists(st.integers(0, n_rows - 1), min_size=1, max_size=80)
    splits = data.draw(st.lists(st.tuples(rows, rows), min_size=1, max_size=3))
    k = data.draw(st.integers(1, min(len(train) for train, _ in splits)))
    assert_exact(X, splits, data.draw(arrays(bool, (3, n_features))), k)


@settings(max_examples=200)
@given(
    st.sampled_from(list(INPUTS)),
    st.sampled_from(list(SPLITTERS)),
    st.tuples(st.integers(50, 130), st.integers(1, 280)),
    st.integers(1, 10),
    st.integers(0, 2**32),
)
def test_any_shape(kind, splitter, shape, k, seed):
    rng = np.random.default_rng(seed)
    X = INPUTS[kind](rng, shape)
    assert_exact(X, list(SPLITTERS[splitter](X)), some_masks(rng, shape[1])[1:], k)


@pytest.mark.parametrize("n_features", [1, 7, 300])
@pytest.mark.parametrize("finer", [1, 2, 8])
def test_the_worst_case_of_rounding(n_features, finer):
    """Rows 0 and 1 tie in distance to row 2, yet rounding can part them by two whole steps."""
    for offset in np.arange(0, 2, 1 / 16):
        values = offset + np.array([[501], [-501], [0], [-8000 / finer], [8000 / finer]])
        sets_the_step = [[0], [0], [0], [-8000], [8000]]
        X = np.hstack([np.tile(values, n_features), sets_the_step])
        assert_exact(X, [([0, 1, 3, 4], [2])], np.ones((1, n_features + 1), bool), 1)


def test_the_worst_case_of_truncation():
    """Row 0's distance to row 2 comes in pieces so small that the shifts drop them all."""
    X = np.zeros((5, 3000))
    X[0], X[1, 0], X[3], X[4] = 5, 250, -8000.3, 8000.3
    assert Neighbours(X, [([0, 1, 3, 4], [2])], 1)(np.ones((1, 3000), bool)).item() == 1


def test_test_rows_follow_the_splits():
    finder = Neighbours(np.eye(6), [([0, 1], [5, 2]), (np.arange(6) > 3, [-6])], 1)
    assert finder.test_rows.tolist() == [5, 2, 0]
    assert finder.fold_starts.tolist() == [0, 2, 3]
    assert finder(np.ones((1, 6), bool)).tolist() == [[[0], [0], [4]]]


def test_later_changes_to_the_data_do_not_reach_it():
    X, masks = np.random.default_rng(0).integers(7, size=(64, 3)) / 6, np.ones((1, 3), bool)
    finder = Neighbours(X, KFold(4).split(X))
    before = finder(masks)
    X[:] = 0
    np.testing.assert_array_equal(finder(masks), before)


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ([], "no splits"),
        ([([0, 1], [])], "Split 0 has no test rows"),
        ([([0], [1]), ([], [1])], "Split 1 has no training rows"),
        ([([0, 4], [1])], "Split 0 does not fit the 4 rows"),
        ([([0.5], [1])], "Split 0 does not fit"),
    ],
)
def test_bad_splits_are_named(splits, message):
    with pytest.raises(ValueError, match=message):
        Neighbours(np.eye(4), splits, 1)
