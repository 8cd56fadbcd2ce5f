"""Stored runs: ``<experiment>.parquet``, with one row per run.

A run that ends is first written to a small SQLite journal beside that file, so that a killed
process loses nothing that had finished. Folding moves the journal's rows into the file.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd

from swarmfs.experiments.protocols import Row
from swarmfs.fitness.subsets import Masks
from swarmfs.names import unknown_name

FORMAT_VERSION = 1
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the project's data folder inside the package. A clone has it beside.
DATA = (_PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parent) / "data"
RESULTS = DATA / "results"
CELL = ["protocol", "dataset", "optimizer", "variant"]
RUN = [*CELL, "run"]
COLUMNS = [*RUN, "seed", "data", "settings", "error"]  # what even a failed run has


class Store:
    """One experiment's file and journal."""

    def __init__(self, experiment: str, folder: str | Path = RESULTS) -> None:
        self.path = Path(folder) / f"{experiment}.parquet"
        self.journal = self.path.with_suffix(".journal")

    def read(self) -> pd.DataFrame:
        """All runs, with those that are still in the journal. It writes nothing."""
        texts = []
        if self.journal.exists():  # before the file, so that no fold in between hides a run
            with closing(sqlite3.connect(self.journal, timeout=600)) as journal:
                if journal.execute("SELECT 1 FROM sqlite_master").fetchone():
                    texts = journal.execute("SELECT row FROM runs").fetchall()
        return self._with(texts)

    def add(self, rows: list[Row]) -> None:
        """Keep finished runs safe until the next `fold`."""
        with self._locked() as journal:
            texts = [(json.dumps(row, default=_plain),) for row in rows]
            journal.executemany("INSERT INTO runs VALUES (?)", texts)

    def fold(self) -> pd.DataFrame:
        """Move the journal into the file, and return all runs. Safe beside a running process."""
        if self.journal.exists():
            with self._locked() as journal:
                if texts := journal.execute("SELECT row FROM runs").fetchall():
                    _write(self._with(texts), self.path)
                    journal.execute("DELETE FROM runs")
        return self._with([])

    def _with(self, texts: list[tuple[str]]) -> pd.DataFrame:
        """The file's runs, and these from the journal."""
        rows = None
        if self.path.exists():
            rows = pd.read_parquet(self.path)
            if (version := rows.attrs.get("format_version")) != FORMAT_VERSION:
                raise ValueError(f"{self.path} has format version {version}, not {FORMAT_VERSION}.")
        if not texts:
            return pd.DataFrame(columns=COLUMNS) if rows is None else rows
        new = pd.DataFrame([json.loads(text, object_hook=_restored) for (text,) in texts])
        return pd.concat([rows, new]).drop_duplicates(RUN, keep="last", ignore_index=True)

    def set_aside(self, stale: pd.DataFrame) -> Path:
        """Move these runs to a file of their own, which nothing reads."""
        aside = self.path.parent / "superseded" / f"{self.path.stem}-{uuid4().hex[:8]}.parquet"
        with self._locked():
            _write(stale, aside)
            _write(without(self._with([]), stale), self.path)
        return aside

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.journal, timeout=600)) as journal, journal:
            journal.execute("PRAGMA auto_vacuum = FULL")
            journal.execute("BEGIN IMMEDIATE")
            journal.execute("CREATE TABLE IF NOT EXISTS runs (row TEXT)")
            yield journal


def load_results(experiment: str, folder: str | Path = RESULTS) -> pd.DataFrame:
    """Read an experiment's runs, by default those that the book shows.

    A failed run has its message in `error`. `unpack_masks` turns `mask` into booleans.

    Parameters
    ----------
    experiment : str
        The file's name, without ``.parquet``.
    folder : str or Path, optional
        Where `run_experiment` wrote it.

    Returns
    -------
    DataFrame
        A row per run. The book's page "Stored runs" lists the columns.

    Examples
    --------
    >>> from swarmfs.experiments import load_results
    >>> rows = load_results("bajer2020")
    >>> len(rows.query("dataset == 'wine' and optimizer == 'abc' and variant == 'default'"))
    25
    """
    store = Store(experiment, folder)
    if not (store.path.exists() or store.journal.exists()):
        known = [path.stem for path in Path(folder).glob("*.parquet")]
        if not known:
            raise FileNotFoundError(f"{folder} holds no results.")
        raise unknown_name("experiment", experiment, known)
    return store.read()


def unpack_masks(rows: pd.DataFrame) -> Masks:
    """One boolean row per run, for runs on one data set.

    Examples
    --------
    >>> from swarmfs.experiments import load_results, unpack_masks
    >>> rows = load_results("bajer2020").query("dataset == 'wine'")
    >>> unpack_masks(rows[:5]).shape
    (5, 13)
    """
    packed = np.array([np.frombuffer(mask, np.uint8) for mask in rows["mask"]])
    return np.unpackbits(packed, axis=1, count=int(rows["n_features"].iloc[0])).view(bool)


def without(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The `rows` whose labels and run number are not among the `others`."""
    ours, theirs = (pd.MultiIndex.from_frame(each[RUN]) for each in (rows, others))
    return rows[~ours.isin(theirs)]


def _write(rows: pd.DataFrame, path: Path) -> None:
    rows = rows.sort_values(RUN, ignore_index=True).astype({"error": "string"})
    rows.attrs = {"format_version": FORMAT_VERSION}
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    rows.to_parquet(draft, compression="zstd", compression_level=12, index=False)
    draft.replace(path)  # in one step, so that the file is never half written


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist(), "dtype": value.dtype.name}
    if isinstance(value, np.generic):
        return value.item()
    if value is pd.NA:
        return None
    raise TypeError(f"A stored column cannot hold {type(value).__name__}.")


def _restored(value: dict) -> object:
    if value.keys() == {"bytes"}:
        return bytes.fromhex(value["bytes"])
    return np.array(value["array"], value["dtype"]) if value.keys() == {"array", "dtype"} else value
