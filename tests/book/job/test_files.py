import subprocess
import sys
from pathlib import Path

import pytest

from swarmbook.job.files import OutputFolder

FILES = ("summary.txt", "report.html", "figures/roc.svg", "reduced.csv", "subset.json")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_earlier_runs_move_aside_and_other_files_stay(tmp_path):
    (tmp_path / "mine.csv").write_bytes(b"data")
    for run in (b"1", b"2", b"3"):
        OutputFolder(tmp_path, FILES, [tmp_path / "mine.csv", "wdbc", None]).write(
            {"summary.txt": run}
        )
    assert contents(tmp_path) == {
        "mine.csv": b"data",
        "earlier/1/summary.txt": b"1",
        "earlier/2/summary.txt": b"2",
        "summary.txt": b"3",
    }


@pytest.mark.parametrize("method", ["write_bytes", "rename"])
@pytest.mark.parametrize("fails_at", [1, 3, 5])
def test_a_failure_in_writing_leaves_the_last_run_as_it_was(
    tmp_path, monkeypatch, method, fails_at
):
    folder = OutputFolder(tmp_path, FILES)
    folder.write(dict.fromkeys(FILES[:3], b"old"))
    before, original, calls = contents(tmp_path), getattr(Path, method), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == fails_at:
            raise OSError("No space left")
        return original(*arguments)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(OSError, match="No space left"):
        folder.write(dict.fromkeys(FILES, b"new"))
    assert contents(tmp_path) == before


def test_an_input_that_would_be_replaced_and_a_bad_folder_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("reduced.csv").write_bytes(b"data")
    with pytest.raises(ValueError, match="Choose another output_dir"):
        OutputFolder(tmp_path, FILES, ["./reduced.csv"])
    with pytest.raises(ValueError, match="Cannot write to output_dir"):
        OutputFolder("reduced.csv", FILES)


def test_a_second_run_is_refused_until_the_first_has_written(tmp_path):
    code = "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(1)"
    arguments = [sys.executable, "-uc", code + "; input()", tmp_path / ".lock"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(RuntimeError, match="Another run is using the output_dir"):
            OutputFolder(tmp_path, FILES)
        other.communicate(b"\n")
    failed = OutputFolder(tmp_path, FILES)
    assert failed.lock.is_locked
    OutputFolder(tmp_path, FILES).write({"summary.txt": b""})  # the same kernel, run again
    assert not failed.lock.is_locked
