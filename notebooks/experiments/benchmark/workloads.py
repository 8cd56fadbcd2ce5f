"""The tables that the benchmark times."""

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import minmax_scale

from swarmfs import load_dataset

# The training tables of Xie et al. (2021): rows, columns, and the real set that has that shape.
SHAPES = {
    "wdbc": (398, 30, "wdbc"),
    "ionosphere": (177, 33, "ionosphere_33"),
    "voice": (88, 310, "voice"),
    "parkinsons": (529, 753, "parkinsons_speech"),
    "activity": (700, 561, "activity_sample"),
    "micromass": (252, 1300, "micromass"),
    "seizure": (3220, 178, "seizure"),
    "arcene": (140, 10_000, "arcene"),
    "crohn": (88, 22_283, "chowdary"),
}
# These played no part in tuning the kernel.
OTHER_SHAPES = [(50, 4000), (1100, 90), (2500, 20), (300, 3000)]
OTHER_SETS = ["dermatology", "libras_movement", "musk1", "facial", "madelon", "golub", "tox171"]

KINDS = {
    "smooth": lambda rng, shape: minmax_scale(rng.normal(size=shape)),
    "integers": lambda rng, shape: rng.integers(10, size=shape).astype(float),
    "scaled integers": lambda rng, shape: rng.integers(10, size=shape) / 9,
    "binary": lambda rng, shape: rng.integers(2, size=shape).astype(float),
    "mostly zero": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.1),
    "rows of many scales": lambda rng, shape: (
        (9 + rng.random(shape)) * 10 ** rng.uniform(-6, -1, (shape[0], 1))
    ),
}


def synthetic(n_rows, n_features, kind="smooth"):
    """Noise with two random classes. Votes are then often close, which costs the kernel more."""
    rng = np.random.default_rng(0)
    return KINDS[kind](rng, (n_rows, n_features)), rng.permutation(n_rows) % 2


def correlated(n_rows, n_features):
    """Ten hidden factors explain half of each column's variance, so distances vary."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(n_rows, 10)) @ rng.normal(size=(10, n_features)) / np.sqrt(10)
    return minmax_scale(shared + rng.normal(size=shared.shape)), rng.permutation(n_rows) % 2


def factors(n_rows, n_features, n_classes):
    """Correlated columns, whose ten hidden factors have different means in each class."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n_rows) % n_classes
    hidden = rng.normal(size=(n_rows, 10)) + 0.6 * rng.normal(size=(n_classes, 10))[y]
    shared = hidden @ rng.normal(size=(10, n_features)) / np.sqrt(10)
    return shared + rng.normal(size=shared.shape), y


def planted(n_rows, n_features):
    """Noise in which the first eight columns differ a little between two classes."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, n_features)), rng.permutation(n_rows) % 2
    X[:, :8] += 0.8 * y[:, None]
    return X, y


def word_counts(n_rows, n_features):
    """A sparse table with 1% of its cells filled, and 20 words that one class uses more."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n_rows) % 2
    telling = rng.poisson(0.1 + 0.4 * y[:, None], (n_rows, 20))
    others = sparse.random_array((n_rows, n_features - 20), density=0.01, rng=rng)
    return sparse.hstack([sparse.coo_array(telling), (3 * others).ceil()], "csr"), y


def real(name, n_rows=None):
    table = load_dataset(name)
    X, y = table.X.to_numpy(), np.unique(table.y, return_inverse=True)[1]
    if n_rows:
        X, _, y, _ = train_test_split(X, y, train_size=n_rows, stratify=y, random_state=0)
    return np.ascontiguousarray(minmax_scale(X)), y


def ten_folds(X, y):
    return list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
