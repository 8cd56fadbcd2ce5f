"""Deciding what rough distances leave open: in float64, or on a finer grid."""

import math
from typing import Any, NamedTuple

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
    load,
    lowest_bit,
    smaller,
    store,
    zeros,
)
from swarmfs.fitness.kernel.rough import Layout, Subset, quantise, reach, screen

CROWD = 6  # a shortlist of 2k + CROWD rows, all within ...
NEAR = 64  # ... this many steps per column, calls for a finer grid


class Shortlist(NamedTuple):
    """The rows within one query's reach, and room to decide among them."""

    rows: Array  # the caller's numbers
    distances: Array
    unsure: Array  # the places in `rows` that need float64
    smallest: Array  # the k + 1 smallest of `distances`


class Retry(NamedTuple):
    """What the second pass works with."""

    trains: Array  # the layout's, less rows that can be no one's neighbour
    near: float  # a crowd within this rough distance calls for a finer grid
    margins: Array
    waiting: Array  # the rows of one round's open queries
    block: Array  # `BLOCK` of those, packed
    strip: Array  # and their rough distances to all training rows
    shortlist: Shortlist


@allocating
def new_shortlist(size: int, k: int) -> Shortlist:
    """Make room for `size` rows."""
    reals, whole = np.empty(size + k + 1), aligned(2, size)
    return Shortlist(whole[0], reals[:size], whole[1], reals[size:])


@inner
def _vote_is_safe(classes: Array, rows: Array, k: int) -> bool:
    """Tell whether one class has a majority in any k of these rows."""
    if not len(classes):
        return False
    leader = lead = others = 0
    for row in rows:  # Boyer and Moore's majority vote
        leader = leader if lead else classes[index(row)]
        lead += 1 if classes[index(row)] == leader else -1
    for row in rows:
        others += classes[index(row)] != leader
    return 2 * others < k


@inner
def _sort_smallest(values: Array, best: Array) -> None:
    """Fill `best` with the smallest of `values`, in order."""
    for j in range(len(best)):
        best[j] = np.inf
    for i in range(len(values)):
        new = values[i]
        if i < 2 * len(best) or new < best[-1]:
            for j in range(len(best)):
                best[j], new = min(best[j], new), max(best[j], new)


@inner
def _measure(layout: Layout, columns: Array, row: int, shortlist: Shortlist, count: int) -> None:
    """Give the unsure rows the float64 distances that define the answer, four at a time."""
    X, (rows, values, unsure, _) = layout.X, shortlist
    for i in range(0, count, 4):
        a, b = unsure[i], unsure[min(i + 1, count - 1)]
        c, d = unsure[min(i + 2, count - 1)], unsure[min(i + 3, count - 1)]
        xa, xb, xc, xd = X[rows[a]], X[rows[b]], X[rows[c]], X[rows[d]]
        sa = sb = sc = sd = 0.0
        for column in columns:
            j = index(column)
            x, scale = X[index(row), j] * layout.scales[j], layout.scales[j]
            sa, sb = sa + (x - xa[j] * scale) ** 2, sb + (x - xb[j] * scale) ** 2
            sc, sd = sc + (x - xc[j] * scale) ** 2, sd + (x - xd[j] * scale) ** 2
        values[a], values[b], values[c], values[d] = sa, sb, sc, sd


@inner
def _pick(values: Array, rows: Array, best: Array, out: Array) -> None:
    """Write the rows of the smallest values, with ties to the lower row, and sort them."""
    k = len(out)
    for i in range(len(values)):
        at = min(i, k)
        while at and (values[i], rows[i]) < (best[at - 1], out[at - 1]):
            at -= 1
            if at + 1 < k:
                best[at + 1], out[at + 1] = best[at], out[at]
        if at < k:
            best[at], out[at] = values[i], rows[i]
    for end in range(k):
        for i in range(end):
            out[i], out[end] = min(out[i], out[end]), max(out[i], out[end])


