"""An experiment's runs set against its declared grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from swarmbook.papers.grids import EXPERIMENTS
from swarmfs.experiments.store import CELL, RESULTS, Store
from swarmfs.experiments.tasks import Grid, cells_of
from swarmfs.names import look_up

_NUMBERS = ["test_accuracy", "test_f1", "test_f1_macro", "search_score", "fitness", "value"]
_OTHERS = ["n_selected", "n_features", "n_train", "n_test", "n_distinct", "split_seed", "seconds"]


@dataclass(frozen=True)
class Results:
    """The cells of a grid, and the runs of those that are whole.

    A cell is one method on one data set. It is whole when each of its runs is stored, did not
    fail, and has the declared settings. Both tables have `method`: the optimiser's name, followed
    by the variant if that is not "default".

    Attributes
    ----------
    cells : DataFrame
        The labels, `runs` declared, `stored`, `failed`, the first `error`, and `whole`.
    rows : DataFrame
        In the order of the grid.
    """

    cells: pd.DataFrame
    rows: pd.DataFrame

    @classmethod
    def of(cls, grids: Iterable[Grid], stored: pd.DataFrame) -> Self:
        cells = pd.DataFrame(
            [{**c.labels, "settings": c.settings, "runs": c.runs} for c in cells_of(grids)]
        )
        cells["method"] = list(map(method_name, cells["optimizer"], cells["variant"]))
        rows = cells.reset_index(names="cell").merge(stored, on=[*CELL, "settings"])
        rows = rows[rows["run"] < rows.pop("runs")]
        errors = rows.groupby("cell")["error"]
        cells["failed"] = errors.count().reindex(cells.index, fill_value=0)
        cells["stored"] = errors.size().reindex(cells.index, fill_value=0) - cells["failed"]
        cells["error"], cells["whole"] = errors.first(), cells["stored"] == cells["runs"]
        rows = rows[rows.pop("cell").isin(cells.index[cells["whole"]])].reset_index(drop=True)
        absent = [name for name in (*_NUMBERS, *_OTHERS, "curve", "mask") if name not in rows]
        return cls(cells.drop(columns="settings"), rows.reindex(columns=[*rows, *absent]))

    def where(self, **labels: str | Iterable[str]) -> Self:
        """The cells that have these labels, each one name or several."""

        def matching(table: pd.DataFrame) -> pd.DataFrame:
            for column, names in labels.items():
                table = table[table[column].isin([names] if isinstance(names, str) else [*names])]
            return table

        return type(self)(matching(self.cells), matching(self.rows))

    def __add__(self, other: Self) -> Self:
        cells = pd.concat([self.cells, other.cells], ignore_index=True).drop_duplicates(CELL)
        rows = pd.concat([self.rows, other.rows], ignore_index=True)
        return type(self)(cells, rows.drop_duplicates([*CELL, "run"]))

    def complete(self) -> Self:
        """The data sets on which every cell is whole. Ranks are fair on these alone."""
        lacking = self.cells.loc[~self.cells["whole"], "dataset"]
        return self.where(dataset=set(self.cells["dataset"]) - set(lacking))

    def means(self, measure: str, statistic: str = "mean") -> pd.DataFrame:
        """A row per data set and a column per method; NaN where a cell is not whole."""
        values = self.rows.groupby(["dataset", "method"])[measure].agg(statistic).unstack()
        whole = self.cells[self.cells["whole"]]
        methods = [name for name in self.cells["method"].unique() if name in values]
        return values.reindex(index=whole["dataset"].unique(), columns=methods).rename_axis(
            index="dataset", columns=None
        )


def method_name(optimizer: str, variant: str) -> str:
    """One label for both.

    Examples
    --------
    >>> method_name("pso", "default"), method_name("sca", "N=70")
    ('pso', 'sca N=70')
    """
    return f"{optimizer} {variant}".replace(" default", "")


def stored_results(experiment: str, folder: str | Path = RESULTS) -> Results:
    """What `folder` holds of one of `EXPERIMENTS`."""
    grids = look_up("experiment", experiment, EXPERIMENTS)
    return Results.of(grids, Store(experiment, folder).read())
