"""The 11 test functions of Xie et al. (2021), Table 11.

The paper prints no formulas or ranges, so these are the conventional ones. Each function takes
positions along the last axis, in any number of dimensions, and has a minimum of 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from swarmfs.optimizers.base import Floats


def _index(x: Floats) -> Floats:
    return np.arange(1.0, x.shape[-1] + 1)


def ackley(x: Floats) -> Floats:
    spread = np.sqrt((x**2).mean(-1))
    return 20 + np.e - 20 * np.exp(-0.2 * spread) - np.exp(np.cos(2 * np.pi * x).mean(-1))


def dixon_price(x: Floats) -> Floats:
    chain = _index(x)[1:] * (2 * x[..., 1:] ** 2 - x[..., :-1]) ** 2
    return (x[..., 0] - 1) ** 2 + chain.sum(-1)


def griewank(x: Floats) -> Floats:
    return 1 + sphere(x) / 4000 - np.cos(x / np.sqrt(_index(x))).prod(-1)


def rastrigin(x: Floats) -> Floats:
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(-1)


def rotated_hyper_ellipsoid(x: Floats) -> Floats:
    return (_index(x)[::-1] * x**2).sum(-1)  # Σᵢ Σ_{j≤i} xⱼ², gathered by xⱼ²


def rosenbrock(x: Floats) -> Floats:
    head, tail = x[..., :-1], x[..., 1:]
    return (100 * (tail - head**2) ** 2 + (head - 1) ** 2).sum(-1)


def sphere(x: Floats) -> Floats:
    return (x**2).sum(-1)


def sum_of_powers(x: Floats) -> Floats:
    return (np.abs(x) ** (_index(x) + 1)).sum(-1)


def zakharov(x: Floats) -> Floats:
    s = (0.5 * _index(x) * x).sum(-1)
    return sphere(x) + s**2 + s**4


def sum_squares(x: Floats) -> Floats:
    return (_index(x) * x**2).sum(-1)


def powell(x: Floats) -> Floats:
    """Coordinates after the last whole block of four are ignored."""
    a, b, c, d = (x[..., first : x.shape[-1] // 4 * 4 : 4] for first in range(4))
    quartic = np.square((b - 2 * c) ** 2) + 10 * np.square((a - d) ** 2)
    return ((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + quartic).sum(-1)


def _dixon_price_minimiser(n_dims: int) -> Floats:
    return 2 ** (2.0 ** -np.arange(n_dims) - 1)


@dataclass(frozen=True)
class Landscape:
    """A test function in its box. It can stand among the `datasets` of a `Functions` grid.

    Parameters
    ----------
    name : str
        The `dataset` column of its runs.
    formula : callable
        Takes a position and returns its cost.
    low, high : float
        The box, the same for every coordinate.
    n_dims : int
        The coordinates of a position.
    minimiser : callable
        Takes `n_dims` and returns the best position, by default the origin. A shift moves that
        point to a random place in the box.
    vectorized : bool
        If true, `formula` also takes one position per row, and returns a cost for each.

    Examples
    --------
    >>> from swarmfs.experiments import Landscape
    >>> cone = Landscape("cone", lambda x: abs(x).sum(), -10, 10, n_dims=2)
    >>> cone([[3, -4], [0, 0]])
    array([7., 0.])
    >>> cone.moved_to([3, -4])([[3, -4], [0, 0]])
    array([0., 7.])
    """

    name: str
    formula: Callable[[Floats], Floats]
    low: float
    high: float
    n_dims: int = 30
    minimiser: Callable[[int], Floats] = np.zeros
    vectorized: bool = False
    shift: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not (np.isfinite([self.low, self.high]).all() and self.low < self.high):
            raise ValueError(f"{self.name}: low and high must be numbers, with low below high.")
        check_scalar(self.n_dims, "n_dims", Integral, min_val=1)

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, float) - (self.shift or 0)
        return self.formula(x) if self.vectorized else np.apply_along_axis(self.formula, -1, x)

    @property
    def title(self) -> str:
        return _TITLES.get(self.name) or self.name.replace("_", " ").capitalize()

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The box, as `minimize` takes it."""
        return [(self.low, self.high)] * self.n_dims

    @property
    def optimum(self) -> Floats:
        """Where the function is lowest."""
        return self.minimiser(self.n_dims) + (self.shift or 0)

    def resized(self, n_dims: int) -> Self:
        """The function in another number of dimensions, with its usual optimum."""
        return replace(self, n_dims=n_dims, shift=None)

    def moved_to(self, optimum: ArrayLike) -> Self:
        """The function in the same box, with its optimum at this position."""
        optimum = np.asarray(optimum, float)
        shift = optimum - self.minimiser(len(optimum))
        return replace(self, n_dims=len(optimum), shift=tuple(shift.tolist()))

    def shifted(self, random_state: int | np.random.Generator, middle: float = 0.8) -> Self:
        """The function with its optimum drawn uniformly in this middle share of the box."""
        # A stream of its own: an optimiser given the same seed must not start at the optimum.
        rng = np.random.default_rng(random_state).spawn(1)[0]
        margin = (1 - middle) / 2 * (self.high - self.low)
        return self.moved_to(rng.uniform(self.low + margin, self.high - margin, self.n_dims))


FUNCTIONS = {
    formula.__name__: Landscape(formula.__name__, formula, low, high, 30, minimiser, True)
    for formula, low, high, minimiser in (
        (ackley, -32.768, 32.768, np.zeros),
        (dixon_price, -10, 10, _dixon_price_minimiser),
        (griewank, -600, 600, np.zeros),
        (rastrigin, -5.12, 5.12, np.zeros),
        (rotated_hyper_ellipsoid, -65.536, 65.536, np.zeros),
        (rosenbrock, -5, 10, np.ones),
        (sphere, -5.12, 5.12, np.zeros),
        (sum_of_powers, -1, 1, np.zeros),
        (zakharov, -5, 10, np.zeros),
        (sum_squares, -5.12, 5.12, np.zeros),
        (powell, -4, 5, np.zeros),
    )
}
_TITLES = {
    "dixon_price": "Dixon-Price",
    "rotated_hyper_ellipsoid": "Rotated hyper-ellipsoid",
    "sum_of_powers": "Sum of different powers",
}
