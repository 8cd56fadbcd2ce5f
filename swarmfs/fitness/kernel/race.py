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
    index,
    inner,
    larger,
    load,
    lowest_bit,
    smaller,
    store,
    transpose,
)
from swarmfs.fitness.kernel.rough import Layout, Subset, keep_smallest, reach, screen

SHELL = 192  # rows in a shell, unless that would make more shells than a lane has bits
BINS = 1024  # rows are sorted by radius only as finely as this


class Field(NamedTuple):
    """The rows in order of class and radius, each class padded to whole blocks."""

    order: Array  # the layout's number for each row
    second: int  # where class 1 starts
    radii: Array
    trains: Array
    tests: Array
    by_row: Array  # the subset's packed columns, a line for each row of the layout
    packed: Array  # and in blocks, in this order
    searched: Array  # a bit for each shell that the row's query has seen
    best: Array  # (k + 1, rows): the smallest rough distances so far, class 0's before class 1's
    waiting: Array  # the queries that need the present shell
    work: Array  # room for one packed block, one tile, and one block's part of `best`


@inner
def _gather(field: Field, rows: Array, block: Array) -> None:
    """Make one packed block out of up to `BLOCK` rows from anywhere."""
    tile, width = field.work[1], field.by_row.shape[1]
    for first in range(0, width, BLOCK):
        for lane in range(len(rows)):
            row = field.order[index(rows[lane])]
            store(tile, lane * BLOCK, load(field.by_row, row * width + first))
        transpose(tile, block[first * BLOCK :])


@inner
def _sort(layout: Layout, subset: Subset, field: Field, rough: Array, starts: Array) -> None:
    """Fill in the field. The layout's last row is padding, and so holds the mean."""
    packed, n_rows, (mean, tile) = subset.packed, len(layout.rows), (field.work[0], field.work[1])
    width, length = field.by_row.shape[1], packed.shape[1]
    for at in range(0, length, BLOCK):
        mean[at] = packed[-1, at + BLOCK - 1]
    for block in range(len(packed)):
        screen(mean[:length], 1, packed[block], subset.shift, rough[0, block * BLOCK :], n_rows)
        for first in range(0, width, BLOCK):
            for at in range(0, min(BLOCK * BLOCK, length - first * BLOCK), BLOCK):
                store(field.work[2], at, load(packed[block], first * BLOCK + at))
            transpose(field.work[2], tile)
            for i in range(BLOCK):
                store(field.by_row, (block * BLOCK + i) * width + first, load(tile, i * BLOCK))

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
    for block in range(len(field.packed)):
        for lane in range(BLOCK):
            field.waiting[lane] = block * BLOCK + lane
        _gather(field, field.waiting[:BLOCK], mean)
        for at in range(0, length, BLOCK):
            store(field.packed[block], at, load(mean, at))


