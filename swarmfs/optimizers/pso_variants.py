"""The real-valued relatives of PSO that Xie et al. (2021) compare with. Settings: their Table 3."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from swarmfs.optimizers.base import Floats, Optimizer, Problem, Search
from swarmfs.optimizers.chaos import logistic_orbits
from swarmfs.optimizers.draws import rand, rand_through
from swarmfs.optimizers.parts import Schedule, anneal, de_trials, random_pairs, spiral, swap_tails
from swarmfs.optimizers.pso import PSO
from swarmfs.optimizers.swarm import Swarm


@dataclass(frozen=True, kw_only=True)
class CSO(Optimizer):
    """Competitive swarm optimiser.

    Members meet in random pairs. The winner rests, and the loser moves by
    v ← r₁v + r₂(winner − x) + φr₃(x̄ − x), where x̄ is the mean position and φ is `mean_pull`.

    Checked against CSO.m in the authors' PlatEMO. That code draws r per member; we
    draw it per dimension.
    """

    citation = "Cheng and Jin 2015"
    provenance = "checked"
    min_population = 2

    mean_pull: float = 0.1

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        while True:
            pairs = np.sort(random_pairs(rng, self.population))
            upset = swarm.fitness[pairs[:, 1]] > swarm.fitness[pairs[:, 0]]
            winners, losers = np.where(upset, pairs.T[::-1], pairs.T)
            x, mean = swarm.x[losers], swarm.x.mean(axis=0)
            r1, r2, r3 = rand(rng, 3, *x.shape)
            v = r1 * swarm.v[losers] + r2 * (swarm.x[winners] - x)
            v += self.mean_pull * r3 * (mean - x)
            swarm.v[losers], x = v, problem.clip(x + v)
            swarm.replace(losers, x, (yield from swarm.try_out(losers, x)))


def position_weight(x: Floats, iteration: int, a: float = 2.0) -> Floats:
    """R₁ = (1 + exp(−a·min(x) / max(x)))^(−t), for each row of x."""
    least, most = x.min(axis=1, keepdims=True), x.max(axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        ratio = np.divide(least, most, out=np.zeros_like(most), where=most != 0)
        return np.exp(-iteration * np.logaddexp(0, -a * ratio))


@dataclass(frozen=True, kw_only=True)
class HPSOSSM(PSO):
    """Hybrid PSO with a spiral-shaped mechanism.

    v is PSO's, with a logistic map in place of `inertia`. Then a particle spirals around the
    leader, with probability `spiral_share`, or moves by x ← R₁x + (1 − R₁)v. R₁ soon falls to 0,
    which leaves x ← v. `swapped` exchanges the two weights.

    From memory. R₁ is from Table 3 of Xie et al. (2021). The velocity limit and the share
    of spiral moves are our choices.
    """

    citation = "Chen, Zhou and Yuan 2019"
    provenance = "memory"

    max_velocity: float | None = 1.0
    spiral_share: float = 0.5
    swapped: bool = False

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        inertias = logistic_orbits(rng, 1)
        for iteration in count(1):
            swarm.v = self.accelerate(swarm, problem, rng, w=next(inertias).item())
            weight = position_weight(swarm.x, iteration)
            if self.swapped:
                weight = 1 - weight
            x = weight * swarm.x + (1 - weight) * swarm.v
            circling = rng.random(self.population) < self.spiral_share
            turn = rng.uniform(-1, 1, (circling.sum(), 1))
            x[circling] = spiral(swarm.x[circling], swarm.gbest, turn)
            yield from swarm.move_to(problem.clip(x))


@dataclass(frozen=True, kw_only=True)
class GPSO(PSO):
    """Genetic PSO.

    After PSO's move, random pairs of positions swap their tails with probability
    `crossover_rate`. Then each has one coordinate redrawn with probability `mutation_rate`.

    A reconstruction. Xie et al. (2021) give five settings and name the crossover. The
    operators are ours.
    """

    citation = "Chen, Chen and Jiang 2016"
    provenance = "reconstruction"

    inertia: Schedule = 0.9
    cognitive: Schedule = 2.6
    social: Schedule = 1.5
    crossover_rate: float = 0.7
    mutation_rate: float = 0.3

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        low, high = np.full(problem.n_dims, problem.low), np.full(problem.n_dims, problem.high)
        while True:
            swarm.v = self.accelerate(swarm, problem, rng)
            x = problem.clip(swarm.x + swarm.v)
            swap_tails(x, random_pairs(rng, self.population), self.crossover_rate, rng)
            mutants = (rng.random(self.population) < self.mutation_rate).nonzero()[0]
            dims = rng.integers(problem.n_dims, size=len(mutants))
            x[mutants, dims] = rng.uniform(low[dims], high[dims])
            yield from swarm.move_to(x)


@dataclass(frozen=True, kw_only=True)
class MPSOELM(PSO):
    """PSO with time-varying coefficients.

    PSO in which c₁ falls and c₂ rises over the run. The authors' extreme learning machine is not
    part of the search.

    From memory, and uncertain. Xie et al. (2021) give no numbers, so these are the customary
    ones. A linear w stands in for an adaptive rule that we do not know.
    """

    citation = "Nayak, Dash and Majhi 2018"
    provenance = "memory"

    cognitive: Schedule = (2.5, 0.5)
    social: Schedule = (0.5, 2.5)


@dataclass(frozen=True, kw_only=True)
class MFOPSO(PSO):
    """PSO with sub-swarms, for multimodal functions.

    PSO in `n_groups` fixed groups that never meet. Each follows its own fittest personal best.

    From memory. The number of groups is our choice.
    """

    citation = "Chang 2015"
    provenance = "memory"

    inertia: Schedule = 0.9
    n_groups: int = 5

    def accelerate(
        self, swarm: Swarm, problem: Problem, rng: np.random.Generator, **signals: Any
    ) -> Floats:
        leaders = np.arange(self.population)
        for group in np.array_split(leaders, min(self.n_groups, self.population)):
            group[:] = group[swarm.pbest_fitness[group].argmax()]
        return super().accelerate(swarm, problem, rng, gbest=swarm.pbest[leaders], **signals)


@dataclass(frozen=True, kw_only=True)
class BBPSOVA(Optimizer):
    """Bare-bones PSO with attraction and evasion.

    Half of the swarm moves to x + z((pbest + gbest)/2 − x). The rest moves to
    mean(pbest) − z((pworst + gworst)/2 − x), away from the worst positions seen. z follows a
    logistic map. Both add Gaussian noise of deviation abs(pbest − gbest).

    A reconstruction. Table 1 of Xie et al. (2021) names the parts. The equations are
    ours.
    """

    citation = "Srisukkham et al. 2017"
    provenance = "reconstruction"

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        swarm = yield from Swarm.start(problem.uniform(rng, self.population))
        worst = Swarm(swarm.x, -swarm.fitness)  # its bests are the worst positions
        half = (self.population + 1) // 2
        for z in logistic_orbits(rng, self.population):
            x, pbest = swarm.x, swarm.pbest
            lure = (pbest[:half] + swarm.gbest) / 2 - x[:half]
            threat = (worst.pbest[half:] + worst.gbest) / 2 - x[half:]
            moved = np.abs(pbest - swarm.gbest) * rand_through(ndtri, rng, *x.shape)
            moved[:half] += x[:half] + z[:half, None] * lure
            moved[half:] += pbest.mean(axis=0) - z[half:, None] * threat
            yield from swarm.move_to(problem.clip(moved))
            worst.record(swarm.x, -swarm.fitness)


def two_leaders(swarm: Swarm) -> NDArray[np.intp]:
    """Whose personal best is the leader, and whose, in the fitter half, lies farthest from it."""
    distance = cdist(swarm.gbest[None], swarm.pbest, "sqeuclidean")[0]
    fitter = np.sort(np.argsort(-swarm.pbest_fitness, kind="stable")[: len(distance) // 2])
    return np.array([distance.argmin(), fitter[distance[fitter].argmax()]])


@dataclass(frozen=True, kw_only=True)
class ALPSO(PSO):
    """PSO with asynchronised learning.

    Half of the swarm follows the leader and half a remote second leader, with c₁ and c₂ at a
    random point of a circle of radius `helix_radius`. Each leader then takes a Gaussian step of
    `leader_step` box widths, accepted by annealing, and the three worst particles try a DE step.

    A reconstruction. Xie et al. (2021) name the parts and give w. The rest is ours.
    """

    citation = "Tan et al. 2019"
    provenance = "reconstruction"
    min_population = 4

    inertia: Schedule = 0.6
    cognitive: float = 1.5
    social: float = 1.5
    helix_radius: float = 0.5
    leader_step: float = 0.1
    temperature: float = 1.0
    cooling: float = 0.9
    weight: float = 0.5
    crossover_rate: float = 0.9

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        n, temperature = self.population, self.temperature
        swarm = yield from Swarm.start(problem.uniform(rng, n))
        group = np.arange(n) * 2 // n
        while True:
            angle = rng.uniform(0, 2 * np.pi, (n, 1))
            c1 = self.cognitive + self.helix_radius * np.cos(angle)
            c2 = self.social + self.helix_radius * np.sin(angle)
            leaders = swarm.pbest[two_leaders(swarm)[group]]
            swarm.v = self.accelerate(swarm, problem, rng, c1=c1, c2=c2, gbest=leaders)
            yield from swarm.move_to(problem.clip(swarm.x + swarm.v))

            owners = two_leaders(swarm)
            noise = self.leader_step * problem.width * rng.standard_normal((2, problem.n_dims))
            trials = problem.clip(swarm.pbest[owners] + noise)
            fitness = yield from swarm.try_out(owners, trials)
            for owner, trial, new in zip(owners, trials, fitness, strict=True):
                if anneal(new, swarm.fitness[owner], temperature, rng.random(1)):
                    swarm.replace(owner, trial, new)
            temperature *= self.cooling

            worst = swarm.worst(3)
            trials = de_trials(swarm.x, worst, self.weight, self.crossover_rate, rng)
            yield from swarm.keep_fitter(worst, problem.clip(trials))
