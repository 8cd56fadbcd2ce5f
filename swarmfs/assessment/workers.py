"""Sharing an assessment's folds and permutations among processes, or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from swarmfs.search import progress_bar


def share_out(
    common: tuple,
    n_jobs: int | None,
    scheduler: str | None,
    progress: bool,
    title: str,
    function: Callable,
    calls: list[tuple],
) -> list[Any]:
    """``function(*common, *call)`` for each call. Each different warning is passed on once."""
    job = function, common, get_config()
    done = _on_dask(job, calls, scheduler) if scheduler else _on_joblib(job, calls, n_jobs)
    with progress_bar(title, len(calls), progress, done) as bar:
        results, caught = zip(*bar, strict=True)
    for message, category in dict.fromkeys(each for call in caught for each in call):
        warnings.warn(message, category, stacklevel=3)
    return list(results)


def _on_joblib(job: tuple, calls: list[tuple], n_jobs: int | None) -> Iterator[Any]:
    kind = "generator" if get_active_backend()[0].supports_return_generator else "list"
    yield from Parallel(n_jobs, return_as=kind)(delayed(_quietly)(job, call) for call in calls)


def _on_dask(job: tuple, calls: list[tuple], scheduler: str) -> Iterator[Any]:
    # Not joblib's backend for Dask, which does the work itself if the cluster has one thread.
    from distributed import Client  # the "dask" extra

    with Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=60)
        sent = client.scatter([job], broadcast=True, hash=False)[0]
        futures = [client.submit(_quietly, sent, call, pure=False) for call in calls]
        yield from (future.result() for future in futures)


def _quietly(job: tuple, call: tuple) -> tuple[Any, list[tuple[str, type[Warning]]]]:
    function, common, config = job
    with warnings.catch_warnings(record=True, action="always") as caught, config_context(**config):
        result = function(*common, *call)
    return result, [(str(each.message), each.category) for each in caught]
