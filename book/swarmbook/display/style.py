"""The book's one figure style. Importing this module applies it to matplotlib.

Figures are narrow and their type is large, so that they stay readable when a phone shrinks
them. They keep a white ground, so that a colour means the same in light and dark mode.
"""

import base64
import io
import logging
import zlib
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import quote

import matplotlib as mpl
import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from noto_cjk_sans_otc import FONT_PATH
from PIL import Image

Style = dict[str, Any]
"""Keywords for ``ax.plot``."""

WIDE = (5.4, 3.3)
"""Inches of a figure that stands alone."""
PANEL = (3.7, 3.0)
"""Inches of a figure shown beside another. On a phone, panels stack."""
HALF = 3.2
"""Inches across a figure so plain that two can share a phone's width."""
DPI = 160
_SCREEN_DPI = 96

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, YELLOW = "#CC79A7", "#56B4E9", "#F0E442"
INK, GREY, PALE = "#222222", "#808080", "#E4E4E4"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)

_COLOURS = {
    "pso": BLUE,
    "psova1": VERMILION,
    "psova2": GREEN,
    "rank-refine": PURPLE,
    "selector": GREEN,
    "filter": ORANGE,
    "sfe": SKY,
    "random": GREY,
    "random search": GREY,
    "all": INK,
    "all features": INK,
    # The rest come from Paul Tol's schemes. No palette keeps 25 colours apart: label them too.
    "sfe-pso": "#225555",
    "de": "#332288",
    "sca": "#88CCEE",
    "da": "#44AA99",
    "gwo": "#117733",
    "cso": "#999933",
    "hpso-ssm": "#DDCC77",
    "bpso": "#CC6677",
    "mbpso": "#882255",
    "catfish-bpso": "#AA4499",
    "gpso": "#6699CC",
    "mpsoelm": "#004488",
    "mfopso": "#997700",
    "bbpsova": "#994455",
    "alpso": "#EE99AA",
    "abc": "#EECC66",
    "sga": "#EE8866",
    "mu-plus-lambda": "#666633",
    "woa": "#33BBEE",
    "jaya": "#663333",
}
_SPARE = (PURPLE, "#EE3377", "#AA3377", "#BBCC33", "#77AADD", "#EE7733", "#009988")

fontManager.addfont(str(FONT_PATH))  # for a column named in Chinese, Japanese or Korean
logging.getLogger("matplotlib.font_manager").addFilter(  # it has no bold face, which is no matter
    lambda record: "Noto Sans CJK" not in record.getMessage()
)
mpl.rcParams.update(
    {
        "figure.figsize": WIDE,
        "figure.facecolor": "white",
        "figure.constrained_layout.use": True,
        "font.family": ["DejaVu Sans", "Noto Sans CJK JP"],
        "font.size": 11,
        "text.color": INK,
        "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.labelcolor": INK,
        "axes.edgecolor": GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#EEEEEE",
        "xtick.labelsize": 10,
        "ytick.labelsize": 10,
        "legend.fontsize": 10,
        "legend.frameon": False,
        "legend.handlelength": 1.4,
        "legend.columnspacing": 1.0,
        "legend.handletextpad": 0.5,
        "lines.linewidth": 2,
        "image.cmap": "cividis",
        "svg.hashsalt": "swarmfs",  # so that the same marks give the same text
    }
)


def colour(method: str) -> str:
    """Return the colour of an optimiser or yardstick, the same in every figure.

    Letter case does not matter. A name without a colour of its own gets a spare one that
    depends on the name alone.

    Examples
    --------
    >>> colour("PSO"), colour("all features") == colour("all_features")
    ('#0072B2', True)
    """
    name = method.lower().replace("_", " ")
    return _COLOURS.get(name) or _SPARE[zlib.crc32(name.encode()) % len(_SPARE)]


def literal(text: object) -> str:
    r"""Make a user's text safe as a label: ``$`` starts no formula, ``_`` hides no legend entry.

    Examples
    --------
    >>> print(literal("price in $"))
    price in \$
    """
    escaped = str(text).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if escaped.startswith("_") else escaped


def figure(size: tuple[float, float] = WIDE, **subplots: Any) -> tuple[Figure, Any]:
    """Return a new figure and its axes, like ``plt.subplots``, with nothing to close after."""
    fig = Figure(figsize=size, dpi=DPI)
    FigureCanvasAgg(fig)
    return fig, fig.subplots(**subplots)


def legend_below(fig: Figure, styles: Mapping[str, Style], columns: int = 2) -> None:
    """Put a legend under a figure, from each label's `plot` keywords."""
    handles = [Line2D([], [], **style) for style in styles.values()]
    fig.legend(handles, [*styles], loc="outside lower center", ncols=columns)


def png(fig: Figure) -> str:
    """Render a figure as a 256-colour PNG, a third of the usual size, in base64."""
    fig.set_dpi(DPI)
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    file = io.BytesIO()
    pixels.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def source(picture: str, marks: str = "") -> str:
    """Return an image's attributes, for a PNG in base64 and the SVG of any marks on top of it."""
    address, look = f"data:image/png;base64,{picture}", "max-width:100%;height:auto"
    if marks:
        look += f";background:url({address}) 0 0 / 100% 100%"
        address = f"data:image/svg+xml,{quote(marks)}"
    return f'style="{look}" src="{address}"'


def images(figures: Sequence[Figure], sources: Sequence[str], alt: str | Sequence[str]) -> str:
    """Return HTML that sets figures side by side, or stacked where there is no room.

    `sources` has what `source` returns for each.
    """
    alts = [alt] if isinstance(alt, str) else alt
    if len(alts) != len(figures):
        raise ValueError(f"Give one alt text per figure: got {len(alts)} for {len(figures)}.")
    tags = (
        f'<img alt="{escape(text)}" width="{fig.get_figwidth() * _SCREEN_DPI:.0f}" {each}>'
        for fig, each, text in zip(figures, sources, alts, strict=True)
    )
    return f'<div class="panels">{"".join(tags)}</div>'


def show(*figures: Figure, alt: str | Sequence[str]) -> None:
    """Display figures, each with a text for readers who cannot see it.

    Parameters
    ----------
    *figures : Figure
        One figure, or several of size `PANEL`.
    alt : str or list of str
        What each figure shows, in a sentence.
    """
    for fig in figures:
        plt.close(fig)  # or a notebook would show one made by pyplot a second time
    pictures = [png(fig) for fig in figures]
    bundle = {
        "text/html": images(figures, [*map(source, pictures)], alt),
        "image/png": pictures[0],
        "text/plain": alt if isinstance(alt, str) else " ".join(alt),
    }
    display(bundle, raw=True)
