"""Counts, tables and plots over many runs, which several mechanism chapters show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from numpy.typing import NDArray

from swarmbook.chapters.ablation import show_differences
from swarmbook.chapters.landscape import Valleys
from swarmbook.chapters.masks import ENCODING
from swarmbook.chapters.trace import Iteration, trace_features
from swarmbook.display.notebook import markdown, table
from swarmbook.display.style import figure
from swarmfs.assessment.measures import nadeau_bengio
from swarmfs.optimizers import Optimizer
from swarmfs.optimizers.base import Floats
from swarmfs.search import search_subsets


def personal_bests(iterations: Sequence[Iteration]) -> tuple[Floats, Floats]:
    """Each particle's best position, and its fitness, in a run whose trials moved no particle."""
    fitness = np.array([each.fitness for each in iterations])
    when = fitness.argmax(axis=0)
    return np.array([iterations[t].x[i] for i, t in enumerate(when)]), fitness.max(axis=0)


def disagreement(iterations: Sequence[Iteration]) -> NDArray[np.bool_]:
    """Where a particle's mask differs from the leader's: by iteration, particle and feature."""
    return np.array([ENCODING.select(it.x) != ENCODING.select(it.leader) for it in iterations])


def new_leaders(iterations: Sequence[Iteration]) -> NDArray[np.bool_]:
    """Which evaluations beat all before them: a row per iteration after the start, trials first."""
    fitness = np.array([[*each.trial_fitness, *each.fitness] for each in iterations[1:]])
    best = np.maximum.accumulate(np.append(iterations[0].leader_fitness, fitness))
    return fitness > best[:-1].reshape(fitness.shape)


def variety(swarms: Mapping[str, Optimizer], seed: int) -> pd.DataFrame:
    """The features in which each swarm's median particle differs from its leader, by iteration.

    It is the mean of four runs on sonar.
    """
    parts = []
    for label, optimizer in swarms.items():
        runs = [trace_features(optimizer, "sonar", seed + n) for n in range(4)]
        unlike = np.median([disagreement(run).sum(axis=2) for run in runs], axis=2).mean(axis=0)
        spent = [each.spent for each in runs[0]]
        parts.append(pd.DataFrame({"search": label, "evaluations": spent, "variety": unlike}))
    return pd.concat(parts, ignore_index=True)


def plot_variety(spread: pd.DataFrame, shades: list[str]) -> Figure:
    """Return a figure of `variety`, with a colour for each swarm."""
    fig, ax = figure((5.4, 3.6))
    looks = {"hue": "search", "style": "search"}
    palette = sns.color_palette(shades, spread["search"].nunique())
    sns.lineplot(spread, x="evaluations", y="variety", palette=palette, **looks, ax=ax)
    ax.set(title="Variety on sonar, mean of four runs", ylim=(-0.5, None))
    ax.set_ylabel("features unlike the leader's")
    ax.get_legend().remove()
    fig.legend(loc="outside lower center", ncols=2, handlelength=2.2)
    return fig


def count_valleys(
    optimizers: Mapping[str, Optimizer], max_evaluations: int = 300, runs: int = 200
) -> pd.DataFrame:
    """Whether each optimiser (a column) ends in the deepest of the `Valleys`, seed by seed."""
    valleys = Valleys()
    searches = [valleys.search(max_evaluations, seed) for seed in range(runs)]
    return pd.DataFrame(
        {
            label: valleys.in_deepest(np.array([search(optimizer=each).x for search in searches]))
            for label, each in optimizers.items()
        }
    )


def show_valleys(found: pd.DataFrame, reads: str | None = None) -> None:
    """Display the table of `count_valleys`, with each optimiser compared with the first."""
    first, *others = found
    gains = {
        (label, f"{found[label].mean():.1%}"): nadeau_bengio(
            100.0 * found[label].to_numpy() - 100.0 * found[first].to_numpy(), test_ratio=0
        )
        for label in others
    }
    changes = pd.Series(gains).rename_axis(["search", "ends there"])
    title = f"**{first[0].upper()}{first[1:]} ends in the deepest valley in "
    title += f"{found[first].mean():.1%} of {len(found)} runs.** The others, with the same seeds:"
    show_differences(title, changes.to_frame(f"minus {first}, in points"), reads)


def drift(
    optimizers: Mapping[str, Optimizer], thresholds: Sequence[float], seed: int, runs: int = 10
) -> pd.DataFrame:
    """The share of 300 features that searches select when every score is random.

    A row has the optimiser's label, the threshold, and the share at the start and at the end.
    With nothing to learn, any change from the share at the start is the update rule's own doing.
    """
    rng, n_features, rows = np.random.default_rng(seed), 300, []
    for threshold in thresholds:
        search = partial(
            search_subsets,
            lambda masks: rng.random(len(masks)),
            n_features,
            max_evaluations=1200,
            fitness="score",
            encoding=replace(ENCODING, threshold=threshold),
            random_state=rng,
        )
        for label, optimizer in optimizers.items():
            sizes = [search(optimizer=optimizer).history["n_features"] for _ in range(runs)]
            shares = np.mean(sizes, axis=0) / n_features
            start, end = shares[: optimizer.population].mean(), shares[-300:].mean()
            rows.append([label, threshold, start, end])
    return pd.DataFrame(rows, columns=["search", "threshold", "start", "end"])


def show_drift(shares: pd.DataFrame) -> None:
    """Display the table of `drift`."""
    moves = shares["start"].map("{:.0%} → ".format) + shares["end"].map("{:.0%}".format)
    moves = shares.assign(moves=moves).pivot(index="threshold", columns="search", values="moves")
    title = "Share of features selected, at the start → in the last quarter"
    markdown(f"**{title}**\n\n{table(moves[shares['search'].unique()], '.1f')}")
