"""The parts of the benchmark. `run.py` starts this inside the rivals' environment.

A part yields (case, shape, method, measurements). Times are in seconds.
"""

import os
import platform
import subprocess
import sys
import tempfile
import tracemalloc
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cpuinfo
import faiss
import models
import numpy as np
import pandas as pd
import rivals
from llvmlite.binding import get_host_cpu_name
from numba import config, njit
from sklearn.model_selection import ShuffleSplit
from threadpoolctl import threadpool_info
from timing import clock, in_kernel, random_masks, side_by_side, timed, timed_fit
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
        for name, seconds in side_by_side(scorers, shape[1], sizes, 7, call_time=0.01).items():
            yield case, shape, name, {"seconds": seconds}


def threads():
    for shape in SHAPES["seizure"][:2], (1500, 500), (200, 22_283):
        scorers = {f"n_jobs={n}": KNNScorer(*synthetic(*shape), n_jobs=n) for n in (1, 2)}
        for name, seconds in side_by_side(scorers, shape[1], rounds=5, call_time=0.3).items():
            yield "noise", shape, name, {"seconds": seconds}


def fits():
    for n_rows, _, name in SHAPES.values():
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
            with clock(Neighbours, "map") as calls:
                seconds, result = timed(search, max_evaluations=budget)
            measured = {"seconds": seconds, "evaluations": result.n_evaluations}
            yield "noise", shape, name, measured | in_kernel(calls)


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
        "import k-NN": "import sklearn.neighbors",
        "first fit": fit,
    }
    process(fit)
    times = [{name: process(code) for name, code in programs.items()} for _ in range(3)]
    for name, seconds in pd.DataFrame(times).median().items():
        yield "wine", (178, 13), name, {"seconds": seconds}
    with tempfile.TemporaryDirectory() as empty:
        yield "wine", (178, 13), "first compile", {"seconds": process(fit, NUMBA_CACHE_DIR=empty)}


# Timed for each set of instructions, and for the processor's own alone.
BOTH = [
    peak,
    kernel,
    unseen,
    models.models,
    models.tall,
    models.slow_model,
    models.sparse,
    models.columns,
]
NATIVE = [fits, default_fit, optimizers, ties, threads, scale, startup]
PARTS = {part.__name__: part for part in BOTH + NATIVE}


def setting(instructions):
    """Where and with what the times were taken, down to the code that each library chose."""
    blas = sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    numpy = np.lib.introspect.opt_func_info("^argmin$", "float64")["argmin"]["d"]["current"]
    return {
        "instructions": instructions,
        "machine": f"{cpuinfo.get_cpu_info()['brand_raw']} ({get_host_cpu_name()}), "
        f"{os.cpu_count()} cores, {platform.system()}",
        "code": f"numba {config.CPU_NAME or get_host_cpu_name()}, OpenBLAS {' and '.join(blas)}, "
        f"NumPy {numpy}, faiss {faiss.get_compile_options().strip()}",
        "versions": f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split()),
        "date": date.today().isoformat(),
    }


def warm_up():
    """Compile or load everything before any timing."""
    for optimizer in {"psova2", SwarmSelector().optimizer}:
        for n_features in 40, 2000:
            timed_fit(*synthetic(60, n_features), optimizer=optimizer, max_evaluations=200)


def save(rows):
    """Replace the stored rows of one part and one set of instructions."""
    if FILE.exists():
        old, labels = pd.read_parquet(FILE), ["part", "instructions"]
        others = old["part"].isin(PARTS) & (old[labels] != rows[labels].iloc[0]).any(axis=1)
        rows = pd.concat([old[others], rows])
    rows.attrs = {"format_version": FORMAT_VERSION}
    FILE.parent.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(FILE.with_suffix(".draft"), index=False)
    FILE.with_suffix(".draft").replace(FILE)


def main(instructions, done, *names):
    done, about = Path(done), setting(instructions)
    done.touch()
    parts = {name: look_up("part", name, PARTS) for name in names or PARTS}
    warm_up()
    for name, part in parts.items():
        label = f"{name}, {instructions}"
        if label in done.read_text().splitlines() or (part in NATIVE and instructions != "native"):
            continue
        seconds, found = timed(list, part())
        save(
            pd.DataFrame(
                {"part": name, "case": case, "rows": n, "features": d, "method": method}
                | measured
                | about
                for case, (n, d), method, measured in found
            )
        )
        done.write_text(f"{done.read_text()}{label}\n")
        print(f"Stored {label} ({seconds:.0f} s).", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
