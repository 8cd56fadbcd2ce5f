import csv
import json
import re
import runpy
import shlex
import subprocess
import sys
from html import unescape
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from swarmbook.job import Job, evidence, read_input
from swarmbook.job import cells as job_cells
from swarmbook.job.files import OutputFolder
from swarmbook.job.report import Report

ROOT = Path(__file__).resolve().parents[3]
make_trial = runpy.run_path(ROOT / "book/guide/make_trial.py")["make_trial"]
ROLES = {"target": "diagnosis", "groups": "patient"}
AWKWARD = ["<b>x</b>", "=1+1", 'it\'s "q"', r"$\frac$", "*a|b*", "_u", "[l](x)", "{{7}}", "µg"]


@pytest.fixture
def save(tmp_path):
    def save(frame, name="trial.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def finished(table, **settings):
    job = Job(table, **{"max_evaluations": 30, "outer_folds": 2} | settings)
    job.search(progress=False)
    job.assess(progress=False)
    return job


def run_guides_command(folder, *more):
    guide = (ROOT / "book/guide/own_table.md").read_text("utf-8")
    command = shlex.split(re.search(r"^papermill (.*\\\n)*.*", guide, re.M)[0].replace("\\\n", ""))
    command[1] = ROOT / command[1]
    arguments = [sys.executable, "-m", *command, *more]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)


@pytest.mark.notebook
def test_the_guides_command_does_the_task_on_a_smaller_spreadsheet(tmp_path):
    trial = make_trial(20, 60)
    trial.to_excel(tmp_path / "trial.xlsx", index=False)
    run = run_guides_command(tmp_path, "-p", "max_evaluations", "150", "-p", "outer_folds", "4")
    assert run.returncode == 0, run.stderr
    assert "Outer folds: 0 of 4" in run.stderr

    output = tmp_path / "output/trial"
    record = json.loads((output / "subset.json").read_text())
    assert "age" in record["features"]
    assert len(record["features"]) <= 15
    assert {"age"} < set(record["filter_features"]) <= {"age", *trial.columns[5:13]}
    assert record["settings"]["model"] == "logistic regression"
    assert record["held_out"]["selector"]["score"] > 0.7
    assert record["held_out"]["all features"]["n_features"] == 62  # the text column counts once
    kept = ["sample_id", "patient", *record["features"], "diagnosis"]
    pd.testing.assert_frame_equal(pd.read_csv(output / "reduced.csv"), trial[kept])
    assert "grouped by 'patient'" in " ".join((output / "summary.txt").read_text("utf-8").split())
    page = (output / "report.html").read_text("utf-8")
    assert all(words in page for words in ("ROC-AUC", "balanced accuracy", "Left out (identifier)"))
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="(.{5})', page))
    cells = nbformat.read(tmp_path / "run.ipynb", 4).cells
    assert record["verdict"] in str([cell.get("outputs") for cell in cells])

    before = {path: path.read_bytes() for path in output.iterdir()}
    failed = run_guides_command(tmp_path, "-p", "groups", "None")
    assert failed.returncode
    assert "'patient' looks like a repeating subject" in failed.stderr.strip().splitlines()[-1]
    assert {path: path.read_bytes() for path in output.iterdir()} == before


def test_awkward_names_stay_text_everywhere(save, tmp_path, monkeypatch):
    trial = make_trial(12, len(AWKWARD) + 1)
    trial.columns = [*trial.columns[:5], *AWKWARD, "<i>spare</i>"]
    trial["diagnosis"] = trial["diagnosis"].map({"ill": "+ve", "healthy": "@<u>"})
    table = read_input(save(trial, "<s>.csv" if sys.platform != "win32" else "s.csv"), **ROLES)
    report = Report(finished(table, keep=AWKWARD, max_features=len(AWKWARD)))
    report.write(OutputFolder(tmp_path))

    shown = []
    monkeypatch.setattr(job_cells, "markdown", shown.append)
    job_cells.say(report.data(), report.features())
    in_notebook = MarkdownIt().enable("table").render(shown[0])
    for page in in_notebook, (tmp_path / "report.html").read_text("utf-8"):
        assert not re.search("<(b|i|u|s|em|a)[ >]", page)
        assert all(f">{name}<" in unescape(page) for name in AWKWARD)
    assert json.loads((tmp_path / "subset.json").read_text())["features"] == AWKWARD
    exact = pd.read_parquet(tmp_path / "reduced.parquet")
    assert exact[[*AWKWARD, "diagnosis"]].equals(trial[[*AWKWARD, "diagnosis"]])
    rows = list(csv.reader((tmp_path / "reduced.csv").read_text("utf-8-sig").splitlines()))
    assert [cell.removeprefix("'") for cell in rows[0]] == exact.columns.tolist()
    assert (rows[0][3], {row[-1] for row in rows[1:]}) == ("'=1+1", {"'+ve", "'@<u>"})

    report.write(OutputFolder(tmp_path))
    assert "earlier/1" in (tmp_path / "summary.txt").read_text("utf-8").replace("\\", "/")


