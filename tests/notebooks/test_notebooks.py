"""Checks on every notebook. `make test` also has nbval run each one and compare its outputs."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/*/*.ipynb")])
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# Cheap parameters other than the defaults. A notebook that is not listed gets another seed.
TINY_RERUN = {"datasets": "wine", "runs": 2, "max_evaluations": 60}
OTHER_PARAMETERS = {
    "xie2021": TINY_RERUN | {"optimizers": "pso,psova2,filter"},
    "xie2021_ablation": TINY_RERUN | {"optimizers": "psova1"},
    "xie2021_functions": TINY_RERUN | {"datasets": "sphere", "optimizers": "pso"},
    "bajer2020": TINY_RERUN | {"optimizers": "de,jaya"},
    "crossover": TINY_RERUN | {"optimizers": "de,psova1"},
    "sensitivity": TINY_RERUN | {"optimizers": "pso,psova2", "grouped": False},
    "encoding": TINY_RERUN,
    "compare_your_optimizer": {"optimizer": "jaya", "datasets": "sonar", "runs": 2},
    "verdicts": {"folder": "."},
    "select_features": {"data": "wine", "max_evaluations": 100, "outer_folds": 3},
    "index": {"datasets": "arcene,wdbc"},
    "datasets": {"name": "wine"},
}


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def write_notebook(path, parameters, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in (parameters, *sources)]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


@every_notebook
def test_was_executed_from_top_to_bottom(path):
    # nbval compares nothing in a cell without a count, so a cleared notebook would pass it.
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert outputs
    assert not [out for out in outputs if out.output_type == "error" or out.get("name") == "stderr"]


@every_notebook
def test_starts_with_parameters_and_checks_them(path):
    first, second, *_ = code_cells(path)
    assert "parameters" in first.metadata.get("tags", [])
    assert "check_parameters()" in second.source


@every_notebook
def test_is_tidy(path):
    notebook = nbformat.read(path, 4)
    assert set(notebook.metadata) == {"kernelspec", "language_info"}, "run notebooks/refresh.py"
    assert "widget-view" not in path.read_text("utf-8")


@every_notebook
@pytest.mark.notebook
def test_papermill_runs_it_with_other_parameters(path, tmp_path):
    defaults = papermill.inspect_notebook(path)
    parameters = OTHER_PARAMETERS.get(path.stem, {"seed": 7})
    for name, value in parameters.items():
        assert str(value) != defaults[name]["default"].strip("\"'")
    result = papermill.execute_notebook(
        path, tmp_path / path.name, parameters, cwd=tmp_path, progress_bar=False
    )

    def text(cells):
        shown = [out.get("text") or out.get("data") for cell in cells for out in cell.outputs]
        return [
            re.sub(r"\s", "", out if isinstance(out, str) else out.get(kind, ""))
            for out in filter(None, shown)
            for kind in ("text/markdown", "text/html", "text/plain")
        ]

    executed = [cell for cell in result.cells if cell.cell_type == "code"]
    assert text(executed) != text(code_cells(path)), "the parameters changed nothing"


@pytest.mark.notebook
def test_a_misspelt_parameter_stops_plain_papermill(tmp_path):
    check = "from swarmbook.display.notebook import check_parameters\ncheck_parameters()"
    write_notebook(tmp_path / "in.ipynb", "seed = 0\nbudget: int = 9", check, "open('ran', 'w')")
    run = python("-m", "papermill", "in.ipynb", "out.ipynb", "-p", "Budgit", "3", cwd=tmp_path)
    assert run.returncode
    assert "Unknown parameter 'Budgit'. Did you mean 'budget'?" in run.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.notebook
def test_nbval_fails_a_changed_number_but_not_a_compile_notice(tmp_path):
    path = write_notebook(
        tmp_path / "same.ipynb",
        "score = 0.75",
        "from swarmbook.display.notebook import check_parameters, markdown\ncheck_parameters()",
        "import logging\nlogging.getLogger('swarmfs').info('Compiling')\nprint(score + 0.125)",
        "markdown(f'**{score / 2}**')",
    )
    assert python(ROOT / "notebooks/refresh.py", path, cwd=tmp_path).returncode == 0
    assert [len(cell.outputs) for cell in code_cells(path)] == [0, 0, 1, 1]
    changed = path.read_text().replace("0.875", "0.876").replace("0.375", "0.376")
    (tmp_path / "changed.ipynb").write_text(changed)

    options = ["--nbval", "--nbval-current-env", f"--nbval-sanitize-with={ROOT}/tests/nbval.cfg"]
    run = python("-m", "pytest", *options, "same.ipynb", "changed.ipynb", cwd=tmp_path)
    assert re.findall(r"FAILED (\S+ \d)", run.stdout) == [
        "changed.ipynb::Cell 2",
        "changed.ipynb::Cell 3",
    ]
    assert "2 failed, 6 passed" in run.stdout


@pytest.mark.notebook
def test_refresh_refuses_a_machine_path_and_keeps_the_file(tmp_path):
    path = write_notebook(tmp_path / "leaky.ipynb", "import swarmfs", "print(swarmfs.__file__)")
    before = path.read_text()
    run = python(ROOT / "notebooks/refresh.py", path, cwd=tmp_path)
    assert run.returncode
    assert "a path of this machine" in run.stderr
    assert path.read_text() == before
