import subprocess
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

from swarmfs.assessment import assess, yardsticks
from swarmfs.assessment.measures import number
from swarmfs.datasets import read_table
from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.linear import BatchedRidge
from swarmfs.selector import SwarmSelector
from swarmfs.selector.prepare import Preparer


def planted(n_rows=60, n_columns=12, seed=0, shift=3):
    y = np.arange(n_rows) % 2
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[:, 0] += shift * y
    return pd.DataFrame(X).add_prefix("c"), y


def quick(*estimator, **settings):
    return SwarmSelector(*estimator, **{"max_evaluations": 40, "random_state": 0} | settings)


@pytest.fixture
def searches(monkeypatch):
    """Every selector that is fitted, with the row numbers that it was given."""
    seen, fit = [], SwarmSelector.fit_plan

    def spy(self, plan):
        seen.append((self, plan.setup.X.index.to_numpy()))
        return fit(self, plan)

    monkeypatch.setattr(SwarmSelector, "fit_plan", spy)
    return seen


def test_pure_noise_scores_chance_while_the_search_score_is_far_above():
    results = [
        assess(quick(max_evaluations=600, max_features=10), *planted(60, 2000, seed, 0), cv=5)
        for seed in range(3)
    ]
    mean = sum(result.summary for result in results) / 3
    assert mean["score"].between(0.38, 0.62).all()
    assert mean.loc["selector", "low"] < 0.5 < mean.loc["selector", "high"]
    assert (mean["search_score"].dropna() > 0.72).all()
    assert np.mean([result.gap["selector"] for result in results]) > 0.2
    assert mean.loc["random search", "stability"] < 0.1


def test_one_signal_in_much_noise_is_found_and_said_to_help():
    X, y = planted(80, 150, shift=4)
    result = assess(quick(max_evaluations=400, max_features=4, keep="c9"), X, y, cv=5)
    assert result.verdict.startswith("Selection helped: held-out accuracy is")
    assert result.frequency.index.equals(X.columns)
    assert result.frequency[["c0", "c9"]].tolist() == [1, 1]
    for method in ("selector", "filter", "random search"):
        assert result.masks[method]["c9"].all()
        assert result.masks[method].sum(axis=1).max() <= 4
    assert all(name in repr(result) for name in [*result.summary.index, *result.summary])
    assert result.summary["high"].max() <= 1


def test_dropping_needed_columns_is_said_to_hurt():
    X = np.random.default_rng(0).normal(size=(80, 6))
    result = assess(quick(BatchedRidge(), max_features=1), X, X.sum(axis=1), cv=4)
    assert result.verdict.startswith("Selection hurt: held-out R² is")
    assert result.class_scores.empty


def test_scores_and_intervals_equal_a_plain_computation():
    X, y = planted(shift=1)
    cv = StratifiedKFold(5, shuffle=True, random_state=1)
    result = assess(quick(), X, y, cv=cv)
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier())
    scores = {
        method: np.array(
            [
                cross_val_score(model, X.loc[:, mask], y, cv=[split])[0]
                for mask, split in zip(masks.to_numpy(), cv.split(X, y), strict=True)
            ]
        )
        for method, masks in result.masks.items()
        if method != "lasso"
    }

    def interval(values):
        margin = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + 12 / 48) * values.var(ddof=1))
        return [values.mean(), values.mean() - margin, values.mean() + margin]

    for method, values in scores.items():
        mean, low, high = interval(values)
        exact = stats.binomtest(round(60 * mean), 60).proportion_ci()
        widest = [mean, min(low, exact.low), min(max(high, exact.high), 1)]
        assert result.summary.loc[method].tolist()[:3] == pytest.approx(widest)
        if method != "selector":
            gains = scores["selector"] - values
            assert result.differences.loc[method].tolist()[:3] == pytest.approx(interval(gains))
    for name, scoring in ("ROC-AUC", "roc_auc"), ("balanced accuracy", "balanced_accuracy"):
        expected = cross_val_score(model, X, y, cv=cv, scoring=scoring).mean()
        assert result.class_scores.loc[("all features", name), "score"] == pytest.approx(expected)
    assert result.verdict.startswith("Selection made no clear difference")


