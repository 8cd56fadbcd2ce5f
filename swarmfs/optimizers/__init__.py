"""Algorithms that propose positions and hear their fitness.

`OPTIMIZERS` is a dict from lower-case names to their classes. A name stands for its class with
default settings. For other settings, make an instance; ``help`` on the class lists them.

Examples
--------
>>> from swarmfs import OPTIMIZERS
>>> list(OPTIMIZERS)[:4]
['rank-refine', 'psova1', 'psova2', 'pso']
>>> OPTIMIZERS["de"](population=50)
DE(population=50, weight=0.5, crossover_rate=0.9)
"""

from swarmfs.names import look_up
from swarmfs.optimizers.base import Optimizer, Problem, Search, Stopped
from swarmfs.optimizers.bees import ABC
from swarmfs.optimizers.binary_pso import BPSO, MBPSO, CatfishBPSO
from swarmfs.optimizers.dragonfly import DA
from swarmfs.optimizers.evolution import DE, SGA, MuPlusLambda
from swarmfs.optimizers.external import External
from swarmfs.optimizers.followers import GWO, SCA, WOA, Jaya
from swarmfs.optimizers.pso import PSO
from swarmfs.optimizers.pso_variants import ALPSO, BBPSOVA, CSO, GPSO, HPSOSSM, MFOPSO, MPSOELM
from swarmfs.optimizers.psova1 import PSOVA1
from swarmfs.optimizers.psova2 import PSOVA2
from swarmfs.optimizers.random_search import RandomSearch
from swarmfs.optimizers.rank_refine import RankRefine
from swarmfs.optimizers.sfe import SFE, SFEPSO
from swarmfs.optimizers.swarm import Swarm

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "rank-refine": RankRefine,
    "psova1": PSOVA1,
    "psova2": PSOVA2,
    "pso": PSO,
    "cso": CSO,
    "hpso-ssm": HPSOSSM,
    "gpso": GPSO,
    "mpsoelm": MPSOELM,
    "mfopso": MFOPSO,
    "bbpsova": BBPSOVA,
    "alpso": ALPSO,
    "bpso": BPSO,
    "mbpso": MBPSO,
    "catfish-bpso": CatfishBPSO,
    "de": DE,
    "sga": SGA,
    "mu-plus-lambda": MuPlusLambda,
    "sca": SCA,
    "gwo": GWO,
    "woa": WOA,
    "jaya": Jaya,
    "da": DA,
    "abc": ABC,
    "sfe": SFE,
    "sfe-pso": SFEPSO,
    "random": RandomSearch,
}
DEFAULT_OPTIMIZER = "rank-refine"

__all__ = [
    "ABC",
    "ALPSO",
    "BBPSOVA",
    "BPSO",
    "CSO",
    "DA",
    "DE",
    "GPSO",
    "GWO",
    "HPSOSSM",
    "MBPSO",
    "MFOPSO",
    "MPSOELM",
    "OPTIMIZERS",
    "PSO",
    "PSOVA1",
    "PSOVA2",
    "SCA",
    "SFE",
    "SFEPSO",
    "SGA",
    "WOA",
    "CatfishBPSO",
    "External",
    "Jaya",
    "MuPlusLambda",
    "Optimizer",
    "Problem",
    "RandomSearch",
    "RankRefine",
    "Search",
    "Stopped",
    "Swarm",
]


def as_optimizer(optimizer: str | Optimizer) -> Optimizer:
    """An instance as it is, or a key of `OPTIMIZERS` with its default settings."""
    if isinstance(optimizer, Optimizer):
        return optimizer
    if isinstance(optimizer, type):
        raise TypeError(f"Pass an instance, {optimizer.__name__}(), and not the class.")
    return look_up("optimizer", optimizer, OPTIMIZERS)()
