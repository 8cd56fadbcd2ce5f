"""Operations on masks, which the binary optimisers share."""

import numpy as np

from swarmfs.fitness.subsets import Masks


def fair_bits(rng: np.random.Generator, *shape: int) -> Masks:
    """Masks in which each bit is the toss of a coin."""
    return rng.integers(2, size=shape, dtype=bool)


def flip(masks: Masks, chance: float, rng: np.random.Generator) -> Masks:
    """Invert each bit with this probability."""
    return masks ^ (rng.random(masks.shape) < chance)
