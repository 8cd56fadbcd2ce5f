"""Another library's optimiser, under this one's budget, seed and history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import ArrayLike

from swarmfs.optimizers.base import Optimizer, Problem, Search

WORST_COST = 1e30  # of an empty subset: some libraries cannot do arithmetic with infinity


@dataclass(frozen=True)
class External(Optimizer):
    """An optimiser from another library. It is stopped when the budget is spent.

    Parameters
    ----------
    run : callable
        ``run(f, bounds, seed)`` minimises `f`. `bounds` is an array with a row (low, high) per
        coordinate, and `seed` a whole number. `f` takes a position and returns its cost, or
        takes one per row and returns an array. Call it from the thread that `run` was called in.
        A position outside the box is moved to its edge. What `run` returns is not used: the
        answer is the best position that `f` was given.

    Examples
    --------
    >>> from scipy.optimize import differential_evolution
    >>> from swarmfs import minimize
    >>> from swarmfs.optimizers import External
    >>> def scipy_de(f, bounds, seed):
    ...     differential_evolution(f, bounds, seed=seed, tol=0)
    >>> result = minimize(
    ...     lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 2,
    ...     optimizer=External(scipy_de), max_evaluations=900, random_state=0,
    ... )
    >>> result.x.round(2), result.nfev
    (array([1., 1.]), 900)
    """

    run: Callable[[Callable[[ArrayLike], Any], np.ndarray, int], object]

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        bounds = np.empty((problem.n_dims, 2))
        bounds[:, 0], bounds[:, 1] = problem.low, problem.high
        ours, theirs = getcurrent(), greenlet(self.run)

        def f(x: ArrayLike) -> Any:
            fitness = ours.switch(np.array(x, float, ndmin=2))  # their loop waits here
            costs = np.minimum(-fitness, WORST_COST)
            return float(costs[0]) if np.ndim(x) < 2 else costs

        try:
            x = theirs.switch(f, bounds, int(rng.integers(2**31)))
            while not theirs.dead:
                x = theirs.switch((yield problem.clip(x)))
        finally:
            theirs.throw()
