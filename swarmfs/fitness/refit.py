"""Cross-validated scores of a model that can be refitted on any columns at little cost.

On a small table, scikit-learn spends nearly all its time checking input. Here each fold takes
its sums and cross-products once, and a subset of columns reads its own part of them.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import lapack
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline

from swarmfs.fitness.compiling import compiled
from swarmfs.fitness.memory import require_memory
from swarmfs.fitness.metrics import OF_DECISIONS, OF_LABELS, Metric
from swarmfs.fitness.subsets import Floats, Indices, Masks, Splits

KEPT_PRODUCTS = 2**24  # the most cross-products that all folds keep between them


class Unsure(Exception):
    """On these columns the fit is decided by rounding, so only scikit-learn can give its score."""


class RefitScorer:
    """Masks in, mean scores out, for `model` behind an optional `scaler`, by a `kind` of `Fold`."""

    def __init__(
        self, kind: type, model: Any, scaler: Any, X: NDArray, y: Any, splits: Splits, scoring: str
    ) -> None:
        self.model, self.scaler, self.X, self.y, self.splits = model, scaler, X, y, splits
        self.metric = Metric(scoring, y, splits)
        per_column = 3 * len(X) + len(self.metric.truth) + 4 * len(splits) * self.metric.n_classes
        require_memory(
            8 * X.shape[1] * per_column,
            f"{type(model).__name__} on {len(X):,} rows and {X.shape[1]:,} features",
            "Use fewer rows or folds, or filter the features first.",
        )
        # A row per column, then ones for the intercept. No model here minds a shift, and the median
        # keeps the digits that sums of squares would lose.
        self.table = np.ones((X.shape[1] + 1, len(X)))
        self.table[:-1] = X.T
        self.table[:-1] -= np.sort(self.table[:-1])[:, [len(X) // 2]]
        self.folds = [kind(self, train, test) for train, test in splits]

    def __call__(self, masks: ArrayLike) -> Floats:
        """Return the mean score over the folds for each row of `masks`; NaN for an empty one."""
        masks = np.asarray(masks, bool).reshape(-1, self.X.shape[1])
        scores, some = np.full(len(masks), np.nan), np.flatnonzero(masks.any(axis=1))
        for batch in self.metric.batches(len(some)):
            scores[some[batch]] = self._fold_scores(masks[some[batch]]).mean(axis=1)
        return scores

    def _fold_scores(self, masks: Masks) -> Floats:
        starts, unsure = self.metric.starts.tolist(), []
        # A class that a fold did not train on is never predicted.
        outputs = np.full((len(masks), max(1, self.metric.n_classes), starts[-1]), -np.inf)
        for i, mask in enumerate(masks):
            subset = Chosen(mask)
            for j, fold in enumerate(self.folds):
                out = outputs[i, :, starts[j] : starts[j + 1]]
                try:
                    found = fold.outputs(subset)
                    out[fold.classes] = found
                    if len(found) < len(fold.classes):  # one output, against 0 for the first class
                        out[fold.classes[0]] = 0
                except Unsure:
                    out[:] = 0
                    unsure.append((i, j))
        scores = self.metric(self._predictions(outputs))
        for i, j in unsure:
            scores[i, j] = self.by_scikit_learn(self.X[:, masks[i]], *self.splits[j])
        return scores

    def _predictions(self, outputs: Floats) -> NDArray:
        """What the metric reads of the model: its `predict`, or decisions, or probabilities."""
        if not self.metric.n_classes:
            return outputs[:, 0]
        if self.metric.scoring in OF_LABELS:
            return outputs.argmax(axis=1).astype(np.int32)
        if self.X.dtype == np.float32:  # then probabilities reach 0 and 1 sooner
            outputs = outputs.astype(np.float32)
        if not hasattr(self.model, "decision_function"):  # naive Bayes, rounded as there
            top = outputs.max(axis=1, keepdims=True)
            rest = np.exp(outputs - top, where=outputs < top, out=np.zeros_like(outputs)).sum(1)
            rest += (outputs == top).sum(axis=1) - 1
            return np.exp(outputs - (top + np.log1p(rest[:, None])))
        if self.metric.n_classes == 2:
            outputs = outputs - outputs[:, ::-1]
        if self.metric.scoring in OF_DECISIONS:
            return outputs
        return expit(outputs) if self.metric.n_classes == 2 else softmax(outputs, axis=1)

    def by_scikit_learn(self, X: NDArray, train: NDArray, test: NDArray) -> float:
        """One fold's score on the columns `X`, the slow way."""
        with warnings.catch_warnings(action="ignore"):
            try:
                model = clone(make_pipeline(self.scaler, self.model)).fit(X[train], self.y[train])
                return get_scorer(self.metric.scoring)(model, X[test], self.y[test])
            except (ValueError, IndexError):
                return np.nan


