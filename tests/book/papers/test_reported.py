"""The transcribed tables, against the papers' own prose and the arithmetic that binds them."""

import pytest

from swarmbook.papers.reported import BAJER_SETS, STAND_INS, load_reported
from swarmfs.datasets import CATALOGUE


def printed(name):
    return load_reported(name, as_printed=True)


def test_table_4_has_the_winners_and_gaps_that_the_text_names():
    means = printed("xie2021_table4").pivot(index="dataset", columns="optimizer", values="mean")
    assert means.shape == (13, 17)
    assert means.idxmax(axis=1).value_counts().to_dict() == {"psova2": 11, "psova1": 2}
    gaps = means.loc["Heart", "psova2"] - means.loc["Heart", ["sca", "hpso-ssm", "de"]]
    assert gaps.tolist() == pytest.approx([0.0621, 0.0797, 0.0806])


@pytest.mark.parametrize(("name", "expected"), [("xie2021_table6", 20), ("xie2021_table7", 13)])
def test_tables_6_and_7(name, expected):
    p = printed(name)["p"]
    assert (len(p), (p >= 0.05).sum()) == (195, expected)


def test_table_8_gives_the_shares_removed_that_the_text_names():
    sizes = (
        printed("xie2021_table8").query("optimizer == 'psova2'").merge(printed("xie2021_table2"))
    )
    removed = 100 * (1 - sizes["n_selected"] / sizes["n_features"])
    expected = [
        65.46,
        66.22,
        65.88,
        63.32,
        63.51,
        66.93,
        64.68,
        67.54,
    ]  # the text has 64.84 for Voice
    assert removed[:8].tolist() == pytest.approx(expected, abs=0.005)


def test_table_10_starts_and_ends_on_table_4():
    ends = printed("xie2021_table10").query("variant == 'default'").drop(columns="variant")
    assert len(ends.merge(printed("xie2021_table4"))) == 6


def test_table_11_means_lie_between_their_extremes():
    table = printed("xie2021_table11")
    assert len(table) == 110
    assert table["mean"].between(table["min"], table["max"]).all()


@pytest.mark.parametrize("name", ["bajer2020_table2", "bajer2020_table5"])
def test_seven_mean_ranks_sum_to_28(name):
    assert printed(name)["rank"].sum() == pytest.approx(28, abs=0.035)


@pytest.mark.parametrize("name", ["bajer2020_table3", "bajer2020_table6"])
def test_mirror_cells_sum_to_all_ranks(name):
    sums = printed(name).pivot(index="optimizer", columns="against", values="rank_sum")
    assert set((sums + sums.T).stack().dropna()) <= {91, 105}


def test_bajers_sets_have_the_printed_shapes():
    for row in printed("bajer2020_table1").itertuples():
        entry = CATALOGUE[BAJER_SETS[row.dataset]]
        assert (entry.rows, entry.features) == (row.n_rows, row.n_features)


def test_no_stand_in_gets_the_papers_numbers():
    sets = set(load_reported("xie2021_table4")["dataset"])
    assert len(sets) == 10
    assert sets < set(CATALOGUE) - set(STAND_INS)
