"""The papers' protocols, a runner for grids of runs, the stored results and their statistics."""

from swarmfs.experiments.protocols import Bajer, Functions, Xie, XieOrdered
from swarmfs.experiments.runner import run_experiment
from swarmfs.experiments.store import load_results, unpack_masks
from swarmfs.experiments.tasks import Grid, Method

__all__ = [
    "Bajer",
    "Functions",
    "Grid",
    "Method",
    "Xie",
    "XieOrdered",
    "load_results",
    "run_experiment",
    "unpack_masks",
]
