"""Rough distances from 16-bit integers, and a proven bound on their error."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from swarmfs.fitness.compiling import compiled
from swarmfs.fitness.kernel.lanes import (
    BLOCK,
    FAR,
    aligned,
    allocating,
    at_most,
    float_bits,
    index,
    inner,
    larger,
    load,
    lowest_bit,
    pair_dot,
    prefetch,
    smaller,
    store,
    zeros,
)

LIMIT = 8400  # no quantised value is larger, so that ...
CHUNK = 15  # ... the products of this many pairs of columns sum to less than 2**31
FINEST = -450  # float64 can hold the square of a step of 2**FINEST
SOURCES = list(Path(__file__).parent.glob("*.py"))


class Layout(NamedTuple):
    """The data and the splits. Training rows come first, fold by fold, padded to whole blocks.

    A *query* is a test row of one split. A *round* holds at most one query of each row, all from
    one *word* of 32 splits. Plain cross-validation is a single round.
    """

    X: Array  # the caller's table, in float64
    scales: Array  # distances are measured on X * scales
    rows: Array  # the caller's number for each row, or -1 for padding
    grid: Array  # (features, rows) int16, from `quantise`
    powers: Array  # (features, 2) int16, from `quantise`
    trains: Array  # (words, training rows): a bit for each split that trains on the row
    words: Array  # the word of each round
    tests: Array  # (rounds, rows): the bit of the query's split, or 0 if there is no query
    places: Array  # (rounds, rows): the query's place in the output
    classes: Array  # of the caller's rows if only the vote matters, else empty


class Subset(NamedTuple):
    """One subset of columns, and how far its rough distances can be off."""

    columns: Array
    packed: Array  # for each block of rows, lanes of each pair of columns, then of half norms
    chunk: int  # pairs of columns whose products can be summed before a shift
    step: int  # the grid's step is 2 ** step
    shift: int  # a rough distance is a squared distance in steps, divided by 2 ** (shift + 1)
    row_bits: int  # a *key* is a rough distance in float32, with the caller's row in its low bits
    rounding: float  # bounds what the grid does to the root of a rough distance
    truncation: float  # bounds what the shifts do to a rough distance
    blur: float  # bounds the factor by which a key understates a rough distance
    exact_below: float  # smaller keys have no error of any kind


@compiled(calls=SOURCES)
def quantise(X: Array, scales: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """Centre each column and round it to whole steps. Padding gets the column's mean.

    Returns the integers, and two powers of two for each column: its step, and a spacing that all
    its centred values are exact multiples of (`FINEST` if any had to be rounded).
    """
    grid = aligned(len(columns), len(rows) // 2).view(np.int16)
    powers, values = np.empty((len(columns), 2), np.int16), np.empty(len(rows))
    for j, column in enumerate(columns):
        low, high = np.inf, -np.inf
        for i, row in enumerate(rows):
            values[i] = X[index(row if row >= 0 else rows[0]), column] * scales[column]
            low, high = min(low, values[i]), max(high, values[i])
        middle = (low + high) / 2
        radius = max(high - middle, middle - low, 2.0**FINEST * LIMIT)
        step = math.frexp(radius / (LIMIT - 2))[1]
        scale = math.ldexp(1.0, -step)
        centre, bits, rounded, total = np.rint(middle * scale), 0, False, 0
        for i in range(len(rows)):
            steps = values[i] * scale
            grid[j, i] = np.rint(steps) - centre
            bits, total = bits | grid[j, i], total + grid[j, i]
            rounded |= steps != np.rint(steps)
        mean = total // len(rows)
        for i in range(len(rows)):
            grid[j, i] = grid[j, i] if rows[i] >= 0 else mean
        spacing = step + lowest_bit(bits) if bits else -2 * FINEST
        powers[j, 0], powers[j, 1] = step, FINEST if rounded else spacing
    return grid, powers


@inner
def _in_steps(layout: Layout, lines: Array, i: int, row: int, step: int) -> Any:
    """Read one block of a column, rounded again if the subset's step is coarser than its own."""
    line, ahead = lines[index(i)], lines[index(min(i + 2 * CHUNK, len(lines) - 1))]
    prefetch(layout.grid, ahead * len(layout.rows) + row)
    coarser = min(step - layout.powers[index(line), 0], 15)
    return (load(layout.grid, line * len(layout.rows) + row) + ((1 << coarser) >> 1)) >> coarser


