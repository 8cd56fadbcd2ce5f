"""The simpler choices that a selection must beat: a filter, the lasso, and no features at all."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers.filters import best_prefix, f_statistic
from swarmfs.selector.plan import Plan
from swarmfs.selector.prepare import Preparer
from swarmfs.selector.setup import Setup, take

N_SHUFFLES = 10
# Scores on which no random guess does better than the best constant one.
_CONSTANT_IS_BEST = ("accuracy", "balanced_", "roc_auc", "recall", "matthews", "neg_", "r2", "d2_")


def filter_choice(plan: Plan) -> tuple[Masks, float]:
    """The ANOVA filter's mask over the user's columns, and its score on the plan's folds."""
    data = plan.training
    assert data is not None
    strength = f_statistic(data.X, data.y, classify=data.classify)
    mask, score = best_prefix(strength, plan.scorer, space=plan.space)
    return plan.user_columns(mask), score


def tuned_lasso(setup: Setup, weights: NDArray | None = None) -> tuple[Pipeline, NDArray]:
    """The lasso on standardised columns, and the positions of the columns that it uses.

    Its penalty has the least squared error, or for classes the least log loss, on the set-up's
    folds. For more than two classes, each has an L1 logistic regression against the rest.
    """
    scaler = StandardScaler(with_mean=False) if issparse(setup.X) else Preparer("standard")
    X, y = scaler.fit_transform(setup.X), setup.y
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    span = 1e2 if X.shape[0] < X.shape[1] else 1e4  # strongest penalty over weakest, as in glmnet
    if setup.classify:
        model = _tuned_l1_logistic(X, setup, weights, span)
        used = np.any([each.coef_[0] != 0 for each in model.estimators_], axis=0)
    else:
        model = LassoCV(eps=1 / span, alphas=20, tol=1e-3, cv=setup.splits).fit(X, y, weights)
        used = model.coef_ != 0
    return make_pipeline(scaler, model), getattr(scaler, "source_", np.arange(len(used)))[used]


def _tuned_l1_logistic(X: Any, setup: Setup, weights: NDArray, span: float) -> OneVsRestClassifier:
    """Weaken the penalty from where no feature enters, for as long as the log loss falls."""
    y = setup.y

    def fitted(C: float, rows: NDArray) -> OneVsRestClassifier:
        # liblinear penalises the intercept too; a large scale leaves it nearly free.
        settings = {"solver": "liblinear", "intercept_scaling": 10, "tol": 1e-3}
        model = LogisticRegression(C=C, l1_ratio=1, random_state=setup.seed, **settings)
        with config_context(enable_metadata_routing=True):
            model = OneVsRestClassifier(model.set_fit_request(sample_weight=True))
            return model.fit(X[rows], y[rows], sample_weight=weights[rows])

    def loss(C: float, train: NDArray, test: NDArray) -> float:
        model = fitted(C, train)
        right = model.predict_proba(X[test]).sum(axis=1, where=y[test, None] == model.classes_)
        return -weights[test] @ np.log(right + 1e-12)

    members = y[:, None] == pd.unique(y)
    residuals = weights[:, None] * (members - np.average(members, axis=0, weights=weights))
    strongest = 1 / (np.abs(X.T @ residuals).max() + 1e-12)
    splits = [split for split in setup.splits if len(pd.unique(y[split[0]])) > 1]
    best, least = strongest, np.inf
    for C in strongest * np.geomspace(1, span, 1 + round(2.5 * np.log10(span))):
        if (total := sum(loss(C, *split) for split in splits)) > 1.02 * least:
            break
        best, least = (C, total) if total < least else (best, least)
    return fitted(best, np.arange(len(y)))


def guess_scores(
    setup: Setup, train: NDArray, scoring: str, score: Callable[[Any, Any], float], *own: Any
) -> list[float]:
    """One fold's score for each way to guess without features. The best over all folds counts.

    The majority of the training rows is not enough: where classes are nearly equal it is the
    minority of the held-out rows, and scores below chance. So each common class is also tried in
    every fold. Where a random guess can beat a constant one, as on macro F1, the selector's `own`
    model and held-out table give that guess, with the rows shuffled.
    """
    model, X = own
    y, guessers = setup.y, [(DummyClassifier() if setup.classify else DummyRegressor(), train)]
    if not setup.classify and "absolute" in scoring:
        guessers = [(DummyRegressor(strategy="median"), train)]
    if setup.classify and setup.plain_target:
        for label in pd.Series(y).value_counts().index[:5]:
            guessers.append((DummyClassifier(strategy="constant", constant=[label]), slice(None)))
    scores = np.full(len(guessers) + 1, np.nan)
    for i, (guesser, rows) in enumerate(guessers):
        with suppress(Exception):  # a survival target, or a score that needs the real model
            if scoring != "own score":
                scores[i] = score(guesser.fit(y[rows], y[rows]), X)
    if np.isnan(scores).all() or not scoring.startswith(_CONSTANT_IS_BEST):
        rng = np.random.default_rng([setup.seed, *train[:9]])
        orders = (rng.permutation(X.shape[0]) for _ in range(N_SHUFFLES))
        scores[-1] = np.mean([score(model, take(X, order)) for order in orders])
    return scores.tolist()
