"""What both `load_dataset` and `read_table` return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(repr=False, eq=False)
class Table:
    """Features, target and groups, with an account of what was done to get them.

    Attributes
    ----------
    X : pandas.DataFrame
        One row per sample. Numbers are float64, text stays text, and a missing cell is NaN.
    y : pandas.Series
        The target. No value is missing. It is None for new samples that have no labels.
    groups : pandas.Series or None
        The subject that each row came from. `X` and `y` remember that there are groups, so
        `assess` stops if they are not passed on.
    name : str
        The name of the data set or file.
    left_out : dict of str to str
        The columns that are not in `X`, each with the reason.
    notes : list of str
        What a reader of the results should know: a data set's traps, or changes made in reading.
    subject_columns : list of str
        Columns that look like a repeating subject identifier while ``groups`` was not given.
        They are not in `X`. Random folds would put one subject on both sides of a split, so
        `assess` refuses to deal them.
    identifiers : pandas.DataFrame
        The left-out columns that name rows or subjects, as text, in the row order of `X`.

    Examples
    --------
    >>> from swarmfs import load_dataset
    >>> table = load_dataset("sonar")
    >>> table.X.shape, table.y.nunique(), table.groups
    ((208, 60), 2, None)
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None
    name: str = ""
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    subject_columns: list[str] = field(default_factory=list)
    identifiers: pd.DataFrame = field(default_factory=pd.DataFrame)
    options: dict[str, Any] = field(default_factory=dict)  # for read_table(other, like=table)

    def __post_init__(self) -> None:
        # X and y travel without their table, so they carry what `assess` must know of it.
        self.X = self.X.copy(deep=False)
        self.y = None if self.y is None else self.y.copy(deep=False)
        for part in (self.X,) if self.y is None else (self.X, self.y):
            if self.groups is not None:
                part.attrs["groups"] = str(self.groups.name or "group")
            elif part.attrs.get("groups"):  # taken from a table that had them
                del part.attrs["groups"]
            if self.subject_columns:
                part.attrs["subject_columns"] = self.subject_columns

    def require_groups(self) -> None:
        """Raise a ValueError if there are any `subject_columns`. Call it before you split rows."""
        require_groups(self.subject_columns, self.name)

    def __repr__(self) -> str:
        rows, features = self.X.shape
        summary = f"{self.name}: {rows:,} rows, {features:,} features, "
        summary += "no target" if self.y is None else f"target {self.y.name!r}"
        if self.groups is not None:
            summary += f", {self.groups.nunique():,} groups"
        if self.left_out:
            summary += f", {len(self.left_out):,} left out"
        if self.subject_columns:
            summary += f", no groups though {self.subject_columns[0]!r} seems to name subjects"
        return f"<Table {summary}>"


def require_groups(subject_columns: Iterable[str], source: str) -> None:
    """Refuse to go on while a column that names subjects has not been given as `groups`."""
    for name in subject_columns:
        raise ValueError(
            f"{source}: Column {name!r} looks like a repeating subject identifier. Random "
            "folds would train and test on the same subject, and flatter every score. Set "
            f"groups to {name!r} to keep each subject's rows together, or to False if the rows "
            "are independent. If the column is a measurement, name it in features."
        )
