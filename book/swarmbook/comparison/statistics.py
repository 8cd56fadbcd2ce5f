"""The papers' tests and summaries, and the corrections that we set beside them.

`means` is always a table of mean scores: a row per data set, a column per method, higher better.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from swarmfs.assessment.measures import nadeau_bengio

DECIMALS = 12  # so that rounding noise breaks no tie


def rank_sum_p(a: ArrayLike, b: ArrayLike) -> float:
    """Xie's test: Wilcoxon's rank sum, unpaired and two-sided, corrected for ties."""
    p = stats.mannwhitneyu(a, b, method="asymptotic").pvalue
    return float(np.nan_to_num(p, nan=1.0))  # all values equal


def signed_ranks(differences: ArrayLike) -> tuple[float, float, float]:
    """Bajer's test: R⁺, R⁻ and the two-sided p of Wilcoxon's signed ranks.

    Zeros are treated as KEEL treats them: an odd one is dropped, and the rest split their ranks.
    The p-value is that of the usual tables, exact for ranks without ties.

    Examples
    --------
    >>> signed_ranks([2, -1, 3, 0, 4, -2])[:2]
    (11.5, 3.5)
    """
    d = np.asarray(differences, float).round(DECIMALS)
    zeros = np.flatnonzero(d == 0)
    d = np.delete(d, zeros[: len(zeros) % 2])
    ranks = stats.rankdata(abs(d))
    plus, minus = (float(ranks[side].sum() + ranks[d == 0].sum() / 2) for side in (d > 0, d < 0))
    chances = np.ones(1)  # of each rank sum, if every sign is a fair coin
    for rank in range(1, len(d) + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return plus, minus, min(1.0, 2 * float(chances[: int(np.ceil(min(plus, minus))) + 1].sum()))


def holm(p: ArrayLike) -> NDArray:
    """Holm's correction of one family of p-values. A NaN stays NaN, and counts in the family."""
    # Not by statsmodels, which collects garbage in each call: a page makes dozens.
    p = np.asarray(p, float)
    order = np.argsort(p)  # NaN last
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]


def ranks(means: pd.DataFrame) -> pd.DataFrame:
    """Each method's rank on each data set: 1 is best, and ties share."""
    return means.round(DECIMALS).rank(axis=1, ascending=False)


def summary(means: pd.DataFrame) -> pd.DataFrame:
    """Bajer's five columns: mean rank, two distances from a perfect score, and wins and losses."""
    means = means.round(DECIMALS)
    return pd.DataFrame(
        {
            "rank": ranks(means).mean(),
            "d2": np.sqrt(((1 - means) ** 2).sum()),
            "d_inf": (1 - means).max(),
            "best": means.eq(means.max(axis=1), axis=0).sum(),
            "worst": means.eq(means.min(axis=1), axis=0).sum(),
        }
    )


def friedman_p(means: pd.DataFrame) -> float:
    """Friedman's test that three or more methods all rank alike."""
    return float(stats.friedmanchisquare(*means.round(DECIMALS).to_numpy().T).pvalue)


def critical_difference(n_methods: int, n_datasets: int, alpha: float = 0.05) -> float:
    """Nemenyi's least gap between two mean ranks that is significant."""
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets)))


def adjusted_stability(masks: ArrayLike) -> float:
    """Bajer's stability: the ASM of Lustgarten et al. (2009), averaged over pairs of runs.

    A pair with an empty or a full subset counts as 0.
    """
    masks = np.asarray(masks, float)
    first, second = np.triu_indices(len(masks), 1)
    a, b, n = masks.sum(axis=1)[first], masks.sum(axis=1)[second], masks.shape[1]
    excess = (masks @ masks.T)[first, second] - a * b / n
    room = np.minimum(a, b) - np.maximum(0, a + b - n)
    return float((excess / np.where(room > 0, room, np.inf)).mean()) if len(a) else np.nan


def tests_across_sets(means: pd.DataFrame) -> pd.DataFrame:
    """Signed-rank tests of every ordered pair of methods. Holm's family is all the pairs.

    `mark` follows Bajer: "better" or "worse" at 0.10 above the diagonal, and 0.05 below it.
    """
    rows = []
    for i, j in zip(*np.triu_indices(means.shape[1], 1), strict=True):
        a, b = means.columns[[i, j]]
        rows.append((a, b, *signed_ranks(means[a] - means[b])))
    upper = pd.DataFrame(rows, columns=["optimizer", "against", "rank_sum", "other_sum", "p"])
    upper["p_holm"] = holm(upper["p"])
    lower = upper.set_axis(["against", "optimizer", "other_sum", "rank_sum", "p", "p_holm"], axis=1)
    tests = pd.concat([upper.assign(level=0.10), lower.assign(level=0.05)], ignore_index=True)
    side = np.where(tests["rank_sum"] > tests.pop("other_sum"), "better", "worse")
    return tests.assign(mark=np.where(tests["p"] < tests.pop("level"), side, ""))


def tests_within_sets(
    rows: pd.DataFrame, method: str, against: Sequence[str], measure: str = "test_accuracy"
) -> pd.DataFrame:
    """One method against others on each data set, over runs that share their splits.

    `gain` is the mean difference. `p` is Xie's rank-sum test, and `p_holm` corrects it for the
    family of one data set. `low`, `high` and `p_paired` are Nadeau and Bengio's; they are NaN
    where all runs have one split, since such runs say nothing about other splits.
    """
    tests = []
    for dataset, runs in rows.groupby("dataset", sort=False):
        scores = runs.pivot(index="run", columns="method", values=measure)
        others = [other for other in against if other in scores and other != method]
        if method not in scores or not others:
            continue
        ratio = (runs["n_test"] / runs["n_train"]).mean()
        pairs = [scores[[method, other]].dropna().to_numpy().T for other in others]
        gain, *paired = np.transpose([nadeau_bengio(a - b, ratio) for a, b in pairs])
        low, high, p_paired = np.where(runs["split_seed"].nunique() > 1, paired, np.nan)
        p = [rank_sum_p(a, b) for a, b in pairs]
        gain = gain.round(DECIMALS)
        columns = [others, gain, p, holm(p), low, high, p_paired]
        tests += [(dataset, *test) for test in zip(*columns, strict=True)]
    names = ["dataset", "optimizer", "gain", "p", "p_holm", "low", "high", "p_paired"]
    return pd.DataFrame(tests, columns=names).astype(dict.fromkeys(names[2:], float))
