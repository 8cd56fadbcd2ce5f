"""The runs that test the default search."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarmbook.comparison.yardsticks import ALL_FEATURES, FILTER
from swarmbook.studies import rivals
from swarmfs.datasets import Table, read_table
from swarmfs.experiments.protocols import Row, Split, Xie
from swarmfs.experiments.tasks import Grid, Method
from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers import DE, RankRefine

RUNS = 30
PROTOCOL = Xie(fitness="score_then_size")
WORDS = "oh0.wc"  # not in the catalogue: it is read from its ARFF file
# The design was fixed before it first ran on a confirmation set.
WIDE = {
    "development": ["alon", "khan", "golub", "tox171", "micromass", "chowdary"],
    "confirmation": ["chiaretti", "arcene", WORDS],
}
NARROW = {
    "development": [
        *("wine", "image_segmentation", "parkinsons", "heart", "wdbc", "ionosphere"),
        *("sonar", "heart_72", "urban_land_cover", "musk1", "voice"),
    ],
    "confirmation": [
        *("vehicle", "dermatology", "qsar_biodegradation", "libras_movement"),
        *("facial", "activity_sample", "parkinsons_speech"),
    ],
}
TALL = ["madelon", "hill_valley", "seizure"]  # development sets too costly to run every rival on
ABLATION_SETS = ["alon", "golub", "tox171", "micromass", "ionosphere", "musk1", "voice"]
PARITIES = {"xor": (2, 2000), "parity": (3, 100)}  # columns that matter, and all columns
MADE_UP = ("parity", "diffuse")  # ablation sets for what no real one above has

PSOVA2 = Method("psova2", fitness="xie")  # as published
OURS = Method("rank-refine", fitness="score_then_size")
WIDE_RIVALS = [
    Method("filter", rivals.nested_anova, "nested"),
    Method("relieff", rivals.relieff),
    Method("mrmr", rivals.mrmr),
    Method("l1 logistic", rivals.l1_logistic),
    Method("svm-rfe", rivals.svm_rfe),
    Method("sfe-pso", fitness="score"),
]
NARROW_RIVALS = [
    Method("de", DE(population=50)),
    Method("mu-plus-lambda"),
    Method("forward", rivals.forward),
]
SWITCHES = [
    "local_view",
    "linear_view",
    "flatten",
    "rerank",
    "held_out_size",
    "refine",
    "consensus",
]
ABLATIONS = [
    replace(OURS, select=RankRefine(**{switch: False}), variant=f"no {switch}")
    for switch in SWITCHES
] + [replace(OURS, select=RankRefine(local_view=False, linear_view=False), variant="no views")]


def parity_table(name: str, seed: int, n_rows: int = 715) -> tuple[Table, np.ndarray]:
    """Uniform columns, and the few whose parity is the class. 715 rows leave 500 to train on."""
    order, n_columns = PARITIES[name]
    rng = np.random.default_rng([order, seed])
    X, planted = rng.random((n_rows, n_columns)), rng.choice(n_columns, order, replace=False)
    y = (X[:, planted] > 0.5).sum(axis=1) % 2
    return Table(pd.DataFrame(X), pd.Series(y), name=f"{name} {seed}"), planted


def diffuse_table(seed: int, n_rows: int = 140) -> Table:
    """Sixteen clusters in two classes. Each of 1,000 columns helps a little, and none much."""
    rng, cluster = np.random.default_rng(seed), np.arange(n_rows) % 16
    X = rng.normal(size=(n_rows, 1000)) + rng.normal(0, 0.35, (16, 1000))[cluster]
    return Table(pd.DataFrame(X), pd.Series(cluster % 2), name="diffuse")


def other_models(split: Split, mask: Masks) -> Row:
    """The subset's held-out accuracy under two models that the search never used."""
    models = {
        "test_logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "test_forest": RandomForestClassifier(random_state=0),
    }
    X, y = split.training.X[:, mask], split.training.y
    return {
        name: model.fit(X, y).score(split.X_test[:, mask], split.y_test)
        for name, model in models.items()
    }


def with_rivals(datasets: Sequence[str | Table], wide: bool) -> list[Grid]:
    """The default and its rivals. On wide sets, other models are tried on its subsets too."""
    return [
        Grid(
            replace(PROTOCOL, record=other_models if wide else None),
            datasets,
            [OURS, ALL_FEATURES],
            RUNS,
        ),
        Grid(PROTOCOL, datasets, [FILTER, PSOVA2, *(WIDE_RIVALS if wide else NARROW_RIVALS)], RUNS),
    ]


def grids() -> list[Grid]:
    """All that ``data/results/default_search.parquet`` holds. It needs SWARMFS_DATA."""
    wide = [_words() if name == WORDS else name for part in WIDE.values() for name in part]
    planted = [parity_table(name, seed)[0] for name in PARITIES for seed in range(RUNS)]
    made_up = [replace(parity_table("parity", RUNS)[0], name="parity"), diffuse_table(0)]
    return [
        *with_rivals(wide, wide=True),
        *with_rivals([name for part in NARROW.values() for name in part], wide=False),
        Grid(PROTOCOL, TALL, [OURS, ALL_FEATURES], RUNS),
        Grid(PROTOCOL, [*ABLATION_SETS, *wide[-len(WIDE["confirmation"]) :]], ABLATIONS, RUNS),
        Grid(PROTOCOL, planted, [OURS], 1),
        Grid(PROTOCOL, made_up, [OURS, *ABLATIONS], RUNS),
    ]


def _words() -> Table:
    for path in Path(os.environ.get("SWARMFS_DATA", "data")).rglob(f"{WORDS}.arff"):
        return replace(read_table(path), name=WORDS)
    raise FileNotFoundError(f"Put {WORDS}.arff in the folder that SWARMFS_DATA names.")
