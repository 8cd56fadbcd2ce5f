"""Positions and the feature masks that they stand for."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmbook.display.style import BLUE, GREY, INK, PALE, VERMILION, Style, figure, legend_below
from swarmfs.fitness.subsets import DEFAULT_ENCODING, ENCODINGS, Masks
from swarmfs.optimizers.base import Floats

ENCODING = ENCODINGS[DEFAULT_ENCODING]
"""The box and threshold that the book's searches use."""

# By (selected before, selected now). Shapes repeat what the colours say.
_CELLS: dict[tuple[bool, bool], tuple[str, Style]] = {
    (True, True): ("selected", {"marker": "s", "color": INK}),
    (False, False): ("left out", {"marker": "s", "color": PALE}),
    (False, True): ("added", {"marker": "^", "color": BLUE}),
    (True, False): ("dropped", {"marker": "v", "color": VERMILION}),
}


def mask_figure(labels: list[str], n_features: int, *, changes: bool = True) -> tuple[Figure, Axes]:
    """Return empty axes for `draw_masks`: a row per label and a column per feature, up to 60."""
    fig, ax = figure((5.4, 1.05 + 0.27 * len(labels)))
    ax.set(xlim=(0.3, n_features + 0.7), ylim=(len(labels) - 0.5, -0.5), xlabel="feature")
    ax.set_yticks(range(len(labels)), labels)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    cells = [*_CELLS.values()][: 4 if changes else 2]
    legend_below(fig, {name: style | {"ls": ""} for name, style in cells}, columns=4)
    return fig, ax


def draw_masks(ax: Axes, masks: Masks, reference: Masks | None = None) -> None:
    """Plot masks on the axes of `mask_figure`, marking how each differs from `reference`."""
    masks = np.asarray(masks, bool)
    before = masks if reference is None else reference
    size = min(9, 250 / masks.shape[1])
    for (was, now), (_, style) in _CELLS.items():
        row, feature = np.nonzero((before == was) & (masks == now))
        ax.plot(feature + 1, row, ls="", ms=size * (1 if was == now else 1.2), mew=0, **style)


def plot_masks(masks: Mapping[str, Masks], reference: Masks | None = None) -> Figure:
    """Return a figure of named masks, marking what each adds to and drops from `reference`."""
    rows = np.array([*masks.values()])
    fig, ax = mask_figure([*masks], rows.shape[1], changes=reference is not None)
    draw_masks(ax, rows, reference)
    return fig


def position_figure(n_features: int) -> tuple[Figure, Axes]:
    """Return empty axes for `draw_move`: the box, and the threshold above which a feature is in."""
    fig, ax = figure()
    margin = 0.05 * (ENCODING.high - ENCODING.low)
    ax.axhspan(ENCODING.threshold, ENCODING.high + margin, color=BLUE, alpha=0.07, lw=0)
    ax.axhline(ENCODING.threshold, color=INK, lw=1, ls="--")
    ax.set(xlim=(0.3, n_features + 0.7), ylim=(ENCODING.low - margin, ENCODING.high + margin))
    ax.set(xlabel="feature", ylabel="position")
    ax.grid(False)
    styles: dict[str, Style] = {
        "before": {"ls": "", "marker": "o", "ms": 4, "mfc": "white", "mec": GREY},
        "after": {"ls": "", "marker": "o", "ms": 4, "color": INK},
        **{name: style | {"ls": ""} for name, style in [*_CELLS.values()][2:]},
        "threshold": {"color": INK, "lw": 1, "ls": "--"},
    }
    legend_below(fig, styles, columns=5)
    return fig, ax


def draw_move(ax: Axes, before: Floats, after: Floats) -> None:
    """Plot how a position moved on the axes of `position_figure`, marking features that flip."""
    feature = np.arange(1, len(before) + 1)
    stems = np.column_stack([before, after, np.full(len(before), np.nan)])
    ax.plot(feature.repeat(3), stems.ravel(), color=GREY, lw=1)
    ax.plot(feature, before, "o", ms=4, mfc="white", mec=GREY)
    was, now = ENCODING.select(before), ENCODING.select(after)
    ax.plot(feature[was == now], after[was == now], "o", ms=4, color=INK)
    for change in (False, True), (True, False):
        flips = (was == change[0]) & (now == change[1])
        ax.plot(feature[flips], after[flips], ls="", ms=9, **_CELLS[change][1])
