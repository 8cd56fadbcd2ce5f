"""The nested estimate: did selection help, on rows that it never saw?"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from math import floor, log10
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length
from sklearn.utils.parallel import Parallel, delayed

from swarmfs.assessment.measures import nadeau_bengio, nogueira_stability, plausible
from swarmfs.assessment.outer_fold import Outcome, column_labels, run_fold
from swarmfs.datasets.table import require_groups
from swarmfs.fitness.checkpoint import Checkpoint
from swarmfs.fitness.subsets import Splits
from swarmfs.search import progress_bar
from swarmfs.selector import SwarmSelector
from swarmfs.selector.folds import (
    copied_rows,
    group_codes,
    make_splits,
    read_target,
    require_room_for_inner_folds,
)
from swarmfs.selector.plan import seeded
from swarmfs.selector.setup import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = pd.Index(["selector", "all features", "filter", "random search"], name="method")
OUTER_FOLDS = 10


def assess(
    selector: SwarmSelector | Pipeline,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = False,
) -> "Assessment":
    """Estimate how well a selection does on new rows, beside three simpler choices.

    Each *outer fold* is held out in turn, and the whole selection runs again on the other rows.
    The selector's model is then fitted on those rows and scored on the held-out ones. So are three
    yardsticks: all features, a filter that keeps the columns with the highest F statistic, and
    random search with the same budget. The last two obey the selector's limits, and choose on its
    folds. It all costs two searches per outer fold.

    Parameters
    ----------
    selector : SwarmSelector, or a Pipeline that ends in one
        It is not changed. Earlier steps are fitted again in each fold, and "all features" are all
        that they let through. If `max_time`, `patience` or `callback` ends a search, random search
        gets as many evaluations as it had. Ctrl-C ends the whole assessment; with `checkpoint`,
        the next call carries on from there.
    X : DataFrame, array or sparse matrix of shape (n_rows, n_features)
        The features.
    y : array-like of shape (n_rows,)
        The target.
    groups : array-like of shape (n_rows,), optional
        Rows with one label stay on one side of every split. Without it, the default outer folds
        keep copies of a row together, as the selector's do.
    cv : int, splitter or list of (train, test), optional
        The outer folds. By default they are of the selector's own kind: ordered in time for a
        ``TimeSeriesSplit``, grouped if there are `groups`, and otherwise up to 10 shuffled,
        stratified folds. A splitter of any other kind is used at both levels.
    n_jobs : int, optional
        Processes that share the outer folds. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        By default the selector's. Each fold's search gets a different seed from it, so that a
        shared seed cannot pass for stability.
    progress : bool
        Show a bar with the time left.

    Returns
    -------
    Assessment
        The scores, their intervals, and what each fold chose.

    Examples
    --------
    >>> from swarmfs import SwarmSelector, assess, load_dataset
    >>> wine = load_dataset("wine")
    >>> selector = SwarmSelector(max_evaluations=200)
    >>> result = assess(selector, wine.X, wine.y, cv=3, random_state=0)
    >>> result.summary.index.tolist()
    ['selector', 'all features', 'filter', 'random search']
    >>> print(result.summary.loc["all features", "score"].round(2))
    0.98
    """
    *steps, inner = _steps(selector)
    if not isinstance(inner, SwarmSelector):
        raise TypeError(
            f"assess needs a SwarmSelector, or a Pipeline that ends in one, not in {inner!r}. "
            "Give the final model as the selector's estimator."
        )
    subject_columns = getattr(X, "attrs", {}).get("subject_columns", ())
    X = np.asarray(X, object) if steps and np.ndim(X) == 1 else as_table(X)
    check_consistent_length(X, y, groups)
    target, classify = read_target(y, inner.estimator, inner.task)
    if target is None:
        raise ValueError("assess needs a target y.")
    outer, held_together = _outer_cv(inner.cv, cv, X.shape[0]), groups
    if groups is None and (outer is None or isinstance(outer, Integral)):
        require_groups(subject_columns, "X from read_table")
        held_together = copied_rows(X)
    if inner.cv is None:  # as `fit` would, but with one warning for all the folds
        groups = held_together
    codes = None if groups is None else group_codes(groups)

    seed = inner.random_state if random_state is None else random_state
    if not isinstance(seed, Integral):
        unseeded, seed = seed is None, int(np.random.default_rng(seed).integers(2**31))
        if unseeded and inner.checkpoint is not None:  # the same folds, or nothing would resume
            seed = Checkpoint(inner.checkpoint).first_seed((X, target), seed)
    splits = make_splits(
        outer, X, target, held_together, classify=classify, seed=int(seed), n_default=OUTER_FOLDS
    )
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("cv puts a row among both the training and the test rows of a fold.")
    require_room_for_inner_folds(splits, target, groups, classify=classify)

    settings = {
        "task": "classification" if classify else "regression",  # fewer rows could read otherwise
        "progress": False,
        "n_jobs": inner.n_jobs if effective_n_jobs(n_jobs) == 1 else 1,
    }
    seeds = np.random.default_rng(seed).integers(2**31, size=len(splits)).tolist()
    folds = Parallel(n_jobs, return_as="generator")(
        delayed(_run_quietly)(
            [seeded(step, seed) for step in steps],
            clone(inner).set_params(**settings, random_state=seed),
            *(X, target, codes, np.sort(train), test),  # sorted, for inner folds in time order
        )
        for seed, (train, test) in zip(seeds, splits, strict=True)
    )
    with progress_bar("Outer folds", len(splits), progress, folds) as bar:
        outcomes, caught = zip(*bar, strict=True)
    for message, category in dict.fromkeys(each for fold in caught for each in fold):
        warnings.warn(message, category, stacklevel=2)
    return Assessment(list(outcomes), splits, column_labels(X), _scoring_name(inner, classify))


class Assessment:
    """The result of `assess`. It prints as a table.

    Intervals are Nadeau and Bengio's 95% intervals, which allow for overlapping training sets.
    They are cut at the limits of the score, such as an accuracy of 1. For accuracy and other
    shares they are at least as wide as the exact binomial interval for the held-out rows.

    Attributes
    ----------
    summary : DataFrame
        A row per method: "selector", "all features", "filter" and "random search".
        `score` is the mean held-out score, and its interval runs from `low` to `high`.
        `n_features` is the mean size. `stability` is Nogueira's: 1 if every fold chose the same
        columns, and near 0 for random ones. `search_score` is the mean score that the method saw
        while it chose. With several targets the filter's row is NaN.
    differences : DataFrame
        The selector's score minus each other method's, fold by fold: `difference`, `low`, `high`
        and the two-sided `p`, not corrected for the three comparisons.
    gap : Series
        Search score minus held-out score: how much each search flattered itself.
    frequency : Series
        The share of the folds in which the selector chose each of the user's columns.
    class_scores : DataFrame
        For classes, each method's balanced accuracy and ROC-AUC (each class against the rest,
        averaged), with intervals.
    folds : DataFrame
        `method`, `fold`, `score`, `n_features` and `search_score` in every fold.
    masks : dict of DataFrame
        Each method's choices: a row per fold, and a column per column of the user's.
    splits : list of (train, test)
        The outer folds.

    Examples
    --------
    >>> from swarmfs import SwarmSelector, assess, load_dataset
    >>> wine = load_dataset("wine")
    >>> selector = SwarmSelector(keep=["hue"], max_evaluations=200)
    >>> result = assess(selector, wine.X, wine.y, cv=3, random_state=0)
    >>> result.summary.columns.tolist()
    ['score', 'low', 'high', 'n_features', 'stability', 'search_score']
    >>> print(result.frequency["hue"])
    1.0
    >>> result.verdict.partition(":")[0]
    'Selection made no clear difference'
    """

    def __init__(
        self, outcomes: list[dict[str, Outcome]], splits: Splits, columns: list[Any], scoring: str
    ) -> None:
        self.splits, self.scoring = splits, scoring
        self.score_name = _SCORE_NAMES.get(scoring) or scoring.replace("_", " ")
        self.test_ratio = sum(len(b) for _, b in splits) / sum(len(a) for a, _ in splits)
        of_method = {m: [fold[m] for fold in outcomes] for m in METHODS if m in outcomes[0]}

        offered = pd.Index([*(j for each in of_method["all features"] for j in each.features)])
        own = pd.Index(columns) if offered.isin(columns).all() else offered.unique()
        self.masks = {
            method: pd.DataFrame(np.array([own.isin(each.features) for each in folds]), columns=own)
            for method, folds in of_method.items()
        }
        self.frequency = self.masks["selector"].mean().rename("frequency")
        self.folds = pd.DataFrame(
            [
                (method, fold, each.score, len(each.features), each.search_score)
                for method, folds in of_method.items()
                for fold, each in enumerate(folds)
            ],
            columns=["method", "fold", "score", "n_features", "search_score"],
        )

        scores = self.folds.pivot(index="fold", columns="method", values="score").dropna()
        if len(scores) < len(splits):
            message = f"{self.score_name} is undefined in {len(splits) - len(scores)} outer folds"
            if scores.empty:
                raise ValueError(f"{message}, which is all of them. Use fewer, larger folds.")
            warnings.warn(f"{message}, which are left out of the scores.", stacklevel=3)
        means = self.folds.groupby("method").mean()
        self.summary = self._intervals(dict(scores.items()), scoring).assign(
            n_features=means["n_features"],
            stability=pd.Series({m: nogueira_stability(each) for m, each in self.masks.items()}),
            search_score=means["search_score"],
        )
        self.summary = self.summary.reindex(METHODS)
        self.summary.loc["all features", "stability"] = np.nan  # it chooses nothing
        self.gap = (self.summary["search_score"] - self.summary["score"]).rename("gap")
        gains = scores.reindex(columns=METHODS[1:]).rsub(scores["selector"], axis=0)
        self.differences = pd.DataFrame(
            [nadeau_bengio(gains[method].round(12), self.test_ratio) for method in gains],
            index=METHODS[1:],
        ).rename(columns={"mean": "difference"})
        self.class_scores = self._intervals(_means_over_classes(of_method), "accuracy")

    def _intervals(self, scores: dict[Any, ArrayLike], scoring: str) -> pd.DataFrame:
        n_rows = len(np.unique(np.concatenate([test for _, test in self.splits])))
        found = (nadeau_bengio(values, self.test_ratio)[:3] for values in scores.values())
        rows = [plausible(*each, scoring, n_rows) for each in found]
        return pd.DataFrame(rows, index=pd.Index(list(scores)), columns=["score", "low", "high"])

    @property
    def verdict(self) -> str:
        """One sentence on whether selection helped, from the paired interval."""
        gain, low, high, _ = self.differences.loc["all features"]
        mine, everything = self.summary.iloc[0], self.summary.iloc[1]
        opening = "helped" if low > 0 else "hurt" if high < 0 else "made no clear difference"
        gain, lowest, highest = numbers([gain, low, high], "+")
        interval = f"95% interval {lowest} to {highest}"
        if np.isnan(low):
            opening, interval = "cannot be judged from one fold", "no interval"
        return (
            f"Selection {opening}: held-out {self.score_name} is {number(mine['score'])} with "
            f"about {mine['n_features']:,.0f} of the {everything['n_features']:,.0f} features and "
            f"{number(everything['score'])} with all of them (difference {gain}, "
            f"{interval})."
        )

    def plot(self) -> "Figure":
        """Draw the held-out scores, their intervals and the search scores. Needs matplotlib."""
        import matplotlib.pyplot as plt

        from swarmbook.job.selection import plot_assessment

        return plt.figure(plot_assessment(self))  # so that plt.show() and notebooks show it

    def __repr__(self) -> str:
        sizes = {"n_features": "{:,.1f}".format}
        table = self.summary.rename_axis(None).to_string(
            formatters=sizes, float_format=number, na_rep="-"
        )
        title = f"Held-out {self.score_name} over {len(self.splits)} outer folds, 95% intervals"
        return f"{title}\n{table}\n{self.verdict}"


def number(value: float, sign: str = "") -> str:
    """A score with three decimals, or three digits if it is tiny, or none if it is large."""
    return numbers([value], sign)[0]


def numbers(values: list[float], sign: str = "") -> list[str]:
    """Scores that belong together, all in the style that suits the largest.

    One that would round to 0 keeps a digit, so that an interval shows whether it holds 0.

    Examples
    --------
    >>> numbers([-0.025, 2.7e-5], "+"), numbers([1e-4, 2.7e-5])
    (['-0.025', '+0.00003'], ['1.00e-04', '2.70e-05'])
    """
    size = np.fmax.reduce(np.abs(values))
    style = ",.0f" if size >= 1000 else ".2e" if 1e-12 < size < 5e-4 else ".3f"
    least = {",.0f": 0.5, ".3f": 5e-4}.get(style, 0)
    styles = [f".{-floor(log10(abs(v)))}f" if 1e-12 < abs(v) < least else style for v in values]
    return [format(value, f"{sign}z{each}") for value, each in zip(values, styles, strict=True)]


@contextmanager
def collected_warnings() -> Iterator[list[tuple[str, type[Warning]]]]:
    """Hold warnings back. The list that this yields has them once the block ends."""
    found: list[tuple[str, type[Warning]]] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield found
    found += [(str(each.message), each.category) for each in caught]


_SCORE_NAMES = {"r2": "R²", "roc_auc": "ROC-AUC", "f1": "F1", "f1_macro": "macro F1"}
# Splitters that treat rows, or groups, as interchangeable.
_UNORDERED = (
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
    model_selection.LeavePGroupsOut,
    model_selection.ShuffleSplit,
    model_selection.StratifiedShuffleSplit,
    model_selection.GroupShuffleSplit,
    model_selection.StratifiedKFold,
    model_selection.GroupKFold,
    model_selection.StratifiedGroupKFold,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
)


def _outer_cv(inner: Any, asked: Any, n_rows: int) -> Any:
    """The outer splitter: what was asked for, and otherwise one of the inner one's kind."""
    if inner is None or isinstance(inner, Integral) or type(inner) in _UNORDERED:
        return asked
    if isinstance(inner, model_selection.PredefinedSplit) or not hasattr(inner, "split"):
        raise ValueError(
            "The selector's cv is a fixed list of splits, whose row numbers mean nothing inside "
            "an outer fold. Give the selector a splitter, such as GroupKFold or TimeSeriesSplit."
        )
    if not (asked is None or isinstance(asked, Integral)):
        return asked
    if type(inner) is model_selection.KFold and inner.shuffle:
        return asked
    outer = deepcopy(inner)
    if asked is not None:
        if not hasattr(outer, "n_splits") or asked < 2:
            raise ValueError(f"Cannot make {asked} outer folds like {inner!r}. Pass a splitter.")
        outer.n_splits = asked
    if isinstance(outer, model_selection.TimeSeriesSplit):
        # Test the later half, so that even the first search has rows enough for its own folds.
        outer.test_size = max(1, n_rows // (2 * outer.n_splits))
    return outer


def _steps(model: Any) -> list[Any]:
    if not isinstance(model, Pipeline):
        return [] if model is None or model == "passthrough" else [model]
    return [step for _, part in model.steps for step in _steps(part)]


def _run_quietly(*fold: Any) -> tuple[dict[str, Outcome], list[tuple[str, type[Warning]]]]:
    with collected_warnings() as caught:
        try:
            outcomes = run_fold(*fold)
        except ValueError as error:
            error.add_note(f"This was in an outer fold with {len(fold[-2])} training rows.")
            raise
    return outcomes, caught


def _means_over_classes(of_method: dict[str, list[Outcome]]) -> dict[Any, ArrayLike]:
    """Each fold's mean over all classes. A class that a fold lacks counts as its usual value."""
    means = {}
    for method, folds in of_method.items():
        for name in dict.fromkeys(name for each in folds for name in each.by_class):
            values = pd.DataFrame([each.by_class[name] for each in folds if name in each.by_class])
            means[method, name] = values.fillna(values.mean()).mean(axis=1)
    return means


def _scoring_name(selector: SwarmSelector, classify: bool) -> str:
    if selector.scoring is not None:
        return selector.scoring if isinstance(selector.scoring, str) else "score"
    model = selector.estimator
    if model is not None and not (is_classifier(model) or is_regressor(model)):
        return "score"
    return "accuracy" if classify else "r2"
