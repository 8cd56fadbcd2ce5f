"""What a report adds to the assessment: substitutes for each feature, and a cohort's score."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.utils import gen_batches

from swarmfs.assessment.measures import plausible
from swarmfs.datasets import Table
from swarmfs.optimizers.filters import centred
from swarmfs.selector.folds import group_codes
from swarmfs.selector.prepare import numeric_columns

N_RESAMPLES = 1000


def substitutes(X: pd.DataFrame, chosen: list[str], n: int = 3) -> dict[str, dict[str, float]]:
    """For each chosen column, the `n` unchosen ones with the strongest Pearson correlation.

    A missing cell counts as its column's mean. Text and constant columns have no substitutes.
    """
    X = X.loc[:, numeric_columns(X)]
    values = centred(X.to_numpy(float))
    norms = np.linalg.norm(values, axis=0)
    names, values = X.columns[norms > 0], values[:, norms > 0] / norms[norms > 0]
    is_chosen = names.isin(chosen)
    found: dict[str, dict[str, float]] = {name: {} for name in chosen}
    if not is_chosen.any() or not (n := min(n, int((~is_chosen).sum()))):
        return found
    mine, others, other_names = np.flatnonzero(is_chosen), values[:, ~is_chosen], names[~is_chosen]
    for batch in gen_batches(len(mine), 256):
        for j, r in zip(mine[batch], values[:, mine[batch]].T @ others, strict=True):
            nearest = sorted(np.argpartition(-np.abs(r), n - 1)[:n], key=lambda i: -abs(r[i]))
            found[names[j]] = {other_names[i]: float(r[i]) for i in nearest}
    return found


def cohort_score(
    model: Any, X: pd.DataFrame, cohort: Table, scoring: str, seed: int
) -> list[float]:
    """A fitted model's score on the cohort, and a 95% bootstrap interval over its subjects."""
    scorer, y = get_scorer(scoring), cohort.y.to_numpy()
    replay = (_ReplayedClassifier if hasattr(model, "classes_") else _Replayed)(model, X)
    subjects = np.arange(len(y)) if cohort.groups is None else group_codes(cohort.groups)
    n, rng, scores = subjects.max() + 1, np.random.default_rng(seed), []
    for _ in range(N_RESAMPLES):
        rows = np.repeat(np.arange(len(y)), rng.multinomial(n, np.full(n, 1 / n))[subjects])
        if hasattr(model, "classes_") and len(set(y[rows])) < len(set(y)):
            continue  # without one of the classes, most scores mean something else or nothing
        scores.append(scorer(replay, rows, y[rows]))
    low, high = np.quantile(scores, [0.025, 0.975]) if scores and n > 1 else [np.nan] * 2
    return plausible(scorer(model, X, y), low, high, scoring, len(y))


class _Replayed(BaseEstimator):
    """A model whose input is row numbers of `X`: it predicts once, however often it is scored."""

    def __init__(self, model: Any, X: pd.DataFrame) -> None:
        self.predicted_ = model.predict(X)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.predicted_[rows]


class _ReplayedClassifier(ClassifierMixin, _Replayed):
    def __init__(self, model: Any, X: pd.DataFrame) -> None:
        super().__init__(model, X)
        self.classes_, self.probabilities_ = model.classes_, model.predict_proba(X)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return self.probabilities_[rows]
