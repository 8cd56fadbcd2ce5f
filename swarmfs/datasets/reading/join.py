"""Lining up a second table, from another sheet or file, with the samples of the first."""

from collections import Counter
from itertools import product

import numpy as np

from swarmfs.datasets.reading.cells import Column, fold, is_word, some
from swarmfs.datasets.reading.roles import is_identifier_name
from swarmfs.datasets.reading.source import Source


def join(columns: list[Column], others: list[Column], source: Source) -> Column | None:
    """Order the rows of `others` by the names that both tables have. Return the column of those."""
    names, offers, pairs = _likely_names(columns), _likely_names(others), {}
    each = (names | offers).items()
    distinct = {c for c, v in each if len({*v}) > 0.75 * len(v) or is_identifier_name(c.name)}
    for own, other in product(names, offers):
        shared, are_words = len({*names[own]} & {*offers[other]} - {""}), is_word(own.cells[0])
        can_name = other in distinct and (are_words or own in distinct)
        lead = all(c in (columns[0], others[0]) or is_identifier_name(c.name) for c in (own, other))
        alike = can_name and (shared or (are_words and is_word(other.cells[0])))
        is_meant = lead and (alike or fold(own.name) == fold(other.name))
        if is_meant or (can_name and shared > len({*names[own]}) / 2):
            may_count_rows = names[own] == offers[other] and not are_words
            pairs[own, other] = shared / (1 + may_count_rows), are_words
    if not pairs:
        return None
    own, other = max(pairs, key=pairs.__getitem__)
    if (wanted := names[own]) == (offered := offers[other]):
        return own
    rows, counts = {name: row for row, name in enumerate(offered) if name}, Counter(offered)
    spelt = dict(zip(offered + wanted, other.texts() + own.texts(), strict=True))
    found = {
        "Not listed": (lacks := set(wanted) - set(rows)),
        "Listed twice": (twice := {name for name in wanted if name and counts[name] > 1}),
        "Listed, but without features": set(rows) - set(wanted),
    }
    report = "".join(f" {k}: {some(map(spelt.get, sorted(v)))}." for k, v in found.items() if v)
    if source.transpose and fold(own.name) in set(rows) - set(wanted):
        raise ValueError(f"The sample {own.name!r} stands where the features' names belong.")
    if twice or (lacks and not source.skip_unlabelled):
        raise ValueError(
            f"Its column {other.name!r} does not list each of {own.name!r} exactly once.{report} "
            "To leave out those that are not listed, give skip_unlabelled=True."
        )
    source.notes.append(f"Matched {own.name!r} to {other.name!r}.{report}")
    order = np.array([rows.get(name, -1) for name in wanted])
    for column in others:
        column.keep_rows(order)
        column.cells = np.where(order < 0, "", column.cells.astype(object))
    return own


def _likely_names(columns: list[Column]) -> dict[Column, list[str]]:
    """The cells of the columns where names may be. Spreadsheets turn 007 into 7, so zeros go."""
    ends = {*columns[:20], *columns[-20:]}
    likely = (column for column in columns if column in ends or is_identifier_name(column.name))
    return {c: [fold(text[:-1].lstrip("0") + text[-1:]) for text in c.texts()] for c in likely}
