"""The parts of the benchmark. `run.py` starts this inside the rivals' environment.

A part yields (case, shape, method, measurements). Times are in seconds.
"""

import os
import platform
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import contextmanager
from datetime import date
from functools import partial
from importlib.metadata import version
from time import perf_counter
from unittest.mock import patch

import cpuinfo
import numpy as np
import pandas as pd
import rivals
from llvmlite.binding import get_host_cpu_name
from numba import njit
from sklearn.model_selection import ShuffleSplit
from workloads import (
    KINDS,
    OTHER_SETS,
    OTHER_SHAPES,
    SHAPES,
    correlated,
    real,
    synthetic,
    ten_folds,
)

from swarmfs import OPTIMIZERS, KNNScorer, SwarmSelector
from swarmfs.experiments.store import FORMAT_VERSION, RESULTS
from swarmfs.fitness.kernel.lanes import BLOCK, load, pair_dot, store, zeros
from swarmfs.fitness.neighbours import Neighbours
from swarmfs.names import look_up
from swarmfs.search import search_subsets

FILE = RESULTS / "speed.parquet"
LIBRARIES = "numpy numba scikit-learn faiss-cpu mafese niapy sklearn-genetic-opt"
GENERATION = 30  # the most masks in one call
RNG = np.random.default_rng(0)


def timed(function, *args):
    started = perf_counter()
    result = function(*args)
    return perf_counter() - started, result


def random_masks(n_masks, n_features, sizes=None):
    """Masks with 35% of the columns, or with sizes drawn from `sizes`."""
    sizes = RNG.choice([round(0.35 * n_features)] if sizes is None else sizes, n_masks)
    masks = np.zeros((n_masks, n_features), bool)
    for mask, size in zip(masks, sizes, strict=True):
        mask[RNG.choice(n_features, size, replace=False, shuffle=False)] = True
    return masks


def side_by_side(scorers, n_features, sizes=None, rounds=5, call_time=0.02):
    """Median seconds per mask. The scorers take turns, and every call gets new masks."""
    batch, times = {}, {name: [] for name in scorers}
    for turn in range(rounds + 1):
        for name, scorer in scorers.items():
            masks = random_masks(batch.get(name, 1), n_features, (sizes or {}).get(name))
            times[name].append(timed(scorer, masks)[0] / len(masks))
            if turn == 0:  # a warm-up, which sets how many masks fill a call
                batch[name] = int(np.clip(call_time / times[name].pop(), 1, GENERATION))
    return {name: np.median(seconds) for name, seconds in times.items()}


@contextmanager
def kernel_clock():
    """Add up the time spent inside the kernel, and the subsets that reach it."""
    spent, original = {"kernel_seconds": 0.0, "scored": 0}, Neighbours.map

    def counted(self, function, masks):
        seconds, result = timed(original, self, function, masks)
        spent["kernel_seconds"] += seconds
        spent["scored"] += len(masks)
        return result

    with patch.object(Neighbours, "map", counted):
        yield spent


@njit
def multiply_add(data, repeats):
    """Six independent sums of 16-bit products, and nothing else."""
    a = b = c = d = e = f = zeros()
    r, s, t, u, v, w = data[:6]
    for i in range(repeats):
        x = load(data, (i & 63) * BLOCK)
        a, b, c = a + pair_dot(x, r), b + pair_dot(x, s), c + pair_dot(x, t)
        d, e, f = d + pair_dot(x, u), e + pair_dot(x, v), f + pair_dot(x, w)
    store(data, 0, a * b * c * d * e * f)
    return repeats * 6 * 2 * BLOCK


def peak():
    """One core's best time for a 16-bit multiply-add."""
    data = np.ones(64 * BLOCK, np.int32)
    seconds, count = min(timed(multiply_add, data, 2_000_000) for _ in range(20))
    yield "one core", (0, 0), "int16", {"seconds": seconds / count}


def against_rivals(case, X, y, rounds):
    splits = ten_folds(X, y)
    scorers = {"kernel": KNNScorer(X, y, cv=splits)} | rivals.scorers(X, y, splits)
    mask = random_masks(1, X.shape[1])
    for name, seconds in side_by_side(scorers, X.shape[1], rounds=rounds).items():
        yield case, X.shape, name, {"seconds": seconds, "score": scorers[name](mask)[0]}


def kernel():
    for case, (n_rows, n_features, _) in SHAPES.items():
        yield from against_rivals(case, *synthetic(n_rows, n_features), rounds=5)


def real_kernel():
    for n_rows, _, name in SHAPES.values():
        yield from against_rivals(name, *real(name, n_rows), rounds=3)


def unseen():
    for shape in OTHER_SHAPES:
        yield from against_rivals("noise", *synthetic(*shape), rounds=3)
    for name in OTHER_SETS:
        yield from against_rivals(name, *real(name), rounds=3)


def ties():
    hold_out = ShuffleSplit(1, test_size=0.3, random_state=0)
    sizes = {"1 feature": [1], "1-20 features": range(1, 21), "scaled integers, 2-4": [2, 3, 4]}
    for case, (*shape, _) in SHAPES.items():
        scorers = {kind: KNNScorer(*synthetic(*shape, kind)) for kind in KINDS}
        scorers |= {name: scorers["scaled integers" if "," in name else "smooth"] for name in sizes}
        scorers["1-NN hold-out"] = KNNScorer(*synthetic(*shape), n_neighbors=1, cv=hold_out)
        for name, seconds in side_by_side(scorers, shape[1], sizes, rounds=9).items():
            yield case, shape, name, {"seconds": seconds}