@inner
def _search(
    field: Field, subset: Subset, start: int, stop: int, queries: Array, ours: Array, theirs: Array
) -> None:
    """Offer the rows from `start` to `stop` to up to `BLOCK` queries, and update `ours`."""
    block, tile = field.work[0, : field.packed.shape[1]], field.work[1]
    kept = field.work[2, : len(ours) * BLOCK]
    _gather(field, queries, field.work[0])
    for lane in range(BLOCK):
        query = index(queries[index(min(lane, len(queries) - 1))])
        tile[lane], tile[BLOCK + lane] = field.tests[query], theirs[query]
        for level in range(len(ours)):
            kept[index(level * BLOCK + lane)] = ours[level, query]
    for lane in range(BLOCK):  # a row beyond the other class's reach cannot matter
        tile[BLOCK + lane] = reach(subset, tile[BLOCK + lane])
    tests, limit = load(tile, 0), load(tile, BLOCK)
    for top in range(start, stop, BLOCK):
        screen(field.packed[top // BLOCK], BLOCK, block, subset.shift, tile, BLOCK)
        for i in range(0, BLOCK, 4):
            a, b = load(tile, i * BLOCK), load(tile, (i + 1) * BLOCK)
            c, d = load(tile, (i + 2) * BLOCK), load(tile, (i + 3) * BLOCK)
            if at_most(smaller(smaller(a, b), smaller(c, d)), limit):
                a = far_unless(a, tests & field.trains[index(top + i)])
                b = far_unless(b, tests & field.trains[index(top + i + 1)])
                c = far_unless(c, tests & field.trains[index(top + i + 2)])
                d = far_unless(d, tests & field.trains[index(top + i + 3)])
                keep_smallest(kept, a, b, c, d)
    for level in range(len(ours)):
        for lane in range(len(queries)):
            ours[level, index(queries[lane])] = kept[index(level * BLOCK + lane)]


@inner
def _list_waiting(
    field: Field, ours: Array, theirs: Array, bit: int, low: int, high: int, inmost: int
) -> int:
    """List the queries that need a shell of "our" class, with radii from `low` to `high`."""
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
def _run(field: Field, subset: Subset, shells: Array) -> None:
    """Lap the shells, inwards and outwards in turn, until no query needs any."""
    size, n_shells, split = len(field.order), 0, len(field.best) // 2
    span = max(SHELL, (size // (28 * BLOCK) + 1) * BLOCK)
    # Three measured roots meet in the test: two radii, and the distance to the leading class.
    slack = int(3 * (subset.rounding + math.sqrt(subset.truncation) + 2))
    for first, last in ((0, field.second), (field.second, size)):
        for start in range(first, last, span):
            stop, low, high = min(start + span, last), FAR, 0
            for i in range(start, stop):
                radius = field.radii[index(i)]  # -1 for padding
                low, high = min(low, radius if radius >= 0 else FAR), max(high, radius)
            shells[n_shells, 0], shells[n_shells, 1] = start, stop
            shells[n_shells, 2], shells[n_shells, 3] = low - slack, high + slack
            n_shells += 1

    laps, busy = 0, True
    while busy or laps < 2:
        busy = False
        for turn in range(n_shells):
            shell = turn if laps % 2 else n_shells - 1 - turn
            start, stop, low, high = (
                shells[shell, 0],
                shells[shell, 1],
                shells[shell, 2],
                shells[shell, 3],
            )
            ours, theirs = field.best[:split], field.best[split:]
            if start >= field.second:
                ours, theirs = theirs, ours
            # Neighbours tend to lie a little nearer to the mean, so the first lap starts there.
            inmost = 0 if laps or start == 0 or start == field.second else low + low // 4
            count = _list_waiting(field, ours[-1], theirs[-1], 1 << shell, low, high, inmost)
            for first in range(0, count, BLOCK):
                queries, busy = field.waiting[first : min(first + BLOCK, count)], True
                _search(field, subset, start, stop, queries, ours, theirs[-1])
        laps += 1


@allocating
def race(layout: Layout, subset: Subset, out: Array, reaches: Array) -> None:
    """Give most queries k rows of the winning class. Each of the others gets its reach."""
    k, n_rows, length = out.shape[1], len(layout.rows), subset.packed.shape[1]
    zeros_ = ones = 0
    for row in layout.rows:
        ones += row >= 0 and layout.classes[index(row)] == 1
        zeros_ += row >= 0 and layout.classes[index(row)] == 0
    second, width = zeros_ + -zeros_ % BLOCK, length // BLOCK + -(length // BLOCK) % BLOCK
    size = second + ones + -ones % BLOCK
    field = Field(
        order=filled(1, size, n_rows - 1)[0],
        second=second,
        radii=filled(1, size, -1)[0],
        trains=filled(1, size, 0)[0],
        tests=filled(1, size, 0)[0],
        by_row=aligned(n_rows, width),
        packed=aligned(size // BLOCK, length),
        searched=filled(1, size, FAR)[0],
        best=filled(k + 1, size, FAR),
        waiting=aligned(1, size)[0],
        work=aligned(3, BLOCK * max(width, k)),
    )
    _sort(layout, subset, field, aligned(4, n_rows), filled(1, 2 * BINS + 1, 0)[0])
    _run(field, subset, aligned(32, 4))
    for i in range(size):
        if field.tests[i]:  # class 0 needs half the votes, and class 1 more than half
            row, of_0, of_1 = index(field.order[i]), field.best[(k - 1) // 2, i], field.best[k, i]
            if max(of_0, of_1) <= reach(subset, min(of_0, of_1)):
                reaches[0, row] = reach(subset, max(of_0, of_1))
            voter = layout.rows[index(field.order[second if of_1 < of_0 else 0])]
            for j in range(k):
                out[index(layout.places[0, row]), j] = voter
