"""Troubles that people have with feature selectors, each as a small input and the right result."""

import os
import pickle
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine, make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, minmax_scale
from sklearn.tree import DecisionTreeClassifier

from swarmfs import OPTIMIZERS, KNNScorer, SwarmSelector

pytestmark = pytest.mark.filterwarnings("error")
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
WINE = load_wine(return_X_y=True, as_frame=True)


def table(n_rows=60, n_columns=8, n_classes=2):
    return make_classification(
        n_rows, n_columns, n_informative=3, n_redundant=0, n_classes=n_classes, random_state=0
    )


def noise(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


def selector(estimator=None, **settings):
    return SwarmSelector(estimator, **{"max_evaluations": 12, "random_state": 0} | settings)


def spy(base, record):
    """An instance of `base` that passes each table it is fitted on to `record`."""

    class Spy(base):
        def fit(self, X, y):
            record(X)
            return super().fit(X, y)

    return Spy()


def python(code, *arguments, cwd, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    env = os.environ | environment
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


SEEDED = """
import sys, joblib, numpy as np
from sklearn.datasets import load_wine
from sklearn.tree import ExtraTreeClassifier
from swarmfs import SwarmSelector
n_jobs = int(sys.argv[1])
np.random.seed(n_jobs)
X, y = load_wine(return_X_y=True, as_frame=True)
for estimator, budget in (None, 200), (ExtraTreeClassifier(), 12):
    groups = [{"ash", "hue", "proline"}]
    found = SwarmSelector(
        estimator, feature_groups=groups, max_evaluations=budget, n_jobs=n_jobs, random_state=3
    ).fit(X, y.map(dict(enumerate("abc"))))
    print(found.support_, found.search_score_, found.history_.score.tolist())
"""


def test_1_one_seed_gives_one_result_in_any_process_with_any_workers(tmp_path):
    one, two = (python(SEEDED, n, cwd=tmp_path, PYTHONHASHSEED=str(n)) for n in (1, 2))
    assert one.returncode == two.returncode == 0, one.stderr + two.stderr
    assert one.stdout == two.stdout != ""


def test_2_a_fit_prints_nothing_writes_nothing_and_leaves_logging_alone(tmp_path):
    code = """
import logging
logging.basicConfig(level=logging.WARNING)
root = logging.getLogger()
before = root.level, list(root.handlers), logging.root.manager.disable
from sklearn.datasets import load_wine
from swarmfs import SwarmSelector
SwarmSelector().fit(*load_wine(return_X_y=True))
assert before == (root.level, root.handlers, logging.root.manager.disable)
"""
    done = python(code, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


def test_3_a_heavy_size_penalty_never_gives_an_empty_subset():
    widths = []
    model = spy(GaussianNB, lambda X: widths.append(X.shape[1]))
    for seed in range(20):
        found = selector(model, fitness=lambda s, n, _: s - 10 * n, cv=2, random_state=seed)
        assert found.fit(*noise(20, 3)).support_.any()
    assert min(widths) == 1


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_4_the_search_score_is_the_score_of_the_returned_columns(name):
    X, y = table()
    X = X.round()  # with ties, where the kernel and scikit-learn may differ
    default = selector(optimizer=name, cv=FOLDS, max_evaluations=150).fit(X, y)
    assert default.search_score_ == KNNScorer(minmax_scale(X), y, cv=FOLDS)([default.support_])[0]
    for model, budget in (KNeighborsClassifier(3), 150), (GaussianNB(), 4):
        own = selector(model, optimizer=name, cv=FOLDS, max_evaluations=budget).fit(X, y)
        assert own.search_score_ == cross_val_score(model, own.transform(X), y, cv=FOLDS).mean()


def test_5_on_noise_the_search_score_is_far_above_chance_and_documented_as_optimistic():
    assert SwarmSelector(random_state=0).fit(*noise(60, 500)).search_score_ > 0.65
    assert "optimistic" in SwarmSelector.__doc__


def test_6_names_keep_their_order_and_pandas_output_keeps_the_index():
    X = WINE[0].sample(frac=1, random_state=0)
    found = selector(min_features=3).set_output(transform="pandas").fit(X, WINE[1][X.index])
    names = found.get_feature_names_out().tolist()
    assert names == [name for name in X.columns if name in names]
    pd.testing.assert_frame_equal(found.transform(X), X[names])


def test_7_a_model_that_encodes_by_dtype_receives_the_dtypes():
    numbers, y = noise(60, 2)
    X = pd.DataFrame(numbers, columns=["a", "b"]).assign(site=pd.Categorical(np.where(y, "u", "v")))
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")), remainder="passthrough"
    )
    model = make_pipeline(encode, GaussianNB())
    whole = make_pipeline(selector(model, cv=2), model).fit(X, y)
    assert "site" in whole[0].get_feature_names_out()
    assert whole[0].search_score_ == whole.score(X, y) == 1


def test_8_a_grid_search_reaches_the_inner_model_and_its_winner_can_be_loaded(tmp_path):
    X, y = table()
    steps = [
        ("select", selector(KNeighborsClassifier(), cv=FOLDS)),
        ("scale", MinMaxScaler()),
        ("knn", KNeighborsClassifier()),
    ]

    def inner_k(pipeline, X, y):
        return pipeline["select"].make_model().n_neighbors

    grid = {"select__estimator__n_neighbors": [1, 9]}
    search = GridSearchCV(Pipeline(steps), grid, scoring=inner_k, cv=2).fit(X, y)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 9]
    winner = search.best_estimator_
    front = winner["select"].front_
    nine = KNNScorer(X, y, n_neighbors=9, cv=FOLDS)(front["mask"].tolist())
    assert front.score.tolist() == nine.tolist()
    (tmp_path / "saved").write_bytes(pickle.dumps((winner, X)))
    code = "import pickle; m, X = pickle.load(open('saved', 'rb')); print(m.predict(X).tolist())"
    assert python(code, cwd=tmp_path).stdout.strip() == str(winner.predict(X).tolist())


def rows_seen(cv, groups=None):
    """The training and test rows of every fit in a search, as the model saw them."""
    seen = []

    def scoring(model, X, y):
        seen[-1] = seen[-1], X[:, 0].astype(int)
        return 0.5

    model = spy(GaussianNB, lambda X: seen.append(X[:, 0].astype(int)))
    X, y = noise(120, 3)
    X[:, 0] = np.arange(120)
    selector(model, cv=cv, scoring=scoring, keep=[0], max_evaluations=3).fit(X, y, groups)
    assert len(seen) >= 3
    return seen


@pytest.mark.parametrize("cv", [GroupKFold(4), None, 3])
def test_9_no_patient_is_on_both_sides_of_a_split(cv):
    patients = np.arange(120) // 10
    for train, test in rows_seen(cv, patients):
        assert not set(patients[train]) & set(patients[test])


def test_9_no_training_row_follows_a_test_row():
    assert all(train.max() < test.min() for train, test in rows_seen(TimeSeriesSplit(3)))


def test_10_regression_keeps_the_scorers_sign_and_units():
    X = noise(60, 10)[0] * 1000
    y, rmse = X[:, 2] + X[:, 7] + 5000, "neg_root_mean_squared_error"
    found = selector(Ridge(), scoring=rmse, cv=3, max_evaluations=60).fit(X, y)
    assert found.support_[[2, 7]].all()
    expected = cross_val_score(
        Ridge(), found.transform(X), y, scoring=rmse, cv=found.splits_
    ).mean()
    assert found.search_score_ == pytest.approx(expected, rel=1e-6)
    assert found.history_.score.min() < -500 < -1 < found.search_score_ < 0


@pytest.mark.parametrize("model", [None, GaussianNB()])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_11_scores_from_probabilities_agree_with_scikit_learn(model, scoring):
    X, y = table(n_classes=3)
    found = selector(model, scoring=scoring, cv=FOLDS, max_evaluations=4).fit(X, y)
    kept = found.transform(X if model else minmax_scale(X))
    scores = cross_val_score(model or KNeighborsClassifier(), kept, y, scoring=scoring, cv=FOLDS)
    assert found.search_score_ == pytest.approx(scores.mean())


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "precision"])
def test_11_a_binary_only_scorer_fails_at_once_and_is_named(scoring):
    fits = []
    for model in None, spy(GaussianNB, fits.append):
        with pytest.raises(ValueError, match=f"scoring='{scoring}'"):
            selector(model, scoring=scoring, cv=FOLDS, max_evaluations=3000).fit(*WINE)
    assert len(fits) <= 4


