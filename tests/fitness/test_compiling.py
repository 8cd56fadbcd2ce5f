"""Compiling works with or without a place for the cache, and the cache is never stale."""

import importlib.util
import re
from pathlib import Path

from numba import config

import swarmfs

SOURCE = """
from pathlib import Path
from swarmfs.fitness.compiling import compiled

HELPER = Path(__file__).with_name("helper.txt")
FACTOR = int(HELPER.read_text())

@compiled(calls=[HELPER])
def times(x):
    return FACTOR * x
"""


def imported(folder, factor):
    (folder / "helper.txt").write_text(str(factor))
    if not (folder / "module.py").exists():
        (folder / "module.py").write_text(SOURCE)
    spec = importlib.util.spec_from_file_location("swarmfs", folder / "module.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.times


def test_the_cache_serves_until_a_helper_is_edited(tmp_path):
    assert imported(tmp_path, 2)(5) == 10
    again = imported(tmp_path, 2)
    assert again(5) == 10
    assert again.stats.cache_hits
    assert imported(tmp_path, 3)(5) == 15


def test_with_nowhere_to_write_it_compiles_without_a_cache(tmp_path, monkeypatch):
    """A file in a folder's place stops even an administrator."""
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "__pycache__"))
    monkeypatch.setattr("numba.misc.appdirs.user_cache_dir", lambda *_, **__: config.CACHE_DIR)
    times = imported(tmp_path, 2)
    assert times(5) == 10
    assert times.stats.cache_path is None


def test_nothing_else_asks_numba_for_a_cache():
    sources = Path(swarmfs.__file__).parent.rglob("*.py")
    asking = [path.name for path in sources if re.search(r"jit\(.*cache=", path.read_text("utf-8"))]
    assert asking == ["compiling.py"]
