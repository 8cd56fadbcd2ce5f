"""A quicker first pass for tall tables, when only a vote between two classes matters.

With k = 5, the vote goes to the class whose third-nearest row is nearer. The class that leads
needs no more work. The other is searched until it takes the lead, or has no row left that could
be near enough: by the triangle inequality, two rows are at least as far apart as their *radii*,
their distances from the table's mean. So each class is sorted by radius and cut into *shells*.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from swarmfs.fitness.kernel.lanes import (
    BLOCK,
    FAR,
    aligned,
    allocating,
    at_most,
    far_unless,
    filled,
    float_bits,
    index,
    inner,
    larger,
    load,
    lowest_bit,
    smaller,
    store,
    transpose,
)
from swarmfs.fitness.kernel.rough import Layout, Subset, insert, reach, rows_within, screen

SHELL = 192  # rows in a shell, unless that would make more shells than a lane has bits
BINS = 1024  # rows are sorted by radius only as finely as this


class Field(NamedTuple):
    """The rows in order of class and radius, each class padded to whole shells."""

    order: Array  # the layout's number for each row
    second: int  # where class 1 starts
    span: int  # rows in a shell
    shells: Array  # the least and the greatest radius in each
    radii: Array
    trains: Array
    tests: Array
    by_row: Array  # the subset's packed columns, a line for each row of the layout
    packed: Array  # and in blocks, in this order
    searched: Array  # a bit for each shell that the row's query has seen
    best: Array  # (k + 1, rows): the smallest rough distances so far, class 0's before class 1's
    waiting: Array  # the queries that need the present shell
    block: Array  # `BLOCK` of those, packed
    kept: Array  # their part of `best`
    tile: Array


@inner
def _unpack(packed: Array, field: Field) -> None:
    """Fill in `by_row`, from which rows are quicker to gather."""
    width = field.by_row.shape[1]
    for block in range(len(packed)):
        for at in range(0, packed.shape[1], BLOCK):
            store(field.block, at, load(packed[block], at))
        for first in range(0, width, BLOCK):
            transpose(field.block[first * BLOCK :], field.tile)
            for i in range(BLOCK):
                store(field.by_row[block * BLOCK + i], first, load(field.tile, i * BLOCK))


@inner
def _gather(field: Field, rows: Array) -> None:
    """Pack up to `BLOCK` of the field's rows in `field.block`."""
    for first in range(0, field.by_row.shape[1], BLOCK):
        for lane in range(len(rows)):
            row = index(field.order[index(rows[lane])])
            store(field.tile, lane * BLOCK, load(field.by_row[row], first))
        transpose(field.tile, field.block[first * BLOCK :])


