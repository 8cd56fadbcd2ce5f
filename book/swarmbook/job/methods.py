"""A paragraph for a paper's methods section, from what a run did."""

from typing import Any

from swarmbook.job.wording import plain_text
from swarmfs.assessment import Assessment

REFERENCES = (
    "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning "
    "52, 239–281.",
    "Nogueira, S., Sechidis, K. and Brown, G. (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174), 1–54.",
    "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12, 2825–2830.",
    "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. Journal of the Royal "
    "Statistical Society B 58, 267–288.",
)


def methods(settings: dict[str, Any], result: Assessment, n_evaluations: int) -> str:
    """The procedure, with its settings, versions and citations."""
    limits = [
        f"{name}={settings[name]!r}"
        for name, usual in {"size": "best", "min_features": 1, "max_features": None}.items()
        if settings[name] != usual
    ] + [f"{name}={settings[name]!r}" for name in ("keep", "feature_groups") if settings[name]]
    folds = "stratified " * (settings["task"] == "classification") + "cross-validation"
    sentences = [
        f"Features were selected with swarmfs-book {settings['swarmfs-book']}, on scikit-learn "
        f"{settings['scikit-learn']} (Pedregosa et al., 2011), with seed {settings['seed']}.",
        f"The {settings['optimizer']} search made {n_evaluations:,} evaluations of the "
        f"{result.score_name} of {settings['model']}, {settings['estimator']}, by "
        f"{settings['inner folds']}-fold {folds}{''.join(f', with {each}' for each in limits)}.",
        "Missing numbers were filled with medians, text was one-hot encoded, and numbers were "
        "scaled.",
        f"Performance was estimated by nested {settings['outer folds']}-fold {folds}: these steps "
        "and the whole selection were repeated on the training rows of each outer fold.",
        f"Rows with the same {settings['groups']} stayed in one fold."
        if settings["groups"]
        else "",
        "On the same folds, the selection was compared with all features, an F-statistic filter, "
        "random search, the lasso (Tibshirani, 1996) with its penalty tuned on the training rows, "
        "and the best guess that uses no feature.",
        "The 95% intervals allow for overlapping training sets (Nadeau and Bengio, 2003), and the "
        "stability of the subsets is that of Nogueira et al. (2018).",
    ]
    if n := len(result.permutation_scores):
        how = ", between groups" if settings["groups"] else ""
        sentences.append(f"For the p-value, all was repeated with {n:,} shuffled targets{how}.")
    return " ".join(filter(None, sentences))


def methods_file(paragraph: str) -> bytes:
    """The paragraph on one line, to be pasted, and then its references."""
    return f"{paragraph}\n\n{plain_text([list(REFERENCES)])}".encode()
