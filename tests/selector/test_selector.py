import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn import clone, config_context
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, minmax_scale
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import (
    check_complex_data,
    check_dataframe_column_names_consistency,
    check_dtype_object,
    check_estimator,
    check_n_features_in_after_fitting,
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out_pandas,
)

from swarmfs import SwarmSelector
from swarmfs.optimizers import PSO

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_classification(60, 6, n_informative=3, n_redundant=0, random_state=0)
FRAME = pd.DataFrame(X, columns=["age", "bmi", "dose", "hdl", "ldl", "pulse"])
AMOUNT = X[:, 0] + X[:, 3]
TWO, THREE = (KFold(n, shuffle=True, random_state=0) for n in (2, 3))
PATIENTS = np.arange(60) // 5


def selector(estimator=None, **settings):
    return SwarmSelector(estimator, **{"max_evaluations": 8, "random_state": 0} | settings)


def one_group_per_side(found):
    return all(not set(PATIENTS[a]) & set(PATIENTS[b]) for a, b in found.splits_)


@pytest.mark.parametrize(
    "settings",
    [{}, {"prepare": True}, {"estimator": GaussianNB()}, {"estimator": Ridge()}],
    ids=str,
)
def test_scikit_learns_checks_pass(settings):
    found = SwarmSelector(max_evaluations=2, **settings)
    warnings.simplefilter("ignore")  # the checks provoke some
    check_estimator(found)
    for check in check_complex_data, check_dtype_object, check_n_features_in_after_fitting:
        check("SwarmSelector", found)  # left out above, since `transform` lets some values pass
    check_dataframe_column_names_consistency("SwarmSelector", found)
    check_set_output_transform_pandas("SwarmSelector", found)
    check_transformer_get_feature_names_out_pandas("SwarmSelector", found)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.assign(hdl=FRAME.hdl.where(FRAME.index != 7)), "'hdl' has missing.*prepare=True"),
        (FRAME.assign(hdl=pd.array([None, *range(59)], "Int64")), "'hdl' has missing"),
        (FRAME.assign(bmi=np.nan, hdl=np.nan), "'bmi' has missing.*so does 1 more"),
        (FRAME.assign(hdl=[None, *range(59)]).astype(object), "'hdl' has missing"),
        (FRAME.assign(hdl=pd.Categorical([None, *"a" * 59])), "'hdl' has missing"),
        (FRAME.assign(ldl=-np.inf, pulse=np.inf), "'ldl' has infinite values"),
        (FRAME.assign(dose=[*range(59), "<0.5"]), "'dose' has text, such as '<0.5'"),
        (FRAME.assign(dose="1.5"), "'dose' has text, such as '1.5'"),
        (FRAME.assign(dose=pd.Timestamp("2020-01-01")), "'dose' holds datetime"),
        (FRAME.assign(dose=1j), "'dose' holds complex"),
        ([[*row, "a"] for row in X.tolist()], "Column 6 has text, such as 'a'"),
        (sparse.csr_array(np.where(X[3, 2] == X, np.nan, X)), "Column 2 has missing"),
        (FRAME.rename(columns={"bmi": "age"}), "Two columns are named 'age'"),
        (FRAME[[]], "0 feature"),
        (FRAME[:3], "Too few rows"),
        (FRAME[:50], "inconsistent numbers of samples"),
        (FRAME.age, "2D array"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause_and_the_column(table, message):
    with pytest.raises(ValueError, match=message):
        selector().fit(table, y)


@pytest.mark.parametrize("cell", [np.nan, np.inf, "high"])
def test_one_bad_cell_in_a_wide_table_is_found_before_the_search(cell):
    wide = pd.DataFrame(np.tile(X, 50)).add_prefix("x").assign(last=[cell, *range(59)])
    with pytest.raises(ValueError, match="Column 'last' has"):
        selector(GaussianNB(), max_features=2, max_evaluations=1).fit(wide, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "psova3"}, "Did you mean 'psova"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": ["accuracy", "f1"]}, "one score"),
        ({"scoring": lambda model, X, y: np.nan}, "scored nan"),
        ({"fitness": "xei"}, "Unknown fitness"),
        ({"fitness": lambda score, size, n: np.nan}, "fitness returned NaN"),
        ({"size": "small"}, "Did you mean 'smallest'"),
        ({"task": "classify"}, "Did you mean 'classification'"),
        ({"max_features": 0}, "max_features"),
        ({"max_features": 0.5}, "max_features"),
        ({"min_features": 7}, "min_features"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"max_time": -1}, "max_time"),
        ({"patience": 0}, "patience"),
        ({"random_state": -1}, "random_state"),
        ({"callback": "print"}, "callback"),
        ({"estimator": "psova2"}, "optimizer="),
        ({"estimator": GaussianNB}, "instance"),
        ({"estimator": SVC(kernel="precomputed")}, "distances between rows"),
        ({"estimator": KNeighborsClassifier(55)}, "n_neighbors"),
        ({"estimator": LogisticRegression(C=-1)}, "'C' parameter"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        selector(**settings).fit(FRAME, y)


def test_mixed_kinds_of_column_name_are_refused_before_the_search():
    with pytest.raises(TypeError, match="string names"):
        selector(GaussianNB()).plan(FRAME.rename(columns={"age": 0}), y)


def test_a_failed_fit_keeps_the_earlier_result():
    found = selector().fit(FRAME, y)
    kept = found.transform(FRAME)
    with pytest.raises(ValueError, match="one class"):
        found.fit(X[:, :2], 0 * y)
    np.testing.assert_array_equal(found.transform(FRAME), kept)


@pytest.mark.parametrize(
    "table",
    [
        X.tolist(),
        X.astype(object),
        np.asfortranarray(X),
        sparse.coo_matrix(X),
        FRAME,
        FRAME.astype("Float64"),
        FRAME.astype(object),
        FRAME.astype(pd.SparseDtype(float, 0)),
    ],
    ids=lambda table: type(table).__name__,
)
def test_the_container_does_not_change_the_result(table):
    expected, found = (selector(max_evaluations=60).fit(each, y) for each in (X, table))
    pd.testing.assert_frame_equal(found.history_, expected.history_)
    assert found.transform(table).shape == (60, expected.support_.sum())


def test_the_default_model_ignores_units_and_leaves_the_table_unchanged():
    stretched = X * [1, 1e6, 1e-6, 1, 1, 1] + 3
    before = stretched.copy()
    found, plain = (selector(max_evaluations=60).fit(each, y) for each in (stretched, X))
    pd.testing.assert_frame_equal(found.history_, plain.history_)
    np.testing.assert_array_equal(found.transform(stretched), before[:, found.support_])


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "explained_variance"])
def test_a_continuous_target_gets_knn_regression(scoring):
    found = selector(scoring=scoring).fit(X, AMOUNT)
    kept = found.transform(minmax_scale(X))
    scores = cross_val_score(KNeighborsRegressor(), kept, AMOUNT, cv=found.splits_, scoring=scoring)
    assert (found.task_, found.search_score_) == ("regression", pytest.approx(scores.mean()))