@pytest.mark.parametrize("scoring", ["f1", "recall", "average_precision"])
def test_11_a_score_of_one_class_asks_which_when_labels_are_words(scoring):
    X, y = table()
    with pytest.raises(ValueError, match=r"y == '(ill|well)'"):
        selector(scoring=scoring).fit(X, np.where(y, "ill", "well"))


def with_gaps():
    X, y = table()
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": make_pipeline(SimpleImputer(), GaussianNB())},
        {"estimator": DecisionTreeClassifier()},
        {"prepare": True},
    ],
)
def test_12_missing_cells_work_with_a_model_that_takes_them_and_stay_missing(settings):
    X, y = with_gaps()
    found = selector(**settings, cv=2, min_features=3).fit(X, y)
    assert np.isnan(found.transform(X)).any()
    np.testing.assert_array_equal(found.transform(X), X[:, found.support_])


@pytest.mark.parametrize("model", [None, KNeighborsClassifier()])
def test_12_missing_cells_are_refused_by_bare_knn(model):
    with pytest.raises(ValueError, match=r"Column 1 has missing values \(NaN\)"):
        selector(model).fit(*with_gaps())


@pytest.mark.parametrize("model", [None, GaussianNB()])
@pytest.mark.parametrize("cv", [5, None, StratifiedKFold(5)])
def test_13_a_class_of_one_row_gives_a_finite_score_and_one_warning(model, cv):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        found = selector(model, cv=cv, max_evaluations=4)
        found.fit(noise(81, 4)[0], np.repeat([0, 1, 2], [40, 40, 1]))
    assert np.isfinite(found.search_score_)
    assert ["rare class" in str(each.message) for each in given] == [True]


