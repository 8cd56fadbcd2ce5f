"""How long a search will take, and what would shorten it."""

from time import monotonic
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs

from swarmfs.optimizers import RankRefine, as_optimizer
from swarmfs.selector.plan import Plan
from swarmfs.selector.shortcuts import SAMPLED_ROWS, n_tried, takes_shortcuts

SECONDS_TO_RANK_A_CELL = 1e-6  # roughly, on one core of an ordinary processor
REAL_EVALUATIONS = 15  # on all the rows, in a search that samples them


def forecast(selector: Any, plan: Plan, searches: int = 1) -> str | None:
    """The time that so many searches should take, and what would shorten it. None under a minute.

    Of several searches, every second one is taken to be the random search that `assess` makes.
    """
    optimizer, space = as_optimizer(selector.optimizer), plan.space_of(selector)
    tried: float = n_tried(optimizer, plan, selector.max_evaluations)
    workers = min(effective_n_jobs(selector.n_jobs), cpu_count())
    size = min(space.max_size, 0.4 * space.total_size)  # as a random position selects
    own = other = tried * (each := _seconds_to_score(plan, space, size))
    if isinstance(optimizer, RankRefine) and plan.training is not None:
        each = _seconds_to_score(plan, space, 100) if size > 100 else each
        rows = len(plan.splits[0][0]) + len(plan.splits[0][1])
        if takes_shortcuts(optimizer) and rows > 2 * SAMPLED_ROWS:
            share = (SAMPLED_ROWS / rows) ** (2 if plan.training.n_neighbors else 1)
            tried, other = REAL_EVALUATIONS + tried * share, other * REAL_EVALUATIONS / tried
        own = tried * each + SECONDS_TO_RANK_A_CELL * plan.training.X.size * workers
    limit = selector.max_time or np.inf
    own, other = min(own / workers, limit), min(other / workers, limit)
    minutes = (own * (searches - searches // 2) + other * (searches // 2)) / 60
    if minutes < 1:
        return None

    ways = {
        "a model with a fast scorer, such as the default k-NN": plan.by_estimator,
        "the default optimizer": not isinstance(optimizer, RankRefine) and plan.by_estimator,
        "n_jobs=-1": workers < cpu_count(),
        "fewer outer folds": searches > 1,
        "a lower max_features": space.max_size > 100,
        "fewer max_evaluations": True,
    }
    time = f"{minutes / 60:,.1f} hours" if minutes > 100 else f"{minutes:.0f} minutes"
    return (
        f"This should take about {'a minute' if minutes < 1.5 else time}. "
        f"To shorten it, use {', or '.join(way for way, helps in ways.items() if helps)}."
    )


def _seconds_to_score(plan: Plan, space: Any, size: float) -> float:
    """The time that one core takes for a subset of this size, from a trial."""
    chosen = space.strongest(np.random.default_rng(0).random(space.n_units), round(size))
    masks = space.columns(chosen)[None]
    splits = (plan.training or plan).splits
    timed = splits[:1] if plan.by_estimator else splits
    scorer = plan.scorer_on(timed)
    if not plan.by_estimator or effective_n_jobs(plan.n_jobs) > 1:
        scorer(masks)  # it may have to be compiled, or to start its workers
    started = monotonic()
    scorer(masks)
    return (monotonic() - started) * len(splits) / len(timed)
