"""The stored runs of the chapter "How a search fools itself"."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from swarmbook.comparison.yardsticks import ALL_FEATURES, FILTER
from swarmbook.studies import rivals
from swarmfs.datasets import Table, load_dataset
from swarmfs.experiments.protocols import Row, Split, Xie
from swarmfs.experiments.tasks import Grid, Method
from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers.filters import f_statistic

RUNS = 30
PROTOCOL = Xie(fitness="score_then_size")
WIDTHS = (10, 100, 1000, 10_000)
BUDGETS = (30, 100, 300, 1000, 3000, 10_000)
BUDGET_SETS = ("sonar", "ionosphere", "khan_83")
GENE_SETS = ("alon", "golub", "khan_83", "chiaretti")
# Columns 55 to 64 of heart_72, counting from 0.
ANGIOGRAPHY = pd.Series(
    ["lmt", "ladprox", "laddist", "diag", "cxmain", "ramus", "om1", "om2", "rcaprox", "rcadist"],
    index=range(55, 65),
)
SEARCHES = [Method("rank-refine"), Method("psova2")]


def new_folds(split: Split, mask: Masks) -> Row:
    """The leak: cross-validate the subset again, on the rows that chose it."""
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return {"leaked": KNNScorer(split.training.X, split.training.y, cv=folds)(mask[None])[0]}


def equal_size_filter(split: Split, mask: Masks) -> Row:
    """As many features as the search kept, but those with the highest F statistic."""
    strength = f_statistic(split.training.X, split.training.y)
    top = np.argsort(-strength, kind="stable").argsort() < mask.sum()
    accuracy = np.mean(split.predict(top) == split.y_test)
    return {"filter_accuracy": accuracy, "filter_mask": np.packbits(top).tobytes()}


def noise_grid(width: int, n_tables: int = RUNS) -> Grid:
    """Tables of pure noise, each with 60 training rows and 40 held out."""
    y = pd.Series(np.arange(100) % 2)
    draws = (np.random.default_rng([width, n]).normal(size=(100, width)) for n in range(n_tables))
    tables = [Table(pd.DataFrame(X), y, name=f"noise {width} {n}") for n, X in enumerate(draws)]
    return Grid(replace(PROTOCOL, test_size=0.4, record=new_folds), tables, [*SEARCHES, FILTER], 1)


def budget_grid() -> Grid:
    """A separate search for each budget, as the swarms pace themselves by it."""
    methods = [
        Method(name, variant=f"budget {budget}", max_evaluations=budget)
        for name in ("random", "pso", "psova1", "psova2", "rank-refine")
        for budget in BUDGETS
    ]
    return Grid(PROTOCOL, BUDGET_SETS, [*methods, Method("forward", rivals.forward)], RUNS)


def gene_grid() -> Grid:
    """Each search beside a filter of its own size."""
    return Grid(replace(PROTOCOL, record=equal_size_filter), GENE_SETS, SEARCHES, RUNS)


def heart_grids() -> list[Grid]:
    """Heart with and without its leaking columns. One name gives both the same splits."""
    heart, methods = load_dataset("heart_72"), [*SEARCHES, FILTER, ALL_FEATURES]
    mended = replace(heart, X=heart.X.drop(columns=ANGIOGRAPHY))
    without = [replace(method, variant="no angiography") for method in methods]
    return [Grid(PROTOCOL, [heart], methods, RUNS), Grid(PROTOCOL, [mended], without, RUNS)]


def coin_grids(table: Table) -> list[Grid]:
    """Each subject's class is replaced by the toss of a coin. Split by row, and by subject."""
    subject, names = pd.factorize(table.groups)
    tosses = np.random.default_rng(0).integers(2, size=(RUNS, len(names)))
    tables = [
        replace(table, y=pd.Series(toss[subject]), name=f"{table.name} coin {n}")
        for n, toss in enumerate(tosses)
    ]
    methods = [*SEARCHES, ALL_FEATURES]
    return [Grid(replace(PROTOCOL, grouped=each), tables, methods, 1) for each in (False, True)]


def grids() -> list[Grid]:
    """All that ``data/results/pitfalls.parquet`` holds. It needs SWARMFS_DATA."""
    coins = coin_grids(load_dataset("parkinsons"))
    return [*map(noise_grid, WIDTHS), *heart_grids(), *coins, gene_grid(), budget_grid()]
