"""How the benchmark takes its times, in seconds."""

from contextlib import contextmanager
from time import perf_counter
from unittest.mock import patch

import numpy as np

from swarmfs import SwarmSelector
from swarmfs.fitness.neighbours import Neighbours

GENERATION = 30  # the most masks in one call
RNG = np.random.default_rng(0)


def timed(function, *args, **settings):
    started = perf_counter()
    result = function(*args, **settings)
    return perf_counter() - started, result


def random_masks(n_masks, n_features, sizes=None):
    """Masks with 35% of the columns, or with sizes drawn from `sizes`."""
    sizes = RNG.choice([round(0.35 * n_features)] if sizes is None else sizes, n_masks)
    masks = np.zeros((n_masks, n_features), bool)
    for mask, size in zip(masks, sizes, strict=True):
        mask[RNG.choice(n_features, size, replace=False, shuffle=False)] = True
    return masks


def side_by_side(scorers, n_features, sizes=None, rounds=5, call_time=0.02):
    """Median seconds per mask. The scorers take turns, and every call gets new masks."""
    batch, times = {}, {name: [] for name in scorers}
    for turn in range(rounds + 1):
        for name, scorer in scorers.items():
            masks = random_masks(batch.get(name, 1), n_features, (sizes or {}).get(name))
            times[name].append(timed(scorer, masks)[0] / len(masks))
            if turn == 0:  # a warm-up, which sets how many masks fill a call
                batch[name] = int(np.clip(call_time / times[name].pop(), 1, GENERATION))
    return {name: np.median(seconds) for name, seconds in times.items()}


@contextmanager
def clock(owner, name):
    """List the seconds and the result of each call of a function."""
    calls, original = [], getattr(owner, name)

    def counted(*args):
        calls.append(timed(original, *args))
        return calls[-1][1]

    with patch.object(owner, name, counted):
        yield calls


def timed_fit(X, y, **settings):
    """Fit a selector. Returns its measurements, with those inside the kernel, and the selector."""
    selector = SwarmSelector(random_state=0, **settings)
    with clock(Neighbours, "map") as calls:
        seconds = timed(selector.fit, X, y)[0]
    about = {"evaluations": selector.n_evaluations_, "optimizer": selector.optimizer}
    return {"seconds": seconds} | in_kernel(calls) | about, selector


def in_kernel(calls):
    return {
        "kernel_seconds": sum(seconds for seconds, _ in calls),
        "scored": sum(len(scores) for _, scores in calls),
    }