@pytest.mark.parametrize("name", [SwarmSelector().optimizer, "pso"])
def test_14_a_sparse_matrix_stays_sparse(name, monkeypatch):
    X, y = sparse.random_array((200, 5000), density=0.01, rng=0, format="csr"), np.arange(200) % 2
    for kind in sparse.csr_array, sparse.csc_array, sparse.coo_array:

        def small_only(self, *args, toarray=kind.toarray, **kwargs):
            assert np.prod(self.shape) < np.prod(X.shape) / 3
            return toarray(self, *args, **kwargs)

        monkeypatch.setattr(kind, "toarray", small_only)
    found = selector(LogisticRegression(), optimizer=name, cv=2, max_evaluations=5).fit(X, y)
    assert sparse.issparse(found.transform(X))
    assert found.transform(X).shape == (200, found.support_.sum())


def test_15_every_candidate_obeys_the_cap():
    widths = []
    model = spy(GaussianNB, lambda X: widths.append(X.shape[1]))
    found = selector(model, max_features=10, cv=2, max_evaluations=40).fit(*noise(80, 3000))
    assert max(widths) <= 10
    assert 1 <= found.support_.sum() <= 10
    assert found.search_score_ > 0.5


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_16_every_optimizer_obeys_sizes_keep_and_groups(name):
    numbers, y = noise(40, 3000)
    X = pd.DataFrame(numbers).add_prefix("x").assign(red=y, green=1 - y, blue=0 * y, age=40.0)
    found = selector(
        optimizer=name,
        min_features=3,
        max_features=10,
        keep=["age"],
        feature_groups=[["red", "green", "blue"], range(5), [7, 8]],
        max_evaluations=150,
    ).fit(X, y)
    assert found.history_.n_features.between(3, 10).all()
    for mask in [found.support_, *found.front_["mask"]]:
        assert mask[-1]
        assert 3 <= mask.sum() <= 10
        assert all(len(set(group)) == 1 for group in (mask[-4:-1], mask[:5], mask[7:9]))


