"""Exact nearest neighbours of every test row, for many subsets of features."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numba.core import event
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, check_scalar

from swarmfs.fitness.kernel import find_neighbours
from swarmfs.fitness.kernel.rough import Layout, quantise
from swarmfs.fitness.memory import require_memory

LARGEST_VALUE = 1e140  # sums of squares stay finite
MOST_ROWS = 4_000_000  # a row's number must fit among the bits of a float32
PADDING = 32  # whole blocks on any processor, since a copy may be sent to another machine
RACE_ROWS = 1000  # from here on, a vote between two classes may be quicker by `race`
BATCH_WORK = 2**32  # multiplications in a batch of masks: small enough to interrupt
THREAD_WORK = 2**25  # multiplications that make a thread worth starting


class Neighbours:
    """Find the k nearest training rows of every test row, for any subset of the columns.

    Calling it with a boolean array of shape ``(m, n_features)`` returns row numbers of shape
    ``(m, len(test_rows), n_neighbors)``. Each set is the one that float64 Euclidean distances
    give, with ties going to the lower row. It is sorted by row, not by distance.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Finite numbers. They are copied.
    splits : iterable of (train, test) pairs
        Any rows: splits may overlap, leave rows out or repeat them.
    n_neighbors : int, default=5
    n_jobs : int, optional
        Threads that share the masks of one call, as in scikit-learn.
    classes : array of int of shape (n_rows,), optional
        Codes from 0. Says that only the majority class matters, with ties going to the smallest.
        A set is then any k rows that vote as the nearest do.
    scales : array of shape (n_splits, n_features), optional
        Split s measures distances on ``X * scales[s]``, as after a scaler fitted in that fold.

    Attributes
    ----------
    X : ndarray
        The copy, dense and in float64.
    test_rows : ndarray
        The test rows of all splits, in order.
    fold_starts : ndarray
        Where each split starts in `test_rows`, and where the last one ends.

    Examples
    --------
    >>> X = [[0, 9], [1, 0], [2, 8], [9, 9]]
    >>> Neighbours(X, [([1, 2, 3], [0])], n_neighbors=2)([[True, False], [False, True]]).tolist()
    [[[1, 2]], [[2, 3]]]
    """

    def __init__(
        self,
        X: ArrayLike,
        splits: Iterable[tuple[ArrayLike, ArrayLike]],
        n_neighbors: int = 5,
        n_jobs: int | None = None,
        *,
        classes: np.ndarray | None = None,
        scales: ArrayLike | None = None,
    ) -> None:
        self.n_neighbors = int(check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1))
        self._n_threads = 1 if n_jobs is None else effective_n_jobs(n_jobs)
        self.X = _checked_table(X)
        n_rows, self.n_features = self.X.shape
        trains, tests = _checked_splits(splits, n_rows, self.n_neighbors)
        self.test_rows = np.concatenate(tests)
        self.fold_starts = np.cumsum([0, *map(len, tests)])

        places = np.split(np.arange(len(self.test_rows)), self.fold_starts[1:-1])
        if scales is None:  # one layout serves all splits
            scales, shares = np.ones((1, self.n_features)), [slice(None)]
        else:
            scales = _checked_scales(scales, self.X, len(tests))
            shares = [slice(split, split + 1) for split in range(len(tests))]
        per_thread = 4 * self.n_features * n_rows + 16 * self.n_neighbors * len(self.test_rows)
        require_memory(
            2 * len(shares) * n_rows * self.n_features + self._n_threads * per_thread,
            f"k-NN on {n_rows:,} rows and {self.n_features:,} features",
            "Use fewer rows, filter the features first, or lower n_jobs.",
        )
        classes = np.array([] if classes is None else classes, np.int32)
        self._layouts = [
            _lay_out(self.X, scale, classes, trains[share], tests[share], places[share])
            for scale, share in zip(scales, shares, strict=True)
        ]
        self._race_up_to = self._try_the_race() if len(shares) == 1 else None

    def _try_the_race(self) -> int | None:
        """Return the most columns for which `race` is the quicker first pass, if it can serve."""
        layout, n_tests = self._layouts[0], len(self.test_rows)
        single_round = layout.tests.shape == layout.trains.shape == (1, len(layout.rows))
        if n_tests < RACE_ROWS or layout.classes.max(initial=0) != 1 or not single_round:
            return None
        trial = np.zeros((1, self.n_features), np.int8)
        trial[:, :: 1 + self.n_features // 32] = 1
        found = np.empty((1, n_tests, self.n_neighbors), np.int32)
        share = find_neighbours(trial, tuple(layout), 32, found) / len(layout.rows) ** 2
        # Each distance costs the race d + 8 products, and the sweep half of d + 30.
        return int((15 - 8 * share) / (share - 0.5)) if share > 0.5 else self.n_features

    def __call__(self, masks: ArrayLike) -> np.ndarray:
        """Return the neighbours of each test row under each row of `masks`."""
        return self.map(lambda neighbours, _: neighbours, masks)

    def map(self, function: Callable[..., np.ndarray], masks: ArrayLike) -> np.ndarray:
        """Return ``function(self(masks), masks)``, computed in batches and on the threads."""
        masks = np.asarray(masks)
        if masks.dtype != bool or masks.ndim != 2 or masks.shape[1] != self.n_features:
            raise ValueError(
                f"masks must be a boolean array of shape (m, {self.n_features}), one row per "
                f"subset; got {masks.dtype} of shape {masks.shape}."
            )

        def run(batch: np.ndarray) -> np.ndarray:
            flags = batch.astype(np.int8, order="C")  # one array type, so one compilation
            found = np.empty((len(batch), len(self.test_rows), self.n_neighbors), np.int32)
            for layout in self._layouts:
                find_neighbours(flags, tuple(layout), self._race_up_to, found)
            return function(found, batch)

        if len(masks) <= 1:
            return run(masks)
        # Choosing neighbours costs about as much as 50 columns and 2,000 products per neighbour.
        per_row = len(self._layouts[0].rows) * (int(np.count_nonzero(masks)) + 50 * len(masks))
        work = len(self.test_rows) * (per_row + 2000 * self.n_neighbors * len(masks))
        n_threads = min(self._n_threads, 1 + work // THREAD_WORK)
        n_batches = min(n_threads * (1 + work // (n_threads * BATCH_WORK)), len(masks))
        if n_batches == 1:
            return run(masks)
        batches = np.array_split(masks, n_batches)
        if n_threads == 1:  # on the caller's thread, whose processor time a run stores
            return np.concatenate([run(batch) for batch in batches])
        with ThreadPoolExecutor(n_threads) as pool:  # none is kept, so forking stays safe
            return np.concatenate(list(pool.map(run, batches)))

    def __setstate__(self, state: dict) -> None:
        # joblib hands workers read-only arrays, for which numba would compile again.
        X = np.array(state["X"])
        layouts = [Layout(X, *map(np.array, layout[1:])) for layout in state["_layouts"]]
        vars(self).update(state, X=X, _layouts=layouts)


class _AnnounceCompilation(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] is find_neighbours:
            logging.getLogger("swarmfs").info("Compiling the k-NN kernel. This happens once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _AnnounceCompilation())


def _checked_table(X: Any) -> np.ndarray:
    """Return one dense float64 copy of `X`, or name a column that is unusable."""
    if isinstance(X, pd.DataFrame):
        for name in X.infer_objects().select_dtypes(exclude=["number", "bool"]):
            raise ValueError(f"Column {name!r} has values that are not numbers. Encode or drop it.")
    table = check_array(X, "csr", dtype="numeric", ensure_all_finite=False, input_name="X")
    if table.shape[0] > MOST_ROWS:
        raise ValueError(f"k-NN serves at most {MOST_ROWS:,} rows. Use a sample.")
    require_memory(
        8 * table.shape[0] * table.shape[1],
        f"k-NN on {table.shape[0]:,} rows and {table.shape[1]:,} features",
        "Use fewer rows, or filter the features first.",
    )
    if sparse.issparse(table):
        values = table.astype(np.float64).toarray()
    else:
        values = np.array(table, np.float64, order="C")
    low, high = values.min(axis=0), values.max(axis=0)
    for column in np.flatnonzero(~(np.maximum(high, -low) <= LARGEST_VALUE)).tolist():
        name = X.columns.tolist()[column] if isinstance(X, pd.DataFrame) else column
        if np.isnan(high[column]):
            raise ValueError(f"Column {name!r} has missing values (NaN). Impute or drop them.")
        raise ValueError(
            f"Column {name!r} has values that are infinite or beyond ±{LARGEST_VALUE:g}. "
            "Replace or rescale them."
        )
    return values


def _checked_scales(scales: ArrayLike, X: np.ndarray, n_splits: int) -> np.ndarray:
    """Return a copy of `scales`, if it fits the splits and keeps `X` in range."""
    scales, largest = np.array(scales, np.float64, order="C"), np.maximum(X.max(0), -X.min(0))
    if scales.shape != (n_splits, X.shape[1]) or not (abs(scales) * largest <= LARGEST_VALUE).all():
        raise ValueError(
            f"scales must have shape {n_splits, X.shape[1]}, "
            f"and keep every value within ±{LARGEST_VALUE:g}."
        )
    return scales


def _checked_splits(
    splits: Iterable[tuple[Any, Any]], n_rows: int, k: int
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the training rows and the test rows of each split, as positions from 0."""
    positions = np.arange(n_rows, dtype=np.int32)
    trains, tests = [], []
    for number, (train, test) in enumerate(splits):
        if not len(train) or not len(test):
            raise ValueError(f"Split {number} has no {'test' if len(train) else 'training'} rows.")
        try:
            trains.append(positions[np.asarray(train)])
            tests.append(positions[np.asarray(test)])
        except IndexError as error:
            raise ValueError(f"Split {number} does not fit the {n_rows} rows: {error}") from None
        if len(trains[-1]) < k:
            raise ValueError(
                f"n_neighbors={k} is more than the {len(trains[-1])} training rows of split "
                f"{number}. Use fewer neighbours or larger training folds."
            )
    if not tests:
        raise ValueError("There are no splits. A generator of splits can be used only once.")
    return trains, tests