@allocating
def pack(layout: Layout, columns: Array, lines: Array) -> Subset:
    """Gather `columns`, which are these `lines` of the grid, two to a lane on one common step."""
    size, n_pairs = len(lines), (len(lines) + 1) // 2
    step, spacing, shift = FINEST, -2 * FINEST, 0
    for line in lines:
        step = max(step, layout.powers[index(line), 0])
        spacing = min(spacing, layout.powers[index(line), 1])
    while (size * LIMIT**2) >> shift >= 2**29:  # so that every distance fits in 31 bits
        shift += 1

    packed = aligned(len(layout.rows) // BLOCK, (n_pairs + 1) * BLOCK)
    peak, chunk = zeros(), CHUNK
    for first in range(0, max(n_pairs, 1), CHUNK):
        for block in range(len(packed)):
            at, norm = block * packed.shape[1], zeros()
            for i in range(first, min(first + CHUNK, n_pairs)):
                pair = _in_steps(layout, lines, 2 * i, block * BLOCK, step) & 0xFFFF
                if 2 * i + 1 < size:
                    pair = pair | (_in_steps(layout, lines, 2 * i + 1, block * BLOCK, step) << 16)
                store(packed, at + i * BLOCK, pair)
                norm = norm + pair_dot(pair, pair)
            earlier = load(packed, at + n_pairs * BLOCK) if first else zeros()
            store(packed, at + n_pairs * BLOCK, earlier + (norm >> (shift + 1)))
            peak = larger(peak, norm)
    while chunk < 4 * CHUNK and not at_most(2**30 * CHUNK // chunk, peak):
        chunk *= 2  # no product of two rows exceeds the greater of their squared norms

    # Rounding, once or twice, sorts values into cells one step wide, so each difference is off by
    # at most one step. In each chunk, the shifts take less than 1 from each norm and the product.
    rounding, truncation = math.sqrt(size / (2 << shift)), 2.0 * (n_pairs // CHUNK + 1)
    # On binary or small whole numbers nothing is rounded, and every distance ends in zero bits.
    row_bits, zero_bits = math.frexp(len(layout.X))[1], 2 * (spacing - step) - shift - 1
    exact_below = math.ldexp(1.0, min(zero_bits, 64) + 24 - row_bits) if zero_bits >= 0 else 0.0
    blur = 1 + (1 << row_bits) / 2**23
    errors = rounding, truncation, blur, exact_below
    return Subset(columns, packed, chunk, step, shift, row_bits, *errors)


@inner
def screen(subset: Subset, own: Array, n_own: int, others: Array, out: Array, stride: int) -> None:
    """Write |a|²/2 + |b|²/2 - a·b between two packed blocks, for the first `n_own` of `own`.

    Row i's lanes start at ``out[i * stride]``. Most of the kernel's time is spent here.
    """
    end, chunk, shift = len(own) - BLOCK, subset.chunk * BLOCK, subset.shift
    first = 0
    while first < max(end, 1):
        for row in range(0, n_own, 4):  # a tile of 4 x BLOCK sums, held in registers
            p0 = p1 = p2 = p3 = zeros()
            for pair in range(first, min(first + chunk, end), BLOCK):
                lanes = load(others, pair)
                p0 = p0 + pair_dot(lanes, own[index(pair + row)])
                p1 = p1 + pair_dot(lanes, own[index(pair + row + 1)])
                p2 = p2 + pair_dot(lanes, own[index(pair + row + 2)])
                p3 = p3 + pair_dot(lanes, own[index(pair + row + 3)])
            at = row * stride
            if first:
                d0, d1 = load(out, at), load(out, at + stride)
                d2, d3 = load(out, at + 2 * stride), load(out, at + 3 * stride)
            else:
                norms = load(others, end)
                d0, d1 = norms + own[index(end + row)], norms + own[index(end + row + 1)]
                d2, d3 = norms + own[index(end + row + 2)], norms + own[index(end + row + 3)]
            store(out, at, d0 - (p0 >> shift))
            store(out, at + stride, d1 - (p1 >> shift))
            store(out, at + 2 * stride, d2 - (p2 >> shift))
            store(out, at + 3 * stride, d3 - (p3 >> shift))
        first += chunk


@inner
def rows_within(tile: Array, limit: Any) -> int:
    """Set a bit for each row of a tile with some lane within `limit`, given as `float_bits`."""
    bits = 0
    for i in range(BLOCK):
        bits |= int(at_most(float_bits(load(tile, i * BLOCK)), limit) != 0) << i
    return bits


@inner
def insert(best: Array, new: Any) -> None:
    """Insert one value into each lane's sorted list, with no branch. The largest drops out."""
    for at in range(0, len(best), BLOCK):
        old = load(best, at)
        store(best, at, smaller(old, new))
        new = larger(old, new)


@inner
def reach(subset: Subset, distance: float) -> float:
    """Return the rough distance beyond which a row is surely farther than one at `distance`.

    By the triangle inequality, each of the two roots is within `subset.rounding` of the truth.
    The last factor covers the rounding of keys, and of the float64 sums that define the answer.
    """
    root = math.sqrt(max(distance, 0.0) * subset.blur + subset.truncation) + 2 * subset.rounding
    return min((root * root + subset.truncation) * (1 + 2.0**-20), FAR - 1)