def test_16_impossible_demands_raise_before_any_fit():
    fits = []
    with pytest.raises(ValueError, match="keep asks for 3 features"):
        selector(spy(GaussianNB, fits.append), keep=[0, 1, 2], max_features=2).fit(*table())
    assert not fits


def test_17_progress_is_shown_on_request(capsys):
    selector(progress=True).fit(*table())
    assert "Subsets: 0 of 12" in capsys.readouterr().out


def test_17_an_interrupt_keeps_the_best_so_far_and_goes_on_to_the_caller():
    fits = []

    def interrupt_the_eleventh(X):
        fits.append(X)
        if len(fits) == 11:
            raise KeyboardInterrupt

    X, y = table()
    found = selector(spy(GaussianNB, interrupt_the_eleventh), cv=2, max_evaluations=99)
    with pytest.raises(KeyboardInterrupt):
        found.fit(X, y)
    assert found.stopped_ == "interrupt"
    assert found.history_.score.count() >= 5
    assert found.search_score_ == found.history_.score.max()
    scores = cross_val_score(GaussianNB(), found.transform(X), y, cv=found.splits_)
    assert found.search_score_ == scores.mean()

    fits.clear()
    pipeline = make_pipeline(found, GaussianNB())
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(pipeline, {"swarmselector__max_features": [2, 3]}, cv=2).fit(X, y)


MORTAL = """
import os, sys
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from swarmfs import SwarmSelector
fits = [0]
def scoring(model, X, y):
    fits[0] += 1
    if fits[0] == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
    return model.score(X, y)
found = SwarmSelector(
    GaussianNB(), scoring=scoring, cv=2, max_evaluations=50, checkpoint="saved", random_state=0
).fit(*load_wine(return_X_y=True, as_frame=True))
print(fits[0], found.support_.tolist(), found.history_.score.tolist())
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_17_a_killed_search_resumes_and_ends_where_an_unbroken_one_does(tmp_path):
    assert python(MORTAL, 41, cwd=tmp_path).returncode == -signal.SIGKILL
    resumed, fits = python(MORTAL, 0, cwd=tmp_path), []
    unbroken = selector(spy(GaussianNB, fits.append), cv=2, max_evaluations=50).fit(*WINE)
    expected = len(fits) - 40, unbroken.support_.tolist(), unbroken.history_.score.tolist()
    assert resumed.stdout.strip() == " ".join(map(str, expected)), resumed.stderr


@pytest.mark.parametrize("as_frame", [False, True])
def test_18_workers_share_the_table(as_frame):
    def table_is_mapped(model, X, y):
        whole = np.asarray(sys._getframe(1).f_locals["self"].X)
        while whole is not None and not isinstance(whole, np.memmap):
            whole = whole.base
        return float(whole is not None)

    X, y = noise(2000, 100)
    X = pd.concat([pd.Series(column) for column in X.T], axis=1) if as_frame else X
    found = selector(GaussianNB(), scoring=table_is_mapped, cv=2, max_evaluations=3, n_jobs=2)
    assert found.fit(X, y).search_score_ == 1


def test_18_little_is_stored_per_evaluation():
    X, y = noise(20, 5000)
    short, long = (selector(optimizer="random", max_evaluations=n).fit(X, y) for n in (200, 2000))
    short.front_ = long.front_ = None
    assert len(pickle.dumps(long)) - len(pickle.dumps(short)) < 100 * 1800
