"""Swarms on a two-dimensional landscape, where every particle can be seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.optimize import OptimizeResult

from swarmbook.chapters.trace import Iteration, trace
from swarmbook.display.explore import Frame, explore, freeze, player
from swarmbook.display.notebook import significant
from swarmbook.display.style import GREY, HALF, INK, YELLOW, Style, colour, figure, legend_below
from swarmfs.optimizers import Optimizer
from swarmfs.optimizers.base import Floats
from swarmfs.search import minimize

BOX = (-5.0, 5.0)
SQUARE = (3.7, 4.1)
"""Inches of a landscape panel, with room for a title and a legend."""
KEY = "The legend of the maps above."

# Keywords for `ax.plot(*points.T, **STYLE)`. The leader lies under the particles that reach it.
PARTICLE: Style = {"ls": "", "marker": "o", "ms": 7, "mec": "white", "mew": 0.8, "zorder": 4}
LEADER: Style = {"ls": "", "marker": "*", "ms": 20, "mfc": YELLOW, "mec": INK, "zorder": 3}
TRIAL: Style = {"ls": "", "marker": "D", "ms": 6, "mfc": "white", "mec": INK, "zorder": 5}
OPTIMUM: Style = {"ls": "", "marker": "P", "ms": 6.5, "mfc": "white", "mec": INK, "mew": 0.7}
RING: Style = {"ls": "", "marker": "o", "ms": 13, "mfc": "none", "mec": INK, "zorder": 6}
CLOUD: Style = {"ls": "", "marker": "o", "ms": 2.6, "color": INK, "alpha": 0.55, "mew": 0}

# The next valleys' floors cost 0.4, so the two darkest shades belong to the deepest alone.
_LEVELS = [0, 0.2, 0.39, 0.8, 1.4, 2.2, 3.2, 5, 30]
_SHADES = ["#2A1458", "#4B2E91", "#9C90C8", "#B4ABD6", "#C8C1E1", "#D9D4EA", "#E7E4F2", "white"]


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

    def in_deepest(self, points: Floats) -> np.ndarray | np.bool_:
        """Whether each point lies in the valley of the optimum."""
        return (np.abs(points - self.optimum) < 1).all(axis=-1)

    def search(self, max_evaluations: int, seed: int) -> Callable[..., OptimizeResult]:
        """Return `minimize` on this landscape, lacking only its ``optimizer=``."""
        search = partial(minimize, self, [BOX] * 2, vectorized=True)
        return partial(search, max_evaluations=max_evaluations, random_state=seed)

    def run(self, optimizer: Optimizer, max_evaluations: int, seed: int) -> list[Iteration]:
        """Search the landscape, and return every iteration."""
        return trace(optimizer, self.search(max_evaluations, seed))

    def plot(self, title: str = "", *, bare: bool = False) -> tuple[Figure, Axes]:
        """Return a new map: darker is lower, and a dashed circle rings the deepest valley.

        Two `bare` maps, which have no axes, can share a phone's width.
        """
        fig, ax = figure((HALF, HALF + 0.3) if bare else SQUARE)
        ticks = np.linspace(*BOX, 161)
        cost = self(np.dstack(np.meshgrid(ticks, ticks)))
        ax.contourf(ticks, ticks, cost, levels=_LEVELS, colors=_SHADES)
        if self.ripple:
            ax.add_patch(Circle(self.optimum, 0.95, fill=False, ec=_SHADES[0], lw=1.3, ls="--"))
        ax.plot(*self.optimum, **OPTIMUM)
        edge = (BOX[0] - 0.25, BOX[1] + 0.25)
        ax.set(xlim=edge, ylim=edge, aspect="equal")
        ax.set(xticks=[], yticks=[]) if bare else ax.set(xlabel="$x_1$", ylabel="$x_2$")
        ax.set_title(title, fontsize=14 if bare else 11)
        ax.spines[:].set_visible(True)
        ax.grid(False)
        return fig, ax


def key_figure(styles: Mapping[str, Style]) -> Figure:
    """Return a frozen figure that is only a legend, for bare maps to share."""
    fig, ax = figure((5.4, 0.62))
    ax.remove()
    legend_below(fig, styles, columns=3)
    return freeze(fig)


def standings(costs: Mapping[str, float]) -> str:
    """A caption that gives each search's lowest cost so far, and says which of two leads."""
    shown = {name: significant(cost) for name, cost in costs.items()}
    listed = ", ".join(f"{cost} ({name})" for name, cost in shown.items())
    if len(costs) == 1:
        return f"Lowest cost so far: {listed}."
    ahead = min(costs, key=costs.__getitem__) if len({*shown.values()}) > 1 else "neither"
    return f"Lowest cost so far: {listed}.\nIn the lead: {ahead}."


def animate(
    optimizers: Mapping[str, Optimizer],
    *,
    alt: str,
    max_evaluations: int = 240,
    seed: int = 0,
    landscape: Valleys | None = None,
    overlay: Callable[[Axes, str, Iteration, Iteration], None] | None = None,
    legend: Mapping[str, Style] | None = None,
) -> list[list[Iteration]]:
    """Play swarms side by side on a landscape, at equal numbers of evaluations. Return their runs.

    Parameters
    ----------
    optimizers : dict
        One or two optimisers by title. Eight particles or so are easiest to follow.
    alt : str
        What the animation shows.
    max_evaluations, seed, landscape
        The search.
    overlay : callable, optional
        ``overlay(ax, title, before, now)`` plots more on each frame, from two iterations.
    legend : dict, optional
        Legend entries for the overlay: each label's `plot` keywords.
    """
    landscape = landscape or Valleys()
    runs = {title: landscape.run(each, max_evaluations, seed) for title, each in optimizers.items()}
    colours = {title: colour(type(each).__name__) for title, each in optimizers.items()}
    maps = {title: freeze(landscape.plot(title, bare=True)[0]) for title in runs}
    shade = GREY if len({*colours.values()}) > 1 else next(iter(colours.values()))
    styles = {"particle": PARTICLE | {"color": shade}, "its last move": {"color": shade, "lw": 1}}
    styles |= {"leader": LEADER | {"ms": 14}, "optimum": OPTIMUM}
    if any(len(run[-1].trials) for run in runs.values()):
        styles["trial"] = TRIAL
    key = key_figure({**styles, **(legend or {})})

    def draw(spent: int) -> Frame:
        costs = {}
        for title, run in runs.items():
            done = [each for each in run if each.spent <= spent]
            before, now = done[max(len(done) - 2, 0)], done[-1]
            ax = maps[title].axes[0]
            steps = np.stack([before.x, now.x, np.full_like(now.x, np.nan)], axis=1)
            ax.plot(*steps.reshape(-1, 2).T, color=colours[title], lw=1, alpha=0.7)
            ax.plot(*now.x.T, **PARTICLE, color=colours[title])
            ax.plot(*now.trials.T, **TRIAL)
            ax.plot(*now.leader, **LEADER)
            if overlay:
                overlay(ax, title, before, now)
            costs[title] = -now.leader_fitness
        return Frame([*maps.values(), key], standings(costs))

    # The run with the most iterations sets the pace, so that none is skipped.
    moments = [each.spent for each in max(runs.values(), key=len)]
    alts = [*(f"{title}: {alt}" for title in runs), KEY]
    explore(draw, {"spent": player("evaluations", moments)}, alt=alts)
    return [*runs.values()]
