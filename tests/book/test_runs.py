import logging

import nbformat
import pytest

from swarmbook import reproduce
from swarmbook.runs import runs_of
from swarmfs.experiments import Bajer, Grid, Method, load_results


def test_only_what_the_book_lacks_is_made_after_a_forecast(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    stored = runs_of("bajer2020", Grid(Bajer(), ["wine"], ["jaya"], 25), tmp_path)
    assert stored.attrs == {"stored": True, "whole": False}
    assert not caplog.text
    assert not list(tmp_path.iterdir())

    methods = [Method("gwo", max_evaluations=60), "jaya"]
    grids = [Grid(Bajer(), ["wine"], methods[:1], 2), Grid(Bajer(), ["wine"], methods[1:], 26)]
    rows = runs_of("bajer2020", grids, tmp_path, n_jobs=1)
    assert "3 runs are not stored" in caplog.text
    assert rows["method"].tolist() == ["gwo"] * 2 + ["jaya"] * 26
    assert rows["seconds"][2:27].tolist() == stored["seconds"].tolist()
    assert not rows.attrs["stored"]


def test_other_settings_under_a_stored_label_are_not_the_stored_runs(tmp_path):
    rows = runs_of("bajer2020", Grid(Bajer(max_evaluations=60), ["wine"], ["de"], 1), tmp_path, 1)
    assert rows["n_evaluations"].tolist() == [60]


def test_a_failed_run_stops_the_notebook_at_the_readers_line(tmp_path):
    grid = Grid(Bajer(), ["wine"], [Method("mine", lambda training, scorer: 1 / 0)], 1)
    with pytest.raises(RuntimeError, match=r"(?s)mine on wine: ZeroDivisionError.*scorer: 1 / 0"):
        runs_of("trial", grid, tmp_path, n_jobs=1)


def test_reproduce_makes_what_the_notebooks_declare(tmp_path, monkeypatch, capsys):
    sources = {
        "parameters": "runs = 2",
        "plot": "1 / 0",
        "declaration": "from swarmfs.experiments import *\n"
        "experiments = {'trial': [Grid(Xie(max_evaluations=30), ['wine', 'gone'], ['pso'], runs)]}",
    }
    cells = [nbformat.v4.new_code_cell(s, metadata={"tags": [tag]}) for tag, s in sources.items()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "one.ipynb")
    monkeypatch.setattr(reproduce.declared, "__defaults__", (tmp_path,))
    assert reproduce.main(["--folder", str(tmp_path), "--n-jobs", "1"]) == 1
    printed = capsys.readouterr().out
    assert "Skipping gone" in printed
    assert "trial: 1 of 2 cells are whole" in printed
    assert load_results("trial", tmp_path)["run"].tolist() == [0, 1]
