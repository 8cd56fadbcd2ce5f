"""Cheap frames for `explore`: axes are rendered once, and each frame adds only its own marks.

A whole figure takes about 100 ms and 20 kB. The marks of one frame, as SVG over a frozen
figure's PNG, take a few milliseconds and compress to a few hundred bytes.
"""

import io
import re
from weakref import WeakKeyDictionary

from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from swarmbook.display.style import DPI, png

# Each frozen figure's PNG, and the ids of the artists in it.
_FROZEN: WeakKeyDictionary[Figure, tuple[str, set[int]]] = WeakKeyDictionary()
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def freeze(fig: Figure) -> Figure:
    """Fix a figure as it stands, to be the backdrop of many frames, and return it.

    Set limits, labels and legends first. What a `draw` function later plots on its axes belongs
    to that frame alone.
    """
    picture = png(fig)
    fig.set_layout_engine("none")
    for ax in fig.axes:
        ax.set_autoscale_on(False)
    _FROZEN[fig] = picture, {id(artist) for ax in fig.axes for artist in ax.get_children()}
    wipe(fig)
    return fig


def _marks(fig: Figure) -> list[Artist]:
    if fig not in _FROZEN:
        return []
    added = (a for ax in fig.axes for a in ax.get_children() if id(a) not in _FROZEN[fig][1])
    return sorted(added, key=Artist.get_zorder)


def wipe(fig: Figure) -> None:
    """Remove what was plotted on a figure since it was frozen, and restart its colour cycle."""
    for artist in _marks(fig):
        artist.remove()
    for ax in fig.axes:
        ax.set_prop_cycle(None)


def layers(fig: Figure) -> tuple[str, str]:
    """Return a figure's PNG in base64, and the SVG of its marks, empty if it is not frozen."""
    if fig not in _FROZEN:
        return png(fig), ""
    file = io.StringIO()
    fig.set_dpi(72)  # SVG is measured in points
    renderer = RendererSVG(*fig.bbox.size, file, image_dpi=DPI, metadata=_NO_METADATA)
    for artist in _marks(fig):
        artist.draw(renderer)
    renderer.finalize()
    svg = file.getvalue()
    svg = svg[svg.index("<svg") :]
    # Two decimals of a point are plenty. Scale factors and opacities, below 1, keep theirs.
    svg = re.sub(r"(?<![\d.])([1-9]\d*\.\d\d)\d+", r"\1", " ".join(svg.split()))
    return _FROZEN[fig][0], svg
