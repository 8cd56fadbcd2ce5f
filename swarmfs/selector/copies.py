"""Rows that are copies or near-copies of each other, found from their values alone.

A row and its m nearest rows are a *clump* if the next row is much farther off, and the m-th
agrees. Among rows scattered evenly in d dimensions, the distance to the m-th is under g times that
to the next with chance g ** (m * d). That chance measures how tight a clump is.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_chunked

from swarmfs.fitness.subsets import Floats, Indices

COLUMNS = 128  # copies are close in any sample of the columns
CELLS = 2_000_000  # a taller table gives a smaller sample
SCREENED_ROWS = 8_000  # the other rows are measured only if these show clumps
SUMS = 4  # each column of a sparse table is added to this many of them
LARGEST_CLUMP = 40
# A table is clumped if such a share of its rows is in clumps of such a chance. Real tables of
# independent rows reach about two thirds of these shares.
CHANCES, SHARES = np.array([1e-1, 1e-2, 1e-3, 1e-5, 1e-12]), np.array([0.65, 0.4, 0.25, 0.12, 0.06])


def find_copies(values: Any, classes: NDArray | None, *, near: bool = True) -> Indices | None:
    """A number for each row, which it shares with its copies. None if there are too few to matter.

    `values` are numbers, dense or sparse. Without `near`, only exact copies are sought.
    """
    points, summed = _sketch(values)
    rows = np.arange(len(points))
    kinds = np.zeros_like(rows) if classes is None else pd.factorize(classes)[0]
    weights = np.random.default_rng(0).integers(2**63, size=points.shape[1], dtype=np.uint64)
    same = pd.factorize(pd.util.hash_array(points.ravel()).reshape(points.shape) @ (weights | 1))[0]
    first = np.unique(same, return_index=True)[1]
    if len(first) < 10:
        return None
    scaled = np.asarray if summed else _ranks
    # Most of a class is no clump: no fold could both hold it out and learn the class.
    most = 0.6 * np.bincount(kinds)[kinds]
    near &= not summed or (points != 0).mean() > 0.2  # nearly empty rows are all alike
    screened = first[_corner(points[first])]
    if near and _is_clumped(scaled(points[screened]), most[screened]):
        leader = first[_leaders(scaled(points[first]))][same]
    elif len(first) < len(rows):  # rows of coarse values match by chance
        rare = _log_chance(points[first]) < -2.5 * np.log(len(first)) * (SUMS if summed else 1)
        leader = np.where(rare[same], first[same], rows)
    else:
        return None
    one_class = np.bincount(leader, kinds != kinds[leader])[leader] == 0
    leader = np.where(one_class & (np.bincount(leader)[leader] > most), rows, leader)
    copied = leader != rows
    matter = copied.mean() > 0.02 or (np.bincount(kinds, copied) > 0.3 * np.bincount(kinds)).any()
    return pd.factorize(leader)[0] if matter else None


def _sketch(values: Any) -> tuple[Floats, bool]:
    """A sample of the columns or, if that is mostly zeros, random sums of all; and which."""
    rng, n = np.random.default_rng(0), values.shape[1]
    width = np.clip(CELLS // values.shape[0], 24, COLUMNS)
    some = values[:, rng.choice(n, min(n, width), replace=False)]
    some = np.ascontiguousarray(some.toarray() if issparse(some) else some, float)
    # Ranks would magnify a little noise on whole numbers.
    top = some[:500]
    whole = np.isclose(top, top.round(), 0, 0.05).all(axis=0)
    counts = whole & (np.abs(top) > 0.5).any(axis=0)
    if (counts & (top != top.round()).any(axis=0)).mean() < 0.2:  # else tiny values are noise too
        whole = counts
    some[:, whole] = some[:, whole].round()
    if n <= COLUMNS or (some == 0).mean() < 0.8:
        return some + 0.0, False  # adding zero drops the sign of zero
    places = np.arange(n).repeat(SUMS), rng.integers(COLUMNS, size=n * SUMS)
    sums = values @ coo_array((rng.choice([-1.0, 1.0], n * SUMS), places), (n, COLUMNS)).tocsr()
    return np.nan_to_num(sums.toarray() if issparse(sums) else sums, posinf=0, neginf=0), True


def _ranks(points: Floats) -> Floats:
    return pd.DataFrame(points).rank(pct=True).fillna(0.5).to_numpy()


def _corner(points: Floats) -> Indices:
    """Those at one end of a tall cloud of rows: unlike a random sample's, their mates come too."""
    if len(points) <= SCREENED_ROWS:
        return np.arange(len(points))
    spread = np.nan_to_num(points[:: len(points) // 1000], posinf=0, neginf=0).std(axis=0)
    along = np.where(np.isfinite(points), points, 0) @ (1 / np.where(spread, spread, 1))
    return np.argpartition(along, SCREENED_ROWS)[:SCREENED_ROWS]


def _log_chance(points: Floats) -> Floats:
    """How likely a new row is to equal each of these distinct rows, if columns are independent."""
    n, ranks = len(points), _ranks(points)
    cells = (2 * n * ranks).round().astype(int) + (2 * n + 1) * np.arange(ranks.shape[1])
    shares = (np.bincount(cells.ravel())[cells] - 0.9) / (n - 0.9)  # of the other rows, never 0
    return np.log(shares).sum(axis=1)


def _is_clumped(points: Floats, most: NDArray) -> bool:
    """Whether many of a sample of rows are in clumps, and not only since values are coarse."""
    rng, n = np.random.default_rng(0), len(points)
    some = rng.permutation(n)[: np.clip(n // 4, 100, 400)]

    def shares(points: Floats) -> Floats:
        chance, size = _clumps(points, some)[:2]
        return ((chance[:, None] < CHANCES) & (size < most[some])[:, None]).mean(axis=0)

    excess = shares(points) - SHARES - 2 / n
    return (excess > 0).any() and (excess > 2 * shares(rng.permuted(points, axis=0))).any()


def _leaders(points: Floats) -> Indices:
    """The first row of each row's clump."""
    n = len(points)
    chance, size, distances, nearest = _clumps(points, np.arange(n))
    tight = np.flatnonzero(chance < 0.02)
    inside = np.arange(nearest.shape[1]) <= np.where(chance < 0.02, size, 0)[:, None]
    # Clumps that touch show no gap, so rows as close as those in the other clumps are joined too.
    within, beyond = (np.median(distances[tight, size[tight] + step]) for step in (0, 1))
    close = distances <= min(0.6 * within + 0.4 * beyond, 3 * within)
    for links in inside | close, inside:
        graph = coo_array((links[links], (links.nonzero()[0], nearest[links])), (n, n))
        labels = connected_components(graph, directed=False)[1]
        if np.bincount(labels).max() <= max(n / 10, 2 * size[tight].max() + 2):
            break
    return np.unique(labels, return_index=True)[1][labels]


def _clumps(points: Floats, rows: Indices) -> tuple[Floats, Indices, Floats, Indices]:
    """The chance and the m of each row's tightest clump, and its neighbours' distances and rows."""
    k = np.clip(len(points) // 5, 5, LARGEST_CLUMP)
    distances, nearest = _neighbours(points, rows, k)
    gaps = np.log(distances[:, 2:] / distances[:, 1:-1]) * np.arange(1, k)
    dimensions = np.log(2) / max(np.median(gaps), 1e-3)
    size, each = gaps.argmax(axis=1) + 1, np.arange(len(rows))
    farthest = nearest[each, size]
    if len(rows) == len(points):
        theirs = nearest[rows.argsort()[farthest]]
    else:
        theirs = _neighbours(points, farthest, k)[1]
    inside = np.arange(k + 1) <= size[:, None]
    agree = (np.sort(nearest * inside) == np.sort(theirs * inside)).all(axis=1)
    return np.where(agree, np.exp(-dimensions * gaps.max(axis=1)), 1), size, distances, nearest


def _neighbours(points: Floats, rows: Indices, k: int) -> tuple[Floats, Indices]:
    """Each of `rows` and its k nearest, in order: their distances, and which rows they are."""

    def nearest(distances: Floats, _: int) -> tuple[Floats, Indices]:
        found = np.argpartition(distances, k)[:, : k + 1]
        found = np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(), 1)
        return np.take_along_axis(distances, found, 1) + 1e-6, found

    parts = pairwise_distances_chunked(points[rows], points, reduce_func=nearest, working_memory=32)
    distances, found = zip(*parts, strict=True)
    return np.concatenate(distances), np.concatenate(found)
