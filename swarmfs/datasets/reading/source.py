"""A user's file as bytes and text, with the options to read it by and the size limits."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_BYTES = 500_000_000  # after unpacking
MAX_CELLS = 50_000_000  # rows times columns

_PACKERS = {rb"\x1f\x8b": gzip, rb"\xfd7zXZ": lzma, rb"BZh[1-9]1AY": bz2}


@dataclass
class Source:
    """A file, the options of `read_table` that bear on its cells, and the notes made so far."""

    path: Path
    sheet: str | int | None = None
    transpose: bool = False
    header: bool | None = None
    encoding: str | None = None
    skip_lines: Collection[int] = ()
    missing: Collection[str] = ()  # the user's own marks of a missing cell, in lower case
    skip_unlabelled: bool = False
    earlier: dict[str, Any] = field(default_factory=dict)  # the options of the table `like`
    expected: frozenset[str] = frozenset()  # the folded names of its columns
    layout: dict[str, int] = field(default_factory=dict)  # what a later file may fail to show
    notes: list[str] = field(default_factory=list)

    def unpack(self) -> bytes:
        """The file's content, out of any gzip, bzip2, xz or zip wrapping."""
        if not self.path.is_file():
            folder = self.path.absolute().parent
            raise FileNotFoundError(f"There is no file {self.path.name!r} in the folder {folder}.")
        _check_bytes(self.path.stat().st_size)
        data = self.path.read_bytes()
        for signature, packer in _PACKERS.items():
            if re.match(signature, data):
                with packer.open(io.BytesIO(data)) as packed:
                    data = packed.read(MAX_BYTES + 1)
                _check_bytes(len(data))
        return _unzip(data) if data.startswith(b"PK\x03\x04") else data

    def decode(self, data: bytes) -> str:
        """The content as text, with every kind of line end turned into a newline."""
        try:
            text = data.decode(self.encoding or json.detect_encoding(data))
        except UnicodeDecodeError:
            if self.encoding:
                raise
            text = data.decode("cp1252", errors="replace")
            self.notes.append("Read as Windows-1252. If names look wrong, give encoding=.")
        return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _unzip(data: bytes) -> bytes:
    """The one file in an archive. A workbook, which is an archive too, is left as it is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        names = [n for n in archive.namelist() if n[-1] != "/" and not n.startswith("__MACOSX")]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return data
        if len(names) != 1:
            raise ValueError(f"The archive holds {len(names)} files. Unpack the one to read.")
        data = archive.read(names[0])
    return _unzip(data) if data.startswith(b"PK\x03\x04") and names[0][-4:] != ".zip" else data


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"The content is over the limit of {MAX_BYTES / 1e6:g} MB, unpacked.")


def check_cells(count: int) -> None:
    """Refuse a table of `count` cells before it is built, if that is too many."""
    if count > MAX_CELLS:
        raise ValueError(f"The table spans {count:,} cells, over the limit of {MAX_CELLS:,}.")
