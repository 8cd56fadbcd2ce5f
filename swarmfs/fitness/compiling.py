"""The one way in which the package compiles a function with numba."""

from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit


def compiled(function: Callable | None = None, calls: Iterable[Path] = (), **options: Any) -> Any:
    """Compile on first use, and keep the result on disk if there is anywhere to write it.

    Use it as ``@compiled``, or with numba's options as ``@compiled(fastmath=True)``. numba's cache
    notices edits to the function's own file only: name in `calls` any others whose code it uses.
    """
    if function is None:
        return partial(compiled, calls=calls, **options)
    if sources := b"".join(path.read_bytes() for path in sorted(calls)):
        function.__qualname__ += "_" + sha256(sources).hexdigest()[:8]  # names the cache's files
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, and no writable home
        return njit(**options)(function)
