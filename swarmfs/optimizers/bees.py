"""The artificial bee colony."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmfs.optimizers.base import Optimizer, Problem, Search
from swarmfs.optimizers.parts import relative_quality
from swarmfs.optimizers.swarm import Swarm


@dataclass(frozen=True, kw_only=True)
class ABC(Optimizer):
    """Artificial bee colony.

    A visit to one of the `population` sources tries x + φ(x − another source) in one dimension,
    with φ from U(−1, 1), and keeps it if fitter. Each iteration visits every source, then as
    many again with a bias to the fit ones. A source that fails over `limit` times running is
    redrawn.

    Checked against an annotated copy of the authors' MATLAB code.
    """

    citation = "Karaboga and Basturk 2007"
    provenance = "checked"
    min_population = 2

    limit: int = 250

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        n = self.population
        swarm = yield from Swarm.start(problem.uniform(rng, n))
        failures = np.zeros(n, int)
        while True:
            yield from self.visit(np.arange(n), swarm, failures, problem, rng)  # employed bees
            chance = 0.1 + 0.9 * relative_quality(swarm.fitness, problem)
            onlookers: list[int] = []
            while len(onlookers) < n:
                onlookers += (rng.random(n) < chance).nonzero()[0].tolist()
            yield from self.visit(np.array(onlookers[:n]), swarm, failures, problem, rng)
            if failures.max() > self.limit:  # a scout
                exhausted, fresh = failures.argmax(axis=0, keepdims=True), problem.uniform(rng, 1)
                swarm.replace(exhausted, fresh, (yield from swarm.try_out(exhausted, fresh)))
                failures[exhausted] = 0

    def visit(
        self,
        sources: NDArray,
        swarm: Swarm,
        failures: NDArray,
        problem: Problem,
        rng: np.random.Generator,
    ) -> Search:
        """Visit these sources in turn."""
        n = len(sources)
        others = (sources + rng.integers(1, self.population, size=n)) % self.population
        dims, phi = rng.integers(problem.n_dims, size=n), rng.uniform(-1, 1, n)
        for run in independent_runs(sources.tolist(), others.tolist(), dims.tolist()):
            i, k, d = sources[run], others[run], dims[run]
            trials = swarm.x[i]
            trials[np.arange(len(i)), d] += phi[run] * (swarm.x[i, d] - swarm.x[k, d])
            kept = yield from swarm.keep_fitter(i, problem.clip(trials))
            failures[i] = np.where(kept, 0, failures[i] + 1)


def independent_runs(sources: list[int], others: list[int], dims: list[int]) -> Iterator[slice]:
    """Cut visits into runs in which none reads a value that an earlier one may change.

    A run can be evaluated at once, with exactly the result of taking its visits in turn.
    """
    start = 0
    changed: dict[int, int] = {}
    for visit, (source, other, dim) in enumerate(zip(sources, others, dims, strict=True)):
        if source in changed or changed.get(other) == dim:
            yield slice(start, visit)
            start, changed = visit, {}
        changed[source] = dim
    yield slice(start, None)
