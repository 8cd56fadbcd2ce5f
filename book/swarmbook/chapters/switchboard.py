"""Every setting of a whole swarm's switches, from the stored runs."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from swarmbook.chapters.ablation import MEASURES, UNITS, Study, cell
from swarmbook.chapters.ablation_panels import interval
from swarmbook.chapters.ablations import DATASETS, LABELS, arm, switches
from swarmbook.display.notebook import table
from swarmbook.display.style import GREY, INK, ORANGE, PURPLE, SKY, Style, figure, legend_below


def board(optimizer: str) -> pd.DataFrame:
    """Every stored run of a switchboard: its switches, `dataset`, `run` and the three measures.

    Each measure is the difference from plain PSO on the same split, in points or features.
    `test_ratio` is the data set's held-out rows per training row.
    """
    study, names, parts = Study(optimizer), switches(optimizer), []
    for dataset in DATASETS:
        plain = study.runs(dataset, arm("pso"))
        shared = {"dataset": dataset, "run": [*plain.rows["run"]], "test_ratio": plain.test_ratio}
        for on in product([False, True], repeat=len(names)):
            setting = dict(zip(names, on, strict=True))
            values = study.runs(dataset, arm(optimizer, **setting)).values
            gains = {measure: values[measure] - plain.values[measure] for measure in MEASURES}
            parts.append(pd.DataFrame(setting | shared | gains))
    return pd.concat(parts, ignore_index=True)


def main_effects(runs: pd.DataFrame, measure: str) -> str:
    """Return a Markdown table of what each switch of a `board` does to one of `MEASURES`.

    An entry is the mean over all settings with the switch on, minus that over all settings with
    it off, paired by split.
    """
    names = [name for name in runs if name in LABELS]
    columns = {"switch": [LABELS[name] for name in names]}
    for dataset, rows in runs.groupby("dataset", sort=False):
        means = (rows.groupby([name, "run"])[measure].mean() for name in names)
        changes = ((each.loc[True] - each.loc[False]).to_numpy() for each in means)
        ratio = rows["test_ratio"].iloc[0]
        columns[dataset] = [cell(interval(measure, each, ratio)) for each in changes]
    title = f"**{MEASURES[measure].capitalize()}** ({UNITS[measure]})"
    return f"{title}\n\n{table(pd.DataFrame(columns))}"


def plot_carry_over(means: pd.DataFrame) -> Figure:
    """Return each setting's held-out gain against its gain in the search's own score.

    `means` has a row per data set and setting: the columns of `board`, averaged over the splits.
    """
    fig, ax = figure((5.4, 4.0))
    styles: dict[str, Style] = {}
    for dataset, marker, shade in zip(DATASETS, "os^", (SKY, ORANGE, PURPLE), strict=True):
        rows = means[means["dataset"] == dataset]
        styles[dataset] = style = {"ls": "", "marker": marker, "color": shade}
        ax.plot(rows["search_score"], rows["test_accuracy"], **style, ms=5, alpha=0.8, mew=0)
    ax.axhline(0, color=GREY, lw=1)
    styles["equal gains"] = {"color": INK, "ls": "--", "lw": 1}
    ax.axline((0, 0), slope=1, **styles["equal gains"])
    ax.set(title="Gain over plain PSO, in points", xlabel="own score", ylabel="held-out accuracy")
    legend_below(fig, styles, columns=4)
    return fig