def test_perfect_folds_still_leave_the_doubt_that_so_few_rows_must():
    result = assess(quick(keep="c0", max_features=1), *planted(shift=50), cv=5)
    expected = pytest.approx([1, 0.025 ** (1 / 60), 1])
    assert result.summary.loc["selector"].tolist()[:3] == expected
    assert result.class_scores.loc[("selector", "ROC-AUC")].tolist() == expected


def test_a_files_undeclared_subjects_stop_random_folds(tmp_path):
    X, y = planted()
    path = tmp_path / "study.csv"
    X.assign(patient=[f"P{row % 20}" for row in X.index], ill=y).to_csv(path, index=False)
    table = read_table(path, target="ill")
    with pytest.raises(ValueError, match="'patient' looks like a repeating subject"):
        assess(quick(), table.X.drop(columns="c1"), table.y)
    grouped = assess(quick(), table.X, table.y, groups=table.identifiers["patient"], cv=2)
    assert not {*grouped.splits[0][0] % 20} & {*grouped.splits[0][1] % 20}
    independent = read_table(path, target="ill", groups=False)
    assert len(assess(quick(), independent.X, independent.y, cv=2).splits) == 2


def test_regression_keeps_the_scorers_sign_and_units():
    X = np.random.default_rng(0).normal(size=(60, 5))
    y, scoring = 1000 * (X[:, 1] + X[:, 3]), "neg_root_mean_squared_error"
    result = assess(quick(BatchedRidge(), scoring=scoring), X, y, cv=3)
    expected = cross_val_score(Ridge(), X, y, cv=result.splits, scoring=scoring).mean()
    assert result.summary.loc["all features", "score"] == pytest.approx(expected)
    assert result.frequency[[1, 3]].tolist() == [1, 1]


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3), LeaveOneGroupOut()], ids=repr)
def test_no_patient_is_on_both_sides_at_either_level(cv, searches):
    X, _ = planted(48)
    patients = np.random.default_rng(0).permutation(np.arange(48) % 8)
    result = assess(quick(cv=cv, max_evaluations=5), X, patients % 2, groups=patients)
    assert len(searches) == 2 * len(result.splits) >= 8
    for (_, rows), (_, test) in zip(searches[::2], result.splits, strict=True):
        assert set(patients[rows]).isdisjoint(patients[test])
    for selector, rows in searches:
        for train, test in selector.splits_:
            assert set(patients[rows[train]]).isdisjoint(patients[rows[test]])


@pytest.mark.parametrize("cv", [None, 2])
def test_no_training_row_follows_a_test_row_at_either_level(cv, searches):
    X, _ = planted(60)
    result = assess(quick(cv=TimeSeriesSplit(3, gap=2), max_evaluations=5), X, X["c1"], cv=cv)
    assert len(result.splits) == (cv or 3)
    for (_, rows), (_, test) in zip(searches[::2], result.splits, strict=True):
        assert rows.max() + 2 < test.min()
    for selector, rows in searches:
        assert all(rows[train].max() + 2 < rows[test].min() for train, test in selector.splits_)


class Spy(TransformerMixin, BaseEstimator):
    fitted: ClassVar = []

    def fit(self, X, y=None):
        self.fitted.append(set(X.index))
        return self

    def transform(self, X):
        return X


