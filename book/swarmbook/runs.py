"""The runs that a notebook declares: read where the book stores them, and otherwise made."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import effective_n_jobs

from swarmfs.experiments import Grid, run_experiment
from swarmfs.experiments.store import CELL, RESULTS, RUN, Store, without
from swarmfs.experiments.tasks import Cell, cells_of
from swarmfs.optimizers import RandomSearch

logger = logging.getLogger(__name__)
PROBE = 120  # the evaluations that are timed, to tell how long the runs will take


def runs_of(
    name: str,
    grids: Grid | Iterable[Grid],
    folder: str | Path = "output",
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    rerun: bool = False,
    also: Iterable[str] = (),
) -> pd.DataFrame:
    """The rows of these grids, in their order. Those that the book lacks are made in `folder`.

    ``attrs["stored"]`` says whether all come from the book's file `name`, and ``attrs["whole"]``
    whether they are also all of that file. With `rerun`, the book's runs are not used. `also`
    names more of its files to look in.

    Examples
    --------
    >>> from swarmfs.experiments import Bajer, Grid
    >>> rows = runs_of("bajer2020", Grid(Bajer(), ["wine"], ["de", "pso"], runs=5))
    >>> len(rows), rows.attrs
    (10, {'stored': True, 'whole': False})
    """
    cells, book = cells_of(grids), pd.concat(Store(each, RESULTS).read() for each in (name, *also))
    rows, lacking = split(cells, book[:0] if rerun else book)
    if lacking or not len(rows):
        store = Store(name, Path(folder).expanduser())
        begun = rows.merge(pd.DataFrame([cell.labels for cell in lacking], columns=CELL))
        own, to_make = split(lacking, mine := store.read())
        if len(copies := without(begun, mine)):
            store.add(copies.dropna(axis=1, how="all").assign(error=None).to_dict("records"))
        minutes = forecast(to_make, pd.concat([begun, own]), None if scheduler else n_jobs)
        parts = [as_grid(cell) for cell in lacking]
        how: dict = {"n_jobs": n_jobs, "scheduler": scheduler, "progress": minutes > 1}
        made = run_experiment(name, parts, store.path.parent, **how)
        if len(failed := made.dropna(subset="error")):
            first = failed.iloc[0]
            raise RuntimeError(
                f"{len(failed)} runs failed. {first.optimizer} on {first.dataset}: {first.error}"
            )
        rows = pd.concat([made, rows]).drop_duplicates(RUN).sort_values("run")
    rows = with_method(pd.DataFrame([cell.labels for cell in cells]).merge(rows))
    rows.attrs = {"stored": not lacking, "whole": not lacking and len(rows) == len(book)}
    return rows


def with_method(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `method`: the optimiser's name, and then its variant unless that is "default"."""
    variant = (" " + rows["variant"]).str.replace(" default", "")
    return rows.assign(method=rows["optimizer"] + variant)


def split(cells: list[Cell], stored: pd.DataFrame) -> tuple[pd.DataFrame, list[Cell]]:
    """The stored rows that are runs of these cells, and the cells that still lack a run."""
    stored = stored[stored["error"].isna()]
    places, found, lacking = stored.groupby(CELL).indices, [], []
    runs, settings, data = (stored[name].to_numpy() for name in ("run", "settings", "data"))
    for cell in cells:
        at = places.get(tuple(cell.labels.values()), [])
        same = {text for text in set(settings[at]) if cell.made(text)}
        # One name means one table, so a named set need not be at hand.
        digest = cell.protocol.load(cell.dataset).digest if same and _is_own(cell) else None
        at = [i for i in at if runs[i] < cell.runs and settings[i] in same]
        at = [i for i in at if digest in (None, data[i])]
        found += at
        lacking += [cell] * (len(at) < cell.runs)
    return stored.iloc[found], lacking


def as_grid(cell: Cell) -> Grid:
    return Grid(cell.protocol, [cell.dataset], [cell.method], cell.runs)


def forecast(cells: list[Cell], done: pd.DataFrame, n_jobs: int | None) -> float:
    """Announce the missing runs, and return their minutes, from a short search on each set."""
    have = done.drop_duplicates(RUN).groupby(CELL).size().to_dict()
    per_evaluation: dict[str, float] = {}
    n_runs, seconds = 0, 0.0
    for cell in cells:
        if (dataset := cell.labels["dataset"]) not in per_evaluation:
            short = replace(cell.protocol, max_evaluations=PROBE)
            row = short.run(short.load(cell.dataset), RandomSearch(), 0, 0)
            per_evaluation[dataset] = row["seconds"] / PROBE
        missing = cell.runs - have.get(tuple(cell.labels.values()), 0)
        n_runs += missing
        seconds += missing * cell.protocol.max_evaluations * per_evaluation[dataset]
    minutes = seconds / 60 / effective_n_jobs(n_jobs)
    time = f"about {minutes:,.0f} minutes" if minutes >= 1.5 else "a minute or less"
    if n_runs:
        logger.info(f"{n_runs:,} runs are not stored. Making them takes {time} on this machine.")
    return minutes


def _is_own(cell: Cell) -> bool:
    return not isinstance(cell.dataset, str)
