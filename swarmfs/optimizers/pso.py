"""Plain particle swarm optimisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfs.fitness.compiling import compiled
from swarmfs.optimizers.base import Floats, Optimizer, Problem, Search
from swarmfs.optimizers.parts import Schedule, linear, velocity
from swarmfs.optimizers.swarm import Swarm

_velocity = compiled(velocity)  # compiled, it is one pass with no temporary arrays


@dataclass(frozen=True, kw_only=True)
class PSO(Optimizer):
    """Particle swarm optimisation.

    v ← w·v + c₁r₁(pbest − x) + c₂r₂(gbest − x), then x ← x + v.

    Checked against Eq 1–2 and Table 3 of Xie et al. (2021). The velocity limit is
    our choice.

    Parameters
    ----------
    population : int
    inertia, cognitive, social : float or (first, last)
        w, c₁ and c₂.
    max_velocity : float or None
        The limit on each component of v, in box widths.
    """

    citation = "Kennedy and Eberhart 1995"
    provenance = "checked"

    inertia: Schedule = (0.9, 0.4)
    cognitive: Schedule = 2.0
    social: Schedule = 2.0
    max_velocity: float | None = 0.2

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        while True:
            swarm.v = self.accelerate(swarm, problem, rng)
            yield from swarm.move_to(problem.clip(swarm.x + swarm.v))

    def accelerate(
        self, swarm: Swarm, problem: Problem, rng: np.random.Generator, **signals: Any
    ) -> Floats:
        """The next velocities. `signals` replace any of Eq 1's x, pbest, gbest, w, c1 and c2."""
        terms: dict[str, Any] = {
            "x": swarm.x,
            "pbest": swarm.pbest,
            "gbest": swarm.gbest,
            "w": linear(self.inertia, problem.progress),
            "c1": linear(self.cognitive, problem.progress),
            "c2": linear(self.social, problem.progress),
        }
        r1, r2 = rng.random((2, *swarm.v.shape))
        v = _velocity(swarm.v, r1=r1, r2=r2, **terms | signals)
        if self.max_velocity is None:
            return v
        limit = self.max_velocity * (1 if self.binary else problem.width)
        return v.clip(-limit, limit, out=v)
