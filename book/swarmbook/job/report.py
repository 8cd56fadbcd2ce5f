"""A job's results in words and tables, for the notebook, the summary and the HTML report."""

import json
import logging
import textwrap
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swarmbook.display.style import png
from swarmbook.job import Job, selection
from swarmbook.job.files import OutputFolder, reduced_table, spreadsheet_csv
from swarmfs.assessment.nested import number, numbers
from swarmfs.datasets import Table
from swarmfs.selector.prepare import numeric_columns

SHOWN = 30  # features listed before the rest are folded away


@dataclass
class Report:
    """Plain text and tables of text. Each medium escapes them in its own way."""

    job: Job

    def data(self) -> str:
        """What was read."""
        return describe(self.job.table, self.job.classify)

    def notes(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        return [*self.job.table.notes, *self.job.notes]

    def left_out(self) -> list[str]:
        """The columns that were no candidates, by reason."""
        reasons = pd.Series(self.job.table.left_out, dtype=str)
        return [
            f"Left out ({why}): {some(names.index)}." for why, names in reasons.groupby(reasons)
        ]

    def search(self) -> str:
        """What the search chose."""
        job, selector = self.job, self.job.selector
        return (
            f"The search ({selector.optimizer}, {selector.n_evaluations_:,} evaluations of "
            f"{job.model_name}) chose {len(job.features):,} of {job.table.X.shape[1]:,} features."
        )

    def reading(self) -> list[str]:
        """What the assessment means, after its verdict."""
        job, result = self.job, self.job.assessment
        mine = result.summary.loc["selector"]
        folds = f"{len(result.splits)} outer folds"
        if job.table.groups is not None:
            folds += f" grouped by {job.table.groups.name!r}"
        above = "clearly better" if job.gain_over_guess.low > 0 else "not clearly better"
        against = {
            method: ("a clear gain" if low > 0 else "a clear loss" if high < 0 else "no clear gain")
            + f" ({number(gain, '+')})"
            for method, (gain, low, high, _) in result.differences.iterrows()
        }
        lines = [
            f"The {result.score_name} to report is {number(mine['score'])} (95% interval "
            f"{number(mine['low'])} to {number(mine['high'])}, nested cross-validation with "
            f"{folds}). That is {above} than using no features, which scores {number(job.guess)}.",
            f"Against the filter the selector shows {against['filter']}; against random search, "
            f"{against['random search']}.",
            f"In the outer folds the search's own score averaged {number(mine['search_score'])}, "
            f"a gap of {number(result.gap['selector'], '+')}. Do not report the search's score.",
        ]
        if mine["low"] == mine["high"]:
            lines.append("Every fold scored the same, so the interval is too narrow to trust.")
        if mine["stability"] < 0.4:  # "poor" on the scale of Nogueira et al. (2018)
            lines.append(
                f"Stability is low ({mine['stability']:z.2f}): other rows or another seed give "
                "other features. Do not read the list as the features that matter."
            )
        if result.differences.loc["filter", "difference"] < -abs(mine["score"]) / 100:
            lines.append(f"The filter scored higher. Its subset is {some(job.filter_features)}.")
        return lines

    def features(self) -> pd.DataFrame:
        """The chosen features, those that most folds chose first."""
        job, result = self.job, self.job.assessment
        counts = result.masks["selector"][job.features].sum()
        rows = [
            (
                name,
                "always kept" if name in (job.selector.keep or ()) else f"{n} of {len(job.splits)}",
                ", ".join(f"{other} ({r:.2f})" for other, r in job.substitutes[name].items()),
            )
            for name, n in counts.sort_values(ascending=False, kind="stable").items()
        ]
        return pd.DataFrame(rows, columns=["feature", "chosen in folds", "closest substitutes (r)"])

    def scores(self) -> pd.DataFrame:
        """The assessment's summary."""
        summary = self.job.assessment.summary
        table = {
            "features": summary["n_features"].map("{:,.0f}".format),
            f"held-out {self.job.assessment.score_name}": _intervals(summary),
            "search score": summary["search_score"].map(number, na_action="ignore"),
            "stability": summary["stability"].map("{:z.2f}".format, na_action="ignore"),
        }
        return pd.DataFrame(table).astype(object).fillna("–").reset_index()

    def differences(self) -> pd.DataFrame:
        """The selector's paired gain over each rival."""
        gains = _intervals(self.job.assessment.differences, "+")
        return pd.DataFrame({"selector minus": gains.index, "difference": gains.to_numpy()})

    def class_scores(self) -> pd.DataFrame | None:
        """Balanced accuracy and ROC-AUC, for classes."""
        scores = self.job.assessment.class_scores
        if scores.empty:
            return None
        return _intervals(scores).unstack(sort=False).reset_index(names="method")

    def cohort(self) -> tuple[list[str], pd.DataFrame] | None:
        """Sentences on the external cohort, and its scores."""
        job = self.job
        if job.cohort is None or job.cohort_scores is None:
            return None
        unit = "rows" if job.cohort.groups is None else "groups"
        method = (
            f"The model was fitted on all of {job.table.name}. The 95% intervals come from "
            f"resampling the cohort's {unit}."
        )
        scores = _intervals(job.cohort_scores).rename(job.assessment.score_name)
        lines = [describe(job.cohort, job.classify), method, *job.cohort.notes]
        return lines, scores.rename_axis("model on").reset_index()

    def settings(self) -> dict[str, Any]:
        """What it takes to run the job again."""
        job, table = self.job, self.job.table
        given = job.selector.get_params()
        limits = ("max_evaluations", "min_features", "max_features", "keep", "feature_groups")
        return {
            "data": table.name,
            "target": table.y.name,
            "groups": None if table.groups is None else table.groups.name,
            **{name: value for name, value in table.options.items() if value},
            "task": job.selector.task_,
            "model": job.model_name,
            "estimator": repr(job.selector.make_model()[-1]),
            "scoring": job.scoring,
            **({} if job.positive is None else {"positive": job.positive}),
            "optimizer": str(given["optimizer"]),
            **{name: given[name] for name in limits},
            "inner folds": len(job.selector.splits_),
            "outer folds": len(job.splits),
            "seed": job.seed,
            **{name: version(name) for name in ("swarmfs-book", "scikit-learn", "numpy")},
        }

    def figures(self) -> dict[str, tuple[Figure, str]]:
        """Each figure, with a sentence for a reader who cannot see it."""
        job = self.job
        return {
            "convergence": (selection.plot_convergence(job.selector), selection.CONVERGENCE),
            "front": (selection.plot_front(job.selector), selection.FRONT),
            "scores": (selection.plot_assessment(job.assessment), selection.SCORES),
            "frequency": (
                selection.plot_frequency(job.assessment, job.features),
                selection.FREQUENCY,
            ),
        }

    def html(self) -> str:
        """One page that needs no other file."""
        source = files("swarmbook.job").joinpath("report.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
        pictures = {name: (png(fig), alt) for name, (fig, alt) in self.figures().items()}
        return template.render(report=self, job=self.job, pictures=pictures, shown=SHOWN)

    def text(self, last_lines: list[str]) -> str:
        """The summary, for a terminal."""
        job = self.job
        cohort_lines, cohort_table = self.cohort() or ([], None)
        blocks = [
            [self.data(), *self.left_out(), *self.notes()],
            [f"{self.search()[:-1]}: {some(job.features)}."],
            self.scores(),
            [job.assessment.verdict],
            self.reading(),
            [f"External cohort {line}" for line in cohort_lines[:1]] + cohort_lines[1:],
            cohort_table,
            last_lines,
        ]
        paragraphs = [
            (" " + block).to_string(index=False)
            if isinstance(block, pd.DataFrame)
            else "\n".join(textwrap.fill(line, 88, break_on_hyphens=False) for line in block or ())
            for block in blocks
        ]
        return "\n\n".join(filter(None, paragraphs)) + "\n"

    def record(self) -> dict[str, Any]:
        """The subset and its scores, for programs. Names are exact, and numbers are unrounded."""
        job, result = self.job, self.job.assessment

        def rows(frame: pd.DataFrame) -> dict:
            return frame.astype(object).where(np.isfinite(frame), None).to_dict("index")

        return {
            "format_version": 1,
            "features": job.features,
            "frequency": result.frequency[job.features].to_dict(),
            "substitutes": job.substitutes,
            "filter_features": job.filter_features,
            "verdict": result.verdict,
            "held_out": rows(result.summary),
            "differences": rows(result.differences),
            "external": None if job.cohort_scores is None else rows(job.cohort_scores),
            "settings": self.settings(),
        }

    def write(self, folder: OutputFolder) -> None:
        """Write every file, and say where an earlier run's went."""
        moved = []
        if (earlier := folder.place_for_earlier()) is not None:
            moved = [f"The last run's files are now in {earlier.relative_to(folder.path.parent)}."]
        reduced = reduced_table(self.job.table, self.job.features)
        folder.write(
            {
                "summary.txt": self.text(moved).encode(),
                "report.html": self.html().encode(),
                "subset.json": json.dumps(self.record(), indent=2, default=str).encode() + b"\n",
                "reduced.csv": spreadsheet_csv(reduced),
                "reduced.parquet": reduced.to_parquet(index=False),
            }
        )
        logging.getLogger("swarmfs").info(" ".join([f"Wrote to {folder.path}.", *moved]))


def describe(table: Table, classify: bool) -> str:
    """A table's size, target, groups, text columns and missing cells."""
    X, y = table.X, table.y
    if classify:
        counts = y.value_counts().sort_index()
        values = "rows per class " + ", ".join(f"{k!r}: {n:,}" for k, n in counts[:12].items())
        values += f", and {len(counts) - 12} more classes" * (len(counts) > 12)
    else:
        values = f"from {y.min():g} to {y.max():g}"
    text = f"{table.name} has {len(X):,} rows and {X.shape[1]:,} features."
    text += f" The target is {y.name!r} ({values})."
    if table.groups is not None:
        text += f" The rows fall into {table.groups.nunique():,} groups by {table.groups.name!r}."
    if not (numeric := numeric_columns(X)).all():
        text += f" Text columns: {some(X.columns[~numeric])}."
    if n_missing := int(X.isna().to_numpy().sum()):
        text += f" Missing cells: {n_missing:,} ({n_missing / X.size:.1%})."
    return text


def some(names: Any) -> str:
    """The first names in quotes, and how many more there are."""
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    shown = ("".join(c if c.isprintable() else " " for c in name) for name in names[:SHOWN])
    return ", ".join(f"'{name}'" for name in shown) + more


def _intervals(frame: pd.DataFrame, sign: str = "") -> pd.Series:
    """The first three columns, as 'score (low to high)'."""
    cells = [
        f"{number(score, sign)} (no\xa0spread)"
        if low == high
        else "{} ({}\xa0to\xa0{})".format(*numbers([score, low, high], sign))
        for score, low, high in frame.iloc[:, :3].to_numpy()
    ]
    return pd.Series(cells, frame.index)
