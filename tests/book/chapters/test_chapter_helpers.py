import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.colors import is_color_like
from numba import njit

from swarmbook.chapters.declaration import only
from swarmbook.chapters.landscape import BOX, Valleys
from swarmbook.chapters.masks import plot_masks
from swarmbook.display import notebook
from swarmbook.display.style import colour, figure, literal, png
from swarmfs.optimizers import OPTIMIZERS
from swarmfs.search import minimize


def test_every_method_has_a_colour_of_its_own():
    colours = [colour(name) for name in [*OPTIMIZERS, "all_features", "filter"]]
    assert all(map(is_color_like, colours))
    assert len(set(colours)) == len(colours)


def test_a_users_label_is_drawn_as_typed():
    fig, ax = figure()
    for name in "_hidden", r"$\broken{ $":
        ax.plot([0, 1], label=literal(name))
    assert len(ax.legend().get_texts()) == 2
    png(fig)  # an unescaped formula raises here


def test_escaped_text_makes_no_markup():
    text = "*a* _b_ `c` [d](e) <i> &amp; a|b"
    (paragraph,) = MarkdownIt().parseInline(notebook.escape(text))
    assert [(token.type, token.content) for token in paragraph.children] == [("text", text)]


def test_no_two_dollar_signs_share_a_run_of_text():
    html = MarkdownIt().renderInline(notebook.escape(r"Price ($) and Cost ($), \(x\)"))
    assert html.count("<span>$</span>") == html.count("<span>\\</span>") == 2


def test_a_claim_that_fails_is_reported_and_stops_nothing(capsys):
    notebook.confirm(True, "all is well")
    notebook.confirm(False, "the swarm gathers")
    assert capsys.readouterr().err.endswith("other runs. It assumes that the swarm gathers.\n")


def test_show_source_reads_a_compiled_function(monkeypatch):
    @njit
    def double(x):
        """Twice x.

        More words.
        """
        return 2 * x

    shown = []
    monkeypatch.setattr(notebook, "display", lambda bundle, raw: shown.append(bundle))
    notebook.show_source(double)
    code = '@njit\ndef double(x):\n    """Twice x."""\n    return 2 * x\n'
    assert shown == [{"text/markdown": f"```python\n{code}```"}]


@pytest.mark.parametrize("name", ["pso", "psova1", "psova2"])
def test_a_trace_follows_the_untraced_search(name):
    optimizer, valleys = OPTIMIZERS[name](population=6), Valleys()
    result = minimize(valleys, [BOX] * 2, optimizer=optimizer, max_evaluations=100, random_state=1)
    iterations = valleys.run(optimizer, 100, 1)
    assert len(iterations) > 5
    for each in iterations:
        assert -each.leader_fitness == result.history[each.spent - 1] == valleys(each.leader)
        np.testing.assert_array_equal(each.fitness, -valleys(each.x))


def test_a_swarm_with_nothing_on_traces_like_pso():
    runs = [
        Valleys().run(only(OPTIMIZERS[name], population=5), 40, 0)[-1].x
        for name in ("pso", "psova1", "psova2")
    ]
    np.testing.assert_array_equal(runs[1:], [runs[0]] * 2)


def test_masks_mark_what_was_added_and_dropped():
    fig = plot_masks({"trial": np.array([1, 0, 1, 0], bool)}, np.array([1, 1, 0, 0], bool))
    marks = {line.get_marker(): [*line.get_xdata()] for line in fig.axes[0].lines}
    assert (marks["^"], marks["v"]) == ([3], [2])
