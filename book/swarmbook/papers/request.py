"""From an experiment notebook's parameters to its results."""

import pkgutil
import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from swarmbook.papers.grids import EXPERIMENTS
from swarmbook.papers.results import Results, stored_results
from swarmfs.datasets import Table, read_table
from swarmfs.experiments.runner import run_experiment
from swarmfs.experiments.store import Store
from swarmfs.experiments.tasks import Grid, Method, name_of
from swarmfs.names import look_up, unknown_name


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a notebook's parameters ask for: the stored runs, or new ones in `output`.

    Giving any of `datasets`, `optimizers`, `runs` or `max_evaluations` asks for new runs.

    Parameters
    ----------
    rerun : bool
    datasets : list of str or Table, or one str with commas
        Names of data sets, or paths of files. `target` and `groups` are for `read_table`.
    optimizers : list of str or Optimizer, or one str with commas
        Names in the grid, other keys of `OPTIMIZERS`, or a class as "file.py:Name" or
        "module:Name".
    runs, max_evaluations : int, optional
    output, n_jobs, scheduler, progress
        For `run_experiment`.
    """

    rerun: bool = False
    datasets: Any = None
    target: Any = None
    groups: Any = None
    optimizers: Any = None
    runs: int | None = None
    max_evaluations: int | None = None
    output: str | Path = "output/experiments"
    n_jobs: int | None = None
    scheduler: str | None = None
    progress: bool = True

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Pick the request's fields out of a notebook's variables."""
        return cls(**{f.name: parameters[f.name] for f in fields(cls) if f.name in parameters})

    @property
    def folder(self) -> Path | None:
        """Where new runs and their tables go, or None if the stored runs are asked for."""
        counts = self.runs is not None or self.max_evaluations is not None
        is_new = self.rerun or self.datasets or self.optimizers or counts
        return Path(self.output) if is_new else None

    def results(self, experiment: str, methods: Sequence[str] = ()) -> Results:
        """One of `EXPERIMENTS`: all of it, or the optimisers and yardsticks named in `methods`."""
        if self.folder is None:
            stored = stored_results(experiment)
            return stored.where(optimizer=methods) if methods else stored
        tables = {name_of(table): table for table in map(self._table, _listed(self.datasets))}
        grids = look_up("experiment", experiment, EXPERIMENTS)
        known = {method.name for grid in grids for method in grid.named()}
        chosen = [_method(given, known) for given in _listed(self.optimizers)] or [
            *(methods or known)
        ]
        changed = []
        for grid in grids:
            # A set that the grids have stays in its own. A new one joins each protocol's first.
            alike = [other for other in grids if other.protocol == grid.protocol]
            homes = {
                name: next((g for g in alike if name in g.datasets), alike[0]) for name in tables
            }
            datasets = [tables[name] for name, home in homes.items() if home is grid]
            kept = [method for method in grid.named() if method.name in chosen]
            kept += [method for method in chosen if isinstance(method, Method)]
            protocol = grid.protocol
            if self.max_evaluations is not None:
                protocol = replace(protocol, max_evaluations=self.max_evaluations)
            runs = grid.runs if self.runs is None else self.runs
            changed.append(Grid(protocol, datasets if tables else grid.datasets, kept, runs))
        rows = run_experiment(
            experiment,
            changed,
            self.folder,
            n_jobs=self.n_jobs,
            scheduler=self.scheduler,
            progress=self.progress,
        )
        return Results.of(changed, rows)

    def beside_stored(self, experiment: str) -> tuple[str, Results]:
        """Run one optimiser on a main grid's splits. Return its name, and everyone's runs."""
        main_grids = {name: EXPERIMENTS[name][0] for name in ("xie2021", "bajer2020")}
        grid = look_up("experiment", experiment, main_grids)
        datasets = _listed(self.datasets) or grid.datasets
        for name in datasets:
            if name not in grid.datasets:
                raise unknown_name(f"data set of {experiment}:", name, map(name_of, grid.datasets))
        runs = grid.runs if self.runs is None else self.runs
        if runs > grid.runs:
            raise ValueError(f"runs is {runs}, but {experiment} has only {grid.runs}.")
        own = self.results(experiment.lower()).where(variant="default")
        if own.rows.empty:
            raise RuntimeError(f"The optimiser failed: {own.cells['error'].dropna().iloc[0]}")
        part = replace(grid, datasets=datasets, runs=runs)
        rivals = Results.of([part], Store(experiment.lower()).read()).where(variant="default")
        return own.cells["method"].iloc[0], own + rivals

    def _table(self, dataset: str | Table) -> str | Table:
        if not isinstance(dataset, str) or not Path(dataset).suffix:
            return dataset
        table = read_table(dataset, target=self.target, groups=self.groups)
        table.require_groups()
        return table


def _listed(names: Any) -> list:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names) if isinstance(names, list | tuple) else [names] * (names is not None)


def _method(given: Any, known: set[str]) -> str | Method:
    """The name of methods that the grid has, or a new method."""
    if isinstance(given, str) and ":" not in given:
        return given.lower() if given.lower() in known else Method(given.lower())
    if isinstance(given, str):
        source, _, name = given.rpartition(":")
        is_file = source.endswith(".py")
        found = runpy.run_path(source) if is_file else vars(pkgutil.resolve_name(source))
        if name not in found:
            raise unknown_name("class", name, [k for k in found if isinstance(found[k], type)])
        given = found[name]
    given = given() if isinstance(given, type) else given
    name = getattr(given, "__name__", type(given).__name__)
    return given if isinstance(given, Method) else Method(name, given)
