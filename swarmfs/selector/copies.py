"""Rows that are copies or near-copies of each other, found from their values alone."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_chunked

from swarmfs.fitness.subsets import Floats, Indices

COLUMNS = 128  # copies are close in any sample of the columns
SUMS = 4  # each column of a sparse table is added to this many
FIRST_ROWS = 96  # if these show no clumps, the other rows are not measured
LARGEST_CLUMP = 40
FEWEST_CLUMPS = 6
GAPS = np.arange(9, 0, -1) / 10  # a row's distance to its clump, over that to the next row


def find_copies(values: Any, classes: NDArray | None, *, near: bool = True) -> Indices | None:
    """A number for each row, which it shares with its copies. None if there are too few to matter.

    `values` are numbers, dense or sparse. `classes` serve only to tell whether copies matter.
    Without `near`, only exact copies are sought.
    """
    summed = issparse(values) and values.shape[1] > COLUMNS
    points = _sums(values) if summed else _sample(values)
    rows = np.arange(len(points))
    kinds = np.zeros_like(rows) if classes is None else pd.factorize(classes)[0]
    same = pd.factorize(np.array([row.tobytes() for row in points], object))[0]
    first = np.unique(same, return_index=True)[1]
    if len(first) < 10:
        return None
    ranks = pd.DataFrame(points[first]).rank(pct=True).fillna(0.5).to_numpy()
    clumps = _clumps(points[first] if summed else ranks) if near else None
    # Where each class is only a clump or two, holding a clump out would hold the class out.
    if clumps is not None and len(set(zip(clumps[same], kinds, strict=True))) > 3 * kinds.max() + 2:
        return clumps[same]
    if len(first) == len(rows):
        return None
    rare = _log_chance(ranks) / (SUMS if summed else 1) < -2.5 * np.log(len(first))
    leader = np.where(rare[same], first[same], rows)  # rows of coarse values match by chance
    copied = leader != rows
    matter = copied.mean() > 0.02 or (np.bincount(kinds, copied) > 0.2 * np.bincount(kinds)).any()
    return pd.factorize(leader)[0] if matter else None


def _sample(values: Any) -> Floats:
    n = values.shape[1]
    some = values[:, np.random.default_rng(0).choice(n, min(n, COLUMNS), replace=False)]
    some = some.toarray() if issparse(some) else some
    return np.ascontiguousarray(some, float) + 0.0  # minus zero is zero


def _sums(values: Any) -> Floats:
    """A random projection, since a sample of a sparse table's columns would be nearly empty."""
    rng, n = np.random.default_rng(0), values.shape[1]
    places = np.arange(n).repeat(SUMS), rng.integers(COLUMNS, size=n * SUMS)
    signs = coo_array((rng.choice([-1.0, 1.0], n * SUMS), places), shape=(n, COLUMNS))
    return np.nan_to_num((values @ signs).toarray(), posinf=0, neginf=0)


def _log_chance(ranks: Floats) -> Floats:
    """How likely a new row is to equal each of these distinct rows, if columns are independent."""
    n = len(ranks)
    cells = (2 * n * ranks).round().astype(int) + (2 * n + 1) * np.arange(ranks.shape[1])
    shares = (np.bincount(cells.ravel())[cells] - 0.9) / (n - 0.9)  # of the other rows, never 0
    return np.log(shares).sum(axis=1)


def _clumps(points: Floats) -> Indices | None:
    """Each row's clump, if many more rows lie in small, tight clumps than would by chance."""
    n = len(points)
    k = min(max(n // FEWEST_CLUMPS, 4), LARGEST_CLUMP)
    some = np.random.default_rng(0).permutation(n)[: max(FIRST_ROWS, min(n // 8, 400))]
    ratios = _neighbours(points, some, k)[2]
    # Among rows scattered evenly in d dimensions, ratio m is under g with chance g ** (m * d).
    spread = np.median(-np.log(ratios) * np.arange(1, k))
    chance = GAPS ** (np.log(2) / max(spread, 1e-3))
    needed = np.maximum(GAPS**2, 0.04) + 2 * chance
    if ((ratios.min(axis=1)[:, None] < GAPS).mean(axis=0) < 0.8 * needed).all():
        return None

    distances, nearest, ratios = _neighbours(points, np.arange(n), k)
    # A row and its m nearest are a clump if they all agree on that: then their sums are equal.
    sums = np.random.default_rng(0).integers(2**56, size=n)[nearest].cumsum(axis=1)[:, 1:-1]
    _, clump, votes = np.unique(sums, return_inverse=True, return_counts=True)
    ratios[votes[clump] != np.arange(2, k + 1)] = 1
    clear = (ratios.min(axis=1)[:, None] < GAPS).mean(axis=0) >= needed
    if not clear.any():
        return None
    row, size = np.nonzero(ratios < GAPS[clear.argmax()])
    inside = np.zeros_like(nearest, bool)
    inside[row, size + 1] = True
    inside = np.logical_or.accumulate(inside[:, ::-1], axis=1)[:, ::-1]
    # Clumps that touch show no gap, so rows as close as those in the other clumps are joined too.
    reach = np.median(distances[row, size + 1] * 0.6 + distances[row, size + 2] * 0.4)
    for links in inside | (distances <= min(reach, 3 * np.median(distances[inside]))), inside:
        graph = coo_array((links[links], (links.nonzero()[0], nearest[links])), shape=(n, n))
        labels = connected_components(graph, directed=False)[1]
        if np.bincount(labels).max() <= n / 4:
            break
    return labels


def _neighbours(points: Floats, rows: Indices, k: int) -> tuple[Floats, Indices, Floats]:
    """For each of `rows`, itself and its k nearest; and each distance to those over the next."""

    def nearest(distances: Floats, _: int) -> tuple[Floats, Indices]:
        found = np.argpartition(distances, k)[:, : k + 1]
        found = np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(), 1)
        return np.take_along_axis(distances, found, 1), found

    chunks = pairwise_distances_chunked(
        points[rows], points, reduce_func=nearest, working_memory=32
    )
    distances, found = map(np.concatenate, zip(*chunks, strict=True))
    distances += 1e-6
    return distances, found, distances[:, 1:-1] / distances[:, 2:]
