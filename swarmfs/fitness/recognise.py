"""Recognise the scikit-learn estimators whose cross-validated scores can be had much sooner."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.metrics import CLASSIFICATION_SCORINGS, REGRESSION_SCORINGS
from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.subsets import Splits


def fast_scorer(
    estimator: Any, X: Any, y: NDArray, splits: Splits, scoring: Any, n_jobs: int | None = None
) -> Scorer | None:
    """A function from masks to their mean scores over `splits`, or None if there is no fast one."""
    if hasattr(estimator, "subset_scorer"):
        return estimator.subset_scorer(X, y, splits, scoring)
    served = CLASSIFICATION_SCORINGS if is_classifier(estimator) else REGRESSION_SCORINGS
    scoring = served[0] if scoring is None else scoring
    if not _is_plain_knn(estimator) or scoring not in served:
        return None
    k = estimator.n_neighbors
    return KNNScorer(X, y, n_neighbors=k, cv=splits, scoring=scoring, n_jobs=n_jobs)


def _is_plain_knn(estimator: Any) -> bool:
    l2 = "minkowski", 2
    return (
        type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        and estimator.weights in ("uniform", None)
        and not estimator.metric_params
        and (estimator.metric in ("euclidean", "l2") or (estimator.metric, estimator.p) == l2)
    )
