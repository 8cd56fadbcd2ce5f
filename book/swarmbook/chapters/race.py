"""Races of any two optimisers: on a landscape, and on a data set."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swarmbook.chapters.landscape import LEADER, OPTIMUM, PARTICLE, Valleys
from swarmbook.chapters.trace import record
from swarmbook.display.explore import Control, Frame, choice, explore, freeze, slider
from swarmbook.display.style import BLUE, INK, VERMILION, Style, figure, legend_below, literal
from swarmfs.optimizers import OPTIMIZERS

_RECENT = 30  # evaluations shown at once: one move of a usual swarm


def _pickers(keys: Iterable[str], pair: tuple[str, str]) -> dict[str, Control]:
    places = zip(["first", "second"], pair, strict=True)
    return {place: choice(place, sorted(keys), key) for place, key in places}


def race_on_landscape(pair: tuple[str, str], landscape: Valleys, budget: int, seed: int) -> None:
    """Play any two real-valued optimisers side by side, starting with this pair of keys."""
    search = landscape.search(budget, seed)
    runs = {key: record(each(), search) for key, each in OPTIMIZERS.items() if not each.binary}
    fig, ax = landscape.plot(" ")  # room for the name
    recent: Style = PARTICLE | {"color": BLUE, "ms": 6}
    path: Style = {"color": INK, "lw": 1}
    styles = {f"last {_RECENT} tried": recent, "leader": LEADER, "leader's path": path}
    legend_below(fig, styles | {"optimum": OPTIMUM})
    freeze(fig)

    def plot(key: str, spent: int) -> Figure:
        x, fitness, _ = runs[key]
        best = np.maximum.accumulate(fitness[:spent])
        leaders = x[np.unique(np.searchsorted(best, best[_RECENT - 1 :]))]
        ax.text(0, 1.02, key, transform=ax.transAxes, weight="bold")
        ax.plot(*x[spent - _RECENT : spent].T, **recent)
        ax.plot(*leaders.T, **path)
        ax.plot(*leaders[-1], **LEADER)
        return fig

    def draw(first: str, second: str, spent: int) -> Frame:
        costs = (f"{-runs[key][1][:spent].max():.3f} ({key})" for key in (first, second))
        panels = [(plot, first, spent), (plot, second, spent)]
        return Frame(panels, f"Lowest cost so far: {'; '.join(costs)}.")

    moments = np.linspace(_RECENT, budget, 16).round().astype(int).tolist()
    controls = _pickers(runs, pair)
    controls["spent"] = slider("evaluations", moments, moments[4], play=True)
    alt = "optimiser's latest positions and its leader, on a landscape of valleys."
    explore(draw, controls, alt=[f"The first {alt}", f"The second {alt}"])


def race_on_data(
    pair: tuple[str, str], runs: Mapping[str, pd.DataFrame], budget: int, title: str
) -> None:
    """Plot any two optimisers' mean climbs over the faint climbs of all.

    `runs` has, for each key, the rows that a protocol's `run` returns.
    """
    curves = {key: 100 * np.mean([*rows["curve"]], axis=0)[3::4] for key, rows in runs.items()}
    spent = np.linspace(0, budget, 26)[1:]
    styles: dict[str, Style] = {
        "first": {"color": BLUE},
        "second": {"color": VERMILION, "ls": "--"},
        "the others": {"color": "#D8D8D8", "lw": 1},
    }
    fig, ax = figure()
    ax.plot(spent, np.transpose([*curves.values()]), **styles["the others"])
    ax.set(title=literal(title), xlabel="evaluations", ylabel="best score so far (%)")
    legend_below(fig, styles, columns=3)
    freeze(fig)
    results = {
        key: f"{key}: own score {rows['search_score'].mean():.1%}, held-out accuracy "
        f"{rows['test_accuracy'].mean():.1%}, {rows['n_selected'].mean():,.0f} features"
        for key, rows in runs.items()
    }

    def draw(**picked: str) -> Frame:
        for place, key in picked.items():
            ax.plot(spent, curves[key], **styles[place])
        return Frame(fig, "\n".join(results[key] for key in picked.values()))

    alt = "The best score so far of two optimisers, as the budget is spent."
    explore(draw, _pickers(runs, pair), alt=alt)
