"""The parts of the benchmark on other models and scores, and on whole fits of hard tables."""

import multiprocessing
import time
import warnings
from functools import partial

import numpy as np
import psutil
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import clock, random_masks, side_by_side, timed, timed_fit
from workloads import factors, planted, real, word_counts

from swarmfs import KNNScorer
from swarmfs.fitness import linear
from swarmfs.fitness.neighbours import Neighbours
from swarmfs.fitness.recognise import fast_scorer

scaled = partial(make_pipeline, StandardScaler())
MODELS = {
    "k-NN, ROC-AUC": (KNeighborsClassifier(), "roc_auc_ovr"),
    "k-NN, Matthews": (KNeighborsClassifier(), "matthews_corrcoef"),
    "k-NN, log loss": (KNeighborsClassifier(), "neg_log_loss"),
    "k-NN, distance weights": (KNeighborsClassifier(weights="distance"), "accuracy"),
    "scaler + k-NN, recall": (scaled(KNeighborsClassifier()), "recall_macro"),
    "logistic, log loss": (LogisticRegression(), "neg_log_loss"),
    "scaler + balanced logistic": (scaled(LogisticRegression(class_weight="balanced")), "accuracy"),
    "ridge, R²": (Ridge(), "r2"),
    "scaler + ridge classifier": (scaled(RidgeClassifier()), "accuracy"),
    "LDA": (LinearDiscriminantAnalysis(), "accuracy"),
    "naive Bayes": (GaussianNB(), "accuracy"),
}
# Rows, columns, classes, and columns in a subset.
SHAPES = [
    (398, 30, 2, 10),
    (100, 6000, 2, 20),
    (250, 1300, 10, 20),
    (3220, 178, 2, 62),
    (100, 2000, 2, 700),
    (529, 753, 2, 263),
    (250, 1300, 10, 455),
    (140, 10_000, 2, 3500),
]
SETS = {"libras_movement": 20, "musk1": 58, "golub": 500}  # these played no part in tuning


def by_scikit_learn(model, X, y, splits, scoring, masks):
    with warnings.catch_warnings(action="ignore"):  # of its solver's limit of steps
        return [
            cross_val_score(model, X[:, m], y, cv=splits, scoring=scoring).mean() for m in masks
        ]


def profile(scorer, masks):
    """The share of a scorer's time that its three costliest steps take."""
    with (
        clock(linear, "gram") as products,
        clock(linear, "minimise_log_loss") as solver,
        clock(Neighbours, "map") as kernel,
    ):
        total = timed(scorer, masks)[0]
    steps = {"products_share": products, "solver_share": solver, "kernel_share": kernel}
    return {name: sum(seconds for seconds, _ in calls) / total for name, calls in steps.items()}


def models():
    tables = [("factors", *factors(*shape), size) for *shape, size in SHAPES]
    for case, X, y, size in tables + [(name, *real(name), size) for name, size in SETS.items()]:
        splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
        mask = random_masks(1, X.shape[1], [size])
        for name, (model, scoring) in MODELS.items():
            problem = model, X, y, splits, scoring
            scorers = {"swarmfs": fast_scorer(*problem)}
            scorers["cross_val_score"] = partial(by_scikit_learn, *problem)
            scores = {method: scorer(mask)[0] for method, scorer in scorers.items()}  # and warm up
            sizes = {method: [size] for method in scorers}
            times = side_by_side(scorers, X.shape[1], sizes, rounds=3, call_time=0.005)
            about = {"model": name, "classes": y.max() + 1, "size": size}
            about |= profile(scorers["swarmfs"], mask)
            for method, seconds in times.items():
                yield case, X.shape, method, about | {"seconds": seconds, "score": scores[method]}


def held_out_fit(n_rows, n_features, estimator=None):
    """A default fit, and the accuracy on 2,000 new rows of the model that it was for."""
    X, y = planted(n_rows + 2000, n_features)
    measured, selector = timed_fit(X[:n_rows], y[:n_rows], estimator=estimator)
    chosen, split = selector.support_, [(np.arange(n_rows), np.arange(n_rows, len(y)))]
    if estimator is None:
        score = KNNScorer(X, y, cv=split)([chosen])[0]
    else:
        score = cross_val_score(estimator, X[:, chosen], y, cv=split)[0]
    return measured | {"score": score, "size": chosen.sum()}, selector, X[:n_rows], y[:n_rows]


def tall():
    for n_rows in 1500, 100_000:
        yield "planted", (n_rows, 50), "default", held_out_fit(n_rows, 50)[0]


def slow_model():
    forest = RandomForestClassifier(10, random_state=0)  # the ratio hardly depends on its size
    measured, selector, X, y = held_out_fit(200, 100, forest)
    yield "planted", X.shape, "default", measured
    masks = random_masks(10, X.shape[1], selector.history_["n_features"].clip(lower=1))
    seconds = timed(by_scikit_learn, forest, X, y, selector.splits_, None, masks)[0]
    yield "planted", X.shape, "cross_val_score", {"seconds": seconds, "evaluations": len(masks)}


def fit_words(shape, results):
    results.put(timed_fit(*word_counts(*shape))[0])


def sparse():
    """In a process of its own, so that all its memory counts: Python and the libraries too."""
    context, shape, peak = multiprocessing.get_context("spawn"), (2000, 50_000), 0
    results = context.Queue()
    child = context.Process(target=fit_words, args=(shape, results))
    child.start()
    while child.is_alive():
        peak = max(peak, psutil.Process(child.pid).memory_info().rss)
        time.sleep(0.01)
    yield "word counts", shape, "default", results.get(timeout=1) | {"bytes": peak}


def columns():
    for n_features in 55_000, 110_000, 220_000:
        yield "planted", (100, n_features), "default", timed_fit(*planted(100, n_features))[0]
