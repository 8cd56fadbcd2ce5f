"""Scores saved as they are paid for, so that a search can be replayed at no cost.

A checkpoint is an SQLite file, which a kill in mid-write cannot spoil. Each score is filed under
a hash of all that it depends on, so one file can serve many problems and none sees another's.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher
from scipy.sparse import issparse

from swarmfs.digest import describe, is_users_code
from swarmfs.fitness.objective import Scorer, mask_keys
from swarmfs.fitness.subsets import Floats, Masks

APPLICATION_ID = int.from_bytes(b"swfs")
FORMAT_VERSION = 1


class Checkpoint:
    """The file at `path`, made if it is not there. Any other kind of file is left alone."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                db.execute("CREATE TABLE seeds (data TEXT PRIMARY KEY, seed INTEGER)")
                db.execute("CREATE TABLE scores (problem TEXT, mask BLOB, score REAL)")
            found = db.execute("SELECT * FROM pragma_application_id, pragma_user_version")
            if found.fetchone() != (APPLICATION_ID, FORMAT_VERSION):
                raise sqlite3.DatabaseError(f"not a checkpoint in format {FORMAT_VERSION}")

    def first_seed(self, data: Any, seed: int) -> int:
        """The seed first offered for `data`, so that an unseeded search resumes too."""
        key = fingerprint(data)
        with self._transaction() as db:
            db.execute("INSERT OR IGNORE INTO seeds VALUES (?, ?)", (key, seed))
            return db.execute("SELECT seed FROM seeds WHERE data = ?", (key,)).fetchone()[0]

    def remembering(self, scorer: Scorer, problem: Any) -> Scorer:
        """`scorer`, asked only about subsets that have no saved score for `problem`."""
        key = fingerprint(problem)
        with self._transaction() as db:
            saved = dict(db.execute("SELECT mask, score FROM scores WHERE problem = ?", (key,)))

        def score(masks: Masks) -> Floats:
            keys = mask_keys(masks)
            if new := [row for row, mask in enumerate(keys) if mask not in saved]:
                saved.update(zip((keys[row] for row in new), scorer(masks[new]), strict=True))
                with self._transaction() as db:
                    rows = [(key, keys[row], saved[keys[row]]) for row in new]
                    db.executemany("INSERT INTO scores VALUES (?, ?, ?)", rows)
            return np.array([saved[mask] for mask in keys], float)  # SQLite's NULL becomes NaN

        return score

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.path.is_file() and self.path.stat().st_size == 1:  # SQLite would overwrite it
                raise sqlite3.DatabaseError("file is not a database")
            with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot use {self.path} as a checkpoint: {error}.") from error


def fingerprint(value: Any) -> str:
    """A hash that is the same in another process, and that sees an edit to a user's own code."""
    return _Hasher("sha256").hash(value)


class _Hasher(NumpyHasher):
    """joblib's public `hash` has no such hook, and any other hasher would lose saved scores."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame | pd.Series):  # however its memory is laid out
            frame = pd.DataFrame(value)
            numbers = frame.select_dtypes([float, int])
            other = frame.select_dtypes(exclude=[float, int]).astype(str).to_numpy().tolist()
            kinds = [frame.columns.tolist(), [dtype.name for dtype in frame.dtypes.tolist()]]
            content: Any = kinds, np.ascontiguousarray(numbers.to_numpy(float)), other
        elif issparse(value):  # without the flags that it caches
            cells = value.tocoo()
            content = cells.shape, cells.row, cells.col, cells.data
        elif not (isinstance(value, FunctionType | type) and is_users_code(value)):
            return NotImplemented
        elif isinstance(value, type):
            return type, (describe(value),)
        else:
            content = describe(value)
        return dict, (), content
