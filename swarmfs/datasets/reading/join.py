"""Lining up a second table, from another sheet or file, with the samples of the first."""

from collections import Counter
from itertools import product

import numpy as np

from swarmfs.datasets.reading.cells import Column, fold, is_word, some
from swarmfs.datasets.reading.roles import is_identifier_name
from swarmfs.datasets.reading.source import Source


def join(columns: list[Column], others: list[Column], source: Source) -> Column | None:
    """Order the rows of `others` by the names that both tables have. Return the column of those."""
    best, key = (-1.0, False), None
    for (own, wanted), (other, offered) in product(_ends(columns).items(), _ends(others).items()):
        shared, are_words = len({*wanted} & {*offered} - {""}), is_word(own.cells[0])
        can_name = _names_rows(other, offered) and (_names_rows(own, wanted) or are_words)
        should_match = all(c in (columns[0], others[0]) or _is_named(c) for c in (own, other)) and (
            fold(own.name) == fold(other.name)
            or (can_name and (shared or (are_words and is_word(other.cells[0]))))
        )
        # Numbers in the same order may only count the rows of each table.
        evidence = shared / (2 if wanted == offered and not are_words else 1), are_words
        if (should_match or (can_name and shared > len({*wanted}) / 2)) and evidence > best:
            best, key = evidence, (own, other, wanted, offered)
    if key and key[2] != key[3]:
        order = _order(*key, source)
        for column in others:
            column.lines = np.append(column.lines[: len(column.cells)], 0)
            column.cells = np.append(column.cells.astype(object), "")  # for names that it lacks
            column.keep_rows(order)
    return key[0] if key else None


def _ends(columns: list[Column]) -> dict[Column, list[str]]:
    """The cells of the columns where names may be. Spreadsheets turn 007 into 7, so zeros go."""
    ends = {*columns[:20], *columns[-20:]}
    likely = (column for column in columns if column in ends or _is_named(column))
    return {c: [fold(text[:-1].lstrip("0") + text[-1:]) for text in c.texts()] for c in likely}


def _is_named(column: Column) -> bool:
    return is_identifier_name(column.name)


def _names_rows(column: Column, names: list[str]) -> bool:
    return _is_named(column) or len(set(names)) > 0.75 * len(names)


def _order(
    own: Column, other: Column, wanted: list[str], offered: list[str], source: Source
) -> np.ndarray:
    """The row of `other` for each row of `own`, or minus one."""
    rows, counts = {name: row for row, name in enumerate(offered) if name}, Counter(offered)
    spelt = dict(zip(offered + wanted, other.texts() + own.texts(), strict=True))
    lacks = [spelt[name] for name in dict.fromkeys(wanted) if name not in rows]
    twice = [spelt[name] for name in dict.fromkeys(wanted) if name in rows and counts[name] > 1]
    spare = [spelt[name] for name in sorted(rows.keys() - set(wanted))]
    found = {"Not listed": lacks, "Listed twice": twice, "Listed, but without features": spare}
    report = " ".join(f"{what}: {some(names)}." for what, names in found.items() if names)
    if twice or (lacks and not source.skip_unlabelled):
        raise ValueError(
            f"Its column {other.name!r} does not list each of {own.name!r} exactly once. {report}"
            + " Correct the names, or leave such samples out with skip_unlabelled=True."
            * (not twice)
        )
    if report:
        source.notes.append(f"Matched {own.name!r} to {other.name!r}. {report}")
    return np.array([rows.get(name, -1) for name in wanted])