def test_a_regression_score_on_classes_still_scores_a_classifier():
    found = selector(scoring="neg_mean_absolute_error", cv=THREE).fit(X, y)
    accuracy = cross_val_score(
        KNeighborsClassifier(), found.transform(minmax_scale(X)), y, cv=THREE
    )
    assert found.search_score_ == pytest.approx(accuracy.mean() - 1)


def test_rows_sorted_by_class_do_not_hide_a_binary_feature():
    classes, rng = np.repeat([0, 1], 100), np.random.default_rng(0)
    marker = classes ^ (rng.random(200) < 0.1)
    assert selector().fit(marker[:, None], classes).search_score_ > 0.8


def test_a_tiny_table_gets_fewer_folds_and_neighbours():
    found = selector().fit([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], list("aaabbb"))
    assert (len(found.splits_), found.make_model()[-1].n_neighbors) == (3, 2)
    assert found.search_score_ == 1


@pytest.mark.parametrize(
    ("model", "on_kernel"),
    [
        (KNeighborsClassifier(3), True),
        (KNeighborsClassifier(metric="euclidean", algorithm="kd_tree"), True),
        (KNeighborsRegressor(), True),
        (KNeighborsClassifier(weights="distance"), True),
        (KNeighborsClassifier(p=1), False),
        (KNeighborsClassifier(metric="cosine"), False),
        (make_pipeline(PCA(), KNeighborsClassifier()), False),
        (type("Mine", (KNeighborsClassifier,), {})(), False),
    ],
)
def test_a_users_knn_is_on_the_kernel_only_where_that_gives_its_scores(model, on_kernel):
    plan, mask = selector(model, cv=THREE).plan(FRAME, y), np.arange(6) < 3
    assert (plan.training.n_neighbors is not None) == on_kernel
    expected = cross_val_score(model, X[:, mask], y, cv=THREE).mean()
    assert plan.scorer(mask[None])[0] == pytest.approx(expected)


