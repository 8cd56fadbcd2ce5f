"""Every setting of a whole swarm's switches."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from swarmbook.chapters.ablation import MEASURES, UNITS, Results, show_differences
from swarmbook.chapters.ablation_panels import interval
from swarmbook.display.style import GREY, INK, ORANGE, PURPLE, SKY, figure


def board(results: Results) -> pd.DataFrame:
    """Every run of an ablation: its knobs' labels, `dataset`, `run` and the three measures.

    A switch is "on" or "off". Each measure is the difference from the reference on the same
    split, in points or features.
    """
    ablation, parts = results.ablation, []
    for state in ablation.states:
        labels = {k: [*v.options][v.values.index(state[k])] for k, v in ablation.knobs.items()}
        pairs = results.pairs(ablation.setting(**state), ablation.reference(**state))
        for dataset, (ours, other) in pairs.items():
            gains = {measure: ours.values[measure] - other.values[measure] for measure in MEASURES}
            where = {"dataset": dataset, "run": ours.rows["run"].to_numpy()}
            parts.append(pd.DataFrame(labels | where | gains))
    return pd.concat(parts, ignore_index=True)


def main_effects(results: Results, measure: str, reads: str | None = None) -> None:
    """Display what each switch does to one of `MEASURES`.

    An entry is the mean over all settings with the switch on, minus that over all settings with
    it off, paired by split.
    """
    ablation, rows = results.ablation, board(results)
    changes: dict[str, dict] = {dataset: {} for dataset in results.datasets}
    for name, knob in ablation.knobs.items():
        means = rows.pivot_table(measure, ["dataset", "run"], name)
        for dataset in changes if knob.kind == "switch" else ():
            gain = (means["on"] - means["off"])[dataset].to_numpy()
            ratio = results.runs(dataset, ablation.setting()).test_ratio
            changes[dataset][knob.label] = interval(measure, gain, ratio)
    title = f"**{MEASURES[measure].capitalize()}, on minus off** ({UNITS[measure]})"
    show_differences(title, pd.DataFrame(changes).rename_axis("switch"), reads)


def plot_carry_over(means: pd.DataFrame) -> Figure:
    """Return each setting's held-out gain against its gain in the search's own score.

    `means` has a row per data set and setting: the columns of `board`, averaged over the splits.
    """
    fig, ax = figure((5.4, 4.0))
    shades = sns.color_palette([SKY, ORANGE, PURPLE], means["dataset"].nunique())
    looks = {"hue": "dataset", "style": "dataset", "palette": shades}
    sns.scatterplot(means, x="search_score", y="test_accuracy", **looks, ax=ax)
    ax.axhline(0, color=GREY, lw=1)
    ax.axline((0, 0), slope=1, color=INK, ls="--", lw=1, label="equal gains")
    ax.set(title="Gain over plain PSO, in points", xlabel="own score", ylabel="held-out accuracy")
    ax.get_legend().remove()
    fig.legend(loc="outside lower center", ncols=4)
    return fig
