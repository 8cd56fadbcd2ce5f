"""PSOVA2: Section 4 and Algorithm 2 of Xie et al. (2021).

The move needs up to six random numbers per particle and dimension, which on wide data would cost
more than scoring the subsets. So they are drawn as 12-bit *ticks*, Eq 19–22 and the Gaussian are
tabulated over the ticks, and two compiled loops call the equations on one dimension at a time.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from scipy.special import ndtri

from swarmfs.fitness.compiling import compiled
from swarmfs.names import unknown_name
from swarmfs.optimizers.base import Floats, Problem, Search
from swarmfs.optimizers.chaos import chaotic_positions
from swarmfs.optimizers.draws import draw_ticks, tabulate
from swarmfs.optimizers.pso import PSO
from swarmfs.optimizers.swarm import Swarm

TICKS = 2**12  # tables this short stay in the fastest cache


@register_jitable
def attract(x: Any, target: Any, coefficient: Any, noise: Any) -> Any:
    """Eq 14: a share of the way to the target, plus a Gaussian step."""
    return x + coefficient * (target - x) + noise


def n_parents(progress: float) -> int:
    """The cases of Eq 15: three personal bests in the first quarter, then two, one and none."""
    return max(3 - int(4 * progress), 0)


@register_jitable
def offspring(p1: Any, p2: Any, p3: Any, c1: Any, c2: Any, c3: Any) -> Any:
    """Eq 15: a weighted mean of personal bests. One that is not drawn has weight 0."""
    return (c1 * p1 + c2 * p2 + c3 * p3) / (c1 + c2 + c3)


def gbest_weight(progress: Any) -> Any:
    """Eq 16: m₁, which rises from 0.4 to nearly 1."""
    return 0.4 + 0.5 * np.sin(np.pi / 2 * progress) * np.sinh(progress)


def offspring_weight(progress: Any) -> Any:
    """Eq 17: m₂, which falls from 0.4 to 0."""
    return 0.4 * np.cos(np.pi / 2 * progress) * np.cosh(progress)


@register_jitable
def exemplar(gbest: Any, child: Any, m1: float, m2: float, origin: Any) -> Any:
    """Eq 18: a weighted sum of the leader and the offspring, measured from the origin."""
    return origin + m1 * (gbest - origin) + m2 * (child - origin)


def f1(x: Floats) -> Floats:
    """Eq 19: a small step toward the target, or away from it."""
    return 2 / 3 * np.tanh(2 * x - 1 / 2)


def f2(x: Floats) -> Floats:
    """Eq 20: a long jump either way."""
    return np.sin(np.cos(2 * np.pi * x**2))


def f3(x: Floats) -> Floats:
    """Eq 21: most of the way to the target."""
    return np.cos(np.sin(np.pi / 2 * x**2))


def f4(x: Floats) -> Floats:
    """Eq 22: a short step toward the target. It equals (π/4)x²."""
    return np.arccos(np.cos(np.pi / 4 * x**2))


COEFFICIENTS = {"f1": f1, "f2": f2, "f3": f3, "f4": f4}


def redispatch(pbest: Floats, fresh: Floats, owners: NDArray, rand: Floats) -> Floats:
    """Eq 23–25: per dimension, a fresh value where rand ≤ 0.5, else that of `owners`' pbest."""
    n_dims = pbest.shape[1]
    inherited = pbest.take(owners * n_dims + np.arange(n_dims))
    return np.where(rand <= 0.5, fresh, inherited)


def exponential_step(x: Floats) -> Floats:
    """Eq 26: a step g between −0.46 and 0.46, from x between 0 and 1."""
    return 2 / (1 + np.exp(1 - 2 * x)) - 1


def exponential_leader(gbest: Floats, g: Floats, width: Any) -> Floats:
    """Eq 27: the leader, moved by g box widths."""
    return gbest + g * width