def test_held_out_rows_reach_no_imputer_scaler_ranking_or_search(monkeypatch):
    X, y = planted(30, 5)
    X.iloc[::4, 1] = np.nan
    X["site"] = list("abc") * 10
    X[X.columns[:5]] += 1e-3 * np.arange(30)[:, None]
    train, test = np.arange(20), np.arange(20, 30)
    prepared, ranked, scored = [], [], []

    def record(owner, name, log, position):
        original = getattr(owner, name)

        def spy(*arguments, **options):
            log.append(arguments[position])
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, spy)

    record(Preparer, "fit_transform", prepared, 1)
    record(yardsticks, "f_statistic", ranked, 0)
    record(KNNScorer, "__init__", scored, 1)
    monkeypatch.setattr(Spy, "fitted", [])
    pipeline = make_pipeline(Spy(), quick(prepare=True))
    before = assess(pipeline, X, y, cv=[(train, test)])
    assert Spy.fitted == [set(train)]
    assert [set(table.index) for table in prepared] == [set(train)] * 6  # 1 plan, 5 models
    assert [len(table) for table in ranked + scored] == [20] * len(ranked + scored)

    # And by effect: whatever is done to the held-out rows, no choice changes.
    X.iloc[test, :5], y[test] = 1e6 * X.iloc[test, :5], 1 - y[test]
    X.iloc[test, 5] = "unseen"
    after = assess(pipeline, X, y, cv=[(train, test)])
    assert after.summary["search_score"].equals(before.summary["search_score"])
    assert all(after.masks[method].equals(masks) for method, masks in before.masks.items())
    assert "cannot be judged from one fold" in after.verdict


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipelines_encoded_columns_count_as_the_users_own(output):
    X, y = planted(40, 3, shift=0)
    X["site_name"] = np.where(y, "east_1", "west").astype(object)
    X.loc[0, "site_name"], X.loc[1, "c1"] = "only here", np.nan
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["site_name"]),
        remainder=SimpleImputer(add_indicator=True),
    ).set_output(transform=output)
    result = assess(make_pipeline(encoder, MinMaxScaler(), quick()), X, y, cv=4)
    assert result.frequency.index.equals(X.columns)
    assert result.frequency["site_name"] == 1
    assert result.summary.loc["all features", "n_features"] == 4


def test_mixtures_of_columns_keep_their_own_names():
    result = assess(make_pipeline(PCA(3), quick()), *planted(), cv=2)
    assert result.frequency.index.tolist() == ["pca0", "pca1", "pca2"]


def test_sparse_input_and_several_targets():
    X, y = planted(30, 4)
    few = {"max_evaluations": 3, "cv": 2}
    counts = assess(quick(MultinomialNB(), **few), sparse.csr_array(X.abs()), y, cv=2)
    assert counts.summary["score"].notna().all()
    both = assess(quick(Ridge(), **few), X, X[["c0", "c1"]], cv=2)
    assert both.summary["score"].isna().tolist() == [False, False, True, False, True, False]


def test_a_seed_gives_one_result_whatever_n_jobs_and_each_fold_its_own_search(searches):
    X, y = planted(shift=1)
    selector = quick(random_state=None)
    one = assess(selector, X, y, cv=3, random_state=5)
    assert len({each.random_state for each, _ in searches}) == 3
    assert not hasattr(selector, "support_")
    assert one.folds.equals(assess(selector, X, y, cv=3, random_state=5, n_jobs=2).folds)
    assert not one.folds.equals(assess(selector, X, y, cv=3, random_state=6).folds)


def test_random_search_gets_the_evaluations_that_the_selector_used(searches):
    def stop(run):
        return run.n_evaluations >= 50

    assess(quick(max_evaluations=900, callback=stop), *planted(), cv=2)
    for (mine, _), (rival, _) in zip(searches[::2], searches[1::2], strict=True):
        assert (mine.stopped_, rival.stopped_, rival.optimizer) == ("callback", "budget", "random")
        assert rival.n_evaluations_ == mine.n_evaluations_ < 900
        assert np.array_equal(mine.splits_[0][1], rival.splits_[0][1])


def test_ctrl_c_ends_it_and_a_checkpoint_saves_what_was_paid_for(tmp_path, monkeypatch):
    paid, score = [], KNNScorer.__call__

    def counted(self, masks):
        paid.append(len(masks))
        if len(paid) == interrupt_at:
            raise KeyboardInterrupt
        return score(self, masks)

    monkeypatch.setattr(KNNScorer, "__call__", counted)
    X, y = planted(n_columns=30)
    selector = quick(max_evaluations=90, checkpoint=tmp_path / "scores", random_state=None)
    interrupt_at = 2
    with pytest.raises(KeyboardInterrupt):
        assess(selector, X, y)
    assert len(paid) == 2
    finished, n_calls = assess(selector, X, y, cv=2), len(paid)
    assert assess(selector, X, y, cv=2).folds.equals(finished.folds)
    assert len(paid) == n_calls


