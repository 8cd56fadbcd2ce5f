"""Following a download recipe of catalogue.toml: fetch the files, read them, tidy the table."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from swarmfs.datasets import sources
from swarmfs.datasets.table import Table


def file_name(address: str) -> str:
    """What a browser would save the file as."""
    return unquote(address.rpartition("/")[2])


def fetch(address: str, checksum: str, folder: Path) -> Path:
    """Download one file into `folder`, in up to three attempts."""
    import pooch

    name, is_blob = file_name(address), checksum.startswith("git:")
    registry = {name: None if is_blob else checksum or None}
    files = pooch.create(folder, "", registry=registry, urls={name: address}, retry_if_failed=2)
    path = Path(files.fetch(name))
    if is_blob and not has_checksum(path, checksum):
        raise ValueError(f"{name} does not have the checksum {checksum}")
    return path


def has_checksum(path: Path, checksum: str) -> bool:
    """Whether a file has this SHA-256, or after ``git:`` this id in git."""
    data = path.read_bytes()
    blob = hashlib.sha1(b"blob %d\0" % len(data) + data)
    return checksum in (hashlib.sha256(data).hexdigest(), f"git:{blob.hexdigest()}")


def prepare(recipe: dict[str, Any], paths: list[Path]) -> Table:
    """The set that a recipe makes of its files."""
    read = getattr(sources, recipe.get("reader", "tables"))
    table = read(*paths, **recipe.get("read", {}))
    y = table.y.astype(str).replace(recipe.get("classes", {}))
    kept = table.X.notna().all(axis=1) & y.isin(recipe.get("only", y))
    rows = np.flatnonzero(kept)[:: recipe.get("every", 1)]
    values = table.X.to_numpy(float)[rows]
    if "digits" in recipe:
        values = np.char.mod(f"%.{recipe['digits']}g", values).astype(float)
    names = recipe.get("names", table.X.columns)
    if "prefix" in recipe:
        names = [f"{recipe['prefix']}{j}" for j in range(1, values.shape[1] + 1)]
    groups = None if table.groups is None else pd.Series(table.groups.to_numpy()[rows])
    return Table(pd.DataFrame(values, columns=names), pd.Series(y.to_numpy()[rows]), groups)
