"""The claims of Bajer et al. (2020). Their split is unpublished, so all are about order."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from swarmbook.papers.grids import BAJER_SEVEN
from swarmbook.papers.reported import load_reported
from swarmbook.papers.results import Results
from swarmbook.papers.settings import BAJER_STARRED, BAJER_TUNING
from swarmbook.papers.tables import (
    STARRED,
    bajer_summary,
    bajer_tests,
    bajer_tuning,
    ranks_during_search,
    subsets,
)
from swarmbook.papers.verdicts import Claim, Evidence, Experiments

REST = ("abc", "sga", "pso", "sca", "woa")  # the paper's weaker group


def _runs(**labels: Sequence[str]) -> Callable[[Experiments], Results]:
    return lambda stored: stored["bajer2020"].where(**labels)


def _ahead(ranks: pd.Series, leaders: Sequence[str], others: Sequence[str] = ()) -> np.ndarray:
    """Whether each leader's value is below each other's; by default, below all the rest."""
    rest = ranks[[*others]] if others else ranks.drop([*leaders])
    return np.less.outer(ranks[[*leaders]].round(9).to_numpy(), rest.round(9).to_numpy())


def _rank(table: pd.DataFrame) -> pd.Series:
    return table.set_index("optimizer")["rank"]


def _same_order(table: pd.DataFrame) -> np.ndarray:
    order = _rank(load_reported("bajer2020_table2")).sort_values().index
    ranks = _rank(table)[order].round(9).to_numpy()
    return np.less.outer(ranks, ranks)[np.triu_indices(len(order), 1)]


def _wins(tests: pd.DataFrame) -> pd.DataFrame:
    """Whether the row beats the column at 0.05, which the marks below the diagonal tell."""
    marks = tests.pivot(index="optimizer", columns="against", values="mark")
    marks = marks.reindex(index=BAJER_SEVEN, columns=BAJER_SEVEN)
    lower = marks.where(np.tri(len(marks), dtype=bool))
    return (lower == "better") | (lower == "worse").T


def _no_winner(tests: pd.DataFrame) -> np.ndarray:
    wins = _wins(tests).loc[[*REST], [*REST]].to_numpy()
    return ~(wins | wins.T)[np.triu_indices(len(REST), 1)]


def _median(table: pd.DataFrame, column: str) -> pd.Series:
    return table.groupby("optimizer")[column].median()


def _tuning_helps(table: pd.DataFrame) -> list[bool]:
    rank = table.set_index(["optimizer", "variant"])["rank"]
    return [rank[name, BAJER_STARRED[name]] < rank[name, "default"] for name in BAJER_TUNING]


_SEVEN = _runs(method=BAJER_SEVEN)
_TABLE_2 = Evidence(_SEVEN, partial(bajer_summary, methods=BAJER_SEVEN), "bajer2020_table2")
_TABLE_3 = Evidence(_SEVEN, partial(bajer_tests, methods=BAJER_SEVEN), "bajer2020_table3")
_TABLE_4 = Evidence(_runs(optimizer=[*BAJER_TUNING]), bajer_tuning, "bajer2020_table4")
_TABLE_5 = Evidence(
    _runs(method=STARRED), partial(bajer_summary, methods=STARRED), "bajer2020_table5"
)
_SUBSETS, _FIGURE_3 = Evidence(_SEVEN, subsets), Evidence(_SEVEN, ranks_during_search)
_ONE_SPLIT = (
    "Each set has one split, and ours is not the paper's. On a few dozen held-out rows, another "
    "split can give another order. Macro-averaging of F1 is our assumption."
)
_FOURTEEN = (
    "Fourteen sets give the test little power, and two of them are the same data. " + _ONE_SPLIT
)
_MASK = (
    "We select where x ≥ 0.5, the reverse of the printed Eq 1, because that fits this very figure."
)
_POINTS = "The paper does not list its 14 checkpoints; ours are the customary ones."

CLAIMS = [
    Claim(
        "Table 2",
        "DE has the best held-out F1.",
        _ONE_SPLIT,
        "rivals that DE is ahead of in mean rank",
        _TABLE_2,
        lambda table: _ahead(_rank(table), ["de"]),
    ),
    Claim(
        "Table 2",
        "Jaya comes second, ahead of ABC, SGA, PSO, SCA and WOA.",
        _ONE_SPLIT,
        "of those five, the ones that Jaya is ahead of in mean rank",
        _TABLE_2,
        lambda table: _ahead(_rank(table), ["jaya"], REST),
    ),
    Claim(
        "Table 2",
        "The seven methods rank in the printed order.",
        _ONE_SPLIT,
        "pairs of methods in the paper's order",
        _TABLE_2,
        _same_order,
    ),
    Claim(
        "Table 3",
        "DE is significantly better than each other method.",
        _FOURTEEN,
        "signed-rank tests that DE wins at p < 0.05, uncorrected",
        _TABLE_3,
        lambda tests: _wins(tests).loc["de"].drop("de"),
        chance=0.025,
    ),
    Claim(
        "Table 3",
        "Jaya is significantly better than the weaker group.",
        _FOURTEEN,
        "signed-rank tests against those five that Jaya wins at p < 0.05, uncorrected",
        _TABLE_3,
        lambda tests: _wins(tests).loc["jaya", [*REST]],
        chance=0.025,
    ),
    Claim(
        "Table 3",
        "ABC, SGA, PSO, SCA and WOA do not clearly differ.",
        "A test that finds no difference does not show that there is none.",
        "pairs with no difference at p < 0.05",
        _TABLE_3,
        _no_winner,
        chance=0,
    ),
    Claim(
        "Figure 1",
        "SCA and WOA choose the smallest subsets.",
        _MASK,
        "pairs of one of the two and another method where its median share kept is lower",
        _SUBSETS,
        lambda table: _ahead(_median(table, "share"), ["sca", "woa"]),
        calibrated=True,
    ),
    Claim(
        "Figure 1",
        "The other methods keep about half of the features.",
        "A subset drawn at random also keeps half.",
        "methods whose median share kept is from 40% to 60%",
        _SUBSETS,
        lambda table: _median(table, "share").drop(["sca", "woa"]).between(0.4, 0.6),
        chance=0,
    ),
    Claim(
        "Figure 2",
        "No method chooses very stable subsets.",
        "The paper names no threshold; 0.5 is ours.",
        "methods whose median ASM is below 0.5",
        _SUBSETS,
        lambda table: _median(table, "asm") < 0.5,
        chance=0,
    ),
    Claim(
        "Section 5",
        "DE's subsets are the most stable.",
        "ASM favours small subsets, so it mixes stability with size.",
        "rivals whose median ASM is below DE's",
        _SUBSETS,
        lambda table: _ahead(-_median(table, "asm"), ["de"]),
    ),
    Claim(
        "Figure 3",
        "Jaya leads early in the search.",
        _POINTS,
        "rivals that Jaya is ahead of, in mean rank over the first five checkpoints",
        _FIGURE_3,
        lambda ranks: _ahead(ranks[:5].mean(), ["jaya"]),
    ),
    Claim(
        "Figure 3",
        "DE ends the search with the best validation F1.",
        "This is the score that the search maximised, so it shows search power and not accuracy.",
        "rivals that DE is ahead of at the last checkpoint",
        _FIGURE_3,
        lambda ranks: _ahead(ranks.iloc[-1], ["de"]),
    ),
    Claim(
        "Figure 3",
        "WOA ends the search with the worst validation F1.",
        "Our WOA follows its author's code, which differs in detail from the WOA paper.",
        "rivals ahead of WOA at the last checkpoint",
        _FIGURE_3,
        lambda ranks: _ahead(-ranks.iloc[-1], ["woa"]),
    ),
    Claim(
        "Table 4",
        "More exploration improves PSO, SCA and WOA.",
        "The paper appears to have picked its settings by held-out F1, so part of their lead there "
        "may be luck. " + _ONE_SPLIT,
        "methods whose starred setting ranks ahead of the default one",
        _TABLE_4,
        _tuning_helps,
    ),
    Claim(
        "Table 5",
        "With elitism, the GA joins DE at the top.",
        "Half of these cases are DE's: our GA is third, behind Jaya. "
        "The paper names no GA operators; ours are the textbook's, with mutation per bit. "
        + _ONE_SPLIT,
        "pairs of one of the two and another method where it is ahead in mean rank",
        _TABLE_5,
        lambda table: _ahead(_rank(table), ["de", "mu-plus-lambda"]),
    ),
    Claim(
        "Table 5",
        "Even when tuned, SCA comes last.",
        "This may hang on our reversing the printed Eq 1: as printed, untuned SCA is not last. "
        + _ONE_SPLIT,
        "rivals ahead of SCA in mean rank",
        _TABLE_5,
        lambda table: _ahead(-_rank(table), ["sca"]),
    ),
]
