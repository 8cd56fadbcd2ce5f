"""What a selector's settings mean for one table: the model, folds, scorer and legal subsets."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import get_scorer_names
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array, check_consistent_length, get_tags
from sklearn.utils.validation import validate_data

from swarmfs.fitness.checkpoint import Checkpoint
from swarmfs.fitness.estimator import EstimatorScorer, Trial
from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.metrics import CLASSIFICATION_SCORINGS, REGRESSION_SCORINGS
from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.subsets import Masks
from swarmfs.names import unknown_name
from swarmfs.optimizers.base import Training
from swarmfs.selector.constraints import legal_subsets
from swarmfs.selector.folds import copied_rows, group_codes, make_splits, read_target
from swarmfs.selector.prepare import Preparer, faults, numeric_columns, numeric_view

# Scores that are about one of two classes, which scikit-learn takes to be the one labelled 1.
ONE_CLASS_SCORINGS = ("f1", "precision", "recall", "jaccard", "average_precision")


class Plan:
    """All that a search needs from a `SwarmSelector` and a table, checked and ready.

    `scorer`, `space` and `training` work on the encoded table, in which a column of categories
    is several columns. `user_columns` turns their masks back, and ``mask[source]`` is the reverse.

    Attributes
    ----------
    scorer : callable
        Masks in, cross-validated scores out, by the quickest way that there is.
    reference : EstimatorScorer
        The same scores from scikit-learn.
    space : SubsetSpace
    training : Training or None
    splits : list of (train, test)
    classify : bool
    scoring : str, callable or None
        The selector's, or the name of the model's own where that is known.
    model : estimator
        Unfitted. It takes the user's columns, and prepares them as the search does.
    """

    def __init__(
        self,
        selector: Any,
        X: Any,
        y: Any,
        groups: Any,
        seed: int,
        fit_params: dict[str, Any],
        score_params: dict[str, Any],
    ) -> None:
        X, default = as_table(X), selector.estimator is None
        if isinstance(y, str) or isinstance(groups, str):
            raise ValueError("y and groups take a value per row, not the name of a column.")
        check_consistent_length(X, y, groups)
        y, self.classify = read_target(y, selector.estimator, selector.task)
        names = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(X.shape[1])
        self.checkpoint = None if selector.checkpoint is None else Checkpoint(selector.checkpoint)
        if self.checkpoint and selector.random_state is None:
            seed = self.checkpoint.first_seed((X, y), seed)
        self.seed = seed
        if groups is None and selector.cv is None:
            groups = copied_rows(X)
        self.splits = make_splits(
            selector.cv, X, y, groups, classify=self.classify, seed=seed, n_default=5 + 5 * default
        )
        self.model = estimator = self._estimator(selector.estimator)
        self.scoring = _scoring(selector.scoring, estimator)
        if self.classify and np.ndim(y) == 1:
            _check_classes(self.scoring, pd.unique(y).tolist())

        if default or selector.prepare or ignores_names(estimator, self.scoring):
            X = _bare(X)
        self.source = np.arange(len(names))
        found = {} if selector.prepare else faults(X, names)
        if default or selector.prepare:
            preparer = Preparer("minmax" if default else "standard")
            self.model = make_pipeline(clone(preparer), estimator)
            X, self.source = preparer.fit_transform(X), preparer.source_
            if found:
                raise ValueError(
                    f"{next(iter(found.values()))} The default k-NN needs a number in every cell. "
                    "Pass prepare=True to fill in missing cells and encode text."
                )
        self.space = legal_subsets(
            names,
            self.source,
            keep=selector.keep,
            feature_groups=selector.feature_groups,
            min_features=selector.min_features,
            max_features=selector.max_features,
        )

        self.training, fast = None, None
        if np.ndim(y) == 1 and (self.classify or y.dtype.kind in "iufb"):
            codes = None if groups is None else group_codes(groups)
            self.training = Training(numeric_view(X), y, self.classify, self.splits, codes)
            numbers = not isinstance(X, pd.DataFrame) or numeric_columns(X).all()
            if numbers and not (found or issparse(X) or fit_params or score_params):
                fast = self._fast_scorer(self.training, estimator, selector)
        trial = Trial(estimator, X, y, self.scoring, fit_params, score_params)
        self.reference = EstimatorScorer(trial, self.splits, None if fast else selector.n_jobs)
        for column, fault in found.items():
            self.reference.try_column(column, fault)
        self.scorer, self.by_estimator = fast or self.reference, not fast
        self.batch_size = 4 if self.by_estimator else _batch_size(*X.shape)
        if self.checkpoint:
            problem = trial, self.splits, seed if selector.cv is None else None
            self.scorer = self.checkpoint.remembering(self.scorer, problem)

    def user_columns(self, mask: Masks) -> Masks:
        """The user's columns in a mask over the encoded table."""
        return mask[np.diff(self.source, prepend=-1) > 0]

    def _estimator(self, given: Any) -> Any:
        if given is None:
            k = min(5, (min(len(train) for train, _ in self.splits) + 1) // 2)
            return (KNeighborsClassifier if self.classify else KNeighborsRegressor)(k)
        if get_tags(given).input_tags.pairwise:
            raise ValueError(f"{given!r} takes distances between rows, not features to select.")
        return seeded(given, self.seed)

    def _fast_scorer(self, data: Training, estimator: Any, selector: Any) -> Scorer | None:
        """The estimator's own `subset_scorer`, or the kernel, where either gives its scores."""
        X, y, splits, groups = data.X, data.y, data.splits, data.groups
        if hasattr(estimator, "subset_scorer"):
            return estimator.subset_scorer(X, y, splits, self.scoring)
        served = CLASSIFICATION_SCORINGS if self.classify else REGRESSION_SCORINGS
        if not _is_plain_knn(estimator) or self.scoring not in served:
            return None
        if selector.cv is None:  # Ties go to the lower row: in a sorted table, to the first class.
            order = np.random.default_rng(self.seed).permutation(len(y))
            place = np.argsort(order)
            X, y, groups = X[order], y[order], None if groups is None else groups[order]
            splits = [(np.sort(place[train]), np.sort(place[test])) for train, test in splits]
        k, n_jobs = estimator.n_neighbors, selector.n_jobs
        self.training = Training(X, y, self.classify, splits, groups, k)
        return KNNScorer(X, y, n_neighbors=k, cv=splits, scoring=self.scoring, n_jobs=n_jobs)


def as_table(X: Any) -> Any:
    """`X` as a DataFrame, array or sparse matrix of at least four rows, its values untouched."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    if not isinstance(X, pd.DataFrame):
        X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
        X = check_array(X, accept_sparse=("csr", "csc"), dtype=None, ensure_all_finite=False)
    elif X.columns.has_duplicates:
        raise ValueError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}.")
    elif X.columns.dtype == object:
        validate_data(BaseEstimator(), X, skip_check_array=True)  # refuses mixed kinds of name
    if X.shape[0] < 4 or not X.shape[1]:
        raise ValueError(
            f"Too few rows or columns: X has {X.shape[0]} sample(s) and {X.shape[1]} feature(s), "
            "and cross-validation needs at least 4 and 1."
        )
    return X


def seeded(estimator: Any, seed: int) -> Any:
    """A copy of an estimator, with `seed` wherever it or a part of it has none."""
    unset = [name for name, value in estimator.get_params().items() if value is None]
    seeds = {name: seed for name in unset if name.rpartition("__")[2] == "random_state"}
    return clone(estimator).set_params(**seeds)


def parts(estimator: Any) -> list[Any]:
    """An estimator, and every estimator inside it."""
    return [estimator, *(each for each in estimator.get_params().values() if hasattr(each, "fit"))]


def ignores_names(estimator: Any, scoring: Any = None) -> bool:
    """Whether only scikit-learn's own code, which treats all columns alike, will see the table."""
    return not callable(scoring) and all(
        type(part).__module__.startswith("sklearn.")
        and not isinstance(part, ColumnTransformer | FunctionTransformer)
        for part in parts(estimator)
    )


def _bare(X: Any) -> Any:
    """A DataFrame of plain numbers as an array, which is several times quicker to work on."""
    dtypes = set(X.dtypes.tolist()) if isinstance(X, pd.DataFrame) else {None}
    if not all(isinstance(each, np.dtype) and each.kind in "iuf" for each in dtypes):
        return X
    values = X.to_numpy()
    return X if np.isinf(values).any() else values  # the error will need the column's name


def _is_plain_knn(estimator: Any) -> bool:
    l2 = "minkowski", 2
    return (
        type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        and estimator.weights in ("uniform", None)
        and not estimator.metric_params
        and (estimator.metric in ("euclidean", "l2") or (estimator.metric, estimator.p) == l2)
    )


def _scoring(scoring: Any, estimator: Any) -> Any:
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise unknown_name("scoring", scoring, get_scorer_names())
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"A search follows one score: give one name or callable, not {scoring!r}.")
    own = {
        KNeighborsClassifier.score: "accuracy",
        ClassifierMixin.score: "accuracy",
        KNeighborsRegressor.score: "r2",
        RegressorMixin.score: "r2",
    }
    return own.get(getattr(type(estimator), "score", None)) if scoring is None else scoring


def _check_classes(scoring: Any, classes: list[Any]) -> None:
    instead = {"roc_auc": "roc_auc_ovr"} | {s: f"{s}_macro" for s in ONE_CLASS_SCORINGS[:4]}
    if len(classes) > 2 and isinstance(scoring, str) and scoring in instead:
        raise ValueError(
            f"scoring={scoring!r} is for two classes, and the target has {len(classes)}. "
            f"Use {instead[scoring]!r}."
        )
    if len(classes) == 2 and scoring in ONE_CLASS_SCORINGS and 1 not in classes:
        raise ValueError(
            f"scoring={scoring!r} is about the class labelled 1 or True, and y holds {classes}. "
            f"Say which one counts by passing, for example, y == {classes[1]!r} as the target."
        )


def _batch_size(n_rows: int, n_columns: int) -> int:
    """About as many subsets as the kernel scores in half a second."""
    return max(4, int(1e11 / (n_rows**2 * (n_columns + 50))))
