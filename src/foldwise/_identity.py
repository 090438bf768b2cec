"""When two settings are the same, within one process, and whose code they run."""

import pickle
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import _lru_cache_wrapper, cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import TypeGuard, cast

import numpy as np
from sklearn.base import BaseEstimator

from foldwise._sklearn import CARRIED_BY_CLONE
from foldwise._typing import Model

SCALARS = (type(None), bool, int, float, str, bytes, np.number, np.bool_)
# Values of these types stand for themselves in a key, which spares most settings a call.
_EXACT = frozenset({type(None), bool, int, str})
_KNOWN_LIBRARIES = frozenset(
    {
        "builtins",
        "foldwise",
        "imblearn",
        "lightgbm",
        "numpy",
        "pandas",
        "polars",
        "scipy",
        "sklearn",
        "skrub",
        "xgboost",
    }
)
_OPENMP_LOOPS = (
    "lightgbm",
    "xgboost",
    "sklearn.ensemble._hist",
    "sklearn.cluster",
    "sklearn.manifold",
)


class _ThisObject:
    """Equal only to itself, and keeps its object alive so that the id stays unique."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ThisObject) and self.value is other.value


def is_estimator(value: object) -> TypeGuard[Model]:
    """Tell whether `clone` would rebuild a value from its parameters."""
    return hasattr(value, "get_params") and not isinstance(value, type)


def identity(value: object) -> Hashable:
    """Return a key that two values share only if a fit cannot tell them apart.

    The type is part of it: ``1``, ``1.0`` and ``True`` differ to a tree.
    """
    kind = cast(Hashable, type(value))
    if isinstance(value, SCALARS):
        return kind, value if value == value else "nan"
    if isinstance(value, list | tuple) and kind in (list, tuple):
        return kind, *map(identity, value)
    if isinstance(value, dict) and kind is dict:
        return kind, *((identity(key), identity(item)) for key, item in value.items())
    if is_estimator(value):
        return estimator_identity(value, value.get_params(deep=False))
    if not isinstance(value, type | FunctionType):
        try:
            return kind, pickle.dumps(value)
        except Exception:
            pass
    return _ThisObject(value)


def estimator_identity(estimator: object, params: Mapping[str, object]) -> Hashable:
    """Return the identity of an estimator, counting only the given parameters."""
    kind = type(estimator)
    default_clone = BaseEstimator.__sklearn_clone__
    if getattr(kind, "__sklearn_clone__", default_clone) is not default_clone:
        return _ThisObject(estimator)  # its clones may carry any state
    state = getattr(estimator, "__dict__", {})
    carried = [(name, identity(state[name])) for name in CARRIED_BY_CLONE if name in state]
    own = [(k, type(v), v if type(v) in _EXACT else identity(v)) for k, v in params.items()]
    return kind, *carried, *own


def is_library_code(value: object) -> bool:
    """Tell whether a value runs only code from the libraries that foldwise knows."""
    if isinstance(value, type):
        return _is_known(value.__module__)
    return all(map(_is_known, _modules(value)))


@cache
def _is_known(module: str) -> bool:
    return module.partition(".")[0] in _KNOWN_LIBRARIES and ".tests." not in module


def loops_over_openmp(value: object) -> bool:
    """Tell whether fitting a library's estimator enters many short parallel regions."""
    return any(module.startswith(_OPENMP_LOOPS) for module in _modules(value))


def _modules(value: object) -> Iterator[str]:
    return (getattr(code, "__module__", None) or "" for code in code_in(value))


def code_in(value: object, within: tuple[int, ...] = ()) -> Iterator[object]:
    """Yield the classes and functions that a value runs. A library's object may hold a user's."""
    held: Iterable[object] = ()
    if isinstance(value, list | tuple | set | dict):
        held = value.values() if isinstance(value, dict) else value
    elif isinstance(value, partial):
        held = value.func, value.args, value.keywords
    elif isinstance(value, MethodType):
        held = value.__func__, value.__self__
    elif isinstance(value, type | FunctionType | BuiltinFunctionType | _lru_cache_wrapper):
        yield value
    elif not isinstance(value, SCALARS):
        yield type(value)
        if callable(value) or is_estimator(value):
            state = getattr(value, "__dict__", {})
            held = [item for name, item in state.items() if not name.endswith("_")]
    for item in held:
        if not isinstance(item, SCALARS) and id(item) not in within:  # it may hold itself
            yield from code_in(item, (*within, id(value)))
