import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from swarmbook.studies import rivals
from swarmfs.fitness.knn import KNNScorer
from swarmfs.optimizers.base import Training
from swarmfs.optimizers.filters import size_grid


def problem(n_features, shift):
    X, y = np.random.default_rng(0).random((60, n_features)), np.arange(60) % 3
    X[:, 2] += shift * (y == 1)
    X[:, 5] += shift * (y == 2)
    splits = list(StratifiedKFold(3).split(X, y))
    return Training(X, y, True, splits), KNNScorer(X, y, cv=splits)


@pytest.mark.parametrize("rival", ["relieff", "mrmr", "l1_logistic", "svm_rfe", "forward"])
def test_finds_planted_features(rival):
    mask = getattr(rivals, rival)(*problem(80, shift=1.5))
    assert mask[[2, 5]].all()
    assert mask.sum() <= 3


def test_nested_anova_is_a_grid_search():
    training, scorer = problem(8, shift=0.4)
    pipeline = make_pipeline(SelectKBest(), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"selectkbest__k": size_grid(1, 8)}, cv=training.splits)
    expected = search.fit(training.X, training.y).best_estimator_[0].get_support()
    assert_array_equal(rivals.nested_anova(training, scorer), expected)


def test_forward_is_scikit_learns():
    training, scorer = problem(8, shift=0.6)
    oracle = SequentialFeatureSelector(KNeighborsClassifier(), tol=1e-9, cv=training.splits)
    assert_array_equal(
        rivals.forward(training, scorer), oracle.fit(training.X, training.y).support_
    )


def test_relieff_by_hand():
    # Each row's hit differs by (0, 0.5), and its nearest miss by (1, 0).
    X = np.array([[0, 0], [0, 0.5], [1, 0], [1, 0.5]])
    assert_allclose(rivals.relieff_weights(X, np.array([0, 0, 1, 1]), k=1), [1, -0.5])


def test_mrmr_passes_over_a_copy():
    training, _ = problem(8, shift=1.5)
    training.X[:, 0] = training.X[:, 2] = 3 * training.X[:, 2] + (training.y == 1)
    mask = rivals.mrmr(training, lambda masks: masks.sum(axis=1) == 2)
    assert np.flatnonzero(mask).tolist() == [0, 5]
