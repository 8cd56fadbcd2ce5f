from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

from swarmbook.comparison import yardsticks
from swarmfs.datasets import Table
from swarmfs.experiments import Bajer, Functions, Xie, XieOrdered, unpack_masks
from swarmfs.experiments.protocols import Split
from swarmfs.optimizers import PSO, RandomSearch


def noisy_table(n_classes=2, name="noisy"):
    rng = np.random.default_rng(0)
    y = np.arange(120) % (n_classes + 1) % n_classes  # class 0 is the largest
    X = rng.normal(size=(120, 9)) * np.arange(1, 10) + y[:, None] * 2
    return Table(pd.DataFrame(X), pd.Series(y), pd.Series(np.arange(120) // 8), name)


def rows_of(data, X):
    """Where scaled rows came from. Scaling keeps the order of a column."""
    return data.X[:, 0].argsort()[X[:, 0].argsort().argsort()]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_xie_equals_scikit_learn(n_classes):
    protocol = Xie(max_evaluations=60)
    data = protocol.load(noisy_table(n_classes))
    row, split = protocol.run(data, PSO(), run=3, seed=1), protocol.split(data, 3)
    mask, training = unpack_masks(pd.DataFrame([row]))[0], split.training
    rows = rows_of(data, np.vstack([training.X, split.X_test]))
    train, test = rows[:84], rows[84:]
    X = MinMaxScaler().fit(data.X[train]).transform(data.X)[:, mask]
    model, truth = KNeighborsClassifier(5), data.y[test]
    score = cross_val_score(model, X[train], data.y[train], cv=training.splits).mean()
    predicted = model.fit(X[train], data.y[train]).predict(X[test])
    p, r, f, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )

    assert (len(training.splits), row["n_train"], row["n_test"]) == (10, 84, 36)
    assert row["search_score"] == pytest.approx(score)
    assert row["fitness"] == pytest.approx(0.9 * score + 0.1 / mask.sum())
    assert row["curve"][-1] == pytest.approx(row["fitness"])
    assert row["test_accuracy"] == metrics.accuracy_score(truth, predicted)
    assert row["test_f1_macro"] == pytest.approx(f)
    paper = metrics.f1_score(truth, predicted) if n_classes == 2 else 2 * p * r / (p + r)
    assert row["test_f1"] == pytest.approx(paper)


def test_bajer_equals_scikit_learn():
    protocol = Bajer(max_evaluations=60)
    data = protocol.load(noisy_table(3))
    row, split = protocol.run(data, PSO(), run=0, seed=1), protocol.split(data, 7)
    rows = rows_of(data, np.vstack([split.training.X, split.X_test]))
    X = MinMaxScaler().fit_transform(data.X)[:, unpack_masks(pd.DataFrame([row]))[0]]
    model = KNeighborsClassifier(1).fit(X[rows[:60]], data.y[rows[:60]])
    for column, part in (("search_score", rows[60:90]), ("test_f1", rows[90:])):
        expected = metrics.f1_score(data.y[part], model.predict(X[part]), average="macro")
        assert row[column] == pytest.approx(expected)


def test_bajer_splits_wine_89_44_45():
    split = Bajer().split(Bajer().load("wine"), 0)
    assert [*map(len, (*split.training.splits[0], split.y_test))] == [89, 44, 45]


def test_f_scores_of_the_worked_example(monkeypatch):
    truth, predicted = (np.array([*map(int, digits)]) for digits in ("0000111222", "0001110211"))
    data = Xie().load(noisy_table(3))
    split = replace(Xie().split(data, 0), y_test=truth)
    monkeypatch.setattr(Xie, "split", lambda *_: split)
    monkeypatch.setattr(Split, "predict", lambda *_: predicted)
    row = Xie().run(data, yardsticks.all_features, 0, 0)
    found = row["test_accuracy"], row["test_f1_macro"], row["test_f1"]
    assert found == pytest.approx((0.6, 0.5833, 0.6432), abs=1e-4)


@pytest.mark.parametrize("method", [PSO(), yardsticks.anova])
def test_test_rows_reach_neither_scaling_nor_selection(method):
    protocol = Xie(max_evaluations=60)
    data = protocol.load(noisy_table())
    split = protocol.split(data, 0)
    spoiled = data.X.copy()
    spoiled[rows_of(data, np.vstack([split.training.X, split.X_test]))[84:]] *= -1000
    before, after = (protocol.run(each, method, 0, 0) for each in (data, replace(data, X=spoiled)))
    assert (before["mask"], before["search_score"]) == (after["mask"], after["search_score"])
    assert before["test_accuracy"] != after["test_accuracy"]


@pytest.mark.parametrize("protocol", [Xie(grouped=True), Bajer(grouped=True)])
def test_no_subject_is_on_both_sides(protocol):
    data = protocol.load(noisy_table())
    split = protocol.split(data, 0)
    groups = data.groups[rows_of(data, np.vstack([split.training.X, split.X_test]))]
    seen = len(split.training.y)
    for first, second in [*split.training.splits, (slice(seen), slice(seen, None))]:
        assert not set(groups[first]) & set(groups[second])


def test_a_curve_is_the_best_so_far_at_each_hundredth():
    class Scripted(RandomSearch):
        def search(self, problem, rng):
            yield np.full((1, 30), 2.0).repeat(749, axis=0)
            yield np.full((1, 30), 1.0).repeat(751, axis=0)
            yield np.zeros((1, 30))

    protocol = Functions()
    row = protocol.run(protocol.load("sphere"), Scripted(), 0, 0)
    assert row["curve"].tolist() == [30, 30] + [0] * 18


def test_a_shifted_optimum_is_shared_by_methods_and_new_in_each_run():
    class Origin(RandomSearch):
        def search(self, problem, rng):
            yield np.zeros((1, 30))

    protocol = Functions(shifted=True)
    data = protocol.load("sphere")
    values = [protocol.run(data, Origin(), *ids)["value"] for ids in ((0, 1), (0, 2), (1, 1))]
    assert 0 < values[0] == values[1] != values[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: replace(table, X=table.X.assign(site="a")), "'site' holds text"),
        (lambda table: replace(table, X=table.X.assign(age=np.nan)), "'age' has missing"),
        (lambda table: replace(table, y=table.y * 0), "one class"),
        (lambda table: replace(table, y=table.y + 0.5), "continuous"),
        (lambda table: replace(table, groups=None), "has no groups"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Xie(grouped=True).load(change(noisy_table()))


def test_the_ordered_split_holds_out_the_first_rows_of_each_class():
    protocol = XieOrdered()
    data = protocol.load(noisy_table(3))
    first, second = protocol.split(data, 0), protocol.split(data, 1)
    frame = pd.DataFrame(MinMaxScaler().fit_transform(data.X))
    held_out = pd.concat(rows.head(round(0.3 * len(rows))) for _, rows in frame.groupby(data.y))
    assert first.X_test == pytest.approx(held_out.to_numpy())
    assert pytest.approx(frame.drop(held_out.index).to_numpy()) == first.training.X
    assert np.array_equal(first.X_test, second.X_test)
    assert not np.array_equal(first.training.splits[0][1], second.training.splits[0][1])
    with pytest.raises(ValueError, match="cannot keep groups together"):
        replace(protocol, grouped=True).split(data, 0)


@pytest.mark.parametrize("batch", [1, 7, 25, 100])
def test_the_budget_stops_a_function_at_the_best_subset_that_it_scored(batch):
    scores = []

    def endless(training, scorer):
        rng = np.random.default_rng(0)
        while True:
            masks = (rng.random((batch, 9)) < 0.5) | np.eye(9, dtype=bool)[0]
            scores.extend(protocol.scorer(training)(masks))
            with suppress(Exception):
                scorer(masks)

    protocol = Xie(max_evaluations=25)
    row = protocol.run(protocol.load(noisy_table()), endless, run=0, seed=0)
    assert (row["n_evaluations"], row["search_score"]) == (25, max(scores[:25]))


def test_seconds_leave_out_compiling(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("swarmfs.experiments.protocols.thread_time", lambda: clock[0])

    def compiles(training, scorer):
        clock[0] += 1
        with global_compiler_lock:
            with global_compiler_lock:  # as when one compiled function calls another
                clock[0] += 100
            clock[0] += 100
        clock[0] += 2
        return np.ones(9, bool)

    assert Xie().run(Xie().load(noisy_table()), compiles, run=0, seed=0)["seconds"] == 3
