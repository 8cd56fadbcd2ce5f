"""Record every position that an optimiser tries, for the animations and the mask plots."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from swarmfs.experiments import Xie
from swarmfs.optimizers import Optimizer, Problem, Search
from swarmfs.optimizers.base import Floats

# The paper's splits, classifier and budget, with the package's default fitness in place of Eq 28.
PROTOCOL = Xie(fitness="score_then_size")
DATASETS = ("sonar", "ionosphere", "khan_83")


@dataclass(frozen=True)
class Iteration:
    """One move of the whole swarm, and the single trials that came before it.

    Fitness is higher for better positions; on a landscape it is minus the cost.

    Attributes
    ----------
    trials, trial_fitness : array
        What was evaluated since the last move, in order: leader trials, then repairs.
    x, fitness : array
        The particles after the move.
    leader, leader_fitness
        The fittest position so far.
    spent : int
        Evaluations so far.
    """

    trials: Floats
    trial_fitness: Floats
    x: Floats
    fitness: Floats
    leader: Floats
    leader_fitness: float
    spent: int


@dataclass(frozen=True, kw_only=True)
class _Recorder(Optimizer):
    optimizer: Optimizer
    batches: list[tuple[NDArray, Floats]] = field(default_factory=list)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        steps = self.optimizer.search(problem, rng)
        positions = next(steps)
        with suppress(StopIteration):  # it may finish early
            while True:
                room = problem.budget - problem.spent
                fitness = yield positions
                self.batches.append((positions[:room].copy(), fitness[:room].copy()))
                positions = steps.send(fitness)
        return None


def record(optimizer: Optimizer, search: Callable[..., object]) -> tuple[NDArray, Floats, NDArray]:
    """Call ``search(optimizer=...)``. Return the positions tried, their fitness and batch sizes."""
    recorder = _Recorder(optimizer=optimizer)
    search(optimizer=recorder)
    x, fitness = zip(*recorder.batches, strict=True)
    return np.concatenate(x), np.concatenate(fitness), np.array([*map(len, x)])


def trace(optimizer: Optimizer, search: Callable[..., object]) -> list[Iteration]:
    """Call ``search(optimizer=...)`` and return its whole iterations; the first is the start.

    Examples
    --------
    >>> from functools import partial
    >>> from swarmfs.optimizers import PSOVA1
    >>> from swarmfs.search import minimize
    >>> search = partial(minimize, sum, [(0, 1)] * 2, max_evaluations=50, random_state=0)
    >>> [(len(each.trials), each.spent) for each in trace(PSOVA1(population=10), search)]
    [(0, 10), (6, 26), (6, 42)]
    """
    x, fitness, sizes = record(optimizer, search)
    iterations, start, n = [], 0, optimizer.population
    for end in sizes.cumsum()[sizes == n].tolist():
        trials, move, best = slice(start, end - n), slice(end - n, end), fitness[:end].argmax()
        parts = x[trials], fitness[trials], x[move], fitness[move], x[best], fitness[best]
        iterations.append(Iteration(*parts, spent=end))
        start = end
    return iterations


def trace_features(optimizer: Optimizer, dataset: str, seed: int) -> list[Iteration]:
    """Trace a feature search as the ablations run it, on the training rows of one split."""
    training = PROTOCOL.split(PROTOCOL.load(dataset), seed).training
    return trace(optimizer, lambda optimizer: PROTOCOL.select(training, optimizer, seed))
