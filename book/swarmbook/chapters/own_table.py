"""A chapter's experiment on the reader's own table."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from swarmbook.chapters.ablation import Results
from swarmbook.chapters.declaration import Ablation
from swarmbook.display.notebook import escape, markdown
from swarmbook.job.inputs import read_input
from swarmbook.runs import runs_of
from swarmfs.datasets import Table
from swarmfs.experiments import Grid, Xie
from swarmfs.experiments.protocols import Data, Split
from swarmfs.selector.prepare import Preparer, numeric_columns
from swarmfs.selector.setup import set_up

_BLANK = -1e300  # stands for a blank cell while the table is checked and digested


class UnusableTableError(ValueError):
    """A table that a chapter cannot use. A notebook shows the message alone."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass(frozen=True, kw_only=True)
class Filled(Xie):
    """`Xie` for a table with blank cells: each gets its column's median over the training rows."""

    def load(self, dataset: Any) -> Data:
        data = super().load(replace(dataset, X=dataset.X.fillna(_BLANK)))
        return replace(data, X=np.where(data.X == _BLANK, np.nan, data.X))

    def split(self, data: Data, run: int) -> Split:
        seed, X = self.split_seed(data.name, run), pd.DataFrame(data.X)
        train, _ = self.hold_out(data, np.arange(len(X)), self.test_size, seed)
        filled = X.to_numpy(copy=True)
        np.copyto(filled, X.iloc[train].median().fillna(0).to_numpy(), where=np.isnan(filled))
        return super().split(replace(data, X=filled), run)


def on_own_table(grid: Grid, data_file: Any, **options: Any) -> Grid:
    """Return the grid with the reader's table as its one data set.

    The file is read and guarded as in the main notebook, with the `options` of `read_table`.
    Each value of a text column becomes a feature, and rows that belong together stay together.

    Raises
    ------
    UnusableTableError
        Saying in a line what to do.
    """
    try:
        table = _prepared(data_file, options)
        kept = {f.name: getattr(grid.protocol, f.name, getattr(Xie(), f.name)) for f in fields(Xie)}
        protocol = replace(Filled(**kept), grouped=table.groups is not None)
        try:
            protocol.split(protocol.load(table), 0)
        except ValueError as error:
            raise ValueError(f"{table.name} cannot be split and cross-validated: {error}") from None
    except (OSError, TypeError, ValueError) as error:
        hint = "(Give any option of read_table but target and groups in read_options.)"
        raise UnusableTableError(" ".join(f"{error} {hint}".split())) from None
    return replace(grid, protocol=protocol, datasets=[table])


def _prepared(data_file: Any, options: Mapping[str, Any]) -> Table:
    table = read_input(data_file, **options)
    declined = str(options.get("groups")).lower() == "false"
    setup = set_up(table.X, table.y, False if declined else table.groups)
    if not setup.classify:
        raise ValueError(
            f"The target {table.y.name!r} is a quantity, and the chapters' experiments need "
            "classes. Set target to a column of classes, or use select_features.ipynb."
        )
    X, numeric = table.X, numeric_columns(table.X)
    if not numeric.all():
        encoded = Preparer().set_output(transform="pandas").fit_transform(X.loc[:, ~numeric])
        X = pd.concat([X.loc[:, numeric], encoded], axis=1)
    groups = None if setup.groups is None else pd.Series(setup.groups, X.index)
    return replace(table, X=X, y=table.y.astype(str), groups=groups)


def show_own_table(
    ablation: Ablation, grid: Grid, runs: int, data_file: Any, **options: Any
) -> None:
    """Make an ablation's runs on the reader's table, and display its figure and its tables."""
    if not isinstance(runs, int) or runs < 2:
        raise UnusableTableError(f"An interval needs live_runs of 2 or more, not {runs!r}.")
    own = replace(on_own_table(grid, data_file, **options), runs=runs)
    results = Results(ablation, runs_of("own_table", [own]))
    markdown(
        f"### Your results on {escape(results.datasets[0])}\n\n"
        "The rest of this chapter, its conclusions included, is about the book's data sets."
    )
    results.explore()
    for title in ablation.pairs:
        results.compare(title)
