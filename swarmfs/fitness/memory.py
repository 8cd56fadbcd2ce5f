"""Refuse a job that would not fit in memory before it starts."""

from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    """Raise `MemoryError` if `n_bytes` is more than the machine, container or batch job has left.

    Parameters
    ----------
    n_bytes : float
        What the job is about to allocate.
    what : str
        The job, as the subject of a sentence: ``"A swarm of 30 on 220,000 features"``.
    advice : str
        A sentence that says how to make the job smaller.
    """
    available = psutil.virtual_memory().available
    if n_bytes > 1e7:  # reading the limits takes longer than a small job can spare
        available = min([available, *_room_under_limits()])
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"but only {max(available, 0) / 1e9:,.1f} GB is available. {advice}"
        )


def _room_under_limits() -> Iterator[int]:
    """On Linux, the bytes left under ``ulimit -v`` and each control group (Docker, Slurm)."""
    if not MEMBERSHIP.exists():
        return
    process = psutil.Process()
    used = process.memory_info()
    if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        yield limit - used.vms
    for line in MEMBERSHIP.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller in ("", "memory"):  # versions 2 and 1
            name = "memory.limit_in_bytes" if controller else "memory.max"
            own = Path(group.lstrip("/"))
            for file in (CGROUPS / controller / each / name for each in (own, *own.parents)):
                if file.exists() and (text := file.read_text().strip()).isdigit():
                    yield int(text) - used.rss
