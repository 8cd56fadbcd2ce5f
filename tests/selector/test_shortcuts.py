import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale
from sklearn.tree import DecisionTreeRegressor

from swarmfs import SwarmSelector
from swarmfs.optimizers import RankRefine, shortlist
from swarmfs.selector import shortcuts


@pytest.fixture
def tall(monkeypatch):
    """A table that counts as very tall, with the limits a tenth of their real size."""
    monkeypatch.setattr(shortcuts, "SCORED_ROWS", 1500)
    monkeypatch.setattr(shortcuts, "SAMPLED_ROWS", 200)
    monkeypatch.setattr(shortlist, "MAX_ROWS", 100)
    X = np.random.default_rng(0).random((3000, 12))
    return X, X[:, 2] + X[:, 7] + X[:, 9]


def rows_of(splits):
    return np.unique(np.concatenate([test for _, test in splits]))


def test_a_tall_table_is_truly_scored_on_the_rows_in_its_splits(tall):
    X, y = tall[0], tall[1] > 1.5
    found = SwarmSelector(max_evaluations=600, random_state=0).fit(X, y)
    assert np.flatnonzero(found.support_).tolist() == [2, 7, 9]
    assert len(rows_of(found.splits_)) == pytest.approx(1500, abs=2)
    assert found.n_evaluations_ < 20
    chosen = minmax_scale(X)[:, found.support_]
    expected = cross_val_score(KNeighborsClassifier(), chosen, y, cv=found.splits_).mean()
    assert found.search_score_ == pytest.approx(expected)


def test_a_tall_search_keeps_groups_and_limits(tall):
    groups = np.arange(3000) // 10
    limits = {"keep": [0], "max_features": 4, "cv": GroupKFold(3), "max_evaluations": 300}
    found = SwarmSelector(Ridge(), **limits, random_state=0).fit(*tall, groups)
    assert np.flatnonzero(found.support_).tolist() == [0, 2, 7, 9]
    assert not any(set(groups[train]) & set(groups[test]) for train, test in found.splits_)


@pytest.mark.parametrize("optimizer", ["pso", RankRefine(shortcuts=False)])
def test_other_searches_spend_their_budget_on_all_rows(tall, optimizer):
    found = SwarmSelector(optimizer=optimizer, max_evaluations=30, random_state=0).fit(*tall)
    assert (len(rows_of(found.splits_)), found.n_evaluations_) == (3000, 30)


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_keeps_the_shares_of_classes_and_every_rare_one(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(["a", "b", "c", "d"], [60_000, 39_693, 300, 7]))
    rows = shortcuts.sample_of_rows(y, True, 2000, rng)
    assert np.unique(y[rows], return_counts=True)[1].tolist() == [1200, 793, 100, 7]
    assert (np.diff(rows) > 0).all()


def test_a_slow_model_is_cross_validated_fewer_than_200_times():
    X = np.random.default_rng(1).random((120, 40))
    tree = DecisionTreeRegressor(max_depth=4)
    found = SwarmSelector(tree, cv=2, random_state=0).fit(X, X[:, 3] + X[:, 30])
    assert (found.n_evaluations_, found.stopped_) == (180, "finished")
    assert found.support_[[3, 30]].all()


def test_the_smallest_panel_is_small_and_does_about_as_well():
    X, y = load_breast_cancer(return_X_y=True)
    sizes, losses = [], []
    for seed in range(3):
        A, B, a, b = train_test_split(X, y, test_size=0.5, stratify=y, random_state=seed)
        found = SwarmSelector(size="smallest", max_evaluations=300, random_state=seed).fit(A, a)
        few = found.make_model().fit(found.transform(A), a).score(found.transform(B), b)
        sizes.append(found.support_.sum())
        losses.append(found.make_model(np.ones(30, bool)).fit(A, a).score(B, b) - few)
    assert np.mean(sizes) <= 8
    assert np.mean(losses) < 0.03


def test_the_smallest_size_reuses_the_rankings_of_a_search(monkeypatch):
    X = np.random.default_rng(2).random((90, 60))
    selector = SwarmSelector(max_evaluations=100, random_state=0)
    plan = selector.plan(X, X[:, 5] > 0.5)
    selector.fit_plan(plan)
    monkeypatch.delattr(shortlist, "shrinking_rankings")
    smallest = selector.set_params(size="smallest").fit_plan(plan)
    assert np.flatnonzero(smallest.support_).tolist() == [5]