def test_an_estimators_own_subset_scorer_searches_and_the_estimator_has_the_last_word():
    class Quick(GaussianNB):
        def subset_scorer(self, X, y, splits, scoring):
            return {"accuracy": lambda masks: 7.0 * masks[:, 4]}.get(scoring)

    found = selector(Quick(), cv=THREE, max_evaluations=100).fit(X, y)
    assert found.support_[4]
    assert found.history_.score.max() == 7
    assert found.search_score_ == cross_val_score(Quick(), found.transform(X), y, cv=THREE).mean()
    assert selector(Quick(), scoring="f1").fit(X, y).history_.score.max() <= 1


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (Ridge(), np.column_stack([AMOUNT, X[:, 1]])),
        (Ridge(), np.arange(60)),
        (KNeighborsClassifier(), np.column_stack([y, 1 - y])),
        (GaussianNB(), pd.Series(y).map({0: "no", 1: "yes"}).astype("category")),
        (GaussianNB(), pd.DataFrame({"ill": y == 1})),
        (KMeans(2, n_init=1, random_state=0), None),
    ],
)
def test_any_target_that_cross_validation_takes(model, target):
    found = selector(model, cv=TWO, max_evaluations=3).fit(X, target)
    with warnings.catch_warnings(action="ignore"):
        expected = cross_val_score(model, found.transform(X), target, cv=TWO).mean()
    assert found.search_score_ == pytest.approx(expected)


def mixed():
    site = np.where(y, np.resize(["a", "b"], 60), np.resize(["c", "d", None], 60))
    return FRAME.mask(np.random.default_rng(0).random(X.shape) < 0.1).assign(site=site)


@pytest.mark.parametrize("model", [None, GaussianNB()])
def test_a_prepared_text_column_counts_as_one_feature(model):
    table = mixed()
    found = selector(model, prepare=True, keep="age", max_features=2, max_evaluations=60, cv=THREE)
    kept = found.fit_transform(table, y)
    pd.testing.assert_frame_equal(kept, table[["age", "site"]])
    assert found.history_.n_features.max() == 2
    assert [mask.sum() for mask in found.front_["mask"]] == found.front_.n_features.tolist()
    assert found.make_model().fit(kept, y).score(kept, y) > 0.95


def test_declared_categories_need_no_preparing():
    table = FRAME.assign(site=pd.Categorical(np.where(y, np.resize([1, 3], 60), 2)))
    found = selector(max_features=1, max_evaluations=100).fit(table, y)
    assert (found.get_feature_names_out().tolist(), found.search_score_) == (["site"], 1)


@pytest.mark.parametrize("site", [["site"], [6], slice(6, 7), np.arange(7) == 6])
def test_a_column_transformer_follows_its_columns_into_each_subset(site):
    table = FRAME.assign(site=np.where(y, "u", "v"))
    encode = make_column_transformer((OneHotEncoder(), site), remainder="passthrough")
    found = selector(make_pipeline(encode, GaussianNB()), optimizer="random", cv=TWO).fit(table, y)
    assert found.search_score_ == 1 > found.history_.score.min()
    kept = found.transform(table)
    assert found.make_model().fit(kept, y)[0].transform(kept).shape[1] == kept.shape[1] + 1


