"""Make the runs that the notebooks declare and a folder lacks. Run it in a clone."""

import argparse
from collections import defaultdict
from pathlib import Path
from time import monotonic
from typing import Any

import nbformat

from swarmbook.runs import as_grid, split
from swarmfs.experiments import Grid, run_experiment
from swarmfs.experiments.store import Store
from swarmfs.experiments.tasks import Cell, cells_of
from swarmfs.names import look_up

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def declared(folder: Path = NOTEBOOKS) -> dict[str, list[Grid]]:
    """Every stored experiment, from the notebooks' cells that are tagged "declaration"."""
    experiments: dict[str, list[Grid]] = defaultdict(list)
    for path in sorted([*folder.glob("*.ipynb"), *folder.glob("[!.]*/*.ipynb")]):
        cells = [
            (cell.metadata.get("tags", []), cell.source) for cell in nbformat.read(path, 4).cells
        ]
        if any("declaration" in tags for tags, _ in cells):
            scope: dict[str, Any] = {"__name__": "__main__"}
            for tags, source in cells:
                if {"parameters", "declaration"} & set(tags):
                    exec(compile(source, path.name, "exec", dont_inherit=True), scope)
            for name, grids in scope["experiments"].items():
                experiments[name] += [grids] if isinstance(grids, Grid) else grids
    return dict(experiments)


def main(arguments: list[str] | None = None) -> int:
    """Return 0 if every cell of the chosen experiments is whole at the end, else 1."""
    experiments = declared()
    parser = argparse.ArgumentParser("make reproduce ARGS=", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(experiments)}")
    parser.add_argument("--folder", required=True, help="an empty one reruns everything")
    parser.add_argument("--n-jobs", type=int, default=-1, help="processes; by default one per core")
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then stop cleanly")
    parser.add_argument("--skip", nargs="+", default=[], help="data sets or optimisers to leave")
    options = parser.parse_args(arguments)
    deadline, skipped, missing = monotonic() + 60 * options.minutes, set(options.skip), 0
    try:
        names = [name.lower() for name in options.names] or experiments
        chosen = {name: cells_of(look_up("experiment", name, experiments)) for name in names}
    except ValueError as error:
        parser.error(str(error))

    for name, cells in chosen.items():
        store, at_hand = Store(name, options.folder), set[str]()
        lacking = split(cells, store.read())[1] if monotonic() < deadline else []
        if grids := [as_grid(cell) for cell in lacking if _can_run(cell, skipped, at_hand)]:
            where = {"n_jobs": options.n_jobs, "scheduler": options.scheduler}
            run_experiment(name, grids, options.folder, time_limit=deadline - monotonic(), **where)
        missing += (n := len(split(cells, store.read())[1]))
        print(f"{name}: {len(cells) - n} of {len(cells)} cells are whole")
    return int(missing > 0)


def _can_run(cell: Cell, skipped: set[str], at_hand: set[str]) -> bool:
    """A data set that cannot be had is named once, and then skipped."""
    if (dataset := cell.labels["dataset"]) not in skipped | at_hand:
        try:
            cell.protocol.load(cell.dataset)
            at_hand.add(dataset)
        except (OSError, ValueError) as error:
            print(f"Skipping {dataset}: {error}")
            skipped.add(dataset)
    return not skipped & {dataset, cell.method.name}


if __name__ == "__main__":
    raise SystemExit(main())
