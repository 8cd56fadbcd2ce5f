"""The dragonfly algorithm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from swarmfs.fitness.compiling import compiled
from swarmfs.optimizers.base import Floats, Optimizer, Problem, Search
from swarmfs.optimizers.draws import rand, rand_through
from swarmfs.optimizers.parts import Schedule, linear
from swarmfs.optimizers.swarm import Swarm


@dataclass(frozen=True, kw_only=True)
class DA(Optimizer):
    """Dragonfly algorithm.

    Two points are near if no coordinate differs by more than `radius` box widths. Two or more
    near members j give S = Σ(x − xⱼ), A = mean(vⱼ) and C = mean(xⱼ) − x. Near the food, which is
    gbest, v ← w·v + s·S + a·A + c·C + f·(food − x), plus e·(enemy + x) if the worst position seen
    is near. Far from the food, S, A and C get random weights. A lone member takes a Lévy flight.

    Checked against a copy of the author's DA.m, which has that plus sign. The Lévy
    flight is from memory. The fixed weights are those of Xie et al. (2021); the author's code
    draws them at random and fades all but the food's.
    """

    citation = "Mirjalili 2016"
    provenance = "checked"

    inertia: Schedule = (0.9, 0.4)
    separation: float = 0.1
    alignment: float = 0.1
    cohesion: float = 0.7
    food: float = 1.0
    enemy: float = 1.0
    radius: Schedule = (0.25, 2.25)
    max_velocity: float = 0.1

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        worst = Swarm(swarm.x, -swarm.fitness)  # its leader is the worst position seen
        limit = self.max_velocity * problem.width
        while True:
            pull, alone = self.steer(swarm, worst.gbest, problem, rng)
            v = linear(self.inertia, problem.progress) * swarm.v + pull
            v[alone] = 0
            swarm.v = v.clip(-limit, limit, out=v)
            x = swarm.x + swarm.v
            x[alone] *= 1 + levy_flight(rng, alone.sum(), problem.n_dims)
            yield from swarm.move_to(problem.clip(x))
            worst.record(swarm.x, -swarm.fitness)

    def steer(
        self, swarm: Swarm, enemy: Floats, problem: Problem, rng: np.random.Generator
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """What is added to each velocity, and who is near neither the food nor two members."""
        x, itself = swarm.x, np.eye(self.population, dtype=bool)
        radius = linear(self.radius, problem.progress)
        near = np.ones((len(x), len(x) + 2), bool)
        if radius < 1:
            points = np.vstack([x, swarm.gbest, enemy])
            near = _near(x, points, np.full(problem.n_dims, radius * problem.width))
        neighbours, fed, hunted = near[:, :-2] & ~itself, near[:, -2], near[:, -1:]
        social = neighbours.sum(axis=1) >= 2
        flock = np.where(social[:, None], neighbours, itself)  # without one, S = C = 0 and A = v
        size = flock.sum(axis=1, keepdims=True)
        A, C = flock / size @ swarm.v, flock / size @ x - x
        S = -size * C
        pull = self.separation * S + self.alignment * A + self.cohesion * C
        pull += self.food * (swarm.gbest - x) + self.enemy * hunted * (enemy + x)
        hungry = social & ~fed
        r1, r2, r3 = rand(rng, 3, hungry.sum(), problem.n_dims)
        pull[hungry] = r1 * S[hungry] + r2 * A[hungry] + r3 * C[hungry]
        return pull, ~social & ~fed


def levy_flight(rng: np.random.Generator, *shape: int) -> Floats:
    """Mantegna's heavy-tailed steps with β = 1.5: 0.01 · 0.69657 · n₁ / abs(n₂)^(2/3)."""
    return rand_through(ndtri, rng, *shape) * rand_through(_levy_scale, rng, *shape)


def _levy_scale(r: Floats) -> Floats:
    return 0.01 * 0.69657 / np.abs(ndtri(r)) ** (2 / 3)


@compiled
def _near(x: Floats, points: Floats, radius: Floats) -> NDArray[np.bool_]:
    near = np.ones((len(x), len(points)), np.bool_)
    for i, j in np.ndindex(near.shape):
        for d in range(len(radius)):
            if abs(x[i, d] - points[j, d]) > radius[d]:
                near[i, j] = False
                break  # on wide data, after a few dimensions
    return near
