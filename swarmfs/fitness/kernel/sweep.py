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
    far_unless,
    filled,
    float_bits,
    index,
    inner,
    load,
    lowest_bit,
    store,
    transpose,
    zeros,
)
from swarmfs.fitness.kernel.rough import Layout, Subset, insert, reach, rows_within, screen


@inner
def _offer(tile: Array, rows: Array, trains: Array, tests: Any, row_bits: int, best: Array) -> None:
    """Offer one block of rows to one block of queries, each in its own lane."""
    low = (1 << row_bits) - 1
    bits = rows_within(tile, load(best, len(best) - BLOCK) | low)
    while bits:
        i, bits = lowest_bit(bits), bits & (bits - 1)
        key = (float_bits(load(tile, i * BLOCK)) & ~low) | rows[index(i)]
        insert(best, far_unless(key, tests & trains[index(i)]))


@allocating
def _by_block(splits: Array, n_blocks: int) -> Array:
    """Unite the bits of each block's rows. Returns a row for each block."""
    united = filled(n_blocks, len(splits), 0)
    for i in range(len(splits)):
        for block in range(splits.shape[1] // BLOCK):
            bits = 0
            for lane in range(BLOCK):
                bits |= splits[i, block * BLOCK + lane]
            united[block, i] = bits
    return united


@inner
def _needs(layout: Layout, asks: Array, gives: Array) -> bool:
    """Tell whether any split tests a row of one block and trains on a row of another."""
    splits = 0
    for round_ in range(len(asks)):
        splits |= asks[round_] & gives[index(layout.words[round_])]
    return splits != 0


@inner
def _fill(
    layout: Layout, subset: Subset, best: Array, tiles: Array, asks: Array, gives: Array
) -> None:
    """Fill `best` with the smallest keys of every query, a row for each round and block.

    A tile has a line for each row of the later block, and a lane for each of the earlier. It goes
    `forth` as it is to the earlier block's queries, and `back`, transposed, to the later's.
    """
    packed, n_blocks = subset.packed, len(subset.packed)
    for line in range(len(best)):
        wanted = far_unless(zeros(), load(layout.tests, line * BLOCK))
        for at in range(0, best.shape[1], BLOCK):  # a lane with no query starts full
            store(best[line], at, FAR - wanted)
    for late in range(n_blocks):
        n_own = BLOCK
        while n_own and layout.rows[late * BLOCK + n_own - 1] < 0:
            n_own -= 1
        for early in range(min(late + 1, layout.trains.shape[1] // BLOCK)):
            forth = _needs(layout, asks[early], gives[late])
            back = early < late and _needs(layout, asks[late], gives[early])
            if forth or back:
                screen(subset, packed[late], n_own, packed[early], tiles[0], BLOCK)
            if back:
                transpose(tiles[0], tiles[1])
            for side in range(0 if forth else 1, 2 if back else 1):
                top, asker = (early * BLOCK, late) if side else (late * BLOCK, early)
                for round_ in range(len(layout.tests)):
                    if asks[asker, round_]:
                        tests = load(layout.tests[round_], asker * BLOCK)
                        rows, trains = layout.rows[top:], layout.trains[layout.words[round_], top:]
                        keys = best[round_ * n_blocks + asker]
                        _offer(tiles[side], rows, trains, tests, subset.row_bits, keys)


@inner
def _distance(key: int, row_bits: int) -> Any:
    """Read the rough distance in a key. `FAR` gives NaN, which is within no reach."""
    return np.int32(max(key, 0) & (-1 << row_bits)).view(np.float32)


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
    low = (1 << row_bits) - 1
    for line in range(len(best)):
        keys, (round_, block) = best[line], divmod(line, len(subset.packed))
        for at in range(0, k * BLOCK, BLOCK):  # the first k rows of each lane, in order
            store(nearest, at, zeros() + FAR)
            insert(nearest[: at + BLOCK], load(keys, at) & low)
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
                    found[i] = nearest[i * BLOCK + lane]
            elif size < depth:
                for i in range(size):
                    key = keys[index(i * BLOCK + lane)]
                    shortlist.rows[i], shortlist.distances[i] = key & low, _distance(key, row_bits)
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
    asks, gives = _by_block(layout.tests, n_blocks), _by_block(layout.trains, n_blocks)
    _fill(layout, subset, best, aligned(2, BLOCK * BLOCK), asks, gives)
    _read_off(layout, subset, best, aligned(1, k * BLOCK)[0], new_shortlist(depth, k), out, reaches)
