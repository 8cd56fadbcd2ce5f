"""What the experiment notebooks share: what is stored, marked names, tables and downloads."""

import base64
from collections.abc import Callable, Iterable, Mapping
from html import escape as escape_html
from pathlib import Path

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from swarmbook.display.notebook import escape, markdown, table
from swarmbook.display.style import show
from swarmbook.job.files import spreadsheet_csv
from swarmbook.papers.reported import OTHER_COPIES, STAND_INS
from swarmbook.papers.results import Results

NO_RUNS = "*The runs for this part are not stored.*"


def marked(frame: pd.DataFrame) -> pd.DataFrame:
    """Under Xie's protocol, say in each data set's name how it differs from the paper's."""
    marks = dict.fromkeys(STAND_INS, "stand-in") | dict.fromkeys(OTHER_COPIES, "other copy")
    frame = frame.reset_index() if "dataset" in frame.index.names else frame
    names = {name: f"{name} ({mark})" for name, mark in marks.items()}
    return frame.assign(dataset=frame["dataset"].replace(names))


def by_set(frame: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    """Each data set's name and rows, for `show_panels`."""
    return frame.groupby("dataset", sort=False)


def coverage(results: Results) -> None:
    """Say which cells of the grid are not whole. Nothing on a page uses such a cell."""
    cells = results.cells
    lacking = cells[~cells["whole"]]
    if lacking.empty:
        markdown(f"All {len(cells):,} cells of this grid are stored: {len(results.rows):,} runs.")
        return
    gaps: dict[str, list[str]] = {}
    for (protocol, dataset), gone in lacking.groupby(["protocol", "dataset"], sort=False):
        size = ((cells["protocol"] == protocol) & (cells["dataset"] == dataset)).sum()
        methods = ", ".join(gone["method"]) if len(gone) <= 6 else f"{len(gone)} of {size} methods"
        methods = "every method" if len(gone) == size else methods
        where = f"{methods} ({protocol})" if cells["protocol"].nunique() > 1 else methods
        name = marked(gone)["dataset"].iloc[0] if protocol.startswith("xie") else dataset
        gaps.setdefault(where, []).append(name)
    lines = [
        f"> - {escape(methods)} on {escape(', '.join(sets))}" for methods, sets in gaps.items()
    ]
    if failed := lacking["failed"].sum():
        lines += [">", f"> {failed} runs failed: {escape(lacking['error'].dropna().iloc[0])}"]
    start = (
        f"> **{len(lacking):,} of this grid's {len(cells):,} cells are not stored yet.** "
        "A cell is all the runs of one method on one data set. This page leaves out:"
    )
    markdown("\n".join([start, ">", *lines]))


def download(frame: pd.DataFrame, name: str, folder: Path | None = None) -> None:
    """Offer a table as ``<name>.csv``. With a folder, write it there too."""
    if frame.empty:
        return
    frame = frame.reset_index() if any(frame.index.names) else frame
    floats = frame.select_dtypes("floating")
    content = spreadsheet_csv(frame.assign(**floats.map(lambda value: float(f"{value:.6g}"))))
    save(content, f"{name}.csv", folder)


def save(content: bytes, name: str, folder: Path | None = None) -> None:
    """Show a link that downloads these bytes. With a folder, write them there too."""
    if folder is not None:
        (folder / name).write_bytes(content)
    address = f"data:text/plain;base64,{base64.b64encode(content).decode()}"
    shown = escape_html(name)
    link = f'<a download="{shown}" href="{address}">Download {shown}</a>'
    box = f'<div class="panels" style="justify-content:start">{link}</div>'
    display({"text/html": box, "text/plain": name}, raw=True)


def show_table(
    frame: pd.DataFrame,
    name: str,
    formats: str | Mapping[str, str] = ".3f",
    folder: Path | None = None,
) -> None:
    """Display a table with its download, or say that its runs are missing."""
    if frame.empty:
        markdown(NO_RUNS)
        return
    frame = frame.reset_index() if any(frame.index.names) else frame
    safe = frame.apply(
        lambda cells: cells.map(escape, "ignore") if cells.dtype.kind == "O" else cells
    )
    if not isinstance(formats, str):
        formats = {escape(column): form for column, form in formats.items()}
    markdown(table(safe.rename(columns=escape), formats))
    download(frame, name, folder)


def show_panels(
    parts: Iterable[tuple[str, pd.DataFrame]], plot: Callable[[pd.DataFrame, str], Figure], alt: str
) -> None:
    """Display `plot(table, title)` for each titled table that is not empty."""
    drawn = {title: plot(part, title) for title, part in parts if not part.empty}
    if drawn:
        show(*drawn.values(), alt=[f"{title}: {alt}" for title in drawn])
    else:
        markdown(NO_RUNS)


def wins_and_losses(tests: pd.DataFrame, by: str) -> pd.DataFrame:
    """Count `tests_within_sets` as "won / lost": by the mean, and by each test at p < 0.05."""
    found = {
        "by the mean": True,
        "rank sum": tests["p"] < 0.05,
        "after Holm": tests["p_holm"] < 0.05,
        "Nadeau–Bengio": tests["p_paired"] < 0.05,
    }
    counts = pd.DataFrame({"tests": tests.groupby(by, sort=False).size()})
    for name, passes in found.items():
        won, lost = (
            (passes & side).groupby(tests[by]).sum().astype(str)
            for side in (tests["gain"] > 0, tests["gain"] < 0)
        )
        counts[name] = won + " / " + lost
    if tests["p_paired"].isna().all():  # runs on one split have no such test
        del counts["Nadeau–Bengio"]
    return counts


def latex(frame: pd.DataFrame, caption: str, precision: int = 3) -> str:
    """A booktabs table, with every name escaped."""
    style = frame.reset_index().style.hide().format(precision=precision, na_rep="", escape="latex")
    return style.format_index(escape="latex", axis=1).to_latex(hrules=True, caption=caption)
