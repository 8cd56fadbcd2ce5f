"""How the default search saves work on tall tables and slow models, and finds the smallest size."""

from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.subsets import Floats, Indices, Masks, Splits, SubsetSpace
from swarmfs.optimizers import Optimizer, RankRefine
from swarmfs.optimizers.base import Training
from swarmfs.optimizers.growing import LONGEST
from swarmfs.optimizers.shortlist import shortlist
from swarmfs.search import generator_of

SCORED_ROWS = 30_000  # a taller table is searched on a sample of this many rows
SAMPLED_ROWS = 2_000  # on a table of over twice this height, each generation sees this many
RARE_ROWS = 100  # a sample keeps this many rows of each class, if there are as many
SLOW_EVALUATIONS = 180  # of a slow model, in place of the default 3,000


def takes_shortcuts(optimizer: Optimizer) -> bool:
    return isinstance(optimizer, RankRefine) and optimizer.shortcuts


def sample_of_rows(y: Any, classify: bool, n: int, rng: np.random.Generator) -> Indices:
    """About n rows, in order. Classes keep their shares, except that a rare one is not lost."""
    shuffled = rng.permutation(len(y))
    if not classify:
        return np.sort(shuffled[:n])
    classes = pd.Series(pd.factorize(y)[0][shuffled])
    counts = np.bincount(classes)
    quota = np.maximum(counts * n // len(y), min(RARE_ROWS, n // len(counts)))
    return np.sort(shuffled[classes.groupby(classes).cumcount() < quota[classes]])


def rows_in(splits: Splits) -> Indices:
    """The rows that some split trains or tests on."""
    return np.flatnonzero(np.bincount(np.concatenate([part for split in splits for part in split])))


def thinned(splits: Splits, rows: Indices) -> Splits:
    """The splits with only these rows in them, without any that this leaves too small to score."""
    cut = [(train[np.isin(train, rows)], test[np.isin(test, rows)]) for train, test in splits]
    return [(train, test) for train, test in cut if len(train) >= 50 and len(test) >= 2]


def scored_splits(optimizer: Optimizer, setup: Any) -> Splits:
    """The folds that a search is scored on: those of the `Setup`, thinned if it is tall."""
    if not (takes_shortcuts(optimizer) and setup.plain_target and len(setup.y) > SCORED_ROWS):
        return setup.splits
    rows = sample_of_rows(setup.y, setup.classify, SCORED_ROWS, np.random.default_rng(setup.seed))
    return thinned(setup.splits, rows) or setup.splits


def n_tried(optimizer: Optimizer, plan: Any, budget: int) -> int:
    """How many subsets a search of this `Plan` will try, at most."""
    if not (takes_shortcuts(optimizer) and plan.by_estimator and plan.training):
        return budget
    return min(budget, max(SLOW_EVALUATIONS, budget * SLOW_EVALUATIONS // 3000))


def economised(
    optimizer: Optimizer, plan: Any, budget: int, seconds: float
) -> tuple[Optimizer, Training | None]:
    """The optimiser and the rows to search a `Plan` with, given its budget and the time left."""
    training = plan.training
    if not isinstance(optimizer, RankRefine) or not optimizer.shortcuts or training is None:
        return optimizer, training
    if plan.by_estimator and not optimizer.effort:
        optimizer = replace(optimizer, effort=n_tried(optimizer, plan, budget))
    if len(training.y) > 2 * SAMPLED_ROWS:
        training = replace(training, stand_in=_on_fresh_rows(plan, monotonic() + 0.7 * seconds))
    return optimizer, training


def _on_fresh_rows(plan: Any, deadline: float) -> Scorer:
    """The plan's model on a new sample of rows at each call, so that no sample is overfitted."""
    training, rng = plan.training, np.random.default_rng(plan.setup.seed)
    used = rows_in(training.splits)

    def stand_in(masks: Masks) -> Floats:
        if monotonic() > deadline:
            return np.full(len(masks), np.nan)
        rows = used[sample_of_rows(training.y[used], training.classify, SAMPLED_ROWS, rng)]
        scorer = plan.scorer_on(thinned(training.splits, rows) or training.splits)
        return _in_time(scorer, masks, deadline)

    return stand_in


def _in_time(scorer: Scorer, masks: Masks, deadline: float) -> Floats:
    """The masks' scores, and NaN for those that the deadline leaves no time for."""
    if deadline == np.inf:
        return scorer(masks)
    return np.array([scorer(mask[None])[0] if monotonic() < deadline else np.nan for mask in masks])


def smallest_size(optimizer: Optimizer, plan: Any, space: SubsetSpace, seconds: float) -> int:
    """The fewest features whose score is within one standard error of the best size's.

    Each fold of the `Plan` scores the subsets of a ranking that did not see its test rows. The
    standard error is that of the best size's mean over the folds, as in Breiman's rule.
    """
    training, deadline = plan.training, monotonic() + seconds / 2
    if training is None:
        raise ValueError("size='smallest' needs one target, of classes or numbers.")
    settings = optimizer if isinstance(optimizer, RankRefine) else RankRefine()
    # The same draws as a search makes, which then finds these rankings already made.
    rng = generator_of(plan.setup.seed)
    rng.integers(2**63)
    scores = []
    for made in shortlist(settings, training, space, rng, settings.grow, seconds / 3):
        if made.unseen is None:
            continue
        subsets = np.array([made.subset(at, space) for at in range(len(made.sizes))])
        sizes, masks = space.sizes(subsets), space.columns(subsets)
        for train, test in training.splits:
            if np.isin(test, made.unseen).all() and monotonic() < deadline:
                scores.append(_in_time(plan.scorer_on([(train, test)]), masks, deadline))
    by_fold = pd.DataFrame(scores).dropna(axis=1, how="all").dropna()
    if by_fold.empty:
        return int(np.clip(LONGEST, space.min_size, space.max_size))
    mean, error = by_fold.mean(), by_fold.sem()
    # A perfect score has no spread, yet is no surer than one with a single mistake.
    bar = mean.max() - np.nan_to_num(np.fmax(error[mean.idxmax()], error[error > 1e-12].min()))
    return int(sizes[mean.index[mean >= bar - 1e-12]].min())
