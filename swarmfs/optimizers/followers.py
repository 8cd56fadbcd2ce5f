"""Searches with no velocity, in which each step is measured from the best positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfs.optimizers.base import Floats, Optimizer, Problem, Search
from swarmfs.optimizers.draws import rand
from swarmfs.optimizers.parts import Schedule, linear, spiral
from swarmfs.optimizers.swarm import Swarm


def encircle(x: Floats, leader: Floats, A: Any, C: Any) -> Floats:
    """A point beside the leader: leader − A·abs(C·leader − x)."""
    return leader - A * np.abs(C * leader - x)


@dataclass(frozen=True, kw_only=True)
class SCA(Optimizer):
    """Sine cosine algorithm.

    x ← x + a·sin(2πr₂)·abs(2r₃·gbest − x), where a is `amplitude`. The author tosses a coin
    between sine and cosine; over a full turn they have one distribution, so we draw only the
    sine. Steps vanish only where x and gbest are 0, so the search favours the origin.

    Checked against a copy of the author's SCA.m.
    """

    citation = "Mirjalili 2016"
    provenance = "checked"

    amplitude: Schedule = (2.0, 0.0)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        while True:
            r2, r3 = rand(rng, 2, *swarm.x.shape)
            wave = linear(self.amplitude, problem.progress) * np.sin(2 * np.pi * r2)
            x = swarm.x + wave * np.abs(2 * r3 * swarm.gbest - swarm.x)
            yield from swarm.move_to(problem.clip(x))


@dataclass(frozen=True, kw_only=True)
class GWO(Optimizer):
    """Grey wolf optimiser.

    x ← the mean of y − A·abs(C·y − x) over the three best positions y so far, with
    A = a(2r₁ − 1), C = 2r₂ and a the `amplitude`. Like SCA, it favours the origin.

    Checked against an edited copy of the authors' GWO.m. That code drops a beaten
    leader and ignores a position that ties with one; we keep the best three.
    """

    citation = "Mirjalili, Mirjalili and Lewis 2014"
    provenance = "checked"
    min_population = 3

    amplitude: Schedule = (2.0, 0.0)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        x = problem.uniform(rng, self.population)
        leaders, leader_fitness = x[:0], np.empty(0)
        while True:
            fitness = np.concatenate([leader_fitness, (yield x)])
            best, seen = np.argsort(-fitness, kind="stable")[:3], [*leaders, *x]
            leaders, leader_fitness = np.array([seen[i] for i in best]), fitness[best]
            a = linear(self.amplitude, problem.progress)
            total = np.zeros(x.shape)
            for leader in leaders:
                r1, r2 = rand(rng, 2, *x.shape)
                total += encircle(x, leader, a * (2 * r1 - 1), 2 * r2)
            x = problem.clip(total / 3)


@dataclass(frozen=True, kw_only=True)
class WOA(Optimizer):
    """Whale optimisation algorithm.

    By the toss of a coin a member spirals around gbest, or moves to y − A·abs(C·y − x). A and C
    are as in GWO, but drawn once per member. y is gbest if abs(A) < 1; otherwise each coordinate
    of y is a random member's.

    Checked against two edited copies of the author's WOA.m. The range of the spiral
    and the choice of y follow that code.
    """

    citation = "Mirjalili and Lewis 2016"
    provenance = "checked"

    amplitude: Schedule = (2.0, 0.0)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        n = self.population
        swarm = yield from Swarm.start(problem.uniform(rng, n))
        while True:
            r1, r2, r3, coin = rng.random((4, n, 1))
            A, C = linear(self.amplitude, problem.progress) * (2 * r1 - 1), 2 * r2
            turn = 1 - (2 + problem.progress) * r3
            circling = coin[:, 0] >= 0.5
            roaming = ~circling & (np.abs(A[:, 0]) >= 1)
            x = encircle(swarm.x, swarm.gbest, A, C)
            owners = rng.integers(n, size=(roaming.sum(), problem.n_dims))
            others = np.take_along_axis(swarm.x, owners, axis=0)
            x[roaming] = encircle(swarm.x[roaming], others, A[roaming], C[roaming])
            x[circling] = spiral(swarm.x[circling], swarm.gbest, turn[circling])
            yield from swarm.move_to(problem.clip(x))


@dataclass(frozen=True, kw_only=True)
class Jaya(Optimizer):
    """Jaya.

    A member tries x + r₁(best − abs(x)) − r₂(worst − abs(x)), from the population's best and
    worst, and moves there if fitter. The absolute value biases it in a box with negative values.

    We have not seen the source. Several unattributed MATLAB versions have this rule.
    """

    citation = "Rao 2016"
    provenance = "second-hand"

    population: int = 20

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        everyone = np.arange(self.population)
        while True:
            x, size = swarm.x, np.abs(swarm.x)
            best, worst = x[swarm.fitness.argmax()], x[swarm.fitness.argmin()]
            r1, r2 = rand(rng, 2, *x.shape)
            trials = x + r1 * (best - size) - r2 * (worst - size)
            yield from swarm.keep_fitter(everyone, problem.clip(trials))
