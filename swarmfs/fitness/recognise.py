"""Recognise the scikit-learn estimators whose cross-validated scores can be had much sooner."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import type_of_target

from swarmfs.fitness import metrics
from swarmfs.fitness.gaussian import BayesFold, DiscriminantFold
from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.linear import BatchedLogistic, BatchedRidge, LogisticFold, RidgeFold
from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.refit import RefitScorer
from swarmfs.fitness.scalers import only_rescales
from swarmfs.fitness.subsets import Splits

LARGEST_VALUE = 1e15  # beyond this, scikit-learn's own sums can overflow in float32


def _any(value: Any) -> bool:
    return True


def _positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _among(*values: Any) -> Callable[[Any], bool]:
    return lambda value: value in values


# The settings that are served. Every other must have its default.
NEIGHBOURS = {
    **dict.fromkeys(["n_neighbors", "algorithm", "leaf_size", "n_jobs"], _any),
    "weights": _among("uniform", "distance", None),
    "metric": _among("minkowski", "euclidean", "l2"),
}
LINEAR = dict.fromkeys(["class_weight", "random_state", "copy_X", "n_jobs", "warm_start"], _any)
RIDGE = LINEAR | {"alpha": _positive, "solver": _among("cholesky", "svd")}
RIDGE |= {"tol": _any, "max_iter": _any}  # which these solvers ignore
LOGISTIC = LINEAR | {
    "C": _positive,
    "alpha": _positive,
    "penalty": _among("l2"),
    "solver": _among("lbfgs", "newton-cg", "newton-cholesky"),
    "tol": lambda tol: tol <= 1e-4,  # a fit that is stopped early on purpose is another model
    "max_iter": lambda steps: steps >= 100,
}
SERVED: dict[type, tuple[Any, dict[str, Any]]] = {
    **dict.fromkeys([KNeighborsClassifier, KNeighborsRegressor], (None, NEIGHBOURS)),
    **dict.fromkeys([Ridge, BatchedRidge, RidgeClassifier], (RidgeFold, RIDGE)),
    **dict.fromkeys([LogisticRegression, BatchedLogistic], (LogisticFold, LOGISTIC)),
    LinearDiscriminantAnalysis: (DiscriminantFold, {"store_covariance": _any}),
    GaussianNB: (BayesFold, {"var_smoothing": _positive, "priors": _any}),
}


def fast_scorer(
    estimator: Any, X: Any, y: NDArray, splits: Splits, scoring: Any, n_jobs: int | None = None
) -> Scorer | None:
    """A function from masks to their mean scores over `splits`, or None if there is no fast one.

    The scores are those of ``cross_val_score``, and NaN where that fails. Logistic regression is
    fitted to its optimum, so it agrees to the tolerance of scikit-learn's solver. k-NN breaks
    ties as `KNNScorer` does, and is the only model that uses `n_jobs`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import StratifiedKFold
    >>> X, y = load_wine(return_X_y=True)
    >>> splits = list(StratifiedKFold(5).split(X, y))
    >>> fast_scorer(GaussianNB(), X, y, splits, "roc_auc_ovr")([np.arange(13) < 3]).round(3)
    array([0.892])
    >>> print(fast_scorer(LogisticRegression(l1_ratio=1, solver="saga"), X, y, splits, "accuracy"))
    None
    """
    if hasattr(estimator, "subset_scorer"):
        return estimator.subset_scorer(X, y, splits, scoring)
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    *before, model = [step for step in steps[:-1] if step not in (None, "passthrough")] + steps[-1:]
    scaler = before.pop() if before else None
    if before or (scaler and not only_rescales(scaler)) or not _is_served(model):
        return None
    scoring, y = scoring or ("accuracy" if is_classifier(model) else "r2"), np.asarray(y)
    kind = SERVED[type(model)][0]
    if issparse(X) or scoring not in _scorings(model, y) or not _is_plain(X := np.asarray(X)):
        return None
    if kind is None:
        knn = {"n_neighbors": model.n_neighbors, "weights": model.weights or "uniform"}
        with suppress(metrics.UndefinedScore):
            return KNNScorer(X, y, cv=splits, scoring=scoring, scaler=scaler, n_jobs=n_jobs, **knn)
        return None
    rows = np.arange(len(y))
    splits = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    if is_classifier(model) and any(len(np.unique(y[train])) < 2 for train, _ in splits):
        return None
    with suppress(metrics.UndefinedScore, MemoryError):  # scikit-learn keeps no copy of the table
        if kind is not LogisticFold or _converges(model, scaler, X, y, splits[0][0]):
            return RefitScorer(kind, model, scaler, X, y, splits, scoring)
    return None


def _converges(model: Any, scaler: Any, X: NDArray, y: NDArray, train: NDArray) -> bool:
    """Whether scikit-learn's solver gets near the optimum, on a sample of columns of all sizes.

    On unscaled columns it often stops far short, and the optimum is then not the user's model.
    """
    firsts = train[np.unique(y[train], return_index=True)[1]]
    rows = np.union1d(firsts, train[:: 1 + len(train) // 1000])
    by_size = np.abs(X[rows]).max(axis=0).argsort()
    X = X[np.ix_(rows, by_size[::-1][:: 1 + len(by_size) // 32])]
    split = (np.arange(len(rows)),) * 2
    scorer = RefitScorer(LogisticFold, model, scaler, X, y[rows], [split], "neg_log_loss")
    return abs(scorer(np.ones(X.shape[1])).item() - scorer.by_scikit_learn(X, *split)) < 0.005


def _is_served(model: Any) -> bool:
    if type(model) not in SERVED:
        return False
    served, defaults = SERVED[type(model)][1], type(model)().get_params()
    return all(
        (name in served and served[name](value))
        or (np.ndim(value) == 0 and value == defaults[name])
        for name, value in model.get_params().items()
    )


def _scorings(model: Any, y: NDArray) -> tuple[str, ...]:
    """The scores that can be had of this model and target."""
    if y.ndim != 1 or (y.dtype.kind == "f" and not np.isfinite(y).all()):
        return ()
    if not is_classifier(model):
        return metrics.REGRESSION_SCORINGS if y.dtype.kind in "fiub" else ()
    if type_of_target(y) not in ("binary", "multiclass"):
        return ()
    needing_probabilities = metrics.OF_PROBABILITIES if hasattr(model, "predict_proba") else ()
    return (*metrics.OF_LABELS, *metrics.OF_DECISIONS, *needing_probabilities)


def _is_plain(X: NDArray) -> bool:
    """Whether every cell is a finite number of ordinary size."""
    numbers = X.dtype.kind in "iub" or X.dtype in (np.float32, np.float64)
    return numbers and max(float(X.max()), -float(X.min())) <= LARGEST_VALUE
