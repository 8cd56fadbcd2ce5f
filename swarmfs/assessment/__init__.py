"""The nested estimate and its plots."""

from swarmfs.assessment.nested import Assessment, assess

__all__ = ["Assessment", "assess"]