def test_subsets_that_the_model_cannot_fit_are_passed_over_unless_most_are():
    found = selector(make_pipeline(PCA(2), GaussianNB()), optimizer="random", cv=TWO)
    with pytest.warns(UserWarning, match="subsets failed.*n_components") as given:
        found.set_params(max_evaluations=40).fit(X, y)
    assert len(given) == 1
    assert found.support_.sum() >= 2
    with pytest.raises(ValueError, match=r"No subset could be scored.*n_components"):
        found.set_params(max_features=1).fit(X, y)
    with pytest.raises(ValueError, match=r"failed on \d+ of \d+ subsets.*keep=.*n_components"):
        found.set_params(max_features=None, estimator__pca__n_components=4).fit(X, y)


def test_an_estimators_warning_is_given_once():
    with pytest.warns(ConvergenceWarning) as given:
        selector(LogisticRegression(max_iter=1)).fit(X, y)
    assert len(given) == 1


def test_metadata_routing_brings_groups_to_the_folds_unasked():
    pipeline = make_pipeline(selector(), MinMaxScaler(), KNeighborsClassifier())
    assert one_group_per_side(pipeline.fit(X, y, swarmselector__groups=PATIENTS)[0])
    assert not one_group_per_side(pipeline.fit(X, y)[0])
    with config_context(enable_metadata_routing=True):
        assert one_group_per_side(pipeline.fit(X, y, groups=PATIENTS)[0])
        outer = {"cv": GroupKFold(2), "return_estimator": True, "return_indices": True}
        done = cross_validate(pipeline, X, y, params={"groups": PATIENTS}, **outer)
    for fitted, rows in zip(done["estimator"], done["indices"]["train"], strict=True):
        for train, test in fitted[0].splits_:
            assert not set(PATIENTS[rows][train]) & set(PATIENTS[rows][test])


@pytest.mark.parametrize("routed", [False, True])
def test_sample_weights_go_where_cross_validation_sends_them(routed):
    params = {"sample_weight": np.random.default_rng(0).random(60) ** 4}
    with config_context(enable_metadata_routing=routed):
        model, scoring = Ridge(), get_scorer("r2")
        if routed:
            model.set_fit_request(sample_weight=True)
            scoring.set_score_request(sample_weight=True)
        found = selector(model, scoring=scoring, cv=THREE, max_features=1)
        step = "" if routed else "swarmselector__"
        make_pipeline(found, "passthrough").fit(X, AMOUNT, **{step + k: params[k] for k in params})
        kept = found.transform(X)
        expected = cross_val_score(model, kept, AMOUNT, scoring=scoring, cv=THREE, params=params)
    assert found.search_score_ == pytest.approx(expected.mean())


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.lil_array])
def test_sparse_subsets_suit_a_model_that_needs_32_bit_indices(kind, tmp_path):
    model = LinearSVC(random_state=0)
    found = selector(model, cv=TWO, max_evaluations=3, checkpoint=tmp_path / "saved").fit(
        kind(X), y
    )
    assert found.search_score_ == cross_val_score(model, found.transform(kind(X)), y, cv=TWO).mean()


def test_a_column_name_is_not_taken_for_groups():
    with pytest.raises(ValueError, match="not the name of a column"):
        selector().fit(FRAME, y, groups="age")


def test_a_misspelt_groups_is_not_swallowed():
    for model in None, GaussianNB(), KNeighborsClassifier():
        with pytest.raises((TypeError, ValueError), match="group"):
            selector(model).fit(X, y, group=PATIENTS)


def test_no_fit_touches_the_global_random_state_or_the_users_objects():
    model, folds = ExtraTreeClassifier(), KFold(3, shuffle=True)
    legacy = np.random.mtrand._rand
    before = repr(legacy.get_state()[1:3]), legacy.get_state()[1].sum()
    unseeded = [SwarmSelector(max_evaluations=3).fit(X, y).splits_[0][1].tolist() for _ in "ab"]
    SwarmSelector(model, cv=folds, max_evaluations=3).fit(X, y)
    assert before == (repr(legacy.get_state()[1:3]), legacy.get_state()[1].sum())
    assert unseeded[0] != unseeded[1]
    assert model.random_state is folds.random_state is None


@pytest.mark.parametrize("seed", [int, np.int64, np.random.RandomState, np.random.default_rng])
def test_every_kind_of_seed_repeats(seed):
    model, folds = ExtraTreeClassifier(), KFold(3, shuffle=True)
    one, two = (selector(model, cv=folds, random_state=seed(5)).fit(X, y) for _ in "ab")
    pd.testing.assert_frame_equal(one.history_, two.history_)


