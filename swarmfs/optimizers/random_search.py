"""The yardstick: a search that learns nothing."""

from dataclasses import dataclass

import numpy as np

from swarmfs.optimizers.base import Optimizer, Problem, Search


@dataclass(frozen=True, kw_only=True)
class RandomSearch(Optimizer):
    """Random search: every position is drawn uniformly in the box, `population` at a time.

    An optimiser that does not beat it at the same budget has learnt nothing
    from the fitness values.
    """

    provenance = "ours"

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        while True:
            yield problem.uniform(rng, self.population)
