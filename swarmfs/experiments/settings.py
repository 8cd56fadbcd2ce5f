"""What an optimiser's name means under each paper's protocol: that paper's settings."""

from dataclasses import replace
from typing import Any

from swarmfs.experiments.functions import Landscape
from swarmfs.experiments.minimisation import Functions, landscape_of
from swarmfs.experiments.protocols import Bajer, Xie
from swarmfs.optimizers import DE, PSO, PSOVA2, SCA, Optimizer, as_optimizer

# Whatever is not here has its class's defaults, which are the paper's or fill its gaps.
XIE_TABLE_3: dict[str, Optimizer] = {
    "de": DE(weight=None, crossover_rate=0.4),
    "sca": SCA(amplitude=(3.0, 0.0)),
}
BAJER_TABLE_2: dict[str, Optimizer] = {
    "de": DE(population=50),
    "pso": PSO(inertia=0.7298, cognitive=1.496, social=1.496, max_velocity=None),
}


def papers_optimizer(name: str, protocol: Any, dataset: Any) -> Optimizer:
    """The optimiser of this name, as the protocol's paper ran it."""
    default, key = as_optimizer(name), name.lower()
    if isinstance(protocol, Functions) and key in ("pso", "psova1", "psova2"):
        return for_function(default, landscape_of(dataset))
    if isinstance(protocol, Xie):
        return XIE_TABLE_3.get(key, default)
    return BAJER_TABLE_2.get(key, default) if isinstance(protocol, Bajer) else default


def for_function(swarm: Any, f: Landscape, max_velocity: float | None = None) -> Optimizer:
    """A swarm as in Xie's Table 11, whose "Standard PSO" behaves as if it had no velocity limit.

    PSOVA2's Gaussian starts with a deviation of 1 in the function's own units.
    """
    swarm = replace(swarm, max_velocity=max_velocity)
    return replace(swarm, noise=1 / (f.high - f.low)) if isinstance(swarm, PSOVA2) else swarm
