from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from swarmfs.fitness.knn import KNNScorer
from swarmfs.fitness.memory import require_memory


def pretend_available(monkeypatch, n_bytes):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=n_bytes))


def test_the_refusal_gives_both_figures_and_the_advice(monkeypatch):
    pretend_available(monkeypatch, 2e9)
    require_memory(2e9, "A job that just fits", "Never shown.")
    with pytest.raises(MemoryError, match=r"^This job needs about 12.5 GB .* 2.0 GB .* Halve it.$"):
        require_memory(12.5e9, "This job", "Halve it.")


def test_the_scorer_refuses_a_table_that_would_not_fit(monkeypatch):
    pretend_available(monkeypatch, 1e6)
    with pytest.raises(MemoryError, match="k-NN on 40 rows and 5,000 features"):
        KNNScorer(np.zeros((40, 5000)), np.arange(40) % 2)


@pytest.mark.skipif(not psutil.LINUX, reason="control groups are Linux's")
@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu:/other\n4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_containers_or_batch_jobs_limit_counts(membership, file, tmp_path, monkeypatch):
    pretend_available(monkeypatch, 1e12)
    monkeypatch.setattr("swarmfs.fitness.memory.MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr("swarmfs.fitness.memory.CGROUPS", tmp_path)
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    require_memory(3e8, "A job with no limit", "Never shown.")
    (tmp_path / file).write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    with pytest.raises(MemoryError, match=r"only 0.1 GB"):
        require_memory(3e8, "This job", "Ask for more.")
