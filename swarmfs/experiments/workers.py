"""Making runs, on this machine or on a Dask cluster. One that fails spoils no other."""

import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from swarmfs.digest import is_editable
from swarmfs.experiments.protocols import Row
from swarmfs.experiments.tasks import Cell

Ended = tuple[tuple, Row]  # an order's key, and its row


class Order(NamedTuple):
    """One run to make."""

    key: tuple
    cell: Cell
    data: Any
    run: int
    seed: int


def on_this_machine(orders: list[Order], n_jobs: int | None, deadline: float) -> Iterator[Ended]:
    """Runs as they end. None starts after the deadline."""
    parallel = partial(Parallel, n_jobs, return_as="generator_unordered", batch_size=1)
    queue, in_flight = list(reversed(orders)), {}

    def start() -> Iterator[Any]:
        while queue and monotonic() < deadline:
            order = queue.pop()
            in_flight[order.key] = order
            yield delayed(_attempt)(*order)

    while queue and monotonic() < deadline:
        with suppress(BrokenExecutor):
            for key, row in parallel()(start()):
                del in_flight[key]
                yield key, row
        while in_flight:  # a worker died: alone, each run shows whether it was the cause
            key, order = in_flight.popitem()
            try:
                yield from parallel()([delayed(_attempt)(*order)])
            except BrokenExecutor:
                yield key, {"error": "The run crashed its process, or ran out of memory."}


def on_dask(orders: list[Order], scheduler: str, deadline: float) -> Iterator[Ended]:
    """Runs as they end, until the deadline."""
    from distributed import Client, KilledWorker, as_completed  # the "dask" extra

    with Client(scheduler, set_as_default=False) as client, warnings.catch_warnings():
        # A table goes as a task, not by `scatter`, so that it outlives the workers that hold it.
        warnings.filterwarnings("ignore", "Sending large graph")
        tables = {id(order.data): order.data for order in orders}
        sent = {
            key: client.submit(lambda data=data: data, pure=False) for key, data in tables.items()
        }
        futures = {
            client.submit(partial(_attempt, key, cell), sent[id(data)], run, seed, pure=False): key
            for key, cell, data, run, seed in orders
        }
        left = None if deadline == float("inf") else max(deadline - monotonic(), 1e-3)
        with suppress(TimeoutError):
            for future in as_completed(futures, loop=client.loop, timeout=left):
                try:
                    yield future.result()
                except KilledWorker as error:  # the run itself brings its workers down
                    yield futures[future], _failure(error)


def _attempt(key: tuple, cell: Cell, data: Any, run: int, seed: int) -> Ended:
    try:
        return key, cell.protocol.run(data, cell.method.select, run, seed) | {"error": None}
    except Exception as error:
        return key, _failure(error)


def _failure(error: BaseException) -> Row:
    """The message, and the last line of the user's own code on the way to it."""
    message = f"{type(error).__name__}: {error}"
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    for frame, line in frames:
        if is_editable(frame.f_globals.get("__name__", "")):
            place = traceback.StackSummary.extract([(frame, line)])
            return {"error": f"{message}\n{''.join(place.format()).rstrip()}"}
    return {"error": message}
