"""The models that the notebooks know by name."""

from typing import Any

from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import LinearSVC, LinearSVR

from swarmfs.names import look_up

KNN = "k-nearest neighbours"
# Each model's title, its estimator for amounts, and its estimator for classes.
MODELS = {
    "knn": (KNN, KNeighborsRegressor(), KNeighborsClassifier()),
    "logistic": ("logistic regression", None, LogisticRegression(tol=1e-6, max_iter=2000)),
    "ridge": ("ridge regression", Ridge(), None),
    "lda": ("linear discriminant analysis", None, LinearDiscriminantAnalysis()),
    "naive_bayes": ("naive Bayes", None, GaussianNB()),
    "svm": (
        "linear support vector machine",
        LinearSVR(loss="squared_epsilon_insensitive"),
        LinearSVC(),
    ),
    "forest": (
        "random forest",
        RandomForestRegressor(50, max_features=1 / 3),
        RandomForestClassifier(50),
    ),
}


def _plain(name: Any) -> str:
    return str(name).lower().replace(" ", "_").replace("-", "_").removesuffix("_regression")


def model_named(name: Any, classify: bool) -> tuple[str, Any]:
    """The title and a fresh estimator of a key of `MODELS`, or of its title.

    Examples
    --------
    >>> model_named("Naive Bayes", classify=True)
    ('naive Bayes', GaussianNB())
    """
    others = {"k_nn": "knn", "linear": "logistic" if classify else "ridge"}
    others |= {_plain(title): key for key, (title, *_) in MODELS.items()}
    title, *estimators = look_up("model", others.get(_plain(name), _plain(name)), MODELS)
    if estimators[classify] is None:
        kind, other = ("classes", "regression") if classify else ("amounts", "classification")
        raise ValueError(
            f"model={name!r} does not suit the target, which reads as {kind}. Use "
            f"model={others['linear']!r}, or task={other!r} if that is what it is."
        )
    return title, clone(estimators[classify])
