"""The first pass: every row keeps its few nearest by rough distance, which settles most queries.

Each tile of distances is computed once, serves the rows on both its sides while it is in the
cache, and is dropped. So memory grows with the rows, not with their square.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from swarmfs.fitness.kernel.close_calls import Shortlist, new_shortlist, settle
from swarmfs.fitness.kernel.lanes import (
    BLOCK,
    FAR,
    aligned,
    allocating,
    at_most,
    far_unless,
    float_bits,
    index,
    inner,
    larger,
    load,
    smaller,
    store,
    transpose,
    zeros,
)
from swarmfs.fitness.kernel.rough import Layout, Subset, keep_smallest, reach, screen


@inner
def _insert(best: Array, new: Any) -> None:
    """Insert one value into each lane's sorted list. The largest drops out."""
    for at in range(0, len(best), BLOCK):
        old = load(best, at)
        store(best, at, smaller(old, new))
        new = larger(old, new)


@inner
def _offer(tile: Array, top: int, trains: Array, tests: Any, row_bits: int, best: Array) -> None:
    """Offer the block of rows from `top` to one block of queries, each in its own lane."""
    high = -1 << row_bits
    for i in range(0, BLOCK, 4):
        a, b = load(tile, i * BLOCK), load(tile, (i + 1) * BLOCK)
        c, d = load(tile, (i + 2) * BLOCK), load(tile, (i + 3) * BLOCK)
        a, b, c, d = float_bits(a), float_bits(b), float_bits(c), float_bits(d)
        if at_most(smaller(smaller(a, b), smaller(c, d)) & high, load(best, len(best) - BLOCK)):
            row = top + i
            a = far_unless((a & high) | row, tests & trains[index(row)])
            b = far_unless((b & high) | (row + 1), tests & trains[index(row + 1)])
            c = far_unless((c & high) | (row + 2), tests & trains[index(row + 2)])
            d = far_unless((d & high) | (row + 3), tests & trains[index(row + 3)])
            a, b, c, d = smaller(a, b), larger(a, b), smaller(c, d), larger(c, d)
            a, c = smaller(a, c), larger(a, c)
            if at_most(smaller(smaller(b, c), d), load(best, len(best) - BLOCK)):
                keep_smallest(best, a, b, c, d)
            else:  # soon the usual case: only the nearest of the four can enter
                _insert(best, a)


@inner
def _fill(layout: Layout, subset: Subset, best: Array, tiles: Array, asks: Array) -> None:
    """Fill `best` with the smallest keys of every query, a row for each round and block."""
    packed, n_blocks, n_rounds = subset.packed, len(subset.packed), len(layout.tests)
    for block in range(n_blocks):
        asks[block, -1] = 0  # whether the block has queries in each round, and lastly in any
        for round_ in range(n_rounds):
            wanted = far_unless(zeros(), load(layout.tests[round_], block * BLOCK))
            asks[block, round_] = at_most(wanted, 0) != 0
            asks[block, -1] |= asks[block, round_]
            for at in range(0, best.shape[1], BLOCK):  # a lane with no query starts full
                store(best[round_ * n_blocks + block], at, FAR - wanted)

    n_training = layout.trains.shape[1] // BLOCK
    for late in range(n_blocks):
        n_own = BLOCK
        while n_own and layout.rows[late * BLOCK + n_own - 1] < 0:
            n_own -= 1
        for early in range(min(late + 1, n_training) if n_own else 0):
            forth, back = late < n_training and asks[early, -1], early < late and asks[late, -1]
            if forth or back:
                screen(packed[late], n_own, packed[early], subset.shift, tiles[0], BLOCK)
            if back:
                transpose(tiles[0], tiles[1])
            for side in range(0 if forth else 1, 2 if back else 1):
                giver, asker = (early, late) if side else (late, early)
                for round_ in range(n_rounds):
                    if asks[asker, round_]:
                        tests = load(layout.tests[round_], asker * BLOCK)
                        trains = layout.trains[layout.words[round_]]
                        keys = best[round_ * n_blocks + asker]
                        _offer(tiles[side], giver * BLOCK, trains, tests, subset.row_bits, keys)


@inner
def _distance(key: int, row_bits: int) -> float:
    """Read the rough distance in a key. `FAR` gives NaN, which is within no reach."""
    return np.int32(max(key, 0) & (-1 << row_bits)).view(np.float32)


@inner
def _list_close_call(
    layout: Layout, subset: Subset, keys: Array, lane: int, size: int, shortlist: Shortlist
) -> None:
    """Copy one lane's first keys to the shortlist, in order of rows."""
    low = (1 << subset.row_bits) - 1
    for i in range(size):
        key, rank = keys[index(i * BLOCK + lane)], 0
        for j in range(size):
            rank += (keys[index(j * BLOCK + lane)] & low) < (key & low)
        shortlist.rows[index(rank)] = layout.rows[index(key & low)]
        shortlist.distances[index(rank)] = _distance(key, subset.row_bits)


@inner
def _read_off(
    layout: Layout,
    subset: Subset,
    best: Array,
    nearest: Array,
    shortlist: Shortlist,
    out: Array,
    reaches: Array,
) -> None:
    """Answer each query whose list of keys holds every row within its reach."""
    k, depth, row_bits = out.shape[1], best.shape[1] // BLOCK, subset.row_bits
    for line in range(len(best)):
        keys, (round_, block) = best[line], divmod(line, len(subset.packed))
        for at in range(0, k * BLOCK, BLOCK):  # the first k rows of each lane, in order
            store(nearest, at, zeros() + FAR)
            _insert(nearest[: at + BLOCK], load(keys, at) & ((1 << row_bits) - 1))
        for lane in range(BLOCK):
            query, size = (index(round_), index(block * BLOCK + lane)), k
            if not layout.tests[query]:
                continue
            kth = _distance(keys[index((k - 1) * BLOCK + lane)], row_bits)
            limit = reach(subset, kth) if kth >= subset.exact_below else -1.0
            while size < depth and _distance(keys[index(size * BLOCK + lane)], row_bits) <= limit:
                size += 1
            found = out[index(layout.places[query])]
            if size == k:
                for i in range(k):
                    found[i] = layout.rows[index(nearest[i * BLOCK + lane])]
            elif size < depth:
                _list_close_call(layout, subset, keys, lane, size, shortlist)
                settle(layout, subset, layout.rows[query[1]], shortlist, size, found)
            else:
                reaches[query] = limit


@allocating
def sweep(layout: Layout, subset: Subset, out: Array, reaches: Array) -> None:
    """Write the neighbours of most queries. Each of the others gets its reach, to try again."""
    k, n_blocks, n_rounds = out.shape[1], len(subset.packed), len(layout.tests)
    # Close calls are commoner with many columns or blurred keys, and then longer lists pay.
    depth = k + 1 + int(math.sqrt(len(subset.columns)) / 6) + max(subset.row_bits - 12, 0)
    best = aligned(n_rounds * n_blocks, depth * BLOCK)
    _fill(layout, subset, best, aligned(2, BLOCK * BLOCK), aligned(n_blocks, n_rounds + 1))
    _read_off(layout, subset, best, aligned(1, k * BLOCK)[0], new_shortlist(depth, k), out, reaches)
