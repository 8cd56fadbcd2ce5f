"""Counts, tables and plots over many runs, which several mechanism chapters show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from swarmbook.chapters.ablation import MEASURES, UNITS, Study, cell
from swarmbook.chapters.ablations import DATASETS
from swarmbook.chapters.landscape import Valleys
from swarmbook.chapters.masks import ENCODING
from swarmbook.chapters.trace import Iteration, trace_features
from swarmbook.display.notebook import table
from swarmbook.display.style import Style, figure, legend_below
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


def plot_variety(swarms: Mapping[str, tuple[Optimizer, Style]], seed: int) -> Figure:
    """Return each swarm's variety: the features in which its median particle and leader differ."""
    fig, ax = figure((5.4, 3.6))
    for optimizer, style in swarms.values():
        runs = [trace_features(optimizer, "sonar", seed + n) for n in range(4)]
        variety = np.median([disagreement(run).sum(axis=2) for run in runs], axis=2).mean(axis=0)
        ax.plot([each.spent for each in runs[0]], variety, **style)
    ax.set(title="Variety on sonar, mean of four runs", xlabel="evaluations")
    ax.set(ylabel="features unlike the leader's", ylim=(-0.5, None))
    legend_below(fig, {label: style for label, (_, style) in swarms.items()})
    return fig


def valley_table(
    optimizers: Mapping[str, Optimizer],
    reference: Optimizer,
    name: str = "plain PSO",
    max_evaluations: int = 300,
    runs: int = 200,
) -> str:
    """Return a Markdown table of how often each optimiser ends in the deepest of the `Valleys`.

    Each is compared, seed by seed, with the `reference` of this `name`.
    """
    valleys = Valleys()

    def found(optimizer: Optimizer) -> Floats:
        ends = [valleys.search(max_evaluations, n)(optimizer=optimizer).x for n in range(runs)]
        return 100.0 * (np.abs(np.array(ends) - valleys.optimum) < 1).all(axis=1)

    theirs, rows = found(reference), []
    for label, optimizer in optimizers.items():
        ours = found(optimizer)
        rows.append([label, ours.mean() / 100, cell(nadeau_bengio(ours - theirs, test_ratio=0))])
    columns = [f"{runs} runs", "ends in the deepest valley", f"points over {name}"]
    return table(pd.DataFrame(rows, columns=columns), ".1%")


def drift_table(
    optimizers: Mapping[str, Optimizer], thresholds: Sequence[float], seed: int, runs: int = 10
) -> str:
    """Return a Markdown table of the share of features that searches select on random scores.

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
        row: dict[str, Any] = {"threshold": str(threshold)}
        for label, optimizer in optimizers.items():
            sizes = [search(optimizer=optimizer).history["n_features"] for _ in range(runs)]
            shares = np.mean(sizes, axis=0) / n_features
            row[label] = f"{shares[: optimizer.population].mean():.0%} → {shares[-300:].mean():.0%}"
        rows.append(row)
    title = f"Share of features selected, at the start → in the last quarter ({runs} searches)"
    return f"**{title}**\n\n{table(pd.DataFrame(rows))}"


def sweep(name: str, knob: str, measure: str, **fixed: Any) -> str:
    """Return a Markdown table of what each value of a knob changes, from the stored runs.

    Parameters
    ----------
    name : str
        One of `ABLATIONS`.
    knob : str
    measure : str
        One of `MEASURES`.
    **fixed
        Other knobs, where they are not to keep their defaults.
    """
    study = Study(name)
    ablation, options = study.ablation, study.ablation.knobs[knob].options
    named = options if isinstance(options, Mapping) else {f"{each:g}": each for each in options}
    reference, rows = ablation.arm(**ablation.off), []
    for label, value in named.items():
        if (method := ablation.arm(**fixed | {knob: value})) != reference:
            pairs = study.pairs(method, reference).values()
            rows.append([label, *(cell(runs.interval(measure, other)) for runs, other in pairs)])
    frame = pd.DataFrame(rows, columns=[ablation.knobs[knob].label, *DATASETS])
    title = f"{MEASURES[measure].capitalize()}, against {ablation.reference}"
    return f"**{title}** ({UNITS[measure]})\n\n{table(frame)}"
