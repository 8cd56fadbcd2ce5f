"""The scikit-learn face: target, folds, preparation and constraints."""

from swarmfs.selector.swarm_selector import SwarmSelector

__all__ = ["SwarmSelector"]
