"""KNNScorer against scikit-learn, and against the plain computation where distances tie."""

import logging
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy.spatial.distance import cdist
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from swarmfs.fitness import kernel, neighbours
from swarmfs.fitness.kernel.rough import quantise
from swarmfs.fitness.knn import REGRESSION_SCORINGS, KNNScorer

# scikit-learn warns about folds that lack a class, which several tests make on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 9))
SIGNAL = X[:, 0] + X[:, 1] + rng.normal(size=60)
Y = np.digitize(SIGNAL, [-1, 0.5, 2.2])
MASKS = np.array([[1, 1, 0, 0, 1, 0, 0, 0, 1], [0, 1, 0, 0, 0, 0, 0, 0, 0]], bool)

METRICS = {
    "accuracy": accuracy_score,
    "balanced_accuracy": balanced_accuracy_score,
    "f1": f1_score,
    "f1_macro": lambda *labels: f1_score(*labels, average="macro"),
    "f1_weighted": lambda *labels: f1_score(*labels, average="weighted"),
}


def assert_equals_scikit_learn(y, scoring, k=5, **folds):
    model = (KNeighborsRegressor if scoring in REGRESSION_SCORINGS else KNeighborsClassifier)(k)
    expected = [cross_val_score(model, X[:, m], y, scoring=scoring, **folds).mean() for m in MASKS]
    scores = KNNScorer(X, y, n_neighbors=k, scoring=scoring, **folds)(MASKS)
    np.testing.assert_allclose(scores, expected, rtol=1e-12, atol=1e-14, equal_nan=False)


@pytest.mark.parametrize("cv", [KFold(15), TimeSeriesSplit(3)], ids=["tiny folds", "time"])
@pytest.mark.parametrize("scoring", [*METRICS, "r2"])
def test_folds_that_lack_classes(scoring, cv):
    y = {"r2": SIGNAL, "f1": np.where(Y > 1, 1, 2)}.get(scoring, Y)
    assert_equals_scikit_learn(y, scoring, k=4, cv=cv)


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
        [(np.arange(40).repeat(2)[5:], np.arange(40, 60))],
    ],
)
def test_splitters_and_text_labels(cv):
    assert_equals_scikit_learn(np.array(["d", "b", "c", "a"])[Y], "accuracy", cv=cv)


def test_groups_reach_the_splitter():
    assert_equals_scikit_learn(Y, "accuracy", cv=GroupKFold(3), groups=np.arange(60) % 7)


@pytest.mark.parametrize("y", [np.ones(60), np.repeat([1.0, 2.0, 2.5], 20)])
def test_r2_of_folds_with_a_constant_target(y):
    assert_equals_scikit_learn(y, "r2", cv=3)


@given(st.sampled_from(list(METRICS)), st.integers(1, 8), st.integers(0, 2**32))
def test_ties_go_to_the_lower_row_and_the_smallest_class(scoring, k, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(50, 3)) / 3, rng.integers(2 if scoring == "f1" else 4, size=50)
    splits, expected = list(KFold(4).split(X)), []
    for train, test in splits:
        order = np.argsort(cdist(X[test], X[train], "sqeuclidean"), axis=1, kind="stable")
        votes = [np.bincount(labels).argmax() for labels in y[train][order[:, :k]]]
        expected.append(METRICS[scoring](y[test], votes))
    scorer = KNNScorer(X, y, n_neighbors=k, cv=splits, scoring=scoring)
    assert scorer([[True] * 3])[0] == pytest.approx(np.mean(expected), abs=1e-14)


def test_an_empty_subset_scores_nan_and_no_subsets_score_nothing():
    scorer = KNNScorer(X, Y, cv=3)
    assert np.isnan(scorer([np.zeros(9, bool), MASKS[0]])).tolist() == [True, False]
    assert scorer(MASKS[:0]).shape == (0,)


