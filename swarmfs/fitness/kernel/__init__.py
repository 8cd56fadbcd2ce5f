"""The compiled search for exact nearest neighbours.

The answer is defined in float64: squared differences summed in column order, ties to the lower
row. Three steps reach that answer with almost no float64 arithmetic.

1. `rough`: columns are rounded to 16-bit integers, once. Their products give rough distances,
   and a proven bound, `reach`, says which rows those cannot rule out.
2. `sweep` keeps each test row's nearest by rough distance: usually just k are within reach.
   For a vote between two classes on a tall table, `race` does less work.
3. `close_calls` decides the rest, in float64 if it must. Rows so crowded that the grid cannot
   tell them apart go through the steps again on a finer one.

`lanes` holds the vector operations, and is the only file that touches LLVM.
"""

from numpy import ndarray as Array

from swarmfs.fitness.compiling import compiled
from swarmfs.fitness.kernel.close_calls import count_open, second_pass, zoom
from swarmfs.fitness.kernel.lanes import (
    BLOCK,
    FAR,
    aligned,
    at_most,
    filled,
    index,
    inner,
    load,
    lowest_bit,
)
from swarmfs.fitness.kernel.race import race
from swarmfs.fitness.kernel.rough import SOURCES, Layout, pack
from swarmfs.fitness.kernel.sweep import sweep


@inner
def _select(mask: Array, columns: Array) -> int:
    """List the selected columns, and return how many there are."""
    size, whole = 0, len(mask) // BLOCK * BLOCK
    for start in range(0, whole, BLOCK):
        bits = at_most(1, load(mask, start))
        while bits:
            columns[index(size)] = start + lowest_bit(bits)
            bits, size = bits & (bits - 1), size + 1
    for column in range(whole, len(mask)):
        columns[index(size)] = column
        size += mask[index(column)]
    return size


@compiled(calls=SOURCES)
def find_neighbours(masks: Array, arrays: tuple, race_up_to: int | None, out: Array) -> int:
    """Fill in rows of `out` (masks, queries, k), given masks as int8 and a `Layout`'s fields.

    Subsets of up to `race_up_to` columns are raced. With None, numba does not compile `race` at
    all. Returns how many distances the races took.
    """
    whole, listed, raced = Layout(*arrays), aligned(1, masks.shape[1])[0], 0
    for mask in range(len(masks)):
        layout, last_step = whole, FAR
        columns = lines = listed[: _select(masks[mask], listed)]
        while True:
            subset = pack(layout, columns, lines)
            reaches = filled(len(layout.tests), len(layout.rows), -1)
            suits_race = last_step == FAR and not subset.exact_below  # keys break ties for free
            if race_up_to is not None and suits_race and len(columns) <= race_up_to:
                raced += race(layout, subset, out[mask], reaches)
            else:
                sweep(layout, subset, out[mask], reaches)
            if not count_open(reaches):
                break
            margins = second_pass(layout, subset, subset.step < last_step, out[mask], reaches)
            if not count_open(reaches):
                break
            layout, last_step = zoom(layout, columns, reaches, margins), subset.step
            lines = aligned(1, len(columns))[0]
            for j in range(len(lines)):
                lines[j] = j
    return raced
