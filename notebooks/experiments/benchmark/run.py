"""Run the speed benchmark and store it in data/results/speed.parquet.

The first call installs swarmfs and its rivals in .venv-peers, where all are timed side by side.
Each part replaces its own rows when it ends, and a stopped run goes on where it was. On a
processor with AVX-512 the main parts run again with every library limited to AVX2.
The parts on real data need SWARMFS_DATA (see data/README.md). Keep the machine idle.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
HAS_AVX512 = get_host_cpu_features().get("avx512bw")
LIMITS = {
    # faiss has an OpenBLAS of its own, too old to recognise recent processors.
    "native": {"OPENBLAS_CORETYPE": "SkylakeX"} if HAS_AVX512 else {},
    "AVX2": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt",
        "OPENBLAS_CORETYPE": "Haswell",
        "OPENBLAS_L2_SIZE": "512",  # kB; that code crashes when it is sized for a larger cache
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "FAISS_OPT_LEVEL": "AVX2",
        "FAISS_SIMD_LEVEL": "AVX2",
    },
}


def install(python: str, venv: Path) -> Path:
    """Create the rivals' environment, unless it already matches peers.txt. Returns its Python."""
    wanted, installed = HERE / "peers.txt", venv / "peers.txt"
    inside = venv / ("Scripts" if os.name == "nt" else "bin") / "python"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return inside
    check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
    if not shutil.which(python) or subprocess.run(check, capture_output=True).returncode:
        sys.exit(
            f"sklearn-genetic-opt needs Python 3.12 or later, and {python!r} does not start one. "
            "Name one with --python or PEERS_PYTHON."
        )
    print(f"Installing the rivals in {venv.name}.", flush=True)
    subprocess.run([python, "-m", "venv", venv], check=True)
    subprocess.run([inside, "-m", "pip", "install", "-q", "-e", ROOT, "-r", wanted], check=True)
    shutil.copy(wanted, installed)
    return inside


if __name__ == "__main__":
    newer = sys.executable if sys.version_info >= (3, 12) else "python3.12"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="keys of PARTS in measure.py; by default, all")
    parser.add_argument("--only", choices=LIMITS, help="time one set of instructions")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv-peers", help="for the rivals")
    parser.add_argument(
        "--python",
        default=os.environ.get("PEERS_PYTHON", newer),
        help="Python 3.12 or later, for the rivals' environment",
    )
    options = parser.parse_args()
    python, done = install(options.python, options.venv), options.venv / "parts-done.txt"
    both = list(LIMITS) if HAS_AVX512 else ["native"]
    if options.parts:  # a part that is named is always timed again
        done.unlink(missing_ok=True)
    for instructions in [options.only] if options.only else both:
        command = [python, HERE / "measure.py", instructions, done, *options.parts]
        if code := subprocess.call(command, env=os.environ | ONE_THREAD | LIMITS[instructions]):
            sys.exit(f"The {instructions} timings stopped with code {code}.")
    done.unlink(missing_ok=True)
