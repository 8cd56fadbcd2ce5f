"""Plots that compare methods: dots with intervals, convergence, ranks, and size against score."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from swarmbook.comparison.statistics import critical_difference, ranks
from swarmbook.display.style import GREY, INK, PALE, PANEL, WIDE, colour, figure, literal

MARKERS = "osD^vPX*<>"
DASHES = ("-", "--", "-.", ":")
_BELOW: dict[str, Any] = {"loc": "outside lower center", "fontsize": 9}


def _colour(method: str) -> str:
    """A variant takes its optimiser's colour."""
    return colour(method if method == "all features" else re.split("[ ,]", method)[0])


def _listing(
    labels: Sequence[str], width: float, title: str, xlabel: str, legend: bool = False
) -> tuple:
    """A figure with one line per label, from the top down.

    A page holds dozens of these, so margins are worked out here and labels are plain text:
    automatic layout and ticks are slow.
    """
    below, above, n = 0.55 + 0.25 * legend, 0.35, len(labels)
    height = below + above + 0.165 * n + 0.1
    fig, ax = figure((width, height))
    place = {"transform": ax.get_yaxis_transform(), "ha": "right", "va": "center", "fontsize": 9}
    texts = [ax.text(-0.02, y, literal(label), **place) for y, label in enumerate(labels)]
    left = max(text.get_window_extent().width for text in texts) / fig.dpi + 0.15
    fig.set_layout_engine("none")
    start = min(left / width, 0.7)
    ax.set_position((start, below / height, 0.95 - start, 1 - (below + above) / height))
    ax.set(ylim=(n - 0.4, -0.6), yticks=[], xlabel=xlabel)
    ax.hlines(range(n), 0, 1, "#EEEEEE", linewidth=0.8, transform=place["transform"], zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    fig.text(0.02, 1 - 0.25 / height, literal(title), fontsize=11, fontweight="bold")
    return fig, ax


def dot_plot(table: pd.DataFrame, title: str, xlabel: str, *, width: float = PANEL[0]) -> Figure:
    """A dot per `method` at its `mean`.

    Where the table has them, `low` and `high` draw an interval, `paper` draws a cross, and
    `label` names the line.
    """
    printed = "paper" in table and table["paper"].notna().any()
    fig, ax = _listing([*table.get("label", table["method"])], width, title, xlabel, printed)
    y, colours = np.arange(len(table)), [*map(_colour, table["method"])]
    if "low" in table:
        ax.hlines(y, table["low"], table["high"], colors=colours, linewidth=1.4)
        if table["low"].min() < 0:
            ax.axvline(0, color=INK, linewidth=0.8)
    ax.scatter(table["mean"], y, 26, colours, zorder=3, label="ours")
    if printed:
        ax.scatter(table["paper"], y, 26, INK, "x", linewidths=1.2, zorder=4, label="the paper's")
        legend = fig.legend(ncols=2, loc="lower center", fontsize=9, borderaxespad=0)
        legend.legend_handles[0].set_color(GREY)
    return fig


def rank_diagram(means: pd.DataFrame, title: str) -> Figure:
    """A critical-difference diagram: a bar joins methods that Nemenyi's test cannot tell apart."""
    rank = ranks(means).mean().sort_values(kind="stable")
    gap = critical_difference(len(rank), len(means))
    xlabel = f"mean rank, 1 is best (critical difference {gap:.1f})"
    fig, ax = _listing([*rank.index], WIDE[0], title, xlabel)
    ax.scatter(rank, range(len(rank)), 30, [*map(_colour, rank.index)], zorder=3)
    ax.set_xlim(0.5, len(rank) + 0.5)
    ax.set_xticks(range(1, len(rank) + 1, 1 + len(rank) // 12))
    ends, starts = np.unique(np.searchsorted(rank, rank + gap) - 1, return_index=True)
    joined = ends > starts
    places = len(rank) * (1 + 0.025 * np.arange(joined.sum())) + 0.4
    ax.vlines(places, starts[joined] - 0.2, ends[joined] + 0.2, color=INK, linewidth=2.5)
    ax.set_xlim(right=len(rank) * (1 + 0.025 * joined.sum()) + 0.6)
    return fig


def convergence_plot(rows: pd.DataFrame, featured: Collection[str], title: str) -> Figure:
    """Mean best fitness so far. Featured methods are named, and show their mean's 95% band."""
    fig, ax = figure((PANEL[0], 3.5))
    shown = 0
    for method, runs in rows.dropna(subset="curve").groupby("method", sort=False):
        curves = np.stack([*runs["curve"]])
        x, mean = np.linspace(0, 1, curves.shape[1] + 1)[1:], curves.mean(axis=0)
        if method not in featured:
            ax.plot(x, mean, color="#C8C8C8", linewidth=0.8, zorder=1)
            continue
        style, margin = {"color": _colour(method)}, 1.96 * pd.DataFrame(curves).sem()
        ax.plot(x, mean, DASHES[shown % 4], label=literal(method), **style)
        ax.fill_between(x, mean - margin, mean + margin, alpha=0.15, linewidth=0, **style)
        shown += 1
    ax.set(title=literal(title), xlabel="budget spent", ylabel="best fitness so far")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if shown:
        fig.legend(ncols=3, **_BELOW)
    return fig


def scatter_plot(
    table: pd.DataFrame, x: str, y: str, featured: Sequence[str], title: str, **axes: object
) -> Figure:
    """A point per row. A featured `method` has its own colour and marker; the rest are grey."""
    fig, ax = figure((PANEL[0], 3.6))
    others = table[~table["method"].isin(featured)]
    ax.scatter(others[x], others[y], 16, "#B8B8B8", label="others" if len(others) else None)
    for marker, method in zip(MARKERS, featured, strict=False):
        if len(points := table[table["method"] == method]):
            ax.scatter(points[x], points[y], 36, _colour(method), marker, label=literal(method))
    ax.set(**{"title": literal(title), "xlabel": x, "ylabel": y, **axes})
    fig.legend(ncols=3, **_BELOW)
    return fig


def box_plot(table: pd.DataFrame, column: str, title: str, xlabel: str) -> Figure:
    """A box per `method`, over the data sets."""
    values = table.dropna(subset=column).groupby("method", sort=False)[column].agg(list)
    fig, ax = _listing([*values.index], PANEL[0], title, xlabel)
    for y, (method, each) in enumerate(values.items()):
        ax.boxplot(
            each,
            positions=[y],
            widths=0.65,
            orientation="horizontal",
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": PALE, "edgecolor": _colour(method)},
            medianprops={"color": INK},
            flierprops={"markersize": 3},
        )
    return fig


def rank_lines(table: pd.DataFrame, title: str) -> Figure:
    """Each column's mean rank at each checkpoint of the search."""
    fig, ax = figure((WIDE[0], 3.8))
    for marker, (method, rank) in zip(MARKERS, table.items(), strict=False):
        ax.plot(
            rank.to_numpy(),
            marker=marker,
            markersize=5,
            linewidth=1.4,
            color=_colour(method),
            label=method,
        )
    ax.set_xticks(range(len(table)), table.index)
    ax.set(title=title, xlabel="budget spent, %", ylabel="mean rank, 1 is best")
    ax.invert_yaxis()
    fig.legend(ncols=4, **_BELOW)
    return fig


def gain_map(tests: pd.DataFrame, title: str) -> Figure:
    """`tests_within_sets` as a grid: colour is the gain, and marks tell which tests find it."""
    sets, rivals = (pd.Index(tests[column].unique()) for column in ("dataset", "optimizer"))
    fig, ax = figure((WIDE[0], 2.3 + 0.21 * len(sets)))
    x, y = rivals.get_indexer(tests["optimizer"]), sets.get_indexer(tests["dataset"])
    gains = np.full((len(sets), len(rivals)), np.nan)
    gains[y, x] = 100 * tests["gain"]
    image = ax.imshow(gains, cmap="RdBu", vmin=-8, vmax=8, aspect="auto")
    for column, label, size, marker, fill in (
        ("p", "rank sum", 7, "o", INK),
        ("p_holm", "after Holm", 48, "o", "none"),
        ("p_paired", "Nadeau–Bengio", 125, "s", "none"),
    ):
        found = (tests[column] < 0.05).to_numpy()
        ax.scatter(
            x[found], y[found], size, fill, marker, edgecolors=INK, linewidths=0.8, label=label
        )
    ax.set_xticks(range(len(rivals)), map(literal, rivals), rotation=90, fontsize=9)
    ax.set_yticks(range(len(sets)), map(literal, sets), fontsize=9)
    ax.grid(False)
    fig.suptitle(literal(title), x=0.02, ha="left", fontsize=11, fontweight="bold")
    fig.colorbar(image, label="gain, points", extend="both", aspect=25)
    fig.legend(ncols=3, title="p < 0.05 by", title_fontsize=9, **_BELOW)
    return fig
