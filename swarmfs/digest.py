"""Settings and users' code as text that changes whenever their meaning may have."""

import inspect
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd

_LIBRARIES = {"sklearn", "numpy", "scipy", "pandas", "swarmfs", "swarmbook"}
_LIBRARIES |= sys.stdlib_module_names
_HAND_WRITTEN = ("__init__", "__post_init__", "__call__")


def describe(thing: Any, recorded: Collection[str] | None = None, _seen: tuple = ()) -> str:
    """`thing` as text. A user's own class or function gets a digest of its code, not its place.

    `recorded` names the dataclass fields that an older description had. Any other field is then
    left out, if it has the value that was in effect before it existed: its default, or its
    metadata's "where_unrecorded".

    Examples
    --------
    >>> from swarmfs.optimizers import DE
    >>> describe(DE(population=5))
    'DE(population=5, weight=0.5, crossover_rate=0.9)'
    >>> describe(DE(weight=0.7), recorded=["population"])
    'DE(population=30, weight=0.7)'
    """
    if any(thing is other for other in _seen):
        return "..."
    inner = partial(describe, recorded=recorded, _seen=(*_seen, thing))
    if is_dataclass(thing) and not isinstance(thing, type):
        values = {field: inner(getattr(thing, field.name)) for field in fields(thing)}
        shown = [f"{f.name}={text}" for f, text in values.items() if text != _implied(f, recorded)]
        revision = getattr(thing, "revision", 1)
        return f"{inner(type(thing))}{f'/{revision}' * (revision != 1)}({', '.join(shown)})"
    if isinstance(thing, partial):
        return f"partial{inner((thing.func, thing.args, thing.keywords))}"
    if inspect.isclass(thing) or inspect.isfunction(thing):
        parts = _members(thing, recorded) if inspect.isclass(thing) else _body(thing)
        return thing.__name__ + (f"#{_digest(inner(parts).encode())}" if parts else "")
    if inspect.ismethod(thing):
        return inner((thing.__self__, thing.__func__))
    if isinstance(thing, property):
        return inner(thing.fget)
    if isinstance(thing, CodeType):
        return inner((thing.co_code, thing.co_consts, thing.co_names))
    if isinstance(thing, Mapping):
        return inner(tuple(thing.items()))
    if isinstance(thing, set | frozenset):  # their order differs between processes
        return str(sorted(map(inner, thing)))
    if isinstance(thing, tuple | list):
        return f"({', '.join(map(inner, thing))})"
    if isinstance(thing, np.ndarray) and thing.dtype != object:
        return f"array#{_digest(thing.tobytes())}"
    if isinstance(thing, np.ndarray | pd.DataFrame | pd.Series | pd.Index):  # repr shows a part
        return f"table#{joblib.hash(thing)[:12]}"
    if inspect.ismodule(thing):
        return thing.__name__
    if hasattr(thing, "__dict__") and (
        is_editable(type(thing).__module__) or hasattr(thing, "fit")
    ):
        return inner((type(thing), vars(thing)))
    return re.sub(r" at 0x\w+", "", repr(thing))


def is_users_code(thing: Any) -> bool:
    """Whether a class or function comes from outside this package and the libraries under it."""
    return str(thing.__module__).partition(".")[0] not in _LIBRARIES


def is_editable(module: str) -> bool:
    """Whether the module of this name is a user's own, and not an installed library."""
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    installed = re.search(r"(site|dist)-packages", path) and module != "__main__"
    return not installed and module.partition(".")[0] not in _LIBRARIES


def _implied(field: Field, recorded: Collection[str] | None) -> str | None:
    value = field.metadata.get("where_unrecorded", field.default)
    is_new = recorded is not None and field.name not in recorded and value is not MISSING
    return describe(value) if is_new else None


def _members(cls: type, recorded: Collection[str] | None) -> list:
    new = {f.name for f in fields(cls) if _implied(f, recorded)} if is_dataclass(cls) else ()
    members = [pair for base in cls.__mro__ if is_users_code(base) for pair in vars(base).items()]
    return [
        (name, getattr(value, "__func__", value))
        for name, value in members
        if (name not in new and not name.startswith(("__", "_abc")))
        or (name in _HAND_WRITTEN and _has_source(value))
    ]


def _has_source(function: Any) -> bool:
    return inspect.isfunction(function) and "__create_fn__" not in function.__code__.co_qualname


def _body(function: FunctionType) -> list:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if not is_users_code(function):
        return closure
    names = _names(function.__code__)
    # A library's globals are caches and handles, which change without changing its results.
    read = _named(function.__globals__, names) if is_editable(str(function.__module__)) else []
    modules = [each for each in read if inspect.ismodule(each) and is_editable(each.__name__)]
    read += [value for module in modules for value in _named(vars(module), names)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, read]


def _names(code: CodeType) -> list[str]:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in nested for name in _names(each))]


def _named(scope: Mapping[str, Any], names: list[str]) -> list[Any]:
    return [scope[name] for name in names if name in scope]


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:12]
