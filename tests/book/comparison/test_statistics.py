import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from swarmbook.comparison import statistics

MEANS = pd.DataFrame(
    [(0.90, 0.80, 0.70), (0.60, 0.70, 0.60), (0.95, 0.90, 0.85), (0.80, 0.75, 0.78)],
    columns=[*"ABC"],
)


def masks(*subsets):
    return [[feature in subset for feature in range(10)] for subset in subsets]


def test_rank_sum():
    a, b = [0.90, 0.92, 0.92, 0.95, 0.97], [0.85, 0.88, 0.90, 0.91, 0.92]
    assert statistics.rank_sum_p(a, b) == pytest.approx(0.0714, abs=1e-4)
    assert statistics.rank_sum_p(range(30), range(30, 60)) == pytest.approx(3.02e-11, 1e-3, 0)
    assert statistics.rank_sum_p([1] * 5, [1] * 5) == 1


def test_summary_columns():
    expected = [[1.375, 0.4610, 0.4, 3, 1], [2, 0.45, 0.3, 1, 1], [2.625, 0.5665, 0.4, 0, 3]]
    np.testing.assert_allclose(statistics.summary(MEANS), expected, atol=1e-4)


def test_rounding_noise_breaks_no_tie():
    assert statistics.ranks(pd.DataFrame([[0.1 + 0.2, 0.3]])).to_numpy().tolist() == [[1.5, 1.5]]


def test_friedman_and_nemenyi():
    assert statistics.friedman_p(MEANS) == pytest.approx(0.189, abs=1e-3)
    # A and C differ by 1.25 in mean rank, and Nemenyi's p for them is 0.181.
    assert statistics.critical_difference(3, 4, alpha=0.181) == pytest.approx(1.25, abs=2e-3)


@pytest.mark.parametrize(("zeros", "sums"), [(1, (11.5, 3.5)), (2, (19, 9)), (3, (19, 9))])
def test_signed_ranks_treat_zeros_as_keel_does(zeros, sums):
    assert statistics.signed_ranks([2, -1, 3, 4, -2] + [0] * zeros)[:2] == sums


@given(st.lists(st.booleans(), min_size=1, max_size=14))
def test_signed_ranks_without_ties_are_scipys_exact_test(wins):
    d = np.where(wins, 1, -1) * np.arange(1, len(wins) + 1)
    assert statistics.signed_ranks(d)[2] == pytest.approx(stats.wilcoxon(d, method="exact").pvalue)


@pytest.mark.parametrize(
    ("n", "level", "limit"), [(14, 0.1, 25), (14, 0.05, 21), (13, 0.1, 21), (13, 0.05, 17)]
)
def test_signed_ranks_have_the_tabled_limits(n, level, limit):
    def p(losses):
        sizes = np.arange(1, n + 1)
        return statistics.signed_ranks(np.where(np.isin(sizes, [n, losses - n]), -sizes, sizes))[2]

    assert p(limit) < level < p(limit + 1)


def test_a_pair_significant_at_a_tenth_is_marked_above_the_diagonal_only():
    gains = np.where(np.isin(np.arange(1, 15), [9, 14]), -1, 1) * np.arange(1, 15)
    tests = statistics.tests_across_sets(pd.DataFrame({"abc": np.zeros(14), "jaya": gains}))
    found = tests[["optimizer", "against", "rank_sum", "mark"]].to_numpy().tolist()
    assert found == [["abc", "jaya", 23, "worse"], ["jaya", "abc", 82, ""]]


def test_holm_equals_statsmodels():
    p = np.random.default_rng(0).random(40).round(2) ** 4
    assert statistics.holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.01, np.nan]) == pytest.approx([0.02, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("subsets", "expected"),
    [
        ([{0, 1, 2}, {0, 1, 3, 4}, {0, 2, 5}], 0.1889),
        ([range(5)] * 2, 0.5),
        ([range(2)] * 2, 0.8),
        ([range(10), range(3)], 0),
    ],
)
def test_adjusted_stability(subsets, expected):
    assert statistics.adjusted_stability(masks(*subsets)) == pytest.approx(expected, abs=1e-4)


def test_runs_are_paired_by_their_split_and_not_by_their_order():
    gains = np.array([0.02, 0.01, 0.03, -0.01, 0.02, 0.04, 0, 0.01, 0.02, 0.01])
    rival = pd.DataFrame(
        {"run": range(10), "method": "b", "test_accuracy": np.linspace(0.5, 0.9, 10)}
    )
    ours = rival.assign(method="a", test_accuracy=rival["test_accuracy"] + gains)[::-1]
    rows = pd.concat([ours, rival]).assign(dataset="set", n_train=70, n_test=30)

    test = statistics.tests_within_sets(rows.assign(split_seed=rows["run"]), "a", ["b"]).iloc[0]
    found = test[["gain", "low", "high", "p_paired"]].tolist()
    assert found == pytest.approx([0.015, -0.0086, 0.0386, 0.184], abs=3e-4)
    one_split = statistics.tests_within_sets(rows.assign(split_seed=1), "a", ["b"])
    assert one_split["p_paired"].isna().all()
