"""The papers' tables and figures from our runs, each in the form of its file in data/reported."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swarmbook.comparison.statistics import (
    adjusted_stability,
    ranks,
    summary,
    tests_across_sets,
    tests_within_sets,
)
from swarmbook.papers.grids import BAJER_SEVEN, PROPOSED, RIVALS
from swarmbook.papers.results import Results, method_name
from swarmbook.papers.settings import BAJER_STARRED, BAJER_TUNING
from swarmfs.assessment.measures import nadeau_bengio, nogueira_stability
from swarmfs.experiments.store import unpack_masks

LABELS = ["dataset", "optimizer", "variant", "method"]
STARRED = [method_name(*labels) for labels in BAJER_STARRED.items()]
CHECKPOINTS = [1, 2, 3, 5, *range(10, 101, 10)]  # Bajer's Figure 3, in percent of the budget


def cell_statistics(results: Results, measure: str) -> pd.DataFrame:
    """The mean, standard deviation and extremes of each cell: Xie's Tables 4, 5 and 8 to 11."""
    cells = results.rows.groupby(LABELS, sort=False)[measure]
    return cells.agg(["mean", "std", "min", "max"]).reset_index()


def cell_intervals(results: Results, measure: str) -> pd.DataFrame:
    """Each cell's mean and its 95% Nadeau–Bengio interval."""
    intervals = [
        (*labels, *nadeau_bengio(runs[measure], (runs["n_test"] / runs["n_train"]).mean())[:3])
        for labels, runs in results.rows.groupby(LABELS, sort=False)
    ]
    return pd.DataFrame(intervals, columns=[*LABELS, "mean", "low", "high"])


def subsets(results: Results) -> pd.DataFrame:
    """Each cell's mean size, share kept and stability: Bajer's Figures 1 and 2."""
    rows = []
    for labels, runs in results.rows.groupby(LABELS, sort=False):
        masks = unpack_masks(runs)
        stability = adjusted_stability(masks), nogueira_stability(masks)
        rows.append((*labels, masks.sum(axis=1).mean(), masks.mean(), *stability))
    return pd.DataFrame(rows, columns=[*LABELS, "n_selected", "share", "asm", "nogueira"])


def mean_curves(results: Results) -> pd.DataFrame:
    """Each search's mean best fitness so far, with a column per 1% of the budget."""
    searches = results.rows.dropna(subset="curve")
    index = pd.MultiIndex.from_frame(searches[["dataset", "method"]])
    curves = pd.DataFrame(
        np.array([*searches["curve"]], float).reshape(-1, 100), index, range(1, 101)
    )
    return curves.groupby(level=[0, 1], sort=False).mean()


def against_rivals(results: Results, proposed: str) -> pd.DataFrame:
    """Xie's Tables 6 and 7, with our corrections."""
    return tests_within_sets(results.rows, proposed, RIVALS)


def mean_f1(results: Results, methods: Sequence[str], measure: str = "test_f1") -> pd.DataFrame:
    """These methods' means, on the data sets where all of them are whole."""
    return results.where(method=methods).means(measure).reindex(columns=methods).dropna()


def _labelled(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    labels = results.cells.drop_duplicates("method")[["method", "optimizer", "variant"]]
    return table.reset_index(names="method").merge(labels).dropna(subset="d_inf")


def bajer_summary(
    results: Results, methods: Sequence[str], measure: str = "test_f1"
) -> pd.DataFrame:
    """Bajer's Tables 2 and 5."""
    return _labelled(summary(mean_f1(results, methods, measure)), results)


def bajer_tuning(results: Results, measure: str = "test_f1") -> pd.DataFrame:
    """Bajer's Table 4: each optimiser's settings ranked among themselves."""
    families = ([method_name(name, each) for each in BAJER_TUNING[name]] for name in BAJER_TUNING)
    return pd.concat([bajer_summary(results, family, measure) for family in families])


def bajer_tests(results: Results, methods: Sequence[str]) -> pd.DataFrame:
    """Bajer's Tables 3 and 6."""
    means = mean_f1(results, methods)
    tests = tests_across_sets(means.rename(columns=lambda method: method.split()[0]))
    return tests if len(means) else tests[:0]


def ranks_during_search(results: Results, methods: Sequence[str] = BAJER_SEVEN) -> pd.DataFrame:
    """Bajer's Figure 3: mean ranks by validation F1, with a row per checkpoint."""
    curves = mean_curves(results.where(method=methods).complete())
    # Curves are stored in single precision; six decimals keep equal scores tied.
    at = {point: ranks(curves[point].unstack().round(6)).mean() for point in CHECKPOINTS}
    return pd.DataFrame(at).T.reindex(columns=methods).dropna().rename_axis("percent")


def sensitivity(results: Results, variants: dict[str, str], measure: str) -> pd.DataFrame:
    """The gains of PSOVA1 and PSOVA2 over PSO and DE, under each of some `variants` of a grid.

    An optimiser that lacks a variant stands in with its default.
    """
    tests = []
    for title, variant in variants.items():
        has = results.cells.loc[results.cells["variant"] == variant, "optimizer"]
        wanted = np.where(results.rows["optimizer"].isin(has), variant, "default")
        rows = results.rows[results.rows["variant"] == wanted]
        rows = rows.assign(method=rows["optimizer"])
        for name in PROPOSED:
            found = tests_within_sets(rows, name, ["pso", "de"], measure)
            tests.append(found.assign(reading=title, proposed=name))
    return pd.concat(tests, ignore_index=True)
