"""Writing a job's files without losing an earlier run's, or making a formula of a name."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from swarmfs.datasets import Table

_FORMULA = re.compile(r"\s*([=@]|[-+](?![\d.,]*$))")


class OutputFolder:
    """A folder for the files `names`, kept from other runs until they are written.

    It is checked now, so that no search ends with nowhere to write. `inputs` are the files that
    the job reads; none may be among those that it writes.
    """

    def __init__(self, path: Any, names: Collection[str], inputs: Iterable[Any] = ()) -> None:
        self.path, self.names = Path(str(path)).expanduser().absolute(), names
        for source in (Path(str(each)).expanduser() for each in inputs):
            if source.is_file() and any((self.path / n).samefile(source) for n in self._present()):
                raise ValueError(
                    f"The input {source.name} is in output_dir, under a name that this run would "
                    "write. Choose another output_dir."
                )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(dir=self.path).cleanup()
        except OSError as error:
            raise ValueError(f"Cannot write to output_dir {str(path)!r}: {error}.") from None
        # A singleton, so that a notebook that failed halfway can run again in the same kernel.
        self.lock = FileLock(self.path / ".lock", timeout=0, is_singleton=True)
        self._claim()

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Write all the files or none. Earlier ones move to `place_for_earlier`."""
        self._claim()
        with ExitStack() as finish:
            finish.callback(self.lock.release, force=True)
            draft = Path(finish.enter_context(TemporaryDirectory(None, ".writing-", self.path)))
            moves = [(draft / str(i), self.path / name) for i, name in enumerate(contents)]
            for (file, _), content in zip(moves, contents.values(), strict=True):
                file.write_bytes(content)
            if (earlier := self.place_for_earlier()) is not None:
                moves[:0] = [(self.path / name, earlier / name) for name in self._present()]
            with ExitStack() as undo:  # on Windows, a file that is open in Excel cannot move
                for source, destination in moves:
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    undo.callback(source.rename(destination).rename, source)
                undo.pop_all()
        logging.getLogger("swarmbook").info(f"Wrote to {self.path}.")

    def place_for_earlier(self) -> Path | None:
        """The new subfolder that earlier files would move to, if there are any."""
        taken = [int(each.name) for each in self.path.glob("earlier/*") if each.name.isdecimal()]
        return self.path / "earlier" / str(max(taken, default=0) + 1) if self._present() else None

    def _claim(self) -> None:
        try:
            self.lock.acquire()
        except Timeout:
            raise RuntimeError(
                f"Another run is using the output_dir {str(self.path)!r}. Choose another, or wait "
                "for that run to end. If it failed in JupyterLab, shut its kernel down."
            ) from None

    def _present(self) -> list[str]:
        return [name for name in self.names if (self.path / name).exists()]


def reduced_table(table: Table, features: list[str]) -> pd.DataFrame:
    """Identifiers, groups, the features and the target, with nothing filled in or scaled."""
    named = not table.identifiers.columns.empty
    parts = [table.identifiers if named else None, table.groups, table.X[features], table.y]
    frame = pd.concat([part for part in parts if part is not None], axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated()]  # groups may be read out of an identifier
    numbers = frame.select_dtypes(float)
    whole = (numbers.isna() | ((numbers % 1 == 0) & (numbers.abs() < 2**53))).all()
    return frame.astype(dict.fromkeys(whole.index[whole], "Int64"))


def predictions_csv(predictions: pd.DataFrame, table: Table) -> bytes:
    """Predictions for a table's rows, each after its identifiers and group."""
    rows = predictions["row"] if "row" in predictions else np.arange(len(predictions))
    names = [part for part in (table.identifiers, table.groups) if part is not None and part.size]
    parts = [part.iloc[rows].reset_index(drop=True) for part in names]
    frame = pd.concat([predictions, *parts], axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated()]  # groups may be read out of an identifier
    return spreadsheet_csv(frame[[*frame.columns[predictions.shape[1] :], *predictions]])


def spreadsheet_csv(frame: pd.DataFrame) -> bytes:
    """CSV for a spreadsheet: text that would be read as a formula gets an apostrophe in front.

    Examples
    --------
    >>> frame = pd.DataFrame({"=A1": ["+ve", "-", "-1.5"]})
    >>> spreadsheet_csv(frame).decode("utf-8-sig").split()
    ["'=A1", "'+ve", '-', '-1.5']
    """

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    frame = frame.copy()
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(guarded)
    # Without the byte-order mark, Excel misreads any letter outside ASCII.
    return frame.to_csv(index=False, header=list(map(guarded, frame))).encode("utf-8-sig")
