"""Tables, names and scores in words."""

import textwrap
from collections.abc import Iterable
from typing import Any

import pandas as pd

from swarmfs.assessment.measures import number, numbers
from swarmfs.datasets import Table
from swarmfs.selector.prepare import numeric_columns

SHOWN = 15  # rows of a table before the rest are folded away


def describe(table: Table, classify: bool) -> str:
    """A table's size, target, groups, text columns and missing cells."""
    X, y = table.X, table.y
    text = f"{table.name} has {len(X):,} rows and {X.shape[1]:,} features."
    if y is not None and classify:
        counts = y.value_counts().sort_index()
        values = ", ".join(f"{label!r}: {n:,}" for label, n in counts[:12].items())
        values += f", and {len(counts) - 12} more classes" * (len(counts) > 12)
        text += f" The target is {y.name!r} (rows per class {values})."
    elif y is not None:
        text += f" The target is {y.name!r} (from {y.min():g} to {y.max():g})."
    if table.groups is not None:
        text += f" The rows fall into {table.groups.nunique():,} groups by {table.groups.name!r}."
    if not (numeric := numeric_columns(X)).all():
        text += f" Text columns: {some(X.columns[~numeric])}."
    if n_missing := int(X.isna().to_numpy().sum()):
        text += f" Missing cells: {n_missing:,} ({n_missing / X.size:.1%})."
    return text


def left_out(table: Table) -> list[str]:
    """The columns that were no candidates, by reason."""
    reasons = pd.Series(table.left_out, dtype=str)
    return [f"Left out ({why}): {some(names.index)}." for why, names in reasons.groupby(reasons)]


def some(names: Any, most: int = 15) -> str:
    """The names in quotes; of more than `most`, the first few and the number of the rest."""
    n = most if len(names) <= most else most // 2
    more = f" and {len(names) - n:,} more" if len(names) > n else ""
    shown = ("".join(c if c.isprintable() else " " for c in name) for name in names[:n])
    return ", ".join(f"'{name}'" for name in shown) + more


def intervals(frame: pd.DataFrame, sign: str = "") -> pd.Series:
    """The first three columns, as 'score (low to high)'."""
    cells = [
        f"{number(score, sign)} (no\xa0spread)"
        if low == high
        else "{} ({}\xa0to\xa0{})".format(*numbers([score, low, high], sign))
        for score, low, high in frame.iloc[:, :3].to_numpy()
    ]
    return pd.Series(cells, frame.index)


def side_by_side(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """`intervals` with the second level of the index as columns, and the first as `name`."""
    return intervals(frame).unstack(sort=False).fillna("–").reset_index(names=name)


def plain_text(blocks: Iterable[list[str] | pd.DataFrame | None]) -> str:
    """Paragraphs and tables for a terminal."""
    paragraphs = [
        (" " + block.astype(str)).to_string(index=False)
        if isinstance(block, pd.DataFrame)
        else "\n".join(textwrap.fill(line, 88, break_on_hyphens=False) for line in block or ())
        for block in blocks
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
