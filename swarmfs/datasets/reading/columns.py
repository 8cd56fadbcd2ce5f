"""Finding the columns that options name, and the one that a file marks as the class."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from swarmfs.datasets.reading import roles
from swarmfs.datasets.reading.cells import Column, Converter, fold, some
from swarmfs.datasets.reading.formats import read_columns
from swarmfs.datasets.reading.join import join
from swarmfs.datasets.reading.layout import TRANSPOSE
from swarmfs.datasets.reading.source import Source
from swarmfs.names import unknown_name

Key = str | int  # a name, or a position from 0


class Columns(Converter):
    """A file's columns, each with a name of its own."""

    def __init__(self, source: Source, samples: Path | None, decimal: str | None) -> None:
        self.columns = read_columns(source)
        usual = None if {*self.columns[0].marks} - {";"} else source.earlier.get("decimal")
        super().__init__(decimal or usual, source.missing, source.notes)
        if samples:
            self.columns += _sample_sheet(self.columns, source, samples)
        self.exact: dict[str, Column] = {}
        self.folded: dict[str, list[Column]] = {}
        self.repeats: Counter[str] = Counter()
        written = {column.name for column in self.columns}
        for position, column in enumerate(self.columns):
            if not column.name:
                column.name, column.role = f"column_{position}", column.role or "unnamed"
            name = column.name
            self.folded.setdefault(fold(name), []).append(column)
            while column.name in self.exact or (column.name != name and column.name in written):
                self.repeats[name] += 1
                column.name = f"{name} ({self.repeats[name] + 1})"
            self.exact[column.name] = column
        if self.repeats:
            self.notes.append(f"Numbered the columns that share a name: {some(self.repeats)}.")

    def get(self, name: str) -> Column | None:
        """The column of that name, or failing that the only one spelt much like it."""
        alike = self.folded.get(fold(name), [])
        return self.exact.get(name) or (alike[0] if len(alike) == 1 else None)

    def find(self, key: Key, option: str) -> Column:
        """The column that an option names."""
        if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
            raise ValueError(f"{option} takes a column's name or position, not {key!r}.")
        if not isinstance(key, str):
            own = [column for column in self.columns if column.role != "aside"]
            named = self.exact.get(str(key))  # a command line makes a number of the name 2020
            placed = own[key] if -len(own) <= key < len(own) else None
            if named and placed and named is not placed:
                raise ValueError(f"{option}={key} is both a name and a position. Give it as text.")
            if column := named or placed:
                return column
            raise ValueError(f"{option}={key} is no position among {len(own)} columns from 0.")
        if option == "target" and key in self.repeats and self.exact[key].role != "aside":
            raise ValueError(f"Several columns are named {key!r}. Give a position, or '{key} (2)'.")
        on_sheet = [c for c in self.columns if fold(c.origin) == fold(f"sheet {key!r}")]
        if column := self.get(key) or (on_sheet[0] if len(on_sheet) == 1 else None):
            return column
        fault = unknown_name(f"{option} column", key, [c.name for c in on_sheet or self.columns])
        raise ValueError(f"{fault}{self._hints(key)}")

    def marked_target(self) -> Column:
        """The one column that the format or its name marks as the class."""
        marked = [column for column in self.columns if column.role == "target"] or [
            c for c in self.columns if roles.is_target_name(re.sub(r" \(\d+\)$", "", c.name))
        ]
        if len(marked) == 1:
            self.notes.append(f"Took column {marked[0].name!r} as the target.")
            return marked[0]
        few_values = (c for c in self.columns if 2 <= len(set(c.cells[:500].tolist())) <= 20)
        ends = self.columns[-1], self.columns[0]
        likely = marked or sorted(
            few_values, key=lambda c: (c not in ends and c.role != "aside", len(set(c.cells[:500])))
        )
        raise ValueError(
            "Say which column to predict with target=, by name or by position from 0. "
            f"Candidates: {some(column.name for column in likely or ends)}." + self._hints("")
        )

    def _hints(self, key: str) -> str:
        first = self.columns[0].texts()
        tall = len(first) > 10 * len(self.columns) and len(set(first)) == len(first)
        hints = [note for note in self.notes if re.search("heet|header", note)]
        if (key and key in first) or tall or any(map(roles.is_target_name, first[:5])):
            hints.append(TRANSPOSE)
        return "".join(f" {hint}" for hint in hints)


def _sample_sheet(columns: list[Column], source: Source, path: Path) -> list[Column]:
    """The columns of a second file, which has a row for each sample."""
    try:
        others = read_columns(Source(path, encoding=source.encoding, notes=source.notes))
        if not (key := join(columns, others, source)):
            raise ValueError(f"No column lists the samples, such as {some(columns[0].texts(), 3)}.")
    except ValueError as error:
        hint = "" if source.transpose else f" {TRANSPOSE}"
        raise ValueError(f"{path.name} cannot be joined to it. {error}{hint}") from None
    key.role = "identifier"
    others = [column for column in others if fold(column.name) != fold(key.name)]
    return [replace(column, role="aside", origin=path.name) for column in others]
