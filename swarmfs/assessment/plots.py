"""An assessment's figures, drawn on axes that the caller gives. Only this file needs matplotlib."""

from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

OWN, OTHER, INK = "#009E73", "#808080", "#222222"


def draw_scores(result: Any, ax: Axes) -> None:
    """Each method's held-out score with its interval, beside the score that its search saw."""
    summary = result.summary.dropna(subset="score")
    rows, colours = range(len(summary)), [OWN] + [OTHER] * (len(summary) - 1)
    ax.hlines(rows, summary["low"], summary["high"], colors=colours)
    ax.scatter(summary["score"], rows, 50, colours, zorder=3, label="held out, 95% interval")
    ax.plot(summary["search_score"], rows, "x", color=INK, zorder=4, label="search score")
    labels = [f"{method} ({size:,.0f})" for method, size in summary["n_features"].items()]
    ax.set_yticks(rows, labels, parse_math=False)
    ax.set(xlabel=result.score_name, ylabel="method (features)", ylim=(len(summary) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)


def draw_sizes(result: Any, ax: Axes) -> None:
    """The held-out score against the mean number of features, at each cap and for each method."""
    curve, summary = result.by_size.sort_values("n_features"), result.summary
    ax.fill_between(curve["n_features"], curve["low"], curve["high"], color=OWN, alpha=0.15, lw=0)
    ax.plot(curve["n_features"], curve["score"], ".-", color=OWN, label="by size, 95% interval")
    marked = summary.drop(["filter", "random search", "no features"], errors="ignore")
    for (method, row), marker in zip(marked.dropna(subset="score").iterrows(), cycle("*s^DvP<>X")):
        point, label = (max(row["n_features"], 1), row["score"]), str(method).replace("$", r"\$")
        ax.plot(*point, marker, label=label, color=INK, mfc="none", ms=12 if marker == "*" else 7)
    ax.axhline(summary.loc["no features", "score"], color=OTHER, ls=":", label="no features")
    ax.set(xscale="log", xlabel="features", ylabel=f"held-out {result.score_name}")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
