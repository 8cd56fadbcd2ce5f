"""A job's steps: check the settings, search, assess."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import cross_val_score

from swarmbook.job.evidence import cohort_score, substitutes
from swarmbook.job.inputs import read_cohort
from swarmbook.job.parameters import column_groups, columns, is_blank, items, whole
from swarmfs.assessment.measures import nadeau_bengio
from swarmfs.assessment.nested import OUTER_FOLDS, assess, collected_warnings
from swarmfs.assessment.outer_fold import filter_choice, search_to_the_end
from swarmfs.datasets import Table
from swarmfs.fitness.linear import BatchedLogistic, BatchedRidge
from swarmfs.names import look_up
from swarmfs.optimizers import DEFAULT_OPTIMIZER, as_optimizer
from swarmfs.selector import SwarmSelector
from swarmfs.selector.folds import (
    copied_rows,
    make_splits,
    read_target,
    require_room_for_inner_folds,
)
from swarmfs.selector.plan import ONE_CLASS_SCORINGS

# Each model's title and estimator: for a numeric target, then for classes.
_LINEAR = (
    ("ridge regression", BatchedRidge()),
    ("logistic regression", BatchedLogistic(tol=1e-6, max_iter=2000)),
)
MODELS = {
    "knn": (("k-nearest neighbours", None),) * 2,
    "logistic": _LINEAR,
    "ridge": _LINEAR,
    "forest": (
        ("random forest", RandomForestRegressor(50, max_features=1 / 3)),
        ("random forest", RandomForestClassifier(50)),
    ),
}
_OTHER_NAMES = {"k nn": "knn", "linear": "ridge", "random forest": "forest"}


class Job:
    """A selection on one table. Making it checks every setting, so that a fault costs no search.

    The parameters are those of the notebook, as papermill passes them.

    Attributes
    ----------
    selector : SwarmSelector
    filter_features : list of str
        The filter's choice from all the rows.
    features : list of str
        After `search`: the chosen columns.
    assessment : Assessment
        After `assess`, as are the rest.
    guess, gain_over_guess : float, Interval
        The held-out score of a model that uses no feature, and the selector's gain over it.
    substitutes : dict
        For each chosen feature, the closest unchosen ones and their correlations.
    cohort_scores : DataFrame or None
    notes : list of str
        Warnings raised on the way.
    """

    def __init__(
        self,
        table: Table,
        *,
        model: Any = "knn",
        task: Any = "auto",
        scoring: Any = None,
        positive: Any = None,
        optimizer: Any = None,
        max_evaluations: Any = 3000,
        min_features: Any = 1,
        max_features: Any = None,
        keep: Any = None,
        feature_groups: Any = None,
        outer_folds: Any = OUTER_FOLDS,
        external: Any = None,
        external_sheet: Any = None,
        checkpoint: Any = None,
        seed: Any = 0,
        n_jobs: Any = 1,
    ) -> None:
        self.table = table
        self.notes: list[str] = []
        self.seed = whole("seed", seed, 0)
        self.n_jobs = 1 if is_blank(n_jobs) else whole("n_jobs", n_jobs, -1) or 1
        y, self.classify = read_target(table.y, None, str(task).lower())
        table.y = pd.Series(y, table.y.index, name=table.y.name)  # as the models will see it
        self.model_name, estimator = _model(model, self.classify)
        default_scoring = "accuracy" if self.classify else "r2"
        self.scoring = default_scoring if is_blank(scoring) else str(scoring).lower()
        self.positive = _positive(positive, table.y, self.scoring)
        if self.positive is not None:
            self.notes.append(f"The {self.scoring} score is that of class {self.positive!r}.")
        optimizer = DEFAULT_OPTIMIZER if is_blank(optimizer) else optimizer
        as_optimizer(optimizer)
        if left_out := [name for name in map(str, items(keep)) if name in table.left_out]:
            raise ValueError(
                f"keep names {left_out[0]!r}, which was left out: {table.left_out[left_out[0]]}. "
                "To use it all the same, name it in features too."
            )
        for role, column in ("target", table.y), ("groups", table.groups):
            if column is not None and column.name in items(keep):
                raise ValueError(f"keep names {column.name!r}, which is the {role} column.")
        self.selector = SwarmSelector(
            estimator,
            optimizer=optimizer,
            task="classification" if self.classify else "regression",
            scoring=self.scoring,
            max_evaluations=whole("max_evaluations", max_evaluations, 1),
            min_features=whole("min_features", min_features, 1),
            max_features=None if is_blank(max_features) else whole("max_features", max_features, 1),
            keep=columns("keep", keep, table.X.columns) or None,
            feature_groups=column_groups(feature_groups, table.X.columns) or None,
            prepare=True,
            checkpoint=None if is_blank(checkpoint) else str(checkpoint),
            n_jobs=self.n_jobs,
            random_state=self.seed,
        )
        self.cohort = None
        with self._noting():
            groups = copied_rows(table.X) if table.groups is None else table.groups
            self._data = table.X, self._target(table), groups
            plan = self.selector.plan(*self._data)
            self.splits = make_splits(
                None,
                *(table.X, y, groups),
                classify=self.classify,
                seed=self.seed,
                n_default=whole("outer_folds", outer_folds, 2),
            )
        require_room_for_inner_folds(self.splits, y, groups, classify=self.classify)
        if not is_blank(external):
            self.cohort = read_cohort(external, table, self.classify, external_sheet)
        with self._noting():
            self.filter_features: list[str] = table.X.columns[filter_choice(plan)[0]].tolist()

    def search(self, progress: bool = True) -> None:
        """Choose the subset, from all the rows."""
        with self._noting():
            search_to_the_end(self.selector.set_params(progress=progress), *self._data)
        self.features: list[str] = self.table.X.columns[self.selector.support_].tolist()

    def assess(self, progress: bool = True) -> None:
        """Repeat the search inside the outer folds, and score the subset on the cohort."""
        X, y, groups = self._data
        settings: dict[str, Any] = {"cv": self.splits, "n_jobs": self.n_jobs, "progress": progress}
        with self._noting():
            self.assessment = result = assess(self.selector, X, y, groups=groups, **settings)
            guesser = DummyClassifier() if self.classify else DummyRegressor()
            guesses = cross_val_score(
                guesser, y.to_frame(), y, cv=self.splits, scoring=self.scoring
            )
            self.cohort_scores = None if self.cohort is None else self._score_on(self.cohort)
        gains = (result.folds.query("method == 'selector'")["score"] - guesses).dropna()
        self.guess = float(guesses[gains.index].mean())
        self.gain_over_guess = nadeau_bengio(gains, result.test_ratio)
        self.substitutes = substitutes(X, self.features)

    def _target(self, table: Table) -> pd.Series:
        return table.y if self.positive is None else table.y == self.positive

    def _score_on(self, cohort: Table) -> pd.DataFrame:
        rows, support = {}, self.selector.support_
        (X, y, _), cohort = self._data, replace(cohort, y=self._target(cohort))
        for name, mask in ("chosen features", support), ("all features", support | True):
            model = self.selector.make_model(mask).fit(X.loc[:, mask], y)
            rows[name] = cohort_score(model, cohort.X.loc[:, mask], cohort, self.scoring, self.seed)
        return pd.DataFrame(rows, index=["score", "low", "high"]).T

    @contextmanager
    def _noting(self) -> Iterator[None]:
        with collected_warnings() as caught:
            yield
        for message, category in caught:  # one of a kind: they differ from fold to fold in detail
            is_new = not any(note[:30] == message[:30] for note in self.notes)
            if is_new and issubclass(category, UserWarning | RuntimeWarning):
                self.notes.append(message)


def _positive(name: Any, y: pd.Series, scoring: str) -> Any:
    """The class that a score such as F1 is about, or None for other scores."""
    classes = y.unique().tolist()
    if scoring not in ONE_CLASS_SCORINGS or len(classes) != 2:
        if name is not None and name != "":
            raise ValueError(
                f"positive is for two classes, with one of the scorings {ONE_CLASS_SCORINGS}."
            )
        return None
    if name is None or name == "":
        folded = {str(label).lower(): label for label in classes}
        for no, yes in ("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"):
            if set(folded) == {no, yes}:
                return folded[yes]
    for label in classes:
        if name is not None and str(name) == str(label):
            return label
    raise ValueError(
        f"scoring={scoring!r} is about one class. Set positive to {classes[0]!r} or "
        f"{classes[1]!r}, or use scoring='balanced_accuracy', which treats both alike."
    )


def _model(name: Any, classify: bool) -> tuple[str, Any]:
    key = str(name).lower().replace("_", " ").replace("-", " ").removesuffix(" regression")
    model = look_up("model", _OTHER_NAMES.get(key, key), MODELS)[classify]
    if key == ("ridge" if classify else "logistic"):
        kind, other = ("classes", "regression") if classify else ("amounts", "classification")
        raise ValueError(
            f"model={name!r} does not suit the target, which reads as {kind}. Use "
            f"model={model[0].split()[0]!r}, or task={other!r} if that is what it is."
        )
    return model
