"""The form that catalogued sets are kept in: numeric columns, perhaps ``group``, then ``class``."""

import csv
import hashlib
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

from swarmfs.datasets.table import Table


def read_prepared(path: Path) -> Table:
    """Read a ``<name>.csv.xz`` file. NumPy parses it, as pandas is slow on many columns."""
    header, *lines = lzma.decompress(path.read_bytes()).decode().splitlines()
    names = next(csv.reader([header]))
    width = len(names) - (2 if names[-2] == "group" else 1)
    values = np.loadtxt(lines, delimiter=",", usecols=range(width), ndmin=2)
    labels = pd.DataFrame(
        [line.rsplit(",", len(names) - width)[1:] for line in lines], columns=names[width:]
    ).apply(lambda text: text.astype(int) if text.str.fullmatch(r"-?\d+").all() else text)
    return Table(pd.DataFrame(values, columns=names[:width]), labels["class"], labels.get("group"))


def write_prepared(table: Table, path: Path) -> None:
    """Write what `read_prepared` reads, with every digit."""
    labels = {"group": table.groups, "class": table.y}
    parts = [values.rename(name) for name, values in labels.items() if values is not None]
    frame = pd.concat([table.X, *parts], axis=1)
    frame.to_csv(path, index=False, compression={"method": "xz", "preset": 1})


def digest(table: Table) -> str:
    """A short SHA-256 of the values, labels and groups, whatever file they came from."""
    values = table.X.to_numpy("<f8") + 0.0  # the sum turns -0.0 into 0.0
    labels = [*table.y, *([] if table.groups is None else table.groups)]
    return hashlib.sha256(values.tobytes() + ",".join(map(str, labels)).encode()).hexdigest()[:16]
