"""One outer fold of an assessment: select on its training rows, then score on its test rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import check_scoring, roc_auc_score
from sklearn.utils import _safe_indexing

from swarmfs.fitness.subsets import Masks
from swarmfs.optimizers.filters import best_prefix, f_statistic
from swarmfs.selector import SwarmSelector
from swarmfs.selector.plan import Plan


@dataclass
class Outcome:
    """What one method chose in one fold, by the user's column labels, and how that scored."""

    features: list[Any]
    score: float
    search_score: float
    by_class: dict[str, dict[Any, float]] = field(default_factory=dict)


def run_fold(
    steps: list[Any],
    selector: SwarmSelector,
    X: Any,
    y: Any,
    groups: NDArray | None,
    train: NDArray,
    test: NDArray,
) -> dict[str, Outcome]:
    """Every method's outcome. Only ``transform``, ``predict`` and the scoring see `test` rows."""
    X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, test)
    y_train, y_test, labels = y[train], y[test], column_labels(X)
    for step in map(clone, steps):
        X_train, X_test = step.fit_transform(X_train, y_train), step.transform(X_test)
        labels = _labels_after(step, labels, X_train.shape[1])

    choices = _choose(selector, X_train, y_train, None if groups is None else groups[train])
    outcomes = {}
    for method, (mask, search_score) in choices.items():
        model = selector.make_model(mask).fit(_safe_indexing(X_train, mask, axis=1), y_train)
        held_out = _safe_indexing(X_test, mask, axis=1)
        score = float(check_scoring(model, selector.scoring)(model, held_out, y_test))
        features = list(dict.fromkeys(labels[j] for j in np.flatnonzero(mask)))
        outcomes[method] = Outcome(features, score, search_score)
        if selector.task_ == "classification" and y.ndim == 1:
            outcomes[method].by_class = scores_by_class(model, held_out, y_test)
    return outcomes


def _choose(selector: SwarmSelector, *training: Any) -> dict[str, tuple[Masks, float]]:
    """Each method's mask and search score. All share the selector's inner folds and limits."""
    search_to_the_end(selector, *training)
    stopped_early = selector.stopped_ in ("time", "patience", "callback")
    rival = clone(selector).set_params(
        optimizer="random",
        max_evaluations=selector.n_evaluations_ if stopped_early else selector.max_evaluations,
        max_time=None,
        patience=None,
        callback=None,
    )
    search_to_the_end(rival, *training)
    choices = {
        "selector": (selector.support_, selector.search_score_),
        "all features": (np.ones_like(selector.support_), np.nan),
        "random search": (rival.support_, rival.search_score_),
    }
    if (plan := selector.plan(*training)).training is not None:  # none, for several targets
        choices["filter"] = filter_choice(plan)
    return choices


def filter_choice(plan: Plan) -> tuple[Masks, float]:
    """The ANOVA filter's mask over the user's columns, and its score on the plan's folds."""
    data = plan.training
    assert data is not None
    strength = f_statistic(data.X, data.y, classify=data.classify)
    mask, score = best_prefix(strength, plan.scorer, space=plan.space)
    return plan.user_columns(mask), score


def search_to_the_end(selector: SwarmSelector, *training: Any) -> None:
    """Fit, and pass on a Ctrl-C that the selector caught: half a search is not what was asked."""
    if selector.fit(*training).stopped_ == "interrupt":
        raise KeyboardInterrupt


def scores_by_class(model: Any, X: Any, y: NDArray) -> dict[str, dict[Any, float]]:
    """The recall, and the ROC-AUC against the rest, of each class that is in `y`."""
    right = model.predict(X) == y
    present = pd.unique(y)
    scores = {"balanced accuracy": {label: right[y == label].mean() for label in present}}
    respond = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
    settings = [value for value in model.get_params().values() if isinstance(value, str)]
    pairwise = "ovo" in settings  # an SVM may respond for each pair of classes instead
    if respond is not None and len(present) > 1 and not pairwise:
        response = respond(X)
        response = [-response, response] if response.ndim == 1 else response.T
        of_class = dict(zip(model.classes_, response, strict=True))
        scores["ROC-AUC"] = {
            label: roc_auc_score(y == label, of_class[label]) if label in of_class else 0.5
            for label in present
        }
    return scores


def column_labels(X: Any) -> list[Any]:
    """A table's column names, or else its positions."""
    if isinstance(X, pd.DataFrame):
        return X.columns.tolist()
    return list(range(X.shape[1])) if X.ndim == 2 else []


def _labels_after(step: Any, labels: list[Any], width: int) -> list[Any]:
    """The user's column behind each output of a step. A mixture of columns keeps its own name."""
    if hasattr(step, "source_"):
        return [labels[j] for j in step.source_]
    inputs = getattr(step, "feature_names_in_", [f"x{j}" for j in range(len(labels))])
    try:
        outputs = step.get_feature_names_out()
    except AttributeError:
        return labels if width == len(labels) else [f"output {j}" for j in range(width)]
    label_of = dict(zip(inputs, labels, strict=True))
    return [label_of.get(_input_named_in(name, label_of), name) for name in outputs]


def _input_named_in(output: str, inputs: dict[str, Any]) -> str | None:
    """Find 'site' in 'encoder__site_north', as scikit-learn's transformers name their outputs."""
    parts = output.split("__")
    for start in range(len(parts)):
        words = "__".join(parts[start:]).removeprefix("missingindicator_").split("_")
        for end in range(len(words), 0, -1):
            if (name := "_".join(words[:end])) in inputs:
                return name
    return None