@inner
def _sort(layout: Layout, subset: Subset, field: Field, rough: Array, starts: Array) -> None:
    """Put the rows in order, by counting. The layout's last row is padding: it holds the mean."""
    packed, n_rows, mean = subset.packed, len(layout.rows), field.block[: subset.packed.shape[1]]
    for at in range(0, len(mean), BLOCK):
        mean[at] = packed[-1, at + BLOCK - 1]
    for block in range(len(packed)):
        screen(subset, mean, 1, packed[block], rough[0, block * BLOCK :], n_rows)
    for shell in range(len(field.shells)):
        field.shells[shell, 0] = FAR
    radii, bins, n_real = rough[0], rough[1], 0
    for row in range(n_rows):
        radii[row] = math.sqrt(np.float32(max(radii[row], 0)))
        n_real += layout.rows[row] >= 0
    for row in range(n_real):  # the bits of a float are nearly its logarithm: 64 bins an octave
        bins[row] = (np.float32(radii[row] + 1).view(np.int32) >> 17) - (127 << 6)
        bins[row] += BINS * layout.classes[index(layout.rows[row])]
        starts[index(bins[row] + 1)] += 1
    for i in range(1, 2 * BINS):
        starts[i] = field.second if i == BINS else starts[i] + starts[i - 1]
    for row in range(n_real):
        i = index(starts[index(bins[row])])
        starts[index(bins[row])] += 1
        field.order[i], field.radii[i] = row, radii[row]
        field.trains[i], field.tests[i] = layout.trains[0, row], layout.tests[0, row]
        field.searched[i] = 0 if field.tests[i] else FAR
        shell = field.shells[np.uint32(i) // np.uint32(field.span)]
        shell[0], shell[1] = min(shell[0], radii[row]), max(shell[1], radii[row])
    for block in range(len(field.packed)):
        for lane in range(BLOCK):
            field.waiting[lane] = block * BLOCK + lane
        _gather(field, field.waiting[:BLOCK])
        for at in range(0, packed.shape[1], BLOCK):
            store(field.packed[block], at, load(field.block, at))


@inner
def _search(
    field: Field, subset: Subset, shell: int, queries: Array, ours: Array, theirs: Array
) -> None:
    """Offer one shell's rows to up to `BLOCK` queries, and update `ours`."""
    block, tile = field.block[: field.packed.shape[1]], field.tile
    kept, last = field.kept[: len(ours) * BLOCK], (len(ours) - 1) * BLOCK
    _gather(field, queries)
    for lane in range(BLOCK):
        query = index(queries[index(min(lane, len(queries) - 1))])
        tile[lane], tile[BLOCK + lane] = field.tests[query], theirs[query]
        for level in range(len(ours)):
            kept[index(level * BLOCK + lane)] = ours[level, query]
    for lane in range(BLOCK):  # a row beyond the other class's reach cannot matter
        tile[BLOCK + lane] = reach(subset, tile[BLOCK + lane])
    tests, limit = load(tile, 0), load(tile, BLOCK)
    for top in range(shell * field.span, (shell + 1) * field.span, BLOCK):
        screen(subset, field.packed[top // BLOCK], BLOCK, block, tile, BLOCK)
        bits = rows_within(tile, float_bits(larger(smaller(limit, load(kept, last)), 0)))
        while bits:
            i, bits = lowest_bit(bits), bits & (bits - 1)
            insert(kept, far_unless(load(tile, i * BLOCK), tests & field.trains[index(top + i)]))
    for level in range(len(ours)):
        for lane in range(len(queries)):
            ours[level, index(queries[lane])] = kept[index(level * BLOCK + lane)]


@inner
def _list_waiting(
    field: Field, ours: Array, theirs: Array, shell: int, slack: int, lap: int
) -> int:
    """List the queries that need this shell of "our" class, and return how many there are."""
    low, high, bit = field.shells[shell, 0] - slack, field.shells[shell, 1] + slack, 1 << shell
    # Neighbours tend to lie a little nearer to the mean, so the first lap starts there.
    inmost = 0 if lap or shell == 0 or shell * field.span == field.second else low + low // 4
    count = 0
    for at in range(0, len(ours), BLOCK):
        radii, searched = load(field.radii, at), load(field.searched, at)
        bits = at_most(inmost, radii) & at_most(searched & bit, 0)
        gap, to_beat = larger(larger(low - radii, radii - high), 0), larger(load(theirs, at), 0)
        bits &= at_most(gap * gap, to_beat)
        bits &= at_most(to_beat - (to_beat >> 7), load(ours, at))  # behind, or barely ahead
        while bits:
            field.waiting[index(count)] = query = at + lowest_bit(bits)
            field.searched[index(query)] |= bit
            bits, count = bits & (bits - 1), count + 1
    return count


@inner
def _run(field: Field, subset: Subset) -> int:
    """Lap the shells, inwards and outwards in turn, until no query needs any. Count the visits."""
    n_shells, split = len(field.shells), len(field.best) // 2
    # Three measured roots meet in the test: two radii, and the distance to the leading class.
    slack = int(3 * (subset.rounding + math.sqrt(subset.truncation) + 2))
    lap = visits = earlier = 0
    while lap < 2 or visits > earlier:
        earlier = visits
        for turn in range(n_shells):
            shell = turn if lap % 2 else n_shells - 1 - turn
            ours, theirs = field.best[:split], field.best[split:]
            if shell * field.span >= field.second:
                ours, theirs = theirs, ours
            count = _list_waiting(field, ours[-1], theirs[-1], shell, slack, lap)
            for first in range(0, count, BLOCK):
                queries = field.waiting[first : min(first + BLOCK, count)]
                _search(field, subset, shell, queries, ours, theirs[-1])
            visits += count
        lap += 1
    return visits


@allocating
def race(layout: Layout, subset: Subset, out: Array, reaches: Array) -> int:
    """Give most queries k rows of the winning class, and the others their reach.

    Returns how many distances that took.
    """
    k, n_rows, length = out.shape[1], len(layout.rows), subset.packed.shape[1]
    counts, span = filled(1, 2, 0)[0], max(SHELL, (n_rows // (28 * BLOCK) + 1) * BLOCK)
    for row in layout.rows:
        counts[layout.classes[row]] += row >= 0
    second, width = counts[0] + -counts[0] % span, length // BLOCK + -(length // BLOCK) % BLOCK
    size = second + counts[1] + -counts[1] % span
    field = Field(
        order=filled(1, size, n_rows - 1)[0],
        second=second,
        span=span,
        shells=filled(size // span, 2, 0),
        radii=filled(1, size, 0)[0],
        trains=filled(1, size, 0)[0],
        tests=filled(1, size, 0)[0],
        by_row=aligned(n_rows, width),
        packed=aligned(size // BLOCK, length),
        searched=filled(1, size, FAR)[0],
        best=filled(k + 1, size, FAR),
        waiting=aligned(1, size)[0],
        block=aligned(1, width * BLOCK)[0],
        kept=aligned(1, k * BLOCK)[0],
        tile=aligned(1, BLOCK * BLOCK)[0],
    )
    _unpack(subset.packed, field)
    _sort(layout, subset, field, aligned(4, n_rows), filled(1, 2 * BINS + 1, 0)[0])
    visits = _run(field, subset)
    for i in range(size):
        if field.tests[i]:  # class 0 needs half the votes, and class 1 more than half
            row, of_0, of_1 = index(field.order[i]), field.best[(k - 1) // 2, i], field.best[k, i]
            if max(of_0, of_1) <= reach(subset, min(of_0, of_1)):
                reaches[0, row] = reach(subset, max(of_0, of_1))
            voter = layout.rows[index(field.order[second if of_1 < of_0 else 0])]
            for j in range(k):
                out[index(layout.places[0, row]), j] = voter
    return visits * span
