import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_wine, make_classification
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from swarmfs import SwarmSelector
from swarmfs.fitness.checkpoint import Checkpoint, fingerprint

MADE_WITH = (3, 11), "2.4.6", "1.9.1"  # the Python, NumPy and scikit-learn of formats/1
X, y = make_classification(40, 12, random_state=0)


@pytest.fixture
def fits(monkeypatch):
    seen, fit = [], NearestCentroid.fit
    monkeypatch.setattr(
        NearestCentroid, "fit", lambda self, X, y: seen.append(1) or fit(self, X, y)
    )
    return seen


def history(path, X=X, y=y, **settings):
    defaults = {"estimator": NearestCentroid(), "cv": 2, "max_evaluations": 6, "random_state": 0}
    return SwarmSelector(checkpoint=path, **defaults | settings).fit(X, y).history_


@pytest.mark.parametrize(
    "change",
    [
        {"X": X[:, ::-1]},
        {"y": np.roll(y, 1)},
        {"cv": KFold(2, shuffle=True, random_state=1)},
        {"estimator": NearestCentroid(metric="manhattan")},
        {"estimator": None},
        {"scoring": "f1"},
        {"scoring": lambda model, X, y: -model.score(X, y)},
    ],
)
def test_another_problem_neither_sees_nor_destroys_the_saved_scores(change, tmp_path, fits):
    first = history(tmp_path / "saved")
    pd.testing.assert_frame_equal(history(tmp_path / "saved", **change), history(None, **change))
    fits.clear()
    pd.testing.assert_frame_equal(history(tmp_path / "saved"), first)
    assert not fits


@pytest.mark.parametrize("estimator", [None, NearestCentroid()])
def test_an_unseeded_search_resumes_on_its_own_folds_and_path(estimator, tmp_path, fits):
    settings = {"estimator": estimator, "cv": None, "random_state": None}
    first = history(tmp_path / "new" / "saved", **settings)
    fits.clear()
    pd.testing.assert_frame_equal(history(tmp_path / "new" / "saved", **settings), first)
    assert not fits


def test_a_failed_subset_is_remembered(tmp_path):
    masks = np.eye(2, dtype=bool)
    Checkpoint(tmp_path / "saved").remembering(lambda _: np.array([np.nan, 0.1]), "one")(masks)
    again = Checkpoint(tmp_path / "saved").remembering(None, "one")
    np.testing.assert_array_equal(again(masks), [np.nan, 0.1])


def test_a_write_cut_short_loses_nothing_saved_before(tmp_path):
    masks, path = np.eye(2, dtype=bool), tmp_path / "saved"
    Checkpoint(path).remembering(lambda _: np.array([0.2, 0.1]), "one")(masks)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA cache_size = 1")  # so that the open write reaches the file
        db.execute("UPDATE scores SET score = 9")
        db.executemany("INSERT INTO scores VALUES ('x', ?, 9)", [(bytes(999),)] * 99)
        for file in tmp_path.glob("saved*"):  # what a kill at this moment leaves
            file.with_name(file.name.replace("saved", "killed")).write_bytes(file.read_bytes())
    assert (tmp_path / "killed-journal").exists()
    assert Checkpoint(tmp_path / "killed").remembering(None, "one")(masks).tolist() == [0.2, 0.1]


@pytest.mark.parametrize("kind", ["table", "one byte", "database", "newer"])
def test_any_other_file_is_refused_and_left_alone(kind, tmp_path):
    path = tmp_path / "file"
    if kind in ("table", "one byte"):
        path.write_text("a,b\n1,2\n" if kind == "table" else "a")
    else:
        if kind == "newer":
            Checkpoint(path)
        with closing(sqlite3.connect(path)) as db:
            db.executescript("CREATE TABLE mine (a); PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="as a checkpoint"):
        Checkpoint(path)
    assert path.read_bytes() == before


def test_an_edit_to_a_dict_that_the_scoring_reads_gives_no_stale_score(tmp_path):
    scope = {"__name__": "__main__", "costs": {"sign": 1}}
    exec("def scoring(model, X, y): return costs['sign'] * model.score(X, y)", scope)
    assert history(tmp_path / "saved", scoring=scope["scoring"])["score"].min() > 0
    scope["costs"]["sign"] = -1
    assert history(tmp_path / "saved", scoring=scope["scoring"])["score"].max() < 0


@pytest.mark.parametrize(
    ("estimator", "seed", "subset"),
    [
        (None, 0, [0, 1, 2, 4, 5, 6, 8, 9, 12]),
        (GaussianNB(), 0, [0, 3, 5, 6, 10, 12]),
        (None, None, [0, 2, 5, 6, 8, 11, 12]),
    ],
)
def test_a_version_1_checkpoint_replays_whole(estimator, seed, subset, tmp_path):
    """Never edit a file under formats/."""
    path = shutil.copy(Path(__file__).parent / "formats/1/checkpoint.db", tmp_path)
    settings = {"optimizer": "pso", "max_evaluations": 20, "checkpoint": path, "random_state": seed}
    selector = SwarmSelector(estimator, **settings).fit(*load_wine(return_X_y=True))
    with closing(sqlite3.connect(path)) as db:
        scores = [score for (score,) in db.execute("SELECT score FROM scores ORDER BY rowid")]
    assert sum(scores[:60]) == pytest.approx(53.009477124183)
    # A score is filed under the versions that made it. With others it is made afresh.
    same_versions = (sys.version_info[:2], np.__version__, sklearn.__version__) == MADE_WITH
    assert len(scores) == 60 or not same_versions
    if same_versions or seed is not None:
        assert selector.support_.nonzero()[0].tolist() == subset


def test_the_fingerprint_of_a_frame_follows_its_content_not_its_layout():
    frame = pd.DataFrame(X).add_prefix("x").assign(site="a")
    assert fingerprint(frame) == fingerprint(pd.concat([frame[c] for c in frame], axis=1))
    changed = [frame.assign(site="b"), frame.assign(x3=0.0), frame.astype({"site": "category"})]
    assert len({fingerprint(each) for each in [frame, *changed]}) == 4
