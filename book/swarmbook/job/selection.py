"""Figures of a fitted selector and of its assessment."""

import textwrap
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from swarmbook.display.style import GREY, INK, PANEL, WIDE, colour, figure, literal

if TYPE_CHECKING:
    from swarmfs.assessment import Assessment
    from swarmfs.selector import SwarmSelector

CHOSEN = colour("selector")
# What each figure shows, for a reader who cannot see it.
CONVERGENCE = "The search score of each subset tried, and the best so far, by evaluation."
FRONT = "The search score against the number of features, with the best at each size."
SCORES = "Each method's held-out score with its interval, beside its search score."
FREQUENCY = "The share of the outer folds that selected each of the commonest features."


def plot_convergence(selector: "SwarmSelector") -> Figure:
    """The search score of the subsets tried, and of the best so far."""
    history = selector.history_
    fig, ax = figure(PANEL)
    _plot_tried(ax, history, "evaluation")
    ax.step(history["evaluation"], history["best_score"], where="post", color=CHOSEN)
    ax.set(title="Best score so far", xlabel="evaluations", ylabel="search score")
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    return fig


def plot_front(selector: "SwarmSelector") -> Figure:
    """The search score against size: the subsets tried, the front, and the one chosen."""
    history, front = selector.history_, selector.front_
    fig, ax = figure(PANEL)
    _plot_tried(ax, history, "n_features")
    ax.step(front["n_features"], front["score"], "o-", where="post", ms=4, color=CHOSEN)
    chosen = selector.support_.sum(), selector.search_score_
    ax.plot(*chosen, "*", ms=12, color=INK, label="chosen")
    ax.set(title="Score against size", xlabel="features", ylabel="search score")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.legend(loc="lower right")
    return fig


def _plot_tried(ax: Axes, history: pd.DataFrame, x: str) -> None:
    tried = history[history["score"] >= history["score"].quantile(0.01)]  # a few squash the rest
    ax.plot(tried[x], tried["score"], ".", ms=2, color="#BBBBBB")


def plot_assessment(assessment: "Assessment") -> Figure:
    """Each method's held-out score with its interval, beside the score that its search saw."""
    summary = assessment.summary
    fig, ax = figure((WIDE[0], 3.0))
    for row, (method, scores) in enumerate(summary.iterrows()):
        ax.plot(scores[["low", "high"]], [row, row], color=colour(method))
        ax.plot(scores["score"], row, "o", ms=8, color=colour(method))
    ax.plot([], [], "o-", color=INK, label="held out, 95% interval")
    ax.plot(summary["search_score"], range(len(summary)), "x", color=INK, label="search score")
    labels = [f"{method} ({size:,.0f})" for method, size in summary["n_features"].items()]
    ax.set_yticks(range(len(summary)), labels)
    ax.set(xlabel=literal(assessment.score_name), ylim=(len(summary) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_ylabel("method (features)")
    fig.legend(loc="outside upper center", ncols=2)
    return fig


def plot_frequency(assessment: "Assessment", chosen: Collection[str] = (), n: int = 15) -> Figure:
    """How often the `n` commonest features were selected. Those in `chosen` are marked."""
    top = assessment.frequency.sort_values(ascending=False, kind="stable").head(n)
    top = top[top > 0]
    fig, ax = figure((WIDE[0], 1.1 + 0.22 * len(top)))
    marked = np.array([name in chosen for name in top.index])
    rows = np.arange(len(top))
    ax.barh(rows[marked], top[marked], color=CHOSEN, label="in the final subset")
    ax.barh(rows[~marked], top[~marked], color="white", edgecolor=GREY, label="not in it")
    ax.set_yticks(rows, [literal(_shortened(name)) for name in top.index])
    ax.set(xlabel="outer folds that selected it", xlim=(0, 1), ylim=(len(top) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", visible=False)
    if marked.any() and not marked.all():
        fig.legend(loc="outside upper center", ncols=2)
    return fig


def _shortened(name: object, width: int = 26) -> str:
    """One line, cut in the middle: long names tend to differ at their ends."""
    text = textwrap.fill(str(name), 10**6)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