@pytest.mark.parametrize("settings", [{"patience": 5}, {"callback": lambda run: run.best_at}, {}])
def test_where_a_search_stops_does_not_depend_on_the_workers(settings):
    found = selector(ExtraTreeClassifier(), optimizer="pso", cv=TWO, max_evaluations=25, **settings)
    with parallel_config("threading"):
        three = clone(found).set_params(n_jobs=3).fit(X, y)
    pd.testing.assert_frame_equal(found.fit(X, y).history_, three.history_)
    assert found.stopped_ == next(iter(settings), "budget")


@pytest.mark.parametrize(("setting_up", "evaluations"), [(0, 3), (2, 1), (9, 1)])
def test_max_time_counts_from_the_start_of_fit(setting_up, evaluations, monkeypatch):
    clock = [0]

    class Slow(GaussianNB):
        def fit(self, X, y):
            clock[0] += 0.5
            return super().fit(X, y)

    class SlowFolds(KFold):
        def split(self, *data):
            clock[0] += setting_up
            return super().split(*data)

    for module in "swarmfs.search", "swarmfs.selector.swarm_selector":
        monkeypatch.setattr(f"{module}.monotonic", lambda: clock[0])
    found = selector(Slow(), optimizer="pso", cv=SlowFolds(2), max_time=2.5, max_evaluations=99)
    assert (found.fit(X, y).stopped_, found.n_evaluations_) == ("time", evaluations)


@pytest.mark.parametrize(
    ("table", "settings", "advice"),
    [
        (
            sparse.eye_array(60, 200_000),
            {"estimator": GaussianNB(), "prepare": True},
            "sparse input",
        ),
        (X, {"optimizer": PSO(population=10**7)}, "smaller population"),
    ],
)
def test_what_would_not_fit_in_memory_is_refused(table, settings, advice, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1e8))
    with pytest.raises(MemoryError, match=f"GB.*{advice}"):
        selector(**settings).fit(table, y)


def test_a_large_sparse_table_scores_as_its_dense_copy_does_and_stays_sparse(monkeypatch):
    table = sparse.random_array((60, 40), density=0.6, rng=0, format="csr") * np.arange(1, 41)
    table = sparse.csr_array(table)
    masks = np.arange(40) < np.array([[9], [12], [20], [40]])  # the last is too wide to be dense
    expected = selector().plan(table.toarray(), y).scorer(masks)
    for module in "plan", "prepare":
        monkeypatch.setattr(f"swarmfs.selector.{module}.MOST_DENSE_CELLS", 60 * 20)
    plan = selector().plan(table, y)
    assert sparse.issparse(plan.training.X)
    np.testing.assert_allclose(plan.scorer(masks), expected)
    found = selector(min_features=30).fit(table, y)
    kept = found.transform(table)
    assert found.make_model().fit(kept, y).predict(kept).shape == y.shape


def test_the_smallest_size_keeps_the_few_columns_that_matter():
    table = np.random.default_rng(0).normal(size=(200, 20))
    target = table[:, 3] + table[:, 7] > 0
    found = selector(size="smallest", max_evaluations=200).fit(table, target)
    assert found.get_support(indices=True).tolist() == [3, 7]
    assert found.max_features is None


@pytest.mark.parametrize(("a_fit", "expected"), [(1, None), (6, "2 minutes"), (900, "5.0 hours")])
def test_progress_says_first_how_long_a_long_search_will_take(a_fit, expected, monkeypatch, capsys):
    clock = [0]

    class Slow(GaussianNB):
        def fit(self, X, y):
            clock[0] += a_fit
            return super().fit(X, y)

    monkeypatch.setattr("swarmfs.selector.forecast.monotonic", lambda: clock[0])
    found = selector(Slow(), optimizer="random", cv=TWO, max_evaluations=10)
    told = clone(found).set_params(progress=True).fit(X, y)
    said = capsys.readouterr().out.partition("\n")[0]
    if expected:
        assert said.startswith(f"This should take about {expected}. To shorten it, use a model")
    else:
        assert "should take" not in said
    pd.testing.assert_frame_equal(told.history_, found.fit(X, y).history_)