def _lay_out(
    X: np.ndarray, scales: np.ndarray, classes: np.ndarray, trains: list, tests: list, places: list
) -> Layout:
    """Turn any list of splits, and the places of their test rows in the output, into a `Layout`."""

    def padded(rows: np.ndarray, at_least: int) -> np.ndarray:
        return np.concatenate([rows, np.full(at_least + -(len(rows) + at_least) % PADDING, -1)])

    copies = np.zeros(len(X), np.intp)  # a bootstrap sample trains on some rows several times
    for train in trains:
        np.maximum(copies, np.bincount(train, minlength=len(X)), out=copies)
    training = np.repeat(np.arange(len(X)), copies)
    copy_number = np.arange(len(training)) - np.searchsorted(training, training)
    spare = int(sum(map(len, tests)) >= RACE_ROWS)  # `race` needs a row for the mean
    train_bits = np.zeros(((len(trains) + 31) // 32, len(padded(training, spare))), np.int32)
    bits = train_bits[:, : len(training)]
    for split, train in enumerate(trains):
        used = np.bincount(train, minlength=len(X))[training] > copy_number
        bits[split // 32] |= used.astype(np.int32) << (split % 32)
    by_fold = np.lexsort(bits)  # so that tiles within one fold can be skipped
    front, bits[:] = padded(training[by_fold], spare), bits[:, by_fold]

    test_rows = np.concatenate(tests)
    rest = padded(np.unique(test_rows[copies[test_rows] == 0]), at_least=0)
    rows = np.concatenate([front, rest]).astype(np.int32)
    position = np.empty(len(X) + 1, np.intp)  # the spare entry takes the padding
    position[rows] = np.arange(len(rows))
    word, bit = np.divmod(np.repeat(np.arange(len(tests)), [len(test) for test in tests]), 32)
    cells = word * len(X) + test_rows
    order = np.argsort(cells, kind="stable")
    repeat = np.empty_like(order)  # how often this word has tested this row before
    repeat[order] = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    rounds, round_ = np.unique(repeat * len(train_bits) + word, return_inverse=True)
    test_bits, out_places = np.zeros((2, len(rounds), len(rows)), np.int32)
    test_bits[round_, position[test_rows]] = np.int32(1) << bit.astype(np.int32)
    out_places[round_, position[test_rows]] = np.concatenate(places)

    grid, powers = quantise(X, scales, rows, np.arange(X.shape[1], dtype=np.int32))
    words = rounds % len(train_bits)
    return Layout(X, scales, rows, grid, powers, train_bits, words, test_bits, out_places, classes)
