"""One figure with controls, for the built book, for JupyterLab and for a static viewer."""

import base64
import gzip
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files
from itertools import product
from typing import Any, Literal

import ipywidgets as widgets
from IPython.display import display
from matplotlib.figure import Figure

from swarmbook.display.layers import freeze, layers, wipe
from swarmbook.display.style import images, png

__all__ = ["Control", "Frame", "choice", "explore", "freeze", "slider", "switch"]

Options = Iterable[Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Control:
    """A control of `explore`. Make one with `slider`, `switch` or `choice`."""

    kind: Literal["slider", "player", "switch", "choice"]
    label: str
    options: Mapping[str, Any]
    start: int


@dataclass(frozen=True)
class Frame:
    """What `draw` returns: one figure or several, and a caption in plain text.

    In a list of figures, ``(plot, *arguments)`` stands for the figure that this call returns.
    However many frames name the same call, it is stored from one drawing.
    """

    figures: Figure | Sequence[Figure | tuple]
    caption: str = ""

    @property
    def panels(self) -> Sequence[Figure | tuple]:
        return [self.figures] if isinstance(self.figures, Figure) else self.figures

    @property
    def caption_html(self) -> str:
        return escape(self.caption).replace("\n", "<br>")


def _control(kind: Any, label: str, options: Options, default: Any) -> Control:
    named = options if isinstance(options, Mapping) else {str(each): each for each in options}
    return Control(kind, label, named, 0 if default is ... else [*named.values()].index(default))


def slider(label: str, options: Options, default: Any = ..., *, play: bool = False) -> Control:
    """A slider over values, or over a dict of label: value. `play` adds a play button."""
    return _control("player" if play else "slider", label, options, default)


def choice(label: str, options: Options, default: Any = ...) -> Control:
    """A drop-down list of values, or of a dict of label: value."""
    return _control("choice", label, options, default)


def switch(label: str, default: bool = True) -> Control:
    """A check box."""
    return _control("switch", label, [False, True], default)


def explore(
    draw: Callable[..., Frame],
    controls: Mapping[str, Control],
    *,
    alt: str | Sequence[str],
    live: Callable[..., Frame] | None = None,
    precompute: bool = True,
    css_class: str = "",
) -> None:
    """Display a figure that follows its controls, with or without a kernel.

    The one output holds ipywidgets for JupyterLab, a player with every frame for the built book,
    and the first frame as a picture for other viewers.

    Parameters
    ----------
    draw : callable
        Takes each control's value by name and returns a `Frame`. For more than a dozen frames,
        plot on figures that went through `freeze`.
    controls : dict of Control
    alt : str or list of str
        What each figure shows.
    live : callable, optional
        Replaces `draw` when a widget is moved in JupyterLab.
    precompute : bool
        If false, a viewer with no kernel gets the first frame alone.
    css_class : str
        A further class for the element that holds controls and figure.
    """
    first = draw(**_state(controls, [control.start for control in controls.values()]))
    still, picture = _still(first, alt)
    inputs = player = ""
    if precompute:
        inputs = "".join(map(_input, controls.values()))
        script = files(__package__).joinpath("explore.js").read_text("utf-8")
        player = f' oninput="{escape(script)}" data-frames="base64,{_frames(draw, controls)}"'
    html = (
        f'<div class="explore {css_class} tex2jax_ignore mathjax_ignore"{player}>'
        f'<div style="display:flex;flex-wrap:wrap;gap:0.5em 1.3em">{inputs}</div>{still}</div>'
    )
    widget = _widget(live or draw, controls, alt, still).add_class(css_class or "explore")
    bundle = {"text/html": html, "image/png": picture, "text/plain": first.caption or "A figure."}
    display(widget._repr_mimebundle_() | bundle, raw=True)


def _state(controls: Mapping[str, Control], positions: Iterable[int]) -> dict[str, Any]:
    pairs = zip(controls.items(), positions, strict=True)
    return {name: [*control.options.values()][at] for (name, control), at in pairs}


def _drawn(panel: Figure | tuple) -> Figure:
    return panel if isinstance(panel, Figure) else panel[0](*panel[1:])


def _still(frame: Frame, alt: str | Sequence[str]) -> tuple[str, str]:
    """A frame as plain HTML, and its first PNG."""
    figures, pictures = [], []
    for fig in map(_drawn, frame.panels):
        figures.append(fig)
        pictures.append(png(fig))
        wipe(fig)
    caption = (
        '<p class="caption" aria-live="polite" style="line-height:1.4;margin:0.5em 0 0">'
        f"{frame.caption_html}</p>"
    )
    return images(figures, pictures, alt) + caption, pictures[0]


def _frames(draw: Callable[..., Frame], controls: Mapping[str, Control]) -> str:
    """Every frame, packed for explore.js. A part that frames share is stored once."""
    parts: dict[str, int] = {}

    def number(part: str) -> int:
        return parts.setdefault(part, len(parts))

    def pack(panel: Figure | tuple) -> list[int]:
        fig = _drawn(panel)
        numbers = [number(part) for part in layers(fig)]
        wipe(fig)
        return numbers

    frames, once = [], cache(pack)
    for positions in product(*(range(len(control.options)) for control in controls.values())):
        frame = draw(**_state(controls, positions))
        panels = [pack(each) if isinstance(each, Figure) else once(each) for each in frame.panels]
        frames.append([number(frame.caption_html), *panels])
    packed = json.dumps({"frames": frames, "parts": [*parts]}).encode()
    return base64.b64encode(gzip.compress(packed, compresslevel=6, mtime=0)).decode()


def _input(control: Control) -> str:
    label, names = escape(control.label), [*control.options]
    # Without autocomplete="off" a reload keeps the old setting beside the first frame.
    common = f'data-options="{escape(json.dumps(names))}" autocomplete="off" aria-label="{label}"'
    if control.kind == "switch":
        inner = f'<input type="checkbox" {common}{" checked" * control.start}> {label}'
    elif control.kind == "choice":
        items = (
            f'<option value="{n}"{" selected" * (n == control.start)}>{escape(name)}</option>'
            for n, name in enumerate(names)
        )
        inner = f"{label} <select {common}>{''.join(items)}</select>"
    else:
        shown = escape(names[control.start])
        inner = (
            f'{label} <input type="range" {common} max="{len(names) - 1}" value="{control.start}" '
            f'aria-valuetext="{shown}" style="width:8em">'
            f'<output style="min-width:{max(map(len, names))}ch">{shown}</output>'
        )
    row = 'style="display:flex;flex-wrap:wrap;align-items:center;gap:0.4em;margin:0"'
    html = f"<label {row}>{inner}</label>"
    if control.kind != "player":
        return html
    play = "this.dispatchEvent(new CustomEvent('input', {bubbles: true, detail: 'play'}))"
    return f'<span {row}><button style="width:4.2em" onclick="{play}">Play</button>{html}</span>'


def _widget(
    draw: Callable[..., Frame],
    controls: Mapping[str, Control],
    alt: str | Sequence[str],
    still: str,
) -> widgets.VBox:
    view, status = widgets.HTML(still), widgets.Label()
    inputs, row = [], []
    for control in controls.values():
        look = {"description": control.label, "style": {"description_width": "initial"}}
        choices = {"options": [*control.options], "index": control.start}
        if control.kind == "switch":
            look["layout"] = {"width": "auto", "margin": "2px 16px 2px 2px"}
            inputs.append(widgets.Checkbox(bool(control.start), indent=False, **look))
        elif control.kind == "choice":
            inputs.append(widgets.Dropdown(**choices, **look))
        else:
            look["layout"] = {"width": "26em"}
            inputs.append(widgets.SelectionSlider(continuous_update=False, **choices, **look))
        if control.kind == "player":
            row.append(widgets.Play(control.start, max=len(control.options) - 1, interval=700))
            widgets.jslink((row[-1], "value"), (inputs[-1], "index"))
        row.append(inputs[-1])

    def update(_: object) -> None:
        status.value = "Working…"
        positions = [w.value if isinstance(w, widgets.Checkbox) else w.index for w in inputs]
        try:
            view.value = _still(draw(**_state(controls, positions)), alt)[0]
        except Exception as error:  # JupyterLab would hide it in its log, and keep the old frame
            view.value = f"<pre>{escape(repr(error))}</pre>"
            raise
        finally:
            status.value = ""

    for each in inputs:
        each.observe(update, "value")
    return widgets.VBox([widgets.Box([*row, status], layout={"flex_flow": "row wrap"}), view])
