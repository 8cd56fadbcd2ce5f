"""Two simple choices that a selection must beat: a filter, and no features at all."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor

from swarmfs.fitness.estimator import take
from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers.filters import best_prefix, f_statistic
from swarmfs.selector.plan import Plan
from swarmfs.selector.setup import Setup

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
            guessers.append(
                (DummyClassifier(strategy="constant", constant=[label]), np.arange(len(y)))
            )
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
