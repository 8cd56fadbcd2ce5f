"""After Run All, move every control in the kernel, and compare with the frames of the site.

Append `MOVE` to a notebook as its last cell, execute it, and call `check` on the result.
"""

import base64
import gzip
import json
import re
import zlib
from urllib.parse import quote

import numpy as np

MOVE = r"""
def _move_every_control():
    import json, re, zlib
    import ipywidgets as w
    from ipywidgets.widgets.widget import _instances

    seen = {}
    for key, box in [*_instances.items()]:
        if "explore-live" in getattr(box, "_dom_classes", ()):
            row, view = box.children
            inputs = [each for each in row.children if not isinstance(each, w.Play)]
            for each in inputs:
                trait = "value" if isinstance(each, w.Checkbox) else "index"
                start = getattr(each, trait)
                moved = not start if trait == "value" else (start + 1) % len(each.options)
                setattr(each, trait, moved)
                at = [int(getattr(one, "index", one.value)) for one in inputs]
                caption = re.search('class="caption".*?>(.*?)</p>', view.value)[1]
                parts = [caption, *re.findall(r'(?:base64|svg\+xml),([^")]+)', view.value)]
                sizes = [len(getattr(one, "options", "01")) for one in inputs]
                seen.setdefault(key, []).append([at, sizes, zlib.crc32(" ".join(parts).encode())])
                setattr(each, trait, start)
    print(json.dumps(seen))

_move_every_control()
"""
WIDGET = "application/vnd.jupyter.widget-view+json"


def check(notebook):
    """Assert that each move gave the player's own frame. Return the number of moves."""
    *cells, last = (cell for cell in notebook.cells if cell.cell_type == "code")
    seen = json.loads("".join(output.get("text", "") for output in last.outputs))
    shown, moves = [output.get("data", {}) for cell in cells for output in cell.outputs], 0
    for player, widget in zip(shown, [*shown[1:], {}], strict=False):
        if packed := re.search('data-frames="base64,([^"]+)', player.get("text/html", "")):
            frames, parts = json.loads(gzip.decompress(base64.b64decode(packed[1]))).values()
            for at, sizes, digest in seen[widget[WIDGET]["model_id"]]:
                _, caption, *panels = frames[np.ravel_multi_index(at, sizes)]
                layers = [(parts[picture], quote(parts[marks])) for picture, marks in panels]
                expected = [
                    parts[caption],
                    *filter(None, (each for pair in layers for each in pair)),
                ]
                assert digest == zlib.crc32(" ".join(expected).encode()), parts[caption]
                moves += 1
    return moves
