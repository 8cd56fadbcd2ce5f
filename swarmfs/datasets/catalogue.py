"""Data sets by name. What is known about each is in catalogue.toml."""

import lzma
import os
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swarmfs.datasets.bundled import BUNDLED
from swarmfs.datasets.download import fetch, file_name, has_checksum, prepare
from swarmfs.datasets.prepared import digest, read_prepared, write_prepared
from swarmfs.datasets.table import Table
from swarmfs.names import unknown_name


@dataclass(frozen=True)
class Entry:
    """One data set in `CATALOGUE`.

    Attributes
    ----------
    about, credit, source, licence : str
        What the set holds, whom to cite, where it is published, and on what terms.
    rows, features, groups : int
        Its size. `groups` is 0 if the set does not say which subject a row came from.
    classes : dict of str to int
        The rows in each class.
    digest : str
        Identifies the values, labels and groups. Like `classes`, it is empty if they are unknown.
    traps : list of str
        What could mislead an experiment on it.
    download : dict
        How to fetch and prepare it, or empty if it is bundled.
    """

    about: str
    credit: str
    source: str
    licence: str
    rows: int
    features: int
    classes: dict[str, int] = field(default_factory=dict)
    digest: str = ""
    groups: int = 0
    traps: list[str] = field(default_factory=list)
    download: dict[str, Any] = field(default_factory=dict)

    @property
    def tried(self) -> bool:
        """Whether the recipe has been run on a copy of its files, as their SHA-256 shows."""
        return all(len(checksum) == 64 for checksum in self.download.get("files", {}).values())

    def check(self, table: Table) -> None:
        """Raise a ValueError unless `table` is this set."""
        for what, found, expected in [
            ("shape", table.X.shape, (self.rows, self.features)),
            ("class counts", table.y.astype(str).value_counts().to_dict(), self.classes),
            ("digest", digest(table), self.digest),
        ]:
            if expected and found != expected:
                raise ValueError(f"expected the {what} {expected}, found {str(found)[:200]}")


CATALOGUE: dict[str, Entry] = {
    name: Entry(**facts)
    for name, facts in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


def load_dataset(name: str, *, download: bool = True) -> Table:
    """Load a data set by name.

    A set is taken from the package if it is bundled, or else from a file ``<name>.csv.xz`` at any
    depth in the folder that the environment variable ``SWARMFS_DATA`` names. Failing that it is
    made, once, from its published files, and kept in the user's cache folder or the one that
    ``SWARMFS_CACHE`` names. Those files are downloaded unless they are in ``SWARMFS_DATA``.

    Parameters
    ----------
    name : str
        A name in the catalogue of data sets, or the name of a further file in ``SWARMFS_DATA``.
    download : bool, default True
        False never uses the network.

    Returns
    -------
    Table
        Its `notes` are the set's traps.

    Raises
    ------
    ValueError
        If the name is unknown, or a file is not the set that the catalogue describes.
    FileNotFoundError
        If the set is not on this machine and cannot be downloaded.

    Examples
    --------
    >>> from swarmfs import load_dataset
    >>> load_dataset("wdbc")
    <Table wdbc: 569 rows, 30 features, target 'class'>
    """
    name = name.lower() if str(name).lower() in CATALOGUE else name
    if name in BUNDLED:
        table = BUNDLED[name]()
    else:
        path = _locate(name, download)
        try:
            table = _read_checked(name, path)
        except (ValueError, lzma.LZMAError) as error:
            raise ValueError(f"{path} is not the set {name!r}: {error}. Remove it.") from error
    if table.y.dtype.kind == "i" and table.y.nunique() > 20:  # or they could pass for amounts
        table.y = table.y.astype("category")
    table.name = name
    table.notes = list(CATALOGUE[name].traps) if name in CATALOGUE else []
    return table


def _read_checked(name: str, path: Path) -> Table:
    table = read_prepared(path)
    if name in CATALOGUE:
        CATALOGUE[name].check(table)
    return table


def _locate(name: str, download: bool) -> Path:
    """The set's file, made if need be."""
    import pooch

    files = {path.name.removesuffix(".csv.xz"): path for path in _supplied("*.csv.xz")}
    if name in files:
        return files[name]
    if name not in CATALOGUE:
        raise unknown_name("data set", name, sorted({*CATALOGUE, *files}))
    cache = os.environ.get("SWARMFS_CACHE") or pooch.os_cache("swarmfs")
    path = Path(cache, f"{name}.csv.xz").expanduser()
    try:
        return path if path.exists() else _make(path, name, download)
    except Exception as error:  # whatever the network or a wrong file causes, the remedy is one
        raise FileNotFoundError(
            f"The data set {name!r} is not on this machine, and could not be downloaded ({error}). "
            f"Put {name}.csv.xz, or the files that it is made from, in the folder that "
            f"SWARMFS_DATA names (now {os.environ.get('SWARMFS_DATA') or 'unset'}). They are at "
            f"{' and '.join(CATALOGUE[name].download['files'])}"
        ) from error


def _supplied(pattern: str) -> list[Path]:
    folder = os.environ.get("SWARMFS_DATA")
    return sorted(Path(folder).expanduser().rglob(pattern)) if folder else []


def _make(path: Path, name: str, download: bool) -> Path:
    """Follow the set's recipe. Only a complete and checked table gets the name `path`."""
    recipe, files = CATALOGUE[name].download, []
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        for address, checksum in recipe["files"].items():
            copies = _supplied(file_name(address))
            copies = [copy for copy in copies if not checksum or has_checksum(copy, checksum)]
            if not (copies or download):
                raise ValueError("download=False")
            files.append(copies[0] if copies else fetch(address, checksum, Path(folder)))
        draft = Path(folder, path.name)
        write_prepared(prepare(recipe, files), draft)
        _read_checked(name, draft)
        return draft.replace(path)