class Chosen:
    """The chosen columns, without and with the intercept's, and what the folds can share."""

    def __init__(self, mask: Masks) -> None:
        self.with_ones = np.flatnonzero(np.append(mask, True))
        self.columns = self.with_ones[:-1]
        self.row_products: Floats | None = None


class Fold:
    """One split. A subclass prepares a model on its training rows, and defines `outputs`."""

    def __init__(self, scorer: RefitScorer, train: NDArray, test: NDArray) -> None:
        self.model, self.table, self.train, self.test = scorer.model, scorer.table, train, test
        self.scaler = scorer.scaler and clone(scorer.scaler).fit(scorer.X[train])
        self.y, self.classes = scorer.metric.y[train], np.zeros(1, int)
        if scorer.metric.n_classes:
            self.classes, self.y = np.unique(self.y, return_inverse=True)
        n_columns, n_rows = self.table.shape
        self._keeps = len(scorer.splits) * n_columns**2 <= KEPT_PRODUCTS and n_columns <= 8 * n_rows
        self.prepare(scorer)

    def prepare(self, scorer: RefitScorer) -> None:
        """Take the sums that serve every subset."""
        raise NotImplementedError

    def outputs(self, subset: Chosen) -> Floats:
        """Fit on the subset. Returns (classes, test rows), largest for the class predicted."""
        raise NotImplementedError

    def scaled(self, rows: NDArray) -> NDArray:
        """Rows of the user's table, as the model would see them."""
        return np.asarray(self.scaler.transform(rows)) if self.scaler else rows

    def design(self, columns: Indices) -> Floats:
        """The values whose cross-products the model needs, with a row for each of `columns`."""
        raise NotImplementedError

    def products(self, columns: Indices, diagonal: Floats) -> Floats:
        """The lower triangle of the columns' cross-products, with `diagonal` added."""
        if self._keeps:
            return submatrix(self._all_products, columns, diagonal)
        return submatrix(gram(self.design(columns)), np.arange(len(columns)), diagonal)

    @cached_property
    def _all_products(self) -> Floats:
        return gram(self.design(np.arange(len(self.table))))


def gram(rows: Floats) -> Floats:
    """Each row's product with each row."""
    return rows @ rows.T


def cholesky(lower: Floats) -> Floats:
    """Factor a positive definite matrix in place, given its lower triangle, for LAPACK's use."""
    factor, failed = lapack.dpotrf(lower.T, overwrite_a=True, clean=False)
    if failed:
        raise Unsure
    return factor


def solve(lower: Floats, rows: Floats) -> Floats:
    """Multiply each of `rows` by the inverse of such a matrix, which is overwritten."""
    return lapack.dpotrs(cholesky(lower), rows.T)[0].T


@compiled
def gather(table: Floats, columns: Indices, rows: Indices, factors: Floats) -> Floats:
    """``table[columns][:, rows] * factors``, in one pass."""
    values = np.empty((len(columns), len(rows)))
    for j, column in enumerate(columns):
        for i, row in enumerate(rows):
            values[j, i] = table[np.uintp(column), np.uintp(row)] * factors[i]
    return values


@compiled
def submatrix(matrix: Floats, kept: Indices, diagonal: Floats) -> Floats:
    """The lower triangle of some rows and the same columns, with `diagonal` added."""
    part = np.zeros((len(kept), len(kept)))
    for i in range(len(kept)):
        row = matrix[kept[i]]
        for j in range(i + 1):
            part[i, j] = row[np.uintp(kept[j])]
        part[i, i] += diagonal[i]
    return part


@compiled
def combine(weights: Floats, table: Floats, kept: Indices) -> Floats:
    """``weights @ table[kept]``. Unlike BLAS it gives equal columns equal sums, so ties hold."""
    sums = np.zeros((len(weights), table.shape[1]))
    for j in range(len(kept)):
        row = table[kept[j]]
        for k in range(len(weights)):
            weight = weights[k, j]
            for i in range(len(row)):
                sums[k, i] += weight * row[i]
    return sums
