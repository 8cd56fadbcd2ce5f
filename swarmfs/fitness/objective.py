"""The fitness of positions in feature selection: decode, score once, weigh against size."""

from collections.abc import Callable
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from swarmfs.fitness.subsets import Encoding, Floats, Indices, Masks, SubsetSpace
from swarmfs.fitness.tradeoffs import Tradeoff

Scorer = Callable[[Masks], Floats]


def mask_keys(masks: Masks) -> list[bytes]:
    """A key of at most 32 bytes for each mask, however wide."""
    packed = np.packbits(masks, axis=1)
    if packed.shape[1] <= 32:
        return [row.tobytes() for row in packed]
    return [sha256(row.tobytes()).digest() for row in packed]


class SubsetObjective:
    """Turns positions into subsets and their fitness, and remembers every score."""

    def __init__(
        self,
        scorer: Scorer,
        space: SubsetSpace,
        encoding: Encoding,
        tradeoff: Tradeoff,
        rng: np.random.Generator,
    ) -> None:
        self.scorer, self.space, self.encoding, self.tradeoff = scorer, space, encoding, tradeoff
        self.rng = rng
        self.known: dict[bytes, float] = {}
        self.scores: list[Floats] = []
        self.sizes: list[Indices] = []
        self.front: dict[int, tuple[float, Masks]] = {}
        self._to_beat = np.full(space.total_size + 1, -np.inf)  # best score at or below each size
        self._tie_break = 1e-9 * rng.random(space.n_units)  # clipping makes positions tie

    def __call__(self, positions: NDArray) -> tuple[Masks, Floats]:
        chosen, sizes = self.decode(positions)
        scores = self.score(chosen, sizes)
        self.scores.append(scores)
        self.sizes.append(sizes)
        return chosen, self.fitness(scores, sizes)

    def fitness(self, scores: Floats, sizes: Indices) -> Floats:
        fitness = self.tradeoff(scores, np.maximum(sizes, 1), self.space.total_size)
        return np.where(np.isnan(scores), np.nan, fitness)

    def legal(self, masks: Masks, preference: NDArray | None = None) -> Masks:
        """The masks as they would be scored. Of too many bits, the most preferred stay."""
        return self.decode(masks, preference)[0]

    def decode(
        self, positions: NDArray, preference: NDArray | None = None
    ) -> tuple[Masks, Indices]:
        """Legal subsets and their sizes. An empty one is left empty, and is never scored."""
        binary = positions.dtype == bool
        chosen = positions.copy() if binary else self.encoding.select(positions)
        chosen[:, self.space.forced] = True
        sizes = self.space.sizes(chosen)
        illegal = sizes > self.space.max_size
        if self.space.min_size > 1:
            illegal |= sizes < self.space.min_size
        if not self.known and not sizes[0]:
            illegal[0] = True  # so that there is an answer, however small the budget
        for row in illegal.nonzero()[0]:
            if binary:
                strength = 1e6 * chosen[row] + self.rng.random(self.space.n_units)
                strength += 0 if preference is None else preference[row]
            else:
                strength = self.encoding.strength(positions[row]) + self._tie_break
            chosen[row] = self.space.strongest(strength, sizes[row])
            sizes[row] = self.space.sizes(chosen[row])
        return chosen, sizes

    def score(self, chosen: Masks, sizes: Indices) -> Floats:
        """Each subset's score, asking the scorer only about new ones."""
        keys = mask_keys(chosen)
        new = {key: row for row, key in enumerate(keys) if key not in self.known and sizes[row]}
        if new:
            rows = list(new.values())
            asked = chosen if len(rows) == len(chosen) else chosen[rows]
            scores = np.asarray(self.scorer(self.space.columns(asked)), float)
            self.known.update(zip(new, scores.tolist(), strict=True))
            for index in (scores > self._to_beat[sizes[rows]]).nonzero()[0]:
                self._extend_front(asked[index], int(sizes[rows[index]]), scores[index])
        return np.array([self.known.get(key, np.nan) for key in keys])

    def _extend_front(self, chosen: Masks, size: int, score: float) -> None:
        if score > self._to_beat[size]:
            np.maximum(self._to_beat[size:], score, out=self._to_beat[size:])
            self.front = {s: best for s, best in self.front.items() if s < size or best[0] > score}
            self.front[size] = (score, self.space.columns(chosen).copy())
