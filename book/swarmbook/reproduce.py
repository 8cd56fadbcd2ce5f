"""Make the book's runs that a folder lacks: ``python -m swarmbook.reproduce``."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

import pandas as pd

from swarmbook.chapters import ablations
from swarmbook.papers.grids import EXPERIMENTS
from swarmbook.papers.results import Results
from swarmbook.studies import default_search, pitfalls
from swarmfs.experiments.runner import run_experiment
from swarmfs.experiments.store import RESULTS, Store
from swarmfs.experiments.tasks import Grid, name_of
from swarmfs.names import look_up

COSTLIEST = "seizure"  # it takes longer than all other sets together, so it comes last
# Functions, since some grids read or make their tables.
STORED: dict[str, Callable[[], list[Grid]]] = {
    **{name: partial(list, grids) for name, grids in EXPERIMENTS.items()},
    "mechanisms": ablations.grids,
    "default_search": default_search.grids,
    "pitfalls": pitfalls.grids,
}


def main(arguments: list[str] | None = None) -> int:
    """Return 0 if every cell of the chosen experiments is whole at the end, else 1."""
    parser = argparse.ArgumentParser("python -m swarmbook.reproduce", description=__doc__)
    parser.add_argument("experiments", nargs="*", help=f"by default all: {', '.join(STORED)}")
    parser.add_argument("--folder", default=RESULTS, help="an empty one reruns everything")
    parser.add_argument("--n-jobs", type=int, default=-1, help="processes; by default one per core")
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then stop cleanly")
    parser.add_argument("--skip", nargs="+", default=[], help="data sets or optimisers to leave")
    options = parser.parse_args(arguments)
    deadline = monotonic() + 60 * options.minutes
    try:
        names = [name.lower() for name in options.experiments] or STORED
        makers = {name: look_up("experiment", name, STORED) for name in names}
    except ValueError as error:
        parser.error(str(error))
    chosen = {}
    for name, make in makers.items():
        try:
            chosen[name] = make()
        except (OSError, ValueError) as error:
            print(f"Skipping {name}: {error}")

    def cells(name: str) -> pd.DataFrame:
        return Results.of(chosen[name], Store(name, options.folder).fold()).cells

    for last in ([COSTLIEST], []):
        for name, grids in chosen.items():
            if monotonic() >= deadline:
                break
            lacking = cells(name).query("not whole")
            lacking = lacking[
                ~lacking[["dataset", "optimizer"]].isin(options.skip + last).any(axis=1)
            ]
            parts = [_part(grid, lacking, options.skip) for grid in grids]
            if any(part.datasets and part.methods for part in parts):
                where = {"n_jobs": options.n_jobs, "scheduler": options.scheduler}
                left = deadline - monotonic()
                run_experiment(name, parts, options.folder, time_limit=left, **where)

    whole = {name: cells(name)["whole"] for name in chosen}
    for name, flags in whole.items():
        print(f"{name}: {flags.sum()} of {len(flags)} cells are whole")
    return int(len(chosen) < len(makers) or not all(flags.all() for flags in whole.values()))


def _part(grid: Grid, lacking: pd.DataFrame, skipped: list[str]) -> Grid:
    """The grid cut to its lacking sets. One that cannot be had is named once, and then skipped."""
    wanted = set(lacking.loc[lacking["protocol"] == grid.protocol.name, "dataset"]) - {*skipped}
    datasets = []
    for dataset in grid.datasets:
        if name_of(dataset) in wanted:
            try:
                grid.protocol.load(dataset)
                datasets.append(dataset)
            except (OSError, ValueError) as error:
                print(f"Skipping {name_of(dataset)}: {error}")
                skipped.append(name_of(dataset))
    methods = [method for method in grid.named() if method.name not in skipped]
    return replace(grid, datasets=datasets, methods=methods)


if __name__ == "__main__":
    raise SystemExit(main())
