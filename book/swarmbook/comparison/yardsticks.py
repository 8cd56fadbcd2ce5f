"""What a search must beat. Each function turns training rows and their scorer into a mask."""

import numpy as np

from swarmfs.experiments.tasks import Method
from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers.base import Training
from swarmfs.optimizers.filters import anova_filter


def all_features(training: Training, scorer: Scorer) -> Masks:
    """No selection."""
    return np.ones(training.X.shape[1], bool)


def anova(training: Training, scorer: Scorer) -> Masks:
    """The columns with the highest F statistic. The search's own scorer decides how many."""
    return anova_filter(training.X, training.y, scorer, classify=training.classify)


ALL_FEATURES = Method("all features", all_features)
FILTER = Method("filter", anova)
RANDOM = Method("random")
YARDSTICKS = [ALL_FEATURES, FILTER, RANDOM]