@inner
def settle(
    layout: Layout, subset: Subset, row: int, shortlist: Shortlist, size: int, out: Array
) -> None:
    """Write the k nearest of `size` shortlisted rows, or k that vote as they do."""
    rows, values, unsure, best = shortlist
    k, classes, n_unsure = len(out), layout.classes, 0
    if _vote_is_safe(classes, rows[:size], k):
        for i in range(k):
            out[i] = rows[i]
        return

    _sort_smallest(values[:size], best)
    limit, mixed = reach(subset, best[k - 1]), not len(classes)
    for i in range(size):  # a row that the (k + 1)-th cannot reach is in, whatever its distance
        if values[i] > limit or reach(subset, values[i]) < best[k]:
            values[i] = np.inf if values[i] > limit else -1.0
        else:
            unsure[index(n_unsure)], values[i], n_unsure = i, 0.0, n_unsure + 1
            mixed = mixed or classes[rows[i]] != classes[rows[unsure[0]]]
    if mixed:
        _measure(layout, subset.columns, row, shortlist, n_unsure)
    _pick(values[:size], rows, best, out)


@inner
def _find_twins(layout: Layout, subset: Subset, hashes: Array, slots: Array, firsts: Array) -> None:
    """Give each training row one row that stands for all that are equal to it.

    Missing a twin costs time only, so the hash table, `slots`, has no chains.
    """
    X, rows = layout.X, layout.rows
    for top in range(0, len(firsts), BLOCK):
        mixed = zeros()
        for at in range(0, subset.packed.shape[1], BLOCK):
            mixed = (mixed + load(subset.packed[top // BLOCK], at)) * 0x2C1B3C6D
            mixed = mixed + (mixed >> 15)
        store(hashes, top, mixed)
    for slot in range(len(slots)):
        slots[slot] = 0
    for row in range(len(firsts)):
        slot = hashes[row] & (len(slots) - 1)
        first = slots[index(slot)]
        same = hashes[index(first)] == hashes[row] and rows[row] >= 0
        for i in range(len(subset.columns) if same else 0):
            same &= X[rows[first], subset.columns[i]] == X[rows[row], subset.columns[i]]
        firsts[row] = slots[index(slot)] = first if same else row


@allocating
def _without_twins(layout: Layout, subset: Subset, k: int) -> Array:
    """Copy `trains` without the rows that follow k equal rows: those lose every tie."""
    n_words, n_training = layout.trains.shape
    work, usable = aligned(2, n_training), aligned(n_words, n_training)
    _find_twins(layout, subset, work[0], aligned(1, 2 << math.frexp(n_training)[1])[0], work[1])
    in_order = filled(1, len(layout.X) + 1, -1)[0]  # the spare entry takes the padding
    for word in range(n_words):
        seen = filled(n_training, k, 0)  # [twin, i]: the splits that have more than i such rows
        for row in range(n_training):
            in_order[layout.rows[row]], usable[word, row] = row, layout.trains[word, row]
        for row in in_order[:-1]:
            if row >= 0:
                twin = index(work[1, row])
                carry = usable[word, row] = usable[word, row] & ~seen[twin, k - 1]
                for i in range(k if carry else 0):
                    seen[twin, i], carry = seen[twin, i] | carry, seen[twin, i] & carry
    return usable


@inner
def _allowed(distances: Array, trains: Array, test: int, row: int) -> Any:
    """Read one block of distances, with `FAR` for the rows that the query's split may not use."""
    return far_unless(load(distances, row), load(trains, row) & test)


@inner
def _within(distances: Array, trains: Array, test: int, limit: int, found: Array, most: int) -> int:
    """List up to `most` usable rows within `limit`, and return how many."""
    size = 0
    for row in range(0, len(trains), BLOCK):
        bits = at_most(_allowed(distances, trains, test, row), limit)
        while bits and size < most:
            found[index(size)] = row + lowest_bit(bits)
            bits, size = bits & (bits - 1), size + 1
    return size


@inner
def _screen_rows(subset: Subset, rows: Array, n_training: int, block: Array, strip: Array) -> None:
    """Fill `strip` with the rough distances of up to `BLOCK` rows, gathered in `block`."""
    for lane in range(len(rows)):
        source = subset.packed[rows[lane] // BLOCK]
        for at in range(0, len(block), BLOCK):
            block[index(at + lane)] = source[index(at + rows[lane] % BLOCK)]
    for top in range(0, n_training, BLOCK):
        others = subset.packed[top // BLOCK]
        screen(subset, block, len(rows), others, strip[0, top:], strip.shape[1])


@inner
def _answer(layout: Layout, subset: Subset, retry: Retry, out: Array, reaches: Array) -> None:
    """Take the open queries of each round, `BLOCK` at a time."""
    k, n_training = out.shape[1], layout.trains.shape[1]
    waiting, shortlist = retry.waiting, retry.shortlist
    for round_ in range(len(reaches)):
        trains, n_waiting = retry.trains[layout.words[round_]], 0
        for row in range(len(waiting)):
            waiting[index(n_waiting)] = row
            n_waiting += reaches[round_, row] >= 0
        for i in range(n_waiting):
            if i % BLOCK == 0:
                rows = waiting[i : min(i + BLOCK, n_waiting)]
                _screen_rows(subset, rows, n_training, retry.block, retry.strip)
            row, distances = waiting[i], retry.strip[i % BLOCK]
            test, limit = layout.tests[round_, row], reaches[round_, row]
            most = 2 * k + CROWD if limit < retry.near else FAR
            size = _within(distances, trains, test, limit, shortlist.rows, most)
            if size == most:
                retry.margins[row] = 0
                for top in range(0, n_training, BLOCK):
                    margin = _allowed(distances, trains, test, top) - limit
                    store(retry.margins, top, smaller(margin, load(retry.margins, top)))
                continue
            for j in range(size):
                shortlist.distances[j] = distances[index(shortlist.rows[j])]
                shortlist.rows[j] = layout.rows[index(shortlist.rows[j])]
            found, reaches[round_, row] = out[layout.places[round_, row]], -1
            settle(layout, subset, layout.rows[row], shortlist, size, found)


@inner
def count_open(reaches: Array) -> int:
    """Count the queries that still have a reach."""
    count = 0
    for round_ in range(len(reaches)):
        for row in range(reaches.shape[1]):
            count += reaches[round_, row] >= 0
    return count


@allocating
def second_pass(
    layout: Layout, subset: Subset, may_zoom: bool, out: Array, reaches: Array
) -> Array:
    """Answer each query that has a reach, from all the rows within it, and set its reach to -1.

    Queries among rows so crowded that the grid cannot tell them apart keep their reach. Returns a
    margin for each row, which is 0 or less if it is such a query or is within reach of one.
    """
    k, n_rows, n_training = out.shape[1], len(layout.rows), layout.trains.shape[1]
    many = count_open(reaches) > 2 * BLOCK  # equal rows may be the cause
    retry = Retry(
        trains=_without_twins(layout, subset, k) if many else layout.trains,
        near=(NEAR * subset.rounding) ** 2 if may_zoom else 0.0,
        margins=filled(1, n_rows, 1)[0],
        waiting=aligned(1, n_rows)[0],
        block=aligned(1, subset.packed.shape[1])[0],
        strip=aligned(BLOCK, n_training + 16),  # a power of two would collide in the cache
        shortlist=new_shortlist(n_training, k),
    )
    _answer(layout, subset, retry, out, reaches)
    return retry.margins


@allocating
def zoom(layout: Layout, columns: Array, reaches: Array, margins: Array) -> Layout:
    """Lay out the crowded queries and the rows within their reach, on a grid of their own."""
    size = 0
    for margin in margins:
        size += margin <= 0
    n_rows, n_rounds, i = size + -size % BLOCK, len(reaches), 0
    rows, trains = filled(1, n_rows, -1)[0], filled(len(layout.trains), n_rows, 0)
    tests, places = filled(n_rounds, n_rows, 0), filled(n_rounds, n_rows, 0)
    for row in range(len(margins)):
        if margins[row] <= 0:
            rows[i] = layout.rows[row]
            for word in range(len(trains) if row < layout.trains.shape[1] else 0):
                trains[word, i] = layout.trains[word, row]
            for round_ in range(n_rounds):
                tests[round_, i] = layout.tests[round_, row] if reaches[round_, row] >= 0 else 0
                places[round_, i] = layout.places[round_, row]
            i += 1
    X, scales, words = layout.X, layout.scales, layout.words
    grid, powers = quantise(X, scales, rows, columns)
    return Layout(X, scales, rows, grid, powers, trains, words, tests, places, layout.classes)
