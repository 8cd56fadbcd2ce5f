"""The usual selectors that are not swarms. The scorer picks how many each keeps."""

import warnings

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.objective import Scorer
from swarmfs.fitness.subsets import Masks, SubsetSpace
from swarmfs.optimizers.base import Floats, Training
from swarmfs.optimizers.filters import best_prefix, f_statistic, size_grid


def nested_anova(training: Training, scorer: Scorer) -> Masks:
    """The ANOVA filter, ranked afresh inside each fold that chooses its size."""
    X, y, sizes = training.X, training.y, size_grid(1, training.X.shape[1])

    def prefixes(rows: np.ndarray) -> Masks:
        return np.argsort(-f_statistic(X[rows], y[rows]), kind="stable").argsort() < sizes[:, None]

    scores = [KNNScorer(X, y, cv=[split])(prefixes(split[0])) for split in training.splits]
    return prefixes(np.arange(len(y)))[np.mean(scores, axis=0).round(12).argmax()]


def relieff_weights(X: Floats, y: np.ndarray, k: int = 10) -> Floats:
    """Kononenko's ReliefF: differences to each row's nearest misses, less those to its hits."""
    distance = squareform(pdist(X, "cityblock"))
    share, weights = np.bincount(y) / len(y), np.zeros(X.shape[1])
    for row, own in enumerate(y):
        by_distance = np.argsort(distance[row], kind="stable")
        others = by_distance[by_distance != row]
        for label in np.unique(y[others]):
            difference = np.abs(X[others[y[others] == label][:k]] - X[row]).mean(axis=0)
            weights += difference * (-1 if label == own else share[label] / (1 - share[own]))
    return weights / len(y)


def relieff(training: Training, scorer: Scorer) -> Masks:
    """The best prefix of the ReliefF ranking."""
    return best_prefix(relieff_weights(training.X, training.y), scorer)[0]


def mrmr(training: Training, scorer: Scorer, longest: int = 300) -> Masks:
    """Ding and Peng's mRMR: take the highest F over mean correlation with those taken, in turn."""
    relevance = f_statistic(training.X, training.y)
    standard, longest = scale(training.X), min(longest, len(relevance))
    strength, redundancy = np.zeros(len(relevance)), np.zeros(len(relevance))
    for step in range(longest):
        taken = np.where(strength > 0, -np.inf, relevance / (redundancy + 1e-9)).argmax()
        strength[taken] = longest - step
        redundancy += np.abs(standard[:, taken] @ standard)
    return best_prefix(strength, scorer, space=SubsetSpace(len(strength), max_size=longest))[0]


def l1_logistic(training: Training, scorer: Scorer) -> Masks:
    """The features that L1 logistic regression keeps, at the best of five penalties."""
    standard, masks = scale(training.X), []
    for C in (0.03, 0.1, 0.3, 1, 10):
        model = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", tol=1e-2, random_state=0)
        fitted = OneVsRestClassifier(model).fit(standard, training.y).estimators_
        masks.append(np.any([each.coef_[0] != 0 for each in fitted], axis=0))
    return masks[np.nanargmax(scorer(np.array(masks)).round(12))]


def svm_rfe(training: Training, scorer: Scorer) -> Masks:
    """Guyon's recursive elimination: refit a linear SVM, dropping the weakest 30% each time."""
    strength, left = np.zeros(training.X.shape[1]), np.arange(training.X.shape[1])
    while len(left) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(tol=1e-2, random_state=0).fit(training.X[:, left], training.y)
        left = left[np.argsort(-np.square(svm.coef_).sum(axis=0), kind="stable")]
        strength[left] = -np.arange(len(left)) + len(strength)
        left = left[: int(0.7 * len(left))]
    return best_prefix(strength, scorer)[0]


def forward(training: Training, scorer: Scorer) -> Masks:
    """Forward selection: add the feature that helps most, until none helps. It has no budget."""
    chosen, best = np.zeros(training.X.shape[1], bool), -np.inf
    while not chosen.all():
        candidates = chosen | np.eye(len(chosen), dtype=bool)[~chosen]
        scores = scorer(candidates).round(12)
        if scores.max() <= best:
            break
        chosen, best = candidates[scores.argmax()], scores.max()
    return chosen
