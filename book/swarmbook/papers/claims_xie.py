"""The claims of Xie et al. (2021). Stand-in data sets take no part in any verdict."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from swarmbook.comparison.statistics import DECIMALS
from swarmbook.papers.grids import CALIBRATION_SETS, LIMITED, PROPOSED, RIVALS
from swarmbook.papers.reported import OTHER_COPIES, STAND_INS, XIE_SETS, load_reported
from swarmbook.papers.results import Results, method_name
from swarmbook.papers.settings import XIE_COLUMNS
from swarmbook.papers.tables import against_rivals, cell_statistics, mean_curves, subsets
from swarmbook.papers.verdicts import Claim, Evidence, Experiments
from swarmfs.experiments.store import unpack_masks

TEN = [name for name in XIE_SETS.values() if name not in STAND_INS]
SAME_COPIES = [name for name in TEN if name not in OTHER_COPIES]
UNCALIBRATED = [name for name in TEN if name not in CALIBRATION_SETS]
WIDE = ["arcene", "micromass", "parkinsons_speech", "activity_sample"]
COLUMNS = [method_name(name, variant) for name in XIE_COLUMNS for variant in XIE_COLUMNS[name]]
HEART_FEATURES = {"cp": 6, "chol": 9, "thalach": 29, "oldpeak": 37}  # columns of heart_72


def _main(
    sets: Sequence[str] = TEN, methods: Sequence[str] = (*RIVALS, *PROPOSED)
) -> Callable[[Experiments], Results]:
    return lambda stored: stored["xie2021"].where(dataset=sets, method=methods)


def function_evidence(protocol: str = "centred", limited: bool = False) -> Evidence:
    """Table 11 from one of the four reruns: optimum centred or shifted, velocity limited or not."""

    def runs(stored: Experiments) -> Results:
        results = stored["xie2021_functions"].where(protocol=protocol)
        variants = {v for v in results.cells["variant"] if v.endswith(LIMITED) == limited}
        return results.where(variant=variants)

    def table(results: Results) -> pd.DataFrame:
        cells = cell_statistics(results, "value")
        return cells.assign(variant=cells["variant"].str.removesuffix(LIMITED))

    return Evidence(runs, table, "xie2021_table11")


def _wide(table: pd.DataFrame, value: str = "mean") -> pd.DataFrame:
    variants = table.get("variant", ["default"] * len(table))
    table = table.assign(method=list(map(method_name, table["optimizer"], variants)))
    return table.pivot(index="dataset", columns="method", values=value)


def _leads(table: pd.DataFrame, value: str = "mean", rivals: Sequence[str] = RIVALS) -> np.ndarray:
    """Each proposed swarm's value less each rival's, with shape (sets, 2, rivals)."""
    wide = _wide(table, value).round(DECIMALS)
    return wide[[*PROPOSED]].to_numpy()[:, :, None] - wide[[*rivals]].to_numpy()[:, None, :]


def _on_top(table: pd.DataFrame) -> np.ndarray:
    return _leads(table).min(axis=2).max(axis=1) > 0


def _significant(tests: pd.DataFrame) -> pd.Series:
    # The paper prints no direction; in its Table 4 no rival that differs is ahead.
    return (tests["p"] < 0.05) & (tests.get("gain", 1) > 0)


def _beats_all_on_wide(tests: pd.DataFrame) -> pd.Series:
    tests = tests[tests["dataset"].isin(WIDE)]
    return _significant(tests).groupby(tests["dataset"]).all()


def _near_printed(table: pd.DataFrame) -> pd.Series:
    printed = load_reported("xie2021_table4")
    both = table[table["dataset"].isin(SAME_COPIES)].merge(printed, on=["dataset", "optimizer"])
    return (both["mean_x"] - both["mean_y"]).abs() <= 0.03


def _as_steady(table: pd.DataFrame) -> pd.DataFrame:
    spread = _wide(table, "std")
    return spread[[*PROPOSED]].le(1.1 * spread[[*RIVALS]].median(axis=1), axis=0)


def _steps(table: pd.DataFrame) -> np.ndarray:
    """The change that each added mechanism makes, from PSO to each full swarm."""
    wide = _wide(table)
    ladders = (["pso", f"{name} 1", f"{name} 1+2", f"{name} 1+2+3", name] for name in PROPOSED)
    return np.hstack([np.diff(wide[ladder]) for ladder in ladders])


def _below_pso(table: pd.DataFrame) -> pd.DataFrame:
    wide = _wide(table)
    return wide.lt(wide.pop("pso"), axis=0)


def _curve_means(results: Results) -> pd.DataFrame:
    means = mean_curves(results).mean(axis=1).reset_index(name="mean")
    return means.rename(columns={"method": "optimizer"})


def _heart_choices(results: Results) -> pd.DataFrame:
    shares = pd.DataFrame(
        [unpack_masks(runs).mean(axis=0) for _, runs in results.rows.groupby("method")]
    )
    return shares[[*HEART_FEATURES.values()]].gt(shares.mean(axis=1), axis=0)


_accuracy = partial(cell_statistics, measure="test_accuracy")
_TABLE_4 = Evidence(_main(), _accuracy, "xie2021_table4")
_TABLE_6 = Evidence(_main(), partial(against_rivals, proposed="psova1"), "xie2021_table6")
_TABLE_7 = Evidence(_main(), partial(against_rivals, proposed="psova2"), "xie2021_table7")
_TABLE_11 = function_evidence()
_READINGS = (
    "Three rivals are our reconstructions, and several more are written from memory. The "
    "split, the scaling and the encoding are our readings."
)
_SPLITS = (
    "Our 30 runs have 30 different splits. If the paper's runs shared one, they varied less, and "
    "its unpaired test had more power than ours."
)
_FUNCTIONS = (
    "The paper gives no ranges, velocity limit or noise scale. We chose them with Table 11 in "
    "view. Nine of the optima lie at the origin."
)

CLAIMS = [
    Claim(
        "Table 4",
        "PSOVA1 or PSOVA2 has the highest accuracy on every data set.",
        _READINGS,
        "data sets where one of the two has a higher mean than all 15 rivals",
        _TABLE_4,
        _on_top,
        chance=2 / 17,
    ),
    Claim(
        "Table 4",
        "Both swarms are more accurate than each rival.",
        _READINGS,
        "pairs of swarm and rival, on each set, where the swarm's mean is higher",
        _TABLE_4,
        lambda table: _leads(table) > 0,
    ),
    Claim(
        "Table 4",
        "PSOVA2 is more accurate than PSOVA1.",
        "The noise of Eq 14 is our reading.",
        "data sets where PSOVA2's mean is higher",
        _TABLE_4,
        lambda table: _leads(table, rivals=["psova1"])[:, 1] > 0,
    ),
    Claim(
        "Table 4",
        "The methods reach the printed accuracies.",
        "Only the six sets closest to the paper's; Heart is a guess, and Seizure our own sample. "
        "The paper does not state its split or scaling, and either moves every figure.",
        "means within 0.03 of the printed one",
        Evidence(_main(SAME_COPIES), _accuracy, "xie2021_table4"),
        _near_printed,
        chance=0,
    ),
    Claim(
        "Table 4",
        "The two swarms vary no more between runs than the rivals do.",
        "Most of the spread in our runs comes with the split, which all methods share.",
        "standard deviations at most a tenth above the median rival's",
        _TABLE_4,
        _as_steady,
        chance=0,
    ),
    Claim(
        "Table 5",
        "PSOVA1 or PSOVA2 has the highest F-score on every data set.",
        "The paper does not define its F-score; we inferred it from the tables. " + _READINGS,
        "data sets where one of the two has a higher mean than all 15 rivals",
        Evidence(_main(), partial(cell_statistics, measure="test_f1"), "xie2021_table5"),
        _on_top,
        chance=2 / 17,
    ),
    Claim(
        "Table 6",
        "PSOVA1 is significantly better than the rivals in most tests.",
        _SPLITS,
        "rank-sum tests that PSOVA1 wins at p < 0.05, uncorrected",
        _TABLE_6,
        _significant,
        chance=0.025,
    ),
    Claim(
        "Table 7",
        "PSOVA2 is significantly better than the rivals in most tests.",
        _SPLITS,
        "rank-sum tests that PSOVA2 wins at p < 0.05, uncorrected",
        _TABLE_7,
        _significant,
        chance=0.025,
    ),
    Claim(
        "Table 7",
        "On the wide data sets PSOVA2 significantly beats every rival.",
        "We lack the two widest sets, Crohn and Myeloma. " + _SPLITS,
        "of Arcene, MicroMass, Parkinsons and Activity, the sets where it wins all 15 tests",
        Evidence(_main(WIDE), _TABLE_7.table, "xie2021_table7"),
        _beats_all_on_wide,
        chance=0,
    ),
    Claim(
        "Table 8",
        "The two swarms choose smaller subsets than many rivals.",
        "Sizes depend strongly on the encoding. The three sets that we chose it on are left out.",
        "pairs of swarm and rival, on each set, where the swarm's mean size is smaller",
        Evidence(_main(UNCALIBRATED), subsets, "xie2021_table8"),
        lambda table: _leads(table[table["dataset"].isin(UNCALIBRATED)], "n_selected") < 0,
    ),
    Claim(
        "Table 8",
        "PSOVA2 removes about two thirds of the features of wide data.",
        "We chose the encoding to fit these very sizes, so agreement would show nothing.",
    ),
    Claim(
        "Table 8",
        "CSO keeps the fewest features on most sets, and loses accuracy for it.",
        "The printed shares run from 5% to 86% of the features. No form of CSO that we know "
        "explains them, so ours is probably not the paper's.",
    ),
    Claim(
        "Figures 4, 5",
        "The two swarms converge faster than every rival but CSO.",
        "The figures show Myeloma and Crohn, which we lack. This test uses Arcene, the next "
        "widest.",
        "pairs of swarm and rival where the swarm's best fitness, averaged over the search, is"
        " higher",
        Evidence(_main(["arcene"]), _curve_means),
        lambda table: _leads(table, rivals=[name for name in RIVALS if name != "cso"]) > 0,
    ),
    Claim(
        "Table 9",
        "The two swarms cost no more time than most rivals.",
        "Seconds belong to one machine and one program, and the paper's is not published. The "
        "chapter gives ours.",
    ),
    Claim(
        "Section 5.3.1",
        "On Heart, the swarms pick out chest pain type, cholesterol, peak heart rate and ST "
        "depression.",
        "The paper gives no counts, and our Heart is a guess from its shape. Its angiography "
        "columns give the label away, so a search has little need of the others.",
        "pairs of swarm and named feature where it is chosen more often than the average feature",
        Evidence(_main(["heart_72"], PROPOSED), _heart_choices),
    ),
    Claim(
        "Section 5.3.1",
        "On ALL, the swarms pick out the clinically important features.",
        "The paper's 80 features, which it took from the ALL-IDB2 images, are not available to us.",
    ),
    Claim(
        "Table 10",
        "Each added mechanism raises accuracy.",
        "The paper does not say how a partial swarm moves; that is our reading. Many of its own "
        "steps are under half a point.",
        "steps from PSO to each full swarm, on Seizure and Voice, that raise the mean",
        Evidence(
            lambda stored: stored["xie2021_ablation"].where(method=COLUMNS),
            _accuracy,
            "xie2021_table10",
        ),
        lambda table: _steps(table).round(DECIMALS) > 0,
    ),
    Claim(
        "Table 11",
        "Every variant beats standard PSO on the test functions.",
        _FUNCTIONS,
        "pairs of variant and function where the variant's mean is lower",
        _TABLE_11,
        _below_pso,
        calibrated=True,
    ),
    Claim(
        "Table 11",
        "Each added mechanism lowers the final value.",
        _FUNCTIONS,
        "steps from PSO to each full swarm, on each function, that lower the mean",
        _TABLE_11,
        lambda table: _steps(table) < 0,
        calibrated=True,
    ),
    Claim(
        "Table 11",
        "PSOVA2 beats PSOVA1 on 9 of the 11 functions.",
        _FUNCTIONS,
        "functions where PSOVA2's mean is lower",
        _TABLE_11,
        lambda table: _wide(table).eval("psova2 < psova1"),
        calibrated=True,
    ),
]