def test_a_warning_comes_once_and_undefined_folds_are_left_out():
    X, y = planted(30, 3)
    splits = [(np.arange(10, 30), np.arange(5)), (np.arange(10, 30), np.array([6, 8]))] * 2
    with pytest.warns(UserWarning) as caught:
        result = assess(quick(scoring="roc_auc", max_evaluations=1, cv=2), X, y, cv=splits)
    messages = [str(each.message) for each in caught]
    assert len(messages) == len(set(messages))
    assert "ROC-AUC is undefined in 2 outer folds" in messages[-1]
    assert result.summary["score"].notna().all()


@pytest.mark.parametrize(
    ("selector", "options", "message"),
    [
        (quick(cv=[(np.arange(30), np.arange(30, 60))]), {}, "fixed list"),
        (quick(cv=PredefinedSplit(np.arange(60) % 2)), {"cv": KFold(3)}, "fixed list"),
        (quick(), {"cv": KFold(3), "groups": np.arange(60) % 6}, "ignores groups"),
        (quick(cv=ShuffleSplit()), {"groups": np.arange(60) % 6}, "ignores groups"),
        (quick(), {"cv": [(np.arange(60), np.arange(9))]}, "both the training and the test"),
        (make_pipeline(quick(), KNeighborsClassifier()), {}, "Pipeline that ends in one"),
    ],
)
def test_refusals(selector, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        assess(selector, *planted(), **options)


def test_numbers_keep_their_digits_at_any_scale():
    values = [0.9714, -1e-17, -12345.6, 3.21e-6]
    assert list(map(number, values)) == ["0.971", "0.000", "-12,346", "3.21e-06"]


def test_plotting_is_loaded_only_by_plot():
    code = """if True:
        import sys, numpy as np
        from swarmfs import SwarmSelector, assess
        X = np.random.default_rng(0).normal(size=(30, 3))
        result = assess(SwarmSelector(max_evaluations=5), X, X[:, 0] > 0, cv=2)
        assert not {"matplotlib", "IPython"} & set(sys.modules)
        import matplotlib.pyplot as plt
        plt.switch_backend("agg")
        assert result.plot() is plt.gcf()
        assert "swarmbook" not in sys.modules
        print([label.get_text() for label in plt.gca().get_yticklabels()])
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'all features (3)'" in run.stdout, run.stderr


@pytest.mark.parametrize("inner", [None, 3])
def test_copies_of_a_row_are_held_out_with_it_unless_rows_match_by_chance(inner):
    X, y = np.tile(np.random.default_rng(0).normal(size=(20, 5)), (3, 1)), np.arange(60) % 2
    with pytest.warns(UserWarning, match="copies of an earlier row: 40"):
        splits = assess(quick(max_evaluations=1, cv=inner), X, y, cv=2).splits
    assert not any(set(train % 20) & set(test % 20) for train, test in splits)
    train, test = assess(quick(max_evaluations=1), X > 0, y, cv=2).splits[0]
    assert set(train % 20) & set(test % 20)


@pytest.mark.filterwarnings("ignore:A rare class")
@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (np.arange(30) < 1, None, "rows by class: {False: 29, True: 1}"),
        (np.arange(30) < 2, None, "rows by class: {False: 28, True: 2}"),
        (np.arange(30) < 6, np.arange(30) // 3, "groups by class: {False: 8, True: 2}"),
        (np.arange(30) % 2, np.arange(30) // 15, "Too few groups for a held-out estimate"),
        (np.arange(30) % 2, np.arange(30) % 2, "Each class needs several groups"),
        (np.arange(5) % 2, None, "Too few rows for a held-out estimate"),
    ],
)
def test_too_few_rows_or_groups_are_named_before_any_search(y, groups, message):
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    with pytest.raises(ValueError, match=message):
        assess(quick(), X, y, groups=groups)
