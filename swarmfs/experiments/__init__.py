"""The papers' protocols, a runner for grids of runs, and the stored results."""

from swarmfs.experiments.functions import Landscape
from swarmfs.experiments.minimisation import Functions
from swarmfs.experiments.protocols import Bajer, Xie, XieOrdered
from swarmfs.experiments.runner import run_experiment
from swarmfs.experiments.store import load_results, unpack_masks
from swarmfs.experiments.tasks import Grid, Method

__all__ = [
    "Bajer",
    "Functions",
    "Grid",
    "Landscape",
    "Method",
    "Xie",
    "XieOrdered",
    "load_results",
    "run_experiment",
    "unpack_masks",
]
