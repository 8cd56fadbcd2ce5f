"""Cross-validated k-NN scores of many subsets of features at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from swarmfs.fitness.compiling import compiled
from swarmfs.fitness.metrics import CLASSIFICATION_SCORINGS, OF_LABELS, REGRESSION_SCORINGS, Metric
from swarmfs.fitness.neighbours import Neighbours
from swarmfs.fitness.scalers import only_rescales, scales
from swarmfs.fitness.subsets import Floats, Masks

SCORINGS = CLASSIFICATION_SCORINGS + REGRESSION_SCORINGS


class KNNScorer:
    """Score subsets of features by cross-validated k-nearest neighbours, exactly and fast.

    Calling the scorer with a boolean array of shape ``(m, n_features)`` returns ``m`` floats,
    each the mean of the per-fold scores on the selected columns. An empty subset scores NaN.

    Distances are Euclidean, so scale the columns first or give a `scaler`. A tie in distance goes
    to the lower row, and a tie in the vote to the smallest class. Without ties in distance, the
    result equals ``cross_val_score`` with ``KNeighborsClassifier`` or ``KNeighborsRegressor``.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Finite numbers.
    y : array-like of shape (n_rows,)
        Classes, or numbers for a regression score.
    n_neighbors : int, default=5
        The k of k-NN.
    cv : int, splitter or iterable of (train, test) pairs, default=10
        As for ``cross_val_score``. The splits are drawn once and serve every subset.
    scoring : str, default="accuracy"
        As scikit-learn names it. To classify: "accuracy", "balanced_accuracy",
        "matthews_corrcoef", "average_precision", "neg_log_loss", "neg_brier_score", "roc_auc" in
        all its forms, and "precision", "recall", "f1" or "jaccard", of class 1 or averaged.
        To regress: "r2", "explained_variance", or the negative of the mean squared, root mean
        squared, mean absolute, mean absolute percentage, median absolute or maximum error.
    weights : {"uniform", "distance"}, default="uniform"
        With "distance", a neighbour counts in inverse proportion to its distance.
    scaler : StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler, optional
        Fitted on the training rows of each fold.
    groups : array-like of shape (n_rows,), optional
        Passed to the splitter.
    n_jobs : int, optional
        Threads that share the subsets of one call. None means 1, and -1 means every core.
        The scores do not depend on it.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import minmax_scale
    >>> from swarmfs import KNNScorer
    >>> X, y = load_wine(return_X_y=True)
    >>> scorer = KNNScorer(minmax_scale(X), y, cv=5)
    >>> everything, first_three = np.arange(13) < 13, np.arange(13) < 3
    >>> scorer([everything, first_three]).round(3)
    array([0.955, 0.775])
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        *,
        n_neighbors: int = 5,
        cv: Any = 10,
        scoring: str = "accuracy",
        weights: str = "uniform",
        scaler: Any = None,
        groups: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        if scoring not in SCORINGS:
            raise ValueError(f"scoring must be one of {', '.join(SCORINGS)}; got {scoring!r}.")
        if weights not in ("uniform", "distance"):
            raise ValueError(f"weights must be 'uniform' or 'distance'; got {weights!r}.")
        if scaler is not None and not only_rescales(scaler):
            raise ValueError(f"scaler must only shift and stretch each column; got {scaler!r}.")
        self.scoring, self.n_neighbors, self.weights = scoring, n_neighbors, weights
        classify = scoring in CLASSIFICATION_SCORINGS
        target = column_or_1d(y, dtype=None if classify else np.float64).copy()
        assert_all_finite(target, input_name="y")
        check_consistent_length(X, target, groups)
        if classify:
            check_classification_targets(target)
        splits = list(check_cv(cv, target, classifier=classify).split(X, target, groups))
        self._votes = scoring in OF_LABELS and weights == "uniform"
        classes = np.unique(target, return_inverse=True)[1] if self._votes else None
        stretch = None
        if scaler is not None:
            X = check_array(X, accept_sparse="csr")
            stretch = np.array([scales(clone(scaler).fit(X[t]), X.shape[1]) for t, _ in splits])
        self._neighbours = Neighbours(
            X, splits, n_neighbors, n_jobs, classes=classes, scales=stretch
        )
        self._metric = Metric(scoring, target, splits)
        self._scales = np.ones((1, self._neighbours.n_features)) if stretch is None else stretch

    def __call__(self, masks: ArrayLike) -> np.ndarray:
        """Return the mean score over the folds for each row of `masks`."""
        masks = np.asarray(masks)
        scores = self._neighbours.map(self._mean_scores, masks)
        scores[~masks.any(axis=1)] = np.nan
        return scores

    def _mean_scores(self, neighbours: NDArray, masks: Masks) -> Floats:
        metric = self._metric
        if self._votes:
            scores = metric(_vote(neighbours, metric.y, metric.n_classes))
        else:
            scores = np.empty((len(masks), len(metric.sizes)))
            for batch in metric.batches(len(masks)):
                scores[batch] = metric(self._predictions(neighbours[batch], masks[batch]))
        return np.add.reduce(scores, axis=1) / scores.shape[1]

    def _predictions(self, neighbours: NDArray, masks: Masks) -> NDArray:
        metric, weights = self._metric, np.ones(neighbours.shape)
        if self.weights == "distance":
            X, rows = self._neighbours.X, self._neighbours.test_rows
            for nearest, mask, out in zip(neighbours, masks, weights, strict=True):
                chosen = X.compress(mask, axis=1), self._scales.compress(mask, axis=1)
                _closeness(*chosen, rows, metric.starts, nearest, out)
        if not metric.n_classes:
            return (metric.y[neighbours] * weights).sum(axis=2) / weights.sum(axis=2)
        totals = _totals(neighbours, weights, metric.y, metric.n_classes)
        if self.scoring in OF_LABELS:
            return totals.argmax(axis=1).astype(np.int32)
        return totals / totals.sum(axis=1, keepdims=True)


