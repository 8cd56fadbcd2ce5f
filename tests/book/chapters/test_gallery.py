import numpy as np

from swarmbook.chapters.gallery import catalogue, plot_positions, plot_subsets
from swarmfs import OPTIMIZERS, SwarmSelector


def test_every_optimiser_has_a_rule_a_grade_and_a_source():
    about = catalogue()
    assert [*about.index] == [*OPTIMIZERS]
    assert set(about["grade"]) == {"checked", "second-hand", "memory", "reconstruction", "ours"}
    assert ((about["citation"] == "") == (about["grade"] == "ours")).all()
    assert ((about["family"] == "This project's") == (about["grade"] == "ours")).all()
    assert about["rule"].str.len().min() > 40
    assert about.loc["psova1", "citation"] == "Xie et al. 2021"


def test_each_panel_shows_what_its_optimiser_tried():
    fig = plot_positions(["abc", "cso"], budget=100, seed=0)
    assert [len(ax.collections[0].get_offsets()) for ax in fig.axes] == [100, 100]
    X = np.random.default_rng(0).random((40, 6))
    plan = SwarmSelector(random_state=0).plan(X, X[:, 0] > 0.5)
    for ax in plot_subsets(["pso", "sfe", "rank-refine"], plan, budget=50, seed=0).axes:
        shown = ax.images[0].get_array()
        assert (shown.shape, shown.dtype) == ((6, 50), bool)
