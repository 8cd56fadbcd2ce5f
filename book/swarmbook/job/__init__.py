"""The main job's parameters, files and report, and the use of its panel on new rows."""

from swarmbook.job.inputs import read_input

__all__ = ["read_input"]
