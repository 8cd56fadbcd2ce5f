"""Writing a job's files without losing an earlier run's, or making a formula of a name."""

import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from swarmfs.datasets import Table

FILES = ("summary.txt", "report.html", "subset.json", "reduced.csv", "reduced.parquet")
_FORMULA = re.compile(r"\s*([=@]|[-+](?![\d.,]*$))")


class OutputFolder:
    """A folder for `FILES`. It is checked now, so that no search ends with nowhere to write.

    `inputs` are the files that the job reads; none may be among those that it writes.
    """

    def __init__(self, path: Any, inputs: Iterable[Any] = ()) -> None:
        self.path = Path(str(path)).expanduser().absolute()
        for source in (Path(str(each)).expanduser() for each in inputs):
            written = (self.path / name for name in FILES)
            if source.is_file() and any(f.exists() and f.samefile(source) for f in written):
                raise ValueError(
                    f"The input {source.name} is in output_dir, under a name that this run would "
                    "write. Choose another output_dir."
                )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(dir=self.path).cleanup()
        except OSError as error:
            raise ValueError(f"Cannot write to output_dir {str(path)!r}: {error}.") from None

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Write all the files or none. Earlier ones move to `place_for_earlier`."""
        with TemporaryDirectory(prefix=".writing-", dir=self.path) as draft:
            for name, content in contents.items():
                Path(draft, name).write_bytes(content)
            moves = [(Path(draft, name), self.path / name) for name in contents]
            if (earlier := self.place_for_earlier()) is not None:
                earlier.mkdir(parents=True)
                moves[:0] = [(self.path / name, earlier / name) for name in self._present()]
            with ExitStack() as undo:  # on Windows, a file that is open in Excel cannot move
                for source, destination in moves:
                    undo.callback(source.rename(destination).rename, source)
                undo.pop_all()

    def place_for_earlier(self) -> Path | None:
        """The new subfolder that earlier files would move to, if there are any."""
        taken = [int(each.name) for each in self.path.glob("earlier/*") if each.name.isdecimal()]
        return self.path / "earlier" / str(max(taken, default=0) + 1) if self._present() else None

    def _present(self) -> list[str]:
        return [name for name in FILES if (self.path / name).exists()]


def reduced_table(table: Table, features: list[str]) -> pd.DataFrame:
    """Identifiers, groups, the features and the target, with nothing filled in or scaled."""
    named = not table.identifiers.columns.empty
    parts = [table.identifiers if named else None, table.groups, table.X[features], table.y]
    frame = pd.concat([part for part in parts if part is not None], axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated()]  # groups may be read out of an identifier
    numbers = frame.select_dtypes(float)
    whole = (numbers.isna() | ((numbers % 1 == 0) & (numbers.abs() < 2**53))).all()
    return frame.astype(dict.fromkeys(whole.index[whole], "Int64"))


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
