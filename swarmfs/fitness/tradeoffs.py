"""How a subset's score and its size combine into the fitness that a search maximises."""

from collections.abc import Callable

import numpy as np

from swarmfs.fitness.subsets import Floats, Indices

Tradeoff = Callable[[Floats, Indices, int], Floats]


def score_then_size(score: Floats, size: Indices, n_features: int) -> Floats:
    """The score, with ties going to the smaller subset."""
    # Relative, so that it outweighs rounding but no real difference, in any units.
    return score - 1e-9 * (np.abs(score) + 1e-200) * size / n_features


def score_only(score: Floats, size: Indices, n_features: int) -> Floats:
    """The score alone, as in Bajer et al. (2020)."""
    return score


def xie_fitness(score: Floats, size: Indices, n_features: int) -> Floats:
    """Eq 28 of Xie et al. (2021): 0.9 × accuracy + 0.1 / size."""
    return 0.9 * score + 0.1 / size


def weighted(score: Floats, size: Indices, n_features: int) -> Floats:
    """The field's usual 0.99 × error + 0.01 × share of features, turned so that more is better."""
    return 0.99 * score + 0.01 * (1 - size / n_features)


def users_tradeoff(fitness: Callable[[float, int, int], float]) -> Tradeoff:
    """A function of one subset, for many. It is refused if it prefers a worse score."""
    of_many, checked = np.vectorize(fitness, otypes=[float]), False

    def tradeoff(score: Floats, size: Indices, n_features: int) -> Floats:
        nonlocal checked
        if not checked and (usable := np.isfinite(score) & (score != 0)).any():
            checked, first = True, usable.argmax()
            nearby = np.sort(score[first] * np.array([0.99, 1]))
            worse, better = of_many(nearby, size[first], n_features)
            if worse > better:
                raise ValueError(
                    "fitness is maximised, but this function prefers the worse of two scores. "
                    "Negate it. For 0.99 × error + 0.01 × share of features, use 'weighted'."
                )
        return of_many(score, size, n_features)

    return tradeoff


TRADEOFFS: dict[str, Tradeoff] = {
    "score_then_size": score_then_size,
    "score": score_only,
    "xie": xie_fitness,
    "weighted": weighted,
}