@pytest.mark.parametrize("scoring", ["f1_macro", "r2"])
def test_threads_batches_and_callers_do_not_change_the_scores(scoring, monkeypatch):
    monkeypatch.setattr(neighbours, "THREAD_WORK", 1)
    monkeypatch.setattr(neighbours, "BATCH_WORK", 2**22)
    masks = np.random.default_rng(1).random((101, 9)) < 0.5
    alone = KNNScorer(X, Y, scoring=scoring)
    expected = [alone(mask[None])[0] for mask in masks]
    np.testing.assert_array_equal(alone(masks), expected)
    with ThreadPoolExecutor(4) as callers:
        for scores in callers.map(KNNScorer(X, Y, scoring=scoring, n_jobs=3), [masks] * 8):
            np.testing.assert_array_equal(scores, expected)


def test_copies_and_any_array_layout_need_no_second_compilation(tmp_path):
    scorer = KNNScorer(X, Y, cv=3)
    joblib.dump(scorer, tmp_path / "scorer")
    read_only = X.copy(), np.asfortranarray(MASKS)
    for array in read_only:
        array.flags.writeable = False
    for other in (
        pickle.loads(pickle.dumps(scorer)),
        joblib.load(tmp_path / "scorer", mmap_mode="r"),
        KNNScorer(read_only[0], Y, cv=3),
        KNNScorer(pd.DataFrame(X), pd.Series(Y).astype(str).astype("category"), cv=3),
    ):
        np.testing.assert_array_equal(other(read_only[1]), scorer(MASKS))
    assert len({arguments[:2] for arguments in kernel.find_neighbours.signatures}) == 1
    assert len(quantise.signatures) == 1


def test_compiling_is_announced_and_scoring_is_silent(caplog):
    KNNScorer(X, Y, cv=3)(MASKS)
    with caplog.at_level(logging.INFO, logger="swarmfs"):
        KNNScorer(X, Y, cv=3)(MASKS)
        assert not caplog.messages
        with event.trigger_event("numba:compile", data={"dispatcher": kernel.find_neighbours}):
            pass
    assert caplog.messages == ["Compiling the k-NN kernel. This happens once."]


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "has missing values"), (-np.inf, "has values that are infinite"), (1e200, "has val")],
)
def test_a_bad_value_names_its_column(value, message):
    table = pd.DataFrame(X.copy(), columns=list("abcdefghi"))
    table.loc[7, "c"] = value
    with pytest.raises(ValueError, match=f"Column 'c' {message}"):
        KNNScorer(table, Y, cv=3)
    with pytest.raises(ValueError, match=f"Column 2 {message}"):
        KNNScorer(table.to_numpy(), Y, cv=3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": pd.DataFrame(X).assign(site="north")}, "Column 'site' .* not numbers"),
        ({"n_neighbors": 41}, "n_neighbors=41 is more than the 40 training rows"),
        ({"n_neighbors": 0}, "n_neighbors == 0"),
        ({"scoring": "auc"}, "scoring must be one of accuracy"),
        ({"scoring": "roc_auc"}, "needs two classes; y has 4"),
        ({"weights": "rank"}, "weights must be"),
        ({"scaler": "minmax"}, "scaler must only shift"),
        ({"scoring": "f1"}, "needs two classes"),
        ({"scoring": "f1", "y": np.where(Y > 1, "ill", "well")}, "labelled 1"),
        ({"scoring": "r2", "cv": LeaveOneOut()}, "r2 is undefined"),
        ({"y": SIGNAL}, "continuous"),
        ({"y": np.where(Y, Y, np.nan)}, "y contains NaN"),
        ({"y": Y[1:]}, "inconsistent numbers of samples"),
        ({"n_jobs": 0}, "n_jobs == 0"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(ValueError, match=message):
        KNNScorer(**{"X": X, "y": Y, "cv": 3} | changes)


@pytest.mark.parametrize("masks", [MASKS[0], MASKS[:, 1:], MASKS * 0.7, [[0, 3, 4]]])
def test_bad_masks(masks):
    with pytest.raises(ValueError, match=r"boolean array of shape \(m, 9\)"):
        KNNScorer(X, Y, cv=3)(masks)