@compiled
def _vote(neighbours: NDArray, classes: NDArray, n_classes: int) -> NDArray:
    """The commonest class among each test row's neighbours, or the smallest of those."""
    n_masks, n_tests, k = neighbours.shape
    winners, votes = np.empty((n_masks, n_tests), np.int32), np.zeros(n_classes, np.int64)
    for mask in range(n_masks):
        for test in range(n_tests):
            if n_classes == 2:  # a sum in a register is quicker than counters in memory
                ones = 0
                for i in range(k):
                    ones += classes[np.uint32(neighbours[mask, test, i])]
                winners[mask, test] = 2 * ones > k
                continue
            best = 0  # votes in the high half; in the low half, small classes rank first
            for i in range(k):
                label = np.uint32(classes[np.uint32(neighbours[mask, test, i])])
                votes[label] += 1
                best = max(best, (votes[label] << 32) + n_classes - label)
            for i in range(k):
                votes[np.uint32(classes[np.uint32(neighbours[mask, test, i])])] = 0
            winners[mask, test] = n_classes - (best & 0xFFFFFFFF)
    return winners


@compiled
def _totals(neighbours: NDArray, weights: Floats, classes: NDArray, n_classes: int) -> Floats:
    """The weight of each class among the neighbours, of shape (masks, classes, test rows)."""
    totals = np.zeros((len(neighbours), n_classes, neighbours.shape[1]))
    for mask, test, i in np.ndindex(neighbours.shape):
        totals[mask, classes[neighbours[mask, test, i]], test] += weights[mask, test, i]
    return totals


@compiled(fastmath={"reassoc", "contract"})
def _closeness(
    X: Floats, scales: Floats, rows: NDArray, starts: NDArray, neighbours: NDArray, out: Floats
) -> None:
    """Set `out` to 1 / distance. If some neighbours are at no distance, only they count."""
    for fold in range(len(starts) - 1):
        scale = scales[fold % len(scales)]
        for test in range(starts[fold], starts[fold + 1]):
            touches = False
            for i, other in enumerate(neighbours[test]):
                total = 0.0
                for j in range(len(scale)):
                    total += ((X[rows[test], j] - X[other, j]) * scale[j]) ** 2
                out[test, i], touches = np.sqrt(total), touches or total == 0
            for i, distance in enumerate(out[test]):
                out[test, i] = 1.0 * (distance == 0) if touches else 1 / distance
