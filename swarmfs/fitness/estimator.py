"""Cross-validated scores of subsets of features for any scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils.parallel import Parallel, delayed

from swarmfs.fitness.narrowing import narrowed
from swarmfs.fitness.subsets import Floats, Masks, Splits


def take(X: Any, rows: Any = None, columns: Any = None) -> Any:
    """Some rows and columns, by position or mask, of a frame, array or sparse matrix, or None."""
    if X is None:
        return None
    if columns is not None:
        columns = np.arange(X.shape[1])[columns]
        X = X.take(columns, axis=1) if isinstance(X, pd.DataFrame) else X[:, columns]
    if rows is None:
        return X
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    return X.tocsr()[rows] if issparse(X) else np.asarray(X)[rows]


def of_rows(params: Mapping[str, Any], rows: NDArray, n_rows: int) -> dict[str, Any]:
    """`params`, with those that have a value for each of `n_rows` cut to `rows`."""
    return {
        name: take(value, rows) if _length(value) == n_rows else value
        for name, value in params.items()
    }


def _length(value: Any) -> int | None:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[0] if shape else None


@dataclass
class Trial:
    """One fit and one score of an estimator, on any columns and rows of a table."""

    estimator: Any
    X: Any
    y: Any
    scoring: Any = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    score_params: Mapping[str, Any] = field(default_factory=dict)

    def run(self, mask: Masks, train: NDArray, test: NDArray) -> tuple[Any, list[Any]]:
        """Return the score or the error, and the warnings given."""
        n_rows = self.X.shape[0]
        with warnings.catch_warnings(record=True) as given:
            try:
                model = clone(narrowed(self.estimator, getattr(self.X, "columns", None), mask))
                model.fit(*self._data(mask, train), **of_rows(self.fit_params, train, n_rows))
                scorer = check_scoring(model, self.scoring)
                params = of_rows(self.score_params, test, n_rows)
                score = float(scorer(model, *self._data(mask, test), **params))
                if not np.isfinite(score):
                    raise ValueError(f"A fold scored {score}. {given[-1].message if given else ''}")
            except Exception as error:
                return error, []
        return score, [each.message for each in given]

    def _data(self, mask: Masks, rows: NDArray) -> tuple[Any, Any]:
        return take(self.X, rows, mask), take(self.y, rows)


class EstimatorScorer:
    """Score subsets as ``cross_val_score`` would: masks in, the mean over `splits` out.

    A subset on which the estimator or the scoring fails scores NaN, and its error joins
    `failures`. But if it is the first subset, and all columns together fail too, that is raised.
    Each kind of warning is given once. Workers share the table through joblib's memory map.
    """

    def __init__(self, trial: Trial, splits: Splits, n_jobs: int | None = None) -> None:
        if issparse(trial.X):
            trial = replace(trial, X=trial.X.tocsc())
        elif isinstance(trial.X, pd.DataFrame) and effective_n_jobs(n_jobs) > 1:
            trial = replace(trial, X=trial.X.copy())  # a few large arrays, which joblib can map
        self.trial, self.splits, self.parallel = trial, splits, Parallel(n_jobs)
        self.failures: list[str] = []
        self._warned: set[tuple[type, str]] = set()
        self._is_first = True

    def __call__(self, masks: Masks) -> Floats:
        """Return the mean score over the folds for each row of `masks`."""
        with warnings.catch_warnings():  # threads that record warnings may not put things back
            results = self.parallel(
                delayed(self.trial.run)(mask, *split) for mask in masks for split in self.splits
            )
        scores, n = np.full(len(masks), np.nan), len(self.splits)
        for row in range(len(masks)):
            folds = [outcome for outcome, _ in results[row * n : (row + 1) * n]]
            if errors := [each for each in folds if isinstance(each, Exception)]:
                if self._is_first:
                    self._require_all_columns_to_work()
                self.failures.append(f"{type(errors[0]).__name__}: {errors[0]}")
            else:
                scores[row] = np.mean(folds)
            self._is_first = False
        for warning in (each for _, given in results for each in given):
            if (kind := (type(warning), str(warning)[:20])) not in self._warned:
                self._warned.add(kind)
                warnings.warn(warning, stacklevel=2)
        return scores

    def try_column(self, column: int, fault: str) -> None:
        """Raise now if the estimator cannot take a column's `fault`, such as missing cells."""
        if self._error(np.arange(self.trial.X.shape[1]) == column):
            self._require_all_columns_to_work(f"{fault} ")

    def _require_all_columns_to_work(self, cause: str = "") -> None:
        if error := self._error(np.ones(self.trial.X.shape[1], bool)):
            raise (TypeError if isinstance(error, TypeError) else ValueError)(
                f"{cause}{self.trial.estimator!r} with scoring={self.trial.scoring!r} fails on "
                f"this table. {type(error).__name__}: {error}"
            ) from error

    def _error(self, mask: Masks) -> Exception | None:
        outcomes = (self.trial.run(mask, *split)[0] for split in self.splits)
        return next((each for each in outcomes if isinstance(each, Exception)), None)
