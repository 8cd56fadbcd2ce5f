"""Spreadsheets: one sheet holds the features, and others may hold the target or the groups."""

import io
from dataclasses import replace
from typing import Any

from swarmfs.datasets.reading.cells import Column, RawCell, fold
from swarmfs.datasets.reading.join import join
from swarmfs.datasets.reading.layout import to_columns
from swarmfs.datasets.reading.source import Source, check_cells
from swarmfs.names import unknown_name


def read_workbook(data: bytes, source: Source) -> list[Column]:
    """The columns of the chosen sheet, then those of the other sheets that match its rows."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = book.sheet_names
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    asked = source.earlier.get("sheet") if source.sheet is None else source.sheet
    chosen = next((name for name in names if fold(name) == fold(str(asked))), "")
    if isinstance(source.sheet, int) and -len(names) <= source.sheet < len(names):
        if chosen not in ("", names[source.sheet]):
            raise ValueError(f"sheet={asked} is both a name and a position. Give it as text.")
        chosen = names[source.sheet]
    if source.sheet is not None and not chosen:
        raise unknown_name("sheet", source.sheet, names)
    merges = b"opendocument" not in data[:100]  # the library has none for OpenDocument
    shown = [name for name in names if name in (*visible, chosen)]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in shown}
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items()}
    check_cells(sum(sizes.values()))
    if not chosen:  # the first large sheet: a small one before it holds remarks or labels
        chosen = next(name for name, size in sizes.items() if size >= max(sizes.values()) / 2)
        if sum(map(bool, sizes.values())) > 1:
            source.notes.append(f"Read sheet {chosen!r} of {visible}. Choose another with sheet=.")
    columns = _columns(sheets.pop(chosen), merges, source)
    joined, taken, length = [], {fold(column.name) for column in columns}, len(columns[0].cells)
    for name, sheet in sheets.items():
        try:
            others = _columns(sheet, merges, Source(source.path))
            if not join(columns, others, source) and len(others[0].cells) != length:
                raise ValueError(f"It has {len(others[0].cells)} rows, not {length}.")
            joined += [replace(c, role="aside") for c in others if fold(c.name) not in taken]
        except ValueError as error:
            if sizes[name]:
                source.notes.append(f"Sheet {name!r} cannot be joined to {chosen!r}. {error}")
    return columns + joined


def _cell(value: Any) -> RawCell:
    return float(value) if type(value) in (float, int) else str(value).strip()


def _columns(sheet: Any, merges: bool, source: Source) -> list[Column]:
    first, left = sheet.start or (0, 0)
    rows = {n: list(map(_cell, row)) for n, row in enumerate(sheet.to_python(), start=first + 1)}
    merged = sheet.merged_cell_ranges if merges else []
    for (top, start), (bottom, end) in merged:  # such as a patient's name over all their rows
        if start == end and top + 1 in rows and 0 <= start - left < sheet.width:
            for n in range(top + 2, min(bottom + 1, first + sheet.height) + 1):
                rows[n][start - left] = rows[top + 1][start - left]
    return [replace(c, origin=f"sheet {sheet.name!r}") for c in to_columns(rows, source, "row")]