@dataclass(frozen=True, kw_only=True)
class PSOVA2(PSO):
    """The second enhanced swarm of Xie et al. (2021), Algorithm 2.

    Each iteration tries to improve the leader (Eq 26–27), re-dispatches the worst particles
    (Eq 23–25), then draws each particle toward the leader or a bred exemplar (Eq 14–22). With
    every switch off it is `PSO`, draw for draw.

    Checked against the paper. The book lists our readings of what it leaves open.

    Parameters
    ----------
    chaotic_start, exponential_leader, redispatch, exemplar_breeding : bool
        The switches.
    coefficients : tuple of str
        Any of "f1" to "f4". With none, particles move by Eq 1–2 instead of Eq 14.
    leader_step : float
        A factor on g in Eq 27.
    one_step : bool
        Draw one g for all coordinates, as Eq 27 is printed. Otherwise each has its own.
    n_redispatched : int
        How many of the worst particles are replaced.
    exemplar_share : float
        The chance that a dimension follows the exemplar and not the leader.
    normalised_exemplar : bool
        Follow the paper's prose and not Eq 18: the weights sum to 1, so that exemplars do not
        shrink toward the origin.
    one_coefficient : bool
        Draw the argument of f1–f4 once per particle, and not for each coordinate.
    noise : float
        The first standard deviation of Eq 14's Gaussian, in box widths.
    noise_fades : bool
        Whether it falls linearly to 0 over the run.
    """

    citation = "Xie et al. 2021"
    provenance = "checked"
    min_population = 3

    chaotic_start: bool = True
    exponential_leader: bool = True
    redispatch: bool = True
    exemplar_breeding: bool = True
    coefficients: tuple[str, ...] = ("f1", "f2", "f3", "f4")

    leader_step: float = 1.0
    one_step: bool = field(default=True, metadata={"where_unrecorded": False})
    n_redispatched: int = 3
    exemplar_share: float = 0.4
    normalised_exemplar: bool = False
    one_coefficient: bool = False
    noise: float = 0.1
    noise_fades: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.coefficients, str | bool):
            raise TypeError("coefficients is a tuple of names, such as ('f1', 'f3') or ().")
        for name in self.coefficients:
            if name not in COEFFICIENTS:
                raise unknown_name("coefficient", name, COEFFICIENTS)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        n = self.population
        x = chaotic_positions(problem, rng, n) if self.chaotic_start else problem.uniform(rng, n)
        swarm = yield from Swarm.start(x)
        while True:
            if self.exponential_leader:
                yield from self.improve_leader(swarm, problem, rng)
            if self.redispatch:
                self.redispatch_worst(swarm, problem, rng)
            targets = self.breed(swarm, problem, rng) if self.exemplar_breeding else swarm.gbest
            if self.coefficients:
                x = self.approach(swarm.x, targets, problem, rng)
            else:
                swarm.v = self.accelerate(swarm, problem, rng, gbest=targets)
                x = swarm.x + swarm.v
            yield from swarm.move_to(problem.clip(x))

    def improve_leader(self, swarm: Swarm, problem: Problem, rng: np.random.Generator) -> Search:
        """Line 6: one trial near the leader."""
        g = self.leader_step * exponential_step(rng.random(1 if self.one_step else problem.n_dims))
        trial = exponential_leader(swarm.gbest, g, problem.width)
        yield from swarm.challenge_leader(problem.clip(trial))

    def redispatch_worst(self, swarm: Swarm, problem: Problem, rng: np.random.Generator) -> None:
        """Line 7: replace the worst particles, unevaluated."""
        worst = swarm.worst(self.n_redispatched)
        fresh = problem.uniform(rng, len(worst))
        owners = rng.integers(self.population, size=fresh.shape)
        swarm.x[worst] = redispatch(swarm.pbest, fresh, owners, rng.random(fresh.shape))

    def exemplar_weights(self, progress: float) -> tuple[float, float]:
        """m₁ and m₂. With no parent the offspring is the origin, which is the same as m₂ = 0."""
        m1 = gbest_weight(progress)
        m2 = offspring_weight(progress) if n_parents(progress) else 0.0
        return (m1 / (m1 + m2), m2 / (m1 + m2)) if self.normalised_exemplar else (m1, m2)

    def breed(self, swarm: Swarm, problem: Problem, rng: np.random.Generator) -> Floats:
        """Lines 10 and 14–19: per particle and dimension, the exemplar or the leader."""
        n, n_dims = swarm.x.shape
        parents = rng.random((n, n)).argsort(axis=1)[:, :3].copy()
        drawn = n_parents(problem.progress)
        weights = draw_ticks(rng, n, drawn if drawn > 1 else 0, n_dims, ticks=TICKS)
        follows = draw_ticks(rng, n, n_dims, ticks=TICKS) < round(self.exemplar_share * TICKS)
        m1, m2 = self.exemplar_weights(problem.progress)
        origin = np.full(n_dims, problem.origin, float)
        return _targets(swarm.gbest, swarm.pbest, parents, weights, follows, m1, m2, origin)

    def approach(
        self, x: Floats, targets: Floats, problem: Problem, rng: np.random.Generator
    ) -> Floats:
        """Lines 11 and 20: each particle draws one of f1–f4 and moves by Eq 14, in place."""
        tables = tabulate(*(COEFFICIENTS[name] for name in self.coefficients), ticks=TICKS)
        function = rng.integers(len(tables), size=len(x))
        fade = 1 - problem.progress if self.noise_fades else 1.0
        sigma = np.full(problem.n_dims, self.noise * fade * problem.width)
        if targets.ndim == 1:
            targets = np.tile(targets, (len(x), 1))
        ticks = draw_ticks(rng, len(x), 2, problem.n_dims, ticks=TICKS)
        if self.one_coefficient:
            ticks[:, 0] = ticks[:, 0, :1]
        (gaussian,) = tabulate(ndtri, ticks=TICKS)
        return _attract_all(x, targets, tables, function, gaussian, sigma, ticks)


@compiled
def _targets(
    gbest: Floats,
    pbest: Floats,
    parents: NDArray,
    weights: NDArray,
    follows: NDArray,
    m1: float,
    m2: float,
    origin: Floats,
) -> Floats:
    targets = np.empty(pbest.shape)
    n_weights = weights.shape[1]
    for i in range(len(pbest)):
        p1, p2, p3 = pbest[parents[i, 0]], pbest[parents[i, 1]], pbest[parents[i, 2]]
        for d in range(len(gbest)):
            child = p1[d]
            if n_weights:
                c1, c2 = weights[i, 0, d] + 0.5, weights[i, 1, d] + 0.5
                c3 = weights[i, 2, d] + 0.5 if n_weights == 3 else 0.0
                child = offspring(p1[d], p2[d], p3[d], c1, c2, c3)
            leader = gbest[d]
            bred = exemplar(leader, child, m1, m2, origin[d])
            targets[i, d] = bred if follows[i, d] else leader
    return targets


@compiled
def _attract_all(
    x: Floats,
    targets: Floats,
    tables: NDArray,
    function: NDArray,
    gaussian: NDArray,
    sigma: Floats,
    ticks: NDArray,
) -> Floats:
    for i in range(len(x)):
        coefficient = tables[function[i]]
        for d in range(x.shape[1]):
            noise = sigma[d] * gaussian[ticks[i, 1, d]]
            x[i, d] = attract(x[i, d], targets[i, d], coefficient[ticks[i, 0, d]], noise)
    return x
