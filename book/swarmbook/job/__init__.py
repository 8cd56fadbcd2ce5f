"""The main job, as ``notebooks/select_features.ipynb`` runs it: a table in, a subset out."""

from swarmbook.job.inputs import read_input
from swarmbook.job.run import Job

__all__ = ["Job", "read_input"]
