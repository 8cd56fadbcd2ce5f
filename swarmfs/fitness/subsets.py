"""From an optimiser's positions to legal feature subsets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Masks = NDArray[np.bool_]
Splits = list[tuple[NDArray, NDArray]]  # the training rows and test rows of each fold


@dataclass(frozen=True)
class Encoding:
    """The box that positions live in, and the rule that turns a position into a mask.

    A feature is selected where ``position <rule> threshold``, unless `transfer` names a transfer
    function. `origin` is what optimisers mirror about and shrink toward: by default the threshold.
    """

    low: float
    high: float
    threshold: float
    rule: Literal[">", ">=", "<"] = ">"
    origin: float | None = None
    transfer: str | None = None

    def __post_init__(self) -> None:
        if not self.low < self.threshold < self.high or self.rule not in (">", ">=", "<"):
            raise ValueError(f"{self} needs low < threshold < high, and the rule >, >= or <.")

    def select(self, positions: NDArray) -> Masks:
        compare = {">": np.greater, ">=": np.greater_equal, "<": np.less}[self.rule]
        return compare(positions, self.threshold)

    def strength(self, positions: NDArray) -> Floats:
        """How firmly each feature is selected, in box widths beyond the threshold."""
        beyond = (positions - self.threshold) / (self.high - self.low)
        return -beyond if self.rule == "<" else beyond


ENCODINGS = {
    "symmetric": Encoding(-5.0, 5.0, 0.0),
    "unit": Encoding(0.0, 1.0, 0.6),
    "bajer": Encoding(0.0, 1.0, 0.5, ">="),
    "bajer_as_printed": Encoding(0.0, 1.0, 0.5, "<"),
    "offset": Encoding(-5.0, 5.0, 0.6, origin=0.0),
    **{s + n: Encoding(-6.0, 6.0, 0.0, transfer=s + n) for s in "sv" for n in "1234"},
}
DEFAULT_ENCODING = "unit"


class SubsetSpace:
    """The subsets that a search may try.

    A search has one dimension per *unit*: a set of columns that go in or out together.

    Parameters
    ----------
    n_columns : int
        Columns in the table that is scored.
    unit_of : array of int, optional
        Each column's unit, numbered from 0. By default each column is a unit.
    unit_size : array of int, optional
        What each unit adds to a subset's size. By default, its number of columns.
    forced : array of int
        Units that are in every subset.
    min_size, max_size : int
        Limits on a subset's size, forced units included.
    """

    def __init__(
        self,
        n_columns: int,
        *,
        unit_of: ArrayLike | None = None,
        unit_size: ArrayLike | None = None,
        forced: ArrayLike = (),
        min_size: int = 1,
        max_size: int | None = None,
    ) -> None:
        self.unit_of = None if unit_of is None else np.asarray(unit_of)
        columns = np.ones(n_columns, int) if self.unit_of is None else np.bincount(self.unit_of)
        self.unit_size: Indices = columns if unit_size is None else np.asarray(unit_size)
        self.n_units = len(self.unit_size)
        self.total_size = int(self.unit_size.sum())
        self.forced: Indices = np.unique(np.asarray(forced, int))
        self.min_size = min_size
        self.max_size = self.total_size if max_size is None else min(max_size, self.total_size)
        self._plain_sizes = bool((self.unit_size == 1).all())
        self._forced_size = int(self.unit_size[self.forced].sum())
        if self._forced_size > self.max_size:
            raise ValueError(
                f"keep asks for {self._forced_size} features, counting their groups, "
                f"but max_features is {self.max_size}."
            )
        if min_size > self.max_size:
            raise ValueError(
                f"min_features is {min_size}, but at most {self.max_size} features can be selected."
            )
        # The units that a search decides on: not forced, and not too large ever to fit.
        self.free = self.unit_size <= self.max_size - self._forced_size
        self.free[self.forced] = False
        self.strongest(np.zeros(self.n_units), self.max_size)  # raises if no subset is legal

    def sizes(self, chosen: Masks) -> Indices:
        """The size of each row of a boolean array over units."""
        if not self._plain_sizes:
            return chosen @ self.unit_size
        return np.bitwise_count(np.packbits(chosen, axis=-1)).sum(axis=-1, dtype=np.int64)

    def columns(self, chosen: NDArray) -> NDArray:
        """Rows over units as rows over columns."""
        return chosen if self.unit_of is None else chosen[..., self.unit_of]

    def strongest(self, strength: NDArray, size: int) -> Masks:
        """The legal subset nearest to `size` that takes the strongest units first."""
        low, high = self.min_size - self._forced_size, self.max_size - self._forced_size
        order = np.argsort(-strength)
        order = order[self.free[order]]
        totals = np.concatenate([[0], np.cumsum(self.unit_size[order])])
        legal = np.flatnonzero((low <= totals) & (totals <= high))
        if legal.size:
            taken = order[: legal[np.abs(totals[legal] + self._forced_size - size).argmin()]]
        else:
            taken = self._pack(order, low, high)
        chosen = np.zeros(self.n_units, bool)
        chosen[taken] = chosen[self.forced] = True
        return chosen

    def _pack(self, order: Indices, low: int, high: int) -> Indices:
        """Early units whose sizes sum to between low and high, where no prefix does."""
        reached: dict[int, list[int]] = {0: []}
        for unit in order:
            for total, units in list(reached.items()):
                total += self.unit_size[unit]
                if low <= total <= high:
                    return np.array([*units, unit])
                if total < low and total not in reached:
                    reached[total] = [*units, unit]
        raise ValueError(
            f"No choice of whole feature_groups has between {self.min_size} (min_features) "
            f"and {self.max_size} (max_features) features."
        )
