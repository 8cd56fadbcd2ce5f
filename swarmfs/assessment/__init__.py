"""The nested estimate and its plots."""

from swarmfs.assessment.nested import assess
from swarmfs.assessment.result import Assessment

__all__ = ["Assessment", "assess"]
