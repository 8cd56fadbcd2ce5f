"""The scikit-learn face of the search."""

import os
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, check_scalar, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmfs.fitness.estimator import narrowed
from swarmfs.fitness.memory import require_memory
from swarmfs.fitness.subsets import DEFAULT_ENCODING, Encoding, Masks
from swarmfs.optimizers import DEFAULT_OPTIMIZER, Optimizer, as_optimizer
from swarmfs.search import Control, Run, search_subsets
from swarmfs.selector.plan import Plan, ignores_names, parts
from swarmfs.selector.prepare import numeric_columns


class SwarmSelector(SelectorMixin, BaseEstimator):
    """Select the columns on which a model cross-validates best, by swarm search.

    It is a scikit-learn selector, with ``get_support``, ``get_feature_names_out``,
    ``fit_transform`` and ``set_output``. An *evaluation* cross-validates the model on one subset.

    Parameters
    ----------
    estimator : estimator, optional
        The model that scores each subset. It sees `X` as given, and gets a seed if it has none.
        By default, 5-NN on the compiled kernel, with columns min-max scaled over the rows given
        to `fit` and ``category`` columns one-hot encoded. A plain ``KNeighborsClassifier`` or
        ``KNeighborsRegressor`` uses the kernel too.
    optimizer : str or Optimizer
        The search: a key of `OPTIMIZERS`, or an instance. The default is "rank-refine".
    fitness : {"score_then_size", "score", "xie"} or callable
        What the search maximises. By default the score, with ties going to the smaller subset.
        "xie" is Eq 28 of Xie et al. (2021). A callable takes a subset's score, its size and the
        number of features.
    task : {"auto", "classification", "regression"}
        Matters only with no estimator. "auto" classifies text, booleans, categories, and whole
        numbers with few values and many rows each. It regresses fractions, and refuses to guess
        about other whole numbers.
    scoring : str or callable, optional
        As for ``cross_val_score``. By default the model's own: accuracy, or R².
    cv : int, splitter or list of (train, test), optional
        As for ``cross_val_score``, but a number of folds respects `groups`. By default, shuffled
        and stratified folds: 10 for the default model and 5 for others, or fewer if classes,
        groups or rows are few. With no `groups`, they keep copies of a row together, if over 2%
        of a dense table's rows are copies and its values are too varied to match by chance.
    max_evaluations : int
        The budget. A repeated subset counts, though it is scored only once.
    min_features : int
        The fewest columns of `X` to select. Every subset scored obeys this and the next three.
    max_features : int, optional
        The most columns to select. A group counts as all its columns.
    keep : names, positions or boolean mask, optional
        Columns that are always selected, each with its group.
    feature_groups : list or dict of lists of names or positions, optional
        Columns that go in or out together.
    prepare : bool
        Fill in missing cells, encode text and scale, as learnt from the rows given to `fit`. A
        missing number becomes its column's median. Text becomes a 0/1 column for each of its 50
        commonest values, and still counts as one feature. For an estimator of your own, numbers
        are standardised.
    max_time : float, optional
        Seconds after which no further evaluations start. The result then depends on the machine.
        `fit` can take longer: the clock starts once the table is checked and prepared, and the
        default optimiser always finishes its ranking of the columns and scores a first batch.
        With millions of cells, that takes many seconds.
    patience : int, optional
        Stop after this many evaluations without a gain in fitness.
    encoding : {"unit", "symmetric", "bajer", "bajer_as_printed"}
        How a real-valued optimiser's position selects a feature: above 0.6 in [0, 1], above 0 in
        [−5, 5], from 0.5 up in [0, 1], or below 0.5 in [0, 1]. The default is "unit".
    callback : callable, optional
        Receives the `Run` after each few evaluations. A true result stops the search.
    progress : bool
        Show a bar with the time left, on standard output.
    checkpoint : path, optional
        A file to save scores in. A later fit on the same data, with the same model, folds and
        scoring, replays them at no cost and carries on.
    n_jobs : int, optional
        Threads for the kernel, or processes for another estimator. The result is the same.
    random_state : int, RandomState or Generator, optional
        The seed of the folds, the search and an unseeded estimator.

    Attributes
    ----------
    support_ : array of bool
        The selected columns.
    search_score_ : float
        The cross-validated score of that subset. The search chose the subset for this score, so
        it is optimistic, and high even on pure noise. Use `assess` for an estimate.
        The default optimiser answers with a consensus, which may score below the best it saw.
    n_evaluations_ : int
        The evaluations made.
    stopped_ : str
        Why the search ended: "budget", "finished" (nothing more to try), "time", "patience",
        "callback", or "interrupt" if Ctrl-C left it unfinished.
    history_ : DataFrame
        A row per `evaluation`: its `score`, `n_features` and `fitness`, and the `best_score`,
        `best_n_features` and `best_fitness` of the fittest subset so far.
    front_ : DataFrame
        `n_features`, `score` and `mask` of the best subset at each size that no smaller one beats.
    task_ : {"classification", "regression"}
        How the target was read.
    splits_ : list of (train, test)
        The folds of the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from swarmfs import SwarmSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = SwarmSelector(max_features=3, keep=["hue"], random_state=0)
    >>> selector.fit(X, y).get_feature_names_out().tolist()
    ['flavanoids', 'hue', 'proline']
    >>> selector.transform(X).shape
    (178, 3)

    `transform` returns your own values, unscaled. `make_model` has the scaler that k-NN needs.

    >>> model = selector.make_model().fit(selector.transform(X), y)
    >>> model.predict(selector.transform(X[:2]))
    array([0, 0])
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        optimizer: str | Optimizer = DEFAULT_OPTIMIZER,
        fitness: str | Callable[[float, int, int], float] = "score_then_size",
        task: str = "auto",
        scoring: Any = None,
        cv: Any = None,
        max_evaluations: int = 3000,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Any = None,
        feature_groups: Any = None,
        prepare: bool = False,
        max_time: float | None = None,
        patience: int | None = None,
        encoding: str | Encoding = DEFAULT_ENCODING,
        callback: Callable[[Run], bool | None] | None = None,
        progress: bool = False,
        checkpoint: str | os.PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.optimizer = optimizer
        self.fitness = fitness
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.max_evaluations = max_evaluations
        self.min_features = min_features
        self.max_features = max_features
        self.keep = keep
        self.feature_groups = feature_groups
        self.prepare = prepare
        self.max_time = max_time
        self.patience = patience
        self.encoding = encoding
        self.callback = callback
        self.progress = progress
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: ArrayLike | None = None, **params: Any) -> Self:
        """Search for a subset, and return the selector.

        Ctrl-C ends the search with a warning and keeps the best subset so far, if there is one.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The target. An estimator of your own may take several targets, or none.
        groups : array-like of shape (n_rows,), optional
            Rows with one label, such as a patient's, stay on one side of every split.
        **params
            For the estimator's ``fit``; with metadata routing, for whatever requests them.
        """
        optimizer = as_optimizer(self.optimizer)
        plan = self.plan(X, y, groups, **params)
        require_memory(
            64 * optimizer.population * plan.space.n_units,  # positions, bests, moves, draws
            f"A population of {optimizer.population:,} on {plan.space.n_units:,} features",
            "Use a smaller population, or drop columns with a filter first.",
        )
        stops = self.max_time, self.patience, self.callback
        control = Control(*stops, self.progress, self._batch_size(plan), keep_on_interrupt=True)
        with plan.reference.parallel:
            result = search_subsets(
                plan.scorer,
                plan.space,
                optimizer=optimizer,
                max_evaluations=self.max_evaluations,
                fitness=self.fitness,
                encoding=self.encoding,
                training=plan.training,
                control=control,
                random_state=plan.seed,
            )
        score, failures = result.score, plan.reference.failures
        if self.estimator is not None and not plan.by_estimator:
            score = float(plan.reference(result.mask[None])[0])  # it breaks ties in its own way
        if np.isnan(score):
            raise ValueError(f"No subset could be scored. {''.join(failures[:1])}")
        if np.isnan(result.fitness):
            raise ValueError("fitness returned NaN for every subset.")

        validate_data(self, X, skip_check_array=True)
        self.support_, self.search_score_ = plan.user_columns(result.mask), score
        self.n_evaluations_, self.stopped_ = result.n_evaluations, result.stopped
        self.history_ = result.history
        self.front_ = result.front.assign(mask=result.front["mask"].map(plan.user_columns))
        self.task_ = "classification" if plan.classify else "regression"
        self.splits_, self._model = plan.splits, plan.model
        if failures:
            message = f"{len(failures)} subsets failed and were passed over. First: {failures[0]}"
            warnings.warn(message, stacklevel=2)
        if result.stopped == "interrupt":
            message = f"Interrupted after {result.n_evaluations} evaluations: the search is"
            warnings.warn(
                f"{message} unfinished, and the best subset so far is kept.", stacklevel=2
            )
        return self

    def plan(self, X: Any, y: Any = None, groups: ArrayLike | None = None, **params: Any) -> Plan:
        """Check the input, and set up the folds, scorer and legal subsets without searching."""
        check_scalar(self.max_evaluations, "max_evaluations", Integral, min_val=1)
        check_scalar(self.min_features, "min_features", Integral, min_val=1)
        for name, kind in ("max_features", Integral), ("patience", Integral), ("max_time", Real):
            if (limit := getattr(self, name)) is not None:
                check_scalar(limit, name, kind, min_val=0, include_boundaries="neither")
        if self.estimator is not None and not hasattr(self.estimator, "get_params"):
            raise TypeError(
                f"estimator must be a scikit-learn estimator, not {self.estimator!r}. "
                "The search is chosen by optimizer=, and the data goes to fit."
            )
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of the run, not {self.callback!r}.")
        fit_params, score_params = params, {}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", groups=groups, **params)
            fit_params = dict(routed.estimator.fit) if "estimator" in routed else {}
            score_params = dict(routed.scorer.score) if "scorer" in routed else {}
        elif params and self.estimator is None:
            raise TypeError(f"The default k-NN takes no {' or '.join(params)}. Pass an estimator.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = np.random.default_rng(seed).integers(2**31)
        check_scalar(seed, "random_state", Integral, min_val=0, max_val=2**32 - 1)
        return Plan(self, X, y, groups, int(seed), fit_params, score_params)

    def make_model(self, support: ArrayLike | None = None) -> Any:
        """Return an unfitted model for the selected columns, or for those in the mask `support`.

        It is the model that the search scored, with any filling, encoding and scaling in front.
        """
        check_is_fitted(self)
        mask = self.support_ if support is None else np.asarray(support, bool)
        return clone(narrowed(self._model, getattr(self, "feature_names_in_", None), mask))

    def transform(self, X: Any) -> Any:
        """Return the selected columns, with their values unchanged.

        A DataFrame with text or categories in it stays a DataFrame, since an array has one dtype.
        """
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and not numeric_columns(X).all():
            return validate_data(self, X, skip_check_array=True, reset=False).loc[:, self.support_]
        return super().transform(X)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route `groups` to the folds, and other metadata to the estimator and the scoring."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.estimator is not None:
            router.add(estimator=self.estimator, method_mapping=_from_fit_to("fit"))
        if self.estimator is not None or self.scoring is not None:
            scorer = check_scoring(self.estimator, self.scoring)
            router.add(scorer=scorer, method_mapping=_from_fit_to("score"))
        return router

    def _batch_size(self, plan: Plan) -> int:
        # Where a search stops must not depend on n_jobs.
        if not plan.by_estimator or self.patience or self.callback:
            return plan.batch_size
        return 2 * effective_n_jobs(self.n_jobs) - 1

    def _get_support_mask(self) -> Masks:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags, own = super().__sklearn_tags__(), self.estimator
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.target_tags.required = own is None or get_tags(own).target_tags.required
        tags.input_tags.sparse = own is None or self.prepare or get_tags(own).input_tags.sparse
        tags.input_tags.allow_nan = self.prepare or (own is not None and _may_take_nan(own))
        return tags


def _may_take_nan(estimator: Any) -> bool:
    tagged = any(get_tags(part).input_tags.allow_nan for part in parts(estimator))
    return tagged or not ignores_names(estimator)  # a user's own code may, without saying so


def _from_fit_to(method: str) -> MethodMapping:
    mapping = MethodMapping().add(caller="fit", callee=method)
    return mapping.add(caller="fit_transform", callee=method)