def test_the_cohorts_score_equals_a_plain_pipelines(save, monkeypatch):
    monkeypatch.setattr(evidence, "N_RESAMPLES", 60)
    trial, other = (make_trial(20, 10, seed).drop(columns="site") for seed in (0, 1))
    other.iloc[:12, 2] = "healthy"  # so that the score is not perfect
    table, cohort = read_input(save(trial), **ROLES), save(other.iloc[:, ::-1], "other.csv")
    job = finished(table, model="Logistic Regression", scoring="roc_auc", external=cohort)
    steps = SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(tol=1e-8)
    model = make_pipeline(*steps).fit(trial[job.features], trial["diagnosis"])
    ill, risk = other["diagnosis"] == "ill", model.decision_function(other[job.features])
    score, low, high = job.cohort_scores.loc["chosen features"]
    assert score == pytest.approx((risk[ill][:, None] > risk[~ill]).mean())
    assert low < score < high
    assert "that are in both tables: 20" in Report(job).text([]).replace("\n", " ")


@pytest.mark.parametrize("model", ["knn", "ridge", "forest"])
def test_a_numeric_target_regresses(save, model, monkeypatch):
    monkeypatch.setattr(evidence, "N_RESAMPLES", 5)
    trial, other = (make_trial(10, 3, seed).fillna(0) for seed in (0, 1))
    for each in trial, other:
        each["dose"] = 3 * each["m0001"] + 0.5
    table = read_input(save(trial), target="dose", groups="patient")
    settings = {"keep": "m0001", "max_features": 1, "external": save(other, "other.csv")}
    job = finished(table, model=model, max_evaluations=1, **settings)
    assert job.cohort_scores.loc["chosen features", "score"] > 0.5
    page = Report(job).html()
    assert "held-out R²" in page
    assert "ROC-AUC" not in page


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((False, True), None), (("No", "Yes"), None), (("b", "a"), "a"), ((1, 2), 2)],
)
def test_f1_is_that_of_the_positive_class(save, monkeypatch, labels, positive):
    monkeypatch.setattr(evidence, "N_RESAMPLES", 2)
    rng, ill = np.random.default_rng(0), np.arange(40) % 3 == 0
    first, second = (
        pd.DataFrame({"m": rng.normal(ill), "class": np.array(labels)[ill * 1]}) for _ in range(2)
    )
    settings = {"positive": positive, "external": save(second, "other.csv")}
    job = finished(read_input(save(first)), scoring="f1", max_evaluations=1, **settings)
    said = KNeighborsClassifier().fit(first[["m"]], ill).predict(second[["m"]])
    assert job.cohort_scores.loc["all features", "score"] == pytest.approx(f1_score(ill, said))
    assert f"The f1 score is that of class {labels[1]!r}." in job.notes


def test_copies_of_a_row_share_a_fold(save):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5))).add_prefix("m")
    job = Job(read_input(save(pd.concat([frame.assign(label=np.arange(20) % 2)] * 2))))
    assert not any(set(train % 20) & set(test % 20) for train, test in job.splits)
    assert "copies of an earlier row: 20" in job.notes[0]


def test_substitutes_are_the_most_correlated_unchosen_columns():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 8)), columns=list("abcdefgh"))
    X["h"] = 1e6 - X["a"] + X["h"] / 10
    r = X.corr().loc["a", list("cdefgh")].sort_values(key=abs, ascending=False)[:3]
    found = evidence.substitutes(X.assign(site="x", flat=2.0, empty=np.nan), ["a", "b", "site"])
    assert (list(found["a"]), found["site"]) == (r.index.tolist(), {})
    assert list(found["a"].values()) == pytest.approx(r.tolist())
    assert evidence.substitutes(X[["a"]], ["a"]) == {"a": {}}


def test_read_options_as_papermill_passes_them(save):
    trial = make_trial(12, 3).rename(columns={"diagnosis": "2020", "m0001": "1.5"})
    trial.loc[0, "age"] = -999
    path = save(trial)
    table = read_input(
        path, target=2020, groups="false", drop=1.5, missing=-999, text="site, m0002", header="true"
    )
    assert (table.y.name, table.groups, table.left_out["1.5"]) == (
        "2020",
        None,
        "dropped on request",
    )
    assert np.isnan(table.X.loc[0, "age"])
    with pytest.raises(ValueError, match=r"may mean the column '002'.* -r"):
        read_input(save(trial.rename(columns={"m0003": "002"})), target=2, groups=False)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("wdcb", {}, "wdbc"),
        ("wdbc", {"target": "mean_area"}, "target can be given only with a file"),
        ("absent.csv", {}, "There is no file"),
    ],
)
def test_faults_in_the_input_are_named(data, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        read_input(data, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "logistik"}, "Did you mean 'logistic'"),
        ({"model": "ridge"}, "reads as classes"),
        ({"optimizer": "psova"}, "Unknown optimizer"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"keep": "age,site", "max_features": 1}, "max_features is 1"),
        ({"keep": "sample_id"}, "left out: identifier"),
        ({"scoring": "f1"}, "Set positive to 'healthy' or 'ill'"),
        ({"scoring": "f1", "positive": "il"}, "Set positive to"),
        ({"positive": "ill"}, "positive is for"),
        ({"keep": "age,patient"}, "is the groups column"),
        ({"outer_folds": 1}, "outer_folds must be"),
        ({"external": "trial.csv"}, "no external cohort"),
        ({"external": "other.csv"}, "classes that trial.csv lacks"),
    ],
)
def test_faults_in_the_settings_are_named_before_any_search(save, monkeypatch, settings, message):
    monkeypatch.chdir(save(make_trial(12, 3, seed=1).replace("ill", "odd"), "other.csv").parent)
    table = read_input(save(make_trial(12, 3)), **ROLES)
    with pytest.raises(ValueError, match=message):
        Job(table, **settings)