def threads():
    for shape in SHAPES["seizure"][:2], (1500, 500), (200, 22_283):
        scorers = {f"n_jobs={n}": KNNScorer(*synthetic(*shape), n_jobs=n) for n in (1, 2)}
        for name, seconds in side_by_side(scorers, shape[1], rounds=7, call_time=1).items():
            yield "noise", shape, name, {"seconds": seconds}


def timed_fit(X, y, **settings):
    selector = SwarmSelector(random_state=0, **settings)
    with kernel_clock() as spent:
        spent["seconds"] = timed(selector.fit, X, y)[0]
    about = {"evaluations": selector.n_evaluations_, "optimizer": selector.optimizer}
    return spent | about, selector


def fits(cases):
    for case in cases:
        n_rows, _, name = SHAPES[case]
        X, y = real(name, n_rows)
        splits = ten_folds(X, y)
        yield name, X.shape, "psova2", timed_fit(X, y, cv=splits, optimizer="psova2")[0]
        yield name, X.shape, "default", timed_fit(X, y, cv=splits)[0]
        for peer, search in rivals.PEERS.items():
            seconds, evaluations = timed(search, X, y, splits)
            yield name, X.shape, peer, {"seconds": seconds, "evaluations": evaluations}


def default_fit():
    X, y = synthetic(100, 6000)
    X[:, :20] += 0.2 * y[:, None]
    runs = [timed_fit(X, y) for _ in range(3)]
    spent, selector = sorted(runs, key=lambda run: run[0]["seconds"])[1]
    yield "20 shifted columns", X.shape, "default", spent
    masks = random_masks(40, 6000, selector.history_["n_features"].clip(lower=1))
    seconds = timed(rivals.scikit_learn(X, y, selector.splits_), masks)[0]
    yield "20 shifted columns", X.shape, "cross_val_score", {"seconds": seconds, "evaluations": 40}


def optimizers():
    for shape, budget in ((32, 30), 3000), ((32, 22_283), 900):
        plan = SwarmSelector(random_state=0).plan(*synthetic(*shape))
        for name in OPTIMIZERS:
            search = partial(search_subsets, plan.scorer, plan.space, optimizer=name)
            search = partial(search, training=plan.training, random_state=0)
            search(max_evaluations=90)
            with kernel_clock() as spent:
                spent["seconds"], result = timed(partial(search, max_evaluations=budget))
            yield "noise", shape, name, spent | {"evaluations": result.n_evaluations}


def scale():
    tall = [(n_rows, 178) for n_rows in (8000, 16_000, 32_000)]
    wide = [(100, n_features) for n_features in (55_000, 110_000, 220_000)]
    for case, make, shapes, budget in (
        ("rows", synthetic, tall, 2),
        ("columns, noise", synthetic, wide, 0),
        ("columns, correlated", correlated, wide, 120),
    ):
        for shape in shapes:
            X, y = make(*shape)
            times = side_by_side({"kernel": KNNScorer(X, y)}, shape[1], rounds=3, call_time=0.1)
            yield case, shape, "kernel", {"seconds": times["kernel"]}
        if budget:
            tracemalloc.start()  # it sees NumPy's and numba's arrays
            timed_fit(X, y, optimizer="psova2", max_evaluations=budget)
            yield case, X.shape, "fit", {"bytes": tracemalloc.get_traced_memory()[1]}
            tracemalloc.stop()


def startup():
    def process(code, **env):
        env["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
        run = partial(subprocess.run, env=os.environ | env, check=True)
        return timed(run, [sys.executable, "-c", code])[0]

    fit = "import swarmfs as s; t = s.load_dataset('wine'); s.SwarmSelector().fit(t.X, t.y)"
    programs = {
        "import sklearn": "import sklearn",
        "import k-NN": "import sklearn.neighbors",
        "first fit": fit,
    }
    process(fit)
    times = [{name: process(code) for name, code in programs.items()} for _ in range(3)]
    for name, seconds in pd.DataFrame(times).median().items():
        yield "wine", (178, 13), name, {"seconds": seconds}
    with tempfile.TemporaryDirectory() as empty:
        yield "wine", (178, 13), "first compile", {"seconds": process(fit, NUMBA_CACHE_DIR=empty)}


PARTS = {
    **{f.__name__: f for f in (peak, kernel, ties, threads, scale, startup, optimizers)},
    **{f.__name__: f for f in (default_fit, real_kernel, unseen)},
    "fits": partial(fits, [case for case in SHAPES if case != "seizure"]),
    "tall_fit": partial(fits, ["seizure"]),
}


def main(names):
    parts = {name: look_up("part", name, PARTS) for name in names or PARTS}
    setting = {
        "machine": f"{cpuinfo.get_cpu_info()['brand_raw']}, {os.cpu_count()} cores, "
        f"{platform.system()}, LLVM target {get_host_cpu_name()}",
        "versions": f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split()),
        "date": date.today().isoformat(),
    }
    for optimizer in {"psova2", SwarmSelector().optimizer}:  # compile or load before any timing
        for n_features in 40, 2000:
            timed_fit(*synthetic(60, n_features), optimizer=optimizer, max_evaluations=200)
    for name, part in parts.items():
        seconds, found = timed(list, part())
        rows = pd.DataFrame(
            {"part": name, "case": case, "rows": n, "features": d, "method": method}
            | measured
            | setting
            for case, (n, d), method, measured in found
        )
        if FILE.exists():
            rows = pd.concat([pd.read_parquet(FILE).query("part != @name"), rows])
        rows.attrs = {"format_version": FORMAT_VERSION}
        FILE.parent.mkdir(parents=True, exist_ok=True)
        rows.to_parquet(FILE.with_suffix(".draft"), index=False)
        FILE.with_suffix(".draft").replace(FILE)
        print(f"Stored {name} ({seconds:.0f} s).", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
