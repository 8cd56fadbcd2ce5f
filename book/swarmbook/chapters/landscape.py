"""Swarms on a two-dimensional landscape, where every particle can be seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.optimize import OptimizeResult

from swarmbook.chapters.trace import Iteration, trace
from swarmbook.display.explore import Frame, explore, freeze, slider
from swarmbook.display.style import INK, YELLOW, Style, colour, figure, legend_below
from swarmfs.optimizers import Optimizer
from swarmfs.optimizers.base import Floats
from swarmfs.search import minimize

BOX = (-5.0, 5.0)
SQUARE = (3.7, 4.1)
"""Inches of a landscape panel, with room for a title and a legend."""

# Keywords for `ax.plot(*points.T, **STYLE)`.
PARTICLE: Style = {"ls": "", "marker": "o", "ms": 7, "mec": "white", "mew": 0.8, "zorder": 3}
LEADER: Style = {"ls": "", "marker": "*", "ms": 16, "mfc": YELLOW, "mec": INK, "zorder": 5}
TRIAL: Style = {"ls": "", "marker": "D", "ms": 6, "mfc": "white", "mec": INK, "zorder": 4}
OPTIMUM: Style = {"ls": "", "marker": "+", "ms": 11, "color": INK, "mew": 1.8, "zorder": 2}
RING: Style = {"ls": "", "marker": "o", "ms": 13, "mfc": "none", "mec": INK, "zorder": 6}
CLOUD: Style = {"ls": "", "marker": "o", "ms": 2.6, "color": INK, "alpha": 0.55, "mew": 0}


@dataclass(frozen=True)
class Valleys:
    """A cost over the box [−5, 5]²: a bowl, dented by valleys two units apart.

    Parameters
    ----------
    optimum : (x₁, x₂)
        Where the cost is 0. By default off centre, so that a pull to the origin is no help.
    ripple : float
        The depth of the dents; 0 leaves a smooth bowl.

    Examples
    --------
    >>> Valleys()(np.array([[3.0, -2.0], [1.0, -2.0]])).round(2)
    array([0. , 0.4])
    """

    optimum: tuple[float, float] = (3.0, -2.0)
    ripple: float = 1.0

    def __call__(self, points: Floats) -> Floats:
        offset = points - self.optimum
        return (0.1 * offset**2 + self.ripple * (1 - np.cos(np.pi * offset))).sum(axis=-1)

    def search(self, max_evaluations: int, seed: int) -> Callable[..., OptimizeResult]:
        """Return `minimize` on this landscape, lacking only its ``optimizer=``."""
        search = partial(minimize, self, [BOX] * 2, vectorized=True)
        return partial(search, max_evaluations=max_evaluations, random_state=seed)

    def run(self, optimizer: Optimizer, max_evaluations: int, seed: int) -> list[Iteration]:
        """Search the landscape, and return every iteration."""
        return trace(optimizer, self.search(max_evaluations, seed))

    def plot(self, title: str = "") -> tuple[Figure, Axes]:
        """Return a new map of the landscape. Darker is lower, and a cross marks the optimum."""
        fig, ax = figure(SQUARE)
        ticks = np.linspace(*BOX, 121)
        cost = self(np.dstack(np.meshgrid(ticks, ticks)))
        shades = LinearSegmentedColormap.from_list("", ["#74808C", "#C9CFD5", "white"])
        ax.contourf(
            ticks, ticks, cost, levels=cost.max() * np.linspace(0, 1, 15) ** 1.8, cmap=shades
        )
        ax.plot(*self.optimum, **OPTIMUM, label="optimum")
        edge = (BOX[0] - 0.25, BOX[1] + 0.25)
        ax.set(xlim=edge, ylim=edge, xlabel="$x_1$", ylabel="$x_2$", aspect="equal", title=title)
        ax.grid(False)
        return fig, ax


def animate(
    optimizers: Mapping[str, Optimizer],
    *,
    alt: str,
    max_evaluations: int = 240,
    seed: int = 0,
    landscape: Valleys | None = None,
    start: float = 0.0,
    overlay: Callable[[Axes, str, Iteration, Iteration], None] | None = None,
    legend: Mapping[str, Style] | None = None,
) -> None:
    """Play swarms side by side on a landscape, at equal numbers of evaluations.

    Parameters
    ----------
    optimizers : dict
        One or two optimisers by title. Eight particles or so are easiest to follow.
    alt : str
        What the animation shows.
    max_evaluations, seed, landscape
        The search.
    start : float
        The frame shown first, as a share of the budget.
    overlay : callable, optional
        ``overlay(ax, title, before, now)`` plots more on each frame, from two iterations.
    legend : dict, optional
        Legend entries for the overlay: each label's `plot` keywords.
    """
    landscape = landscape or Valleys()
    runs = {title: landscape.run(each, max_evaluations, seed) for title, each in optimizers.items()}
    colours = {title: colour(type(each).__name__) for title, each in optimizers.items()}
    # Every panel gets the same legend, so that the maps are the same size.
    trial = {"trial": TRIAL} if any(len(run[-1].trials) for run in runs.values()) else {}
    figures = {}
    for title in runs:
        fig, _ = landscape.plot(title)
        styles = {"particle": PARTICLE | {"color": colours[title]}, "leader": LEADER}
        legend_below(fig, {**styles, "optimum": OPTIMUM, **trial, **(legend or {})})
        figures[title] = freeze(fig)

    def draw(spent: int) -> Frame:
        costs = []
        for title, run in runs.items():
            done = [each for each in run if each.spent <= spent]
            before, now = done[max(len(done) - 2, 0)], done[-1]
            ax = figures[title].axes[0]
            steps = np.stack([before.x, now.x, np.full_like(now.x, np.nan)], axis=1)
            ax.plot(*steps.reshape(-1, 2).T, color=colours[title], lw=1, alpha=0.6)
            ax.plot(*now.x.T, **PARTICLE, color=colours[title])
            ax.plot(*now.trials.T, **TRIAL)
            ax.plot(*now.leader, **LEADER)
            if overlay:
                overlay(ax, title, before, now)
            costs.append(f"{-now.leader_fitness:.3f} ({title})")
        return Frame([*figures.values()], f"Lowest cost so far: {'; '.join(costs)}.")

    # The run with the most iterations sets the pace, so that none is skipped.
    moments = [each.spent for each in max(runs.values(), key=len)]
    first = moments[round(start * (len(moments) - 1))]
    control = slider("evaluations", moments, first, play=True)
    explore(draw, {"spent": control}, alt=[f"{title}: {alt}" for title in runs])
