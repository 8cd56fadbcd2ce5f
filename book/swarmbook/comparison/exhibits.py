"""Showing tables and figures, and writing them as files for a paper."""

import base64
from collections.abc import Callable, Iterable, Mapping
from html import escape as escape_html
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from swarmbook.display.notebook import escape, markdown, table
from swarmbook.display.style import show
from swarmbook.job.files import spreadsheet_csv

_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}"


def show_table(
    frame: pd.DataFrame,
    name: str,
    formats: str | Mapping[str, str] = ".3f",
    folder: Path | None = None,
    caption: str = "",
    bold: pd.DataFrame | None = None,
) -> None:
    """Display a table with a link to it as CSV and, if it has a caption, as LaTeX.

    `bold` is true where a cell is to be bold. With a folder, the files are written there too.
    """
    plain = _flat(frame)
    if isinstance(formats, str):
        formats = dict.fromkeys(plain.select_dtypes("floating"), formats)
    text = plain.apply(lambda cells: cells.map(lambda v: format(v, formats.get(cells.name, ""))))
    text = text.where(plain.notna(), "")
    strong = np.zeros(text.shape, bool)
    if bold is not None:
        strong[: len(bold), -bold.shape[1] :] = bold
    safe = text.map(escape)
    shown = table(safe.mask(strong, "**" + safe + "**").rename(columns=escape))
    head, _, *body = shown.split("\n")
    sides = ["--:" if kind.kind in "iuf" else ":--" for kind in plain.dtypes]
    markdown("\n".join([head, f"| {' | '.join(sides)} |", *body]))
    files = {f"{name}.csv": _csv(plain)}
    if caption:
        files[f"{name}.tex"] = latex(text, caption, strong).encode()
    offer(files, folder)


def latex(text: pd.DataFrame, caption: str, bold: np.ndarray) -> str:
    """A table that fits the line, with every name escaped. It needs booktabs and graphicx."""
    style = text.style.hide().format(escape="latex").format_index(escape="latex", axis=1)
    style = style.apply(lambda _: np.where(bold, "bfseries: ;", ""), axis=None)
    source = style.to_latex(hrules=True, caption=caption, position_float="centering")
    return source.replace(r"\begin{tabular}", _FIT).replace(r"\end{tabular}", r"\end{tabular}}")


def download(frame: pd.DataFrame, name: str, folder: Path | None = None) -> None:
    """Offer a table as ``<name>.csv``. With a folder, write it there too."""
    offer({f"{name}.csv": _csv(_flat(frame))}, folder)


def offer(files: Mapping[str, bytes], folder: Path | None = None) -> None:
    """Show links that download these files. With a folder, write them there too."""
    links = []
    for name, content in files.items():
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        address = f"data:text/plain;base64,{base64.b64encode(content).decode()}"
        shown = escape_html(name)
        links.append(f'<a download="{shown}" href="{address}">Download {shown}</a>')
    box = f'<div class="panels" style="justify-content:start;gap:1em">{" ".join(links)}</div>'
    display({"text/html": box, "text/plain": ", ".join(files)}, raw=True)


def show_panels(
    parts: Iterable[tuple[str, pd.DataFrame]],
    plot: Callable[[pd.DataFrame, str], Figure],
    alt: str,
    name: str = "",
    folder: Path | None = None,
) -> None:
    """Display `plot(table, title)` for each titled table that is not empty.

    With a name and a folder, each is also written as ``<name>_<title>.pdf`` and ``.svg``.
    """
    drawn = {title: plot(part, title) for title, part in parts if not part.empty}
    for title, fig in drawn.items() if name and folder else ():
        words = "".join(each if each.isalnum() else " " for each in str(title).lower()).split()
        stem = Path(folder or "", "_".join([name, *words] if len(drawn) > 1 else [name]))
        stem.parent.mkdir(parents=True, exist_ok=True)
        with mpl.rc_context({"pdf.fonttype": 42}):  # journals refuse matplotlib's Type 3 fonts
            for suffix in ".pdf", ".svg":
                fig.savefig(stem.with_suffix(suffix))
    if drawn:
        show(*drawn.values(), alt=[f"{title}: {alt}" for title in drawn])


def by_set(frame: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    """Each data set's name and rows, for `show_panels`."""
    return frame.groupby("dataset", sort=False)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index(drop=not any(frame.index.names)).rename_axis(columns=None)


def _csv(frame: pd.DataFrame) -> bytes:
    rounded = frame.copy()
    for name in frame.select_dtypes("floating"):
        rounded[name] = frame[name].map(lambda value: float(f"{value:.6g}"))
    return spreadsheet_csv(rounded)
