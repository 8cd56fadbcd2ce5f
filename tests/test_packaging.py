"""What `pip install` gives, away from the clone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_holds_every_file_and_finds_the_stored_runs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("swarmfs", "book/swarmbook", "data"):
        unwanted = shutil.ignore_patterns("__pycache__", "*.journal", "*.lock", "superseded")
        shutil.copytree(ROOT / folder, source / folder, ignore=unwanted)
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)

    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = (name.replace("swarmfs/data/", "data/") for name in wheel.namelist())
        assert expected <= {name.replace("swarmbook/", "book/swarmbook/") for name in names}
        wheel.extractall(site)
    read = "import swarmfs.experiments as e; print(e.store.DATA, len(e.load_results('bajer2020')))"
    env = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", read], cwd=site, env=env, text=True)
    assert printed.strip() == f"{site / 'swarmfs' / 'data'} 7700"
