"""When two settings are the same, within one process, and whose code they run."""

import pickle
from collections.abc import Hashable, Mapping
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from foldwise._sklearn import CARRIED_BY_CLONE

SCALARS = (type(None), bool, int, float, str, bytes, np.number, np.bool_)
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


class _ThisObject:
    """Equal only to itself, and keeps its object alive so that the id stays unique."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ThisObject) and self.value is other.value


def is_estimator(value: Any) -> bool:
    """Tell whether `clone` would rebuild a value from its parameters."""
    return hasattr(value, "get_params") and not isinstance(value, type)


def identity(value: Any) -> Hashable:
    """Return a key that two values share only if a fit cannot tell them apart.

    The type is part of it: ``1``, ``1.0`` and ``True`` differ to a tree.
    """
    kind: Any = type(value)
    if isinstance(value, SCALARS):
        return kind, value if value == value else "nan"
    if kind in (list, tuple):
        return kind, *map(identity, value)
    if kind is dict:
        return kind, *((identity(key), identity(item)) for key, item in value.items())
    if is_estimator(value):
        return estimator_identity(value, value.get_params(deep=False))
    if not isinstance(value, type | FunctionType):
        try:
            return kind, pickle.dumps(value)
        except Exception:
            pass
    return _ThisObject(value)


def estimator_identity(estimator: Any, params: Mapping[str, Any]) -> Hashable:
    """Return the identity of an estimator, counting only the given parameters."""
    kind = type(estimator)
    default_clone = BaseEstimator.__sklearn_clone__
    if getattr(kind, "__sklearn_clone__", default_clone) is not default_clone:
        return _ThisObject(estimator)  # its clones may carry any state
    state = getattr(estimator, "__dict__", {})
    carried = [(name, identity(state[name])) for name in CARRIED_BY_CLONE if name in state]
    return kind, *carried, *[(name, identity(value)) for name, value in params.items()]


def is_library_code(value: Any) -> bool:
    """Tell whether a value runs only code from the libraries that foldwise knows."""
    if isinstance(value, SCALARS):
        return True
    if isinstance(value, list | tuple | set):
        return all(map(is_library_code, value))
    if isinstance(value, dict):
        return all(map(is_library_code, value.values()))
    if isinstance(value, partial):
        return is_library_code([value.func, value.args, value.keywords])
    named = isinstance(value, type | FunctionType | BuiltinFunctionType)
    module = (value if named else type(value)).__module__ or ""
    if module.partition(".")[0] not in _KNOWN_LIBRARIES or ".tests." in module:
        return False
    # A library's object may still hold a user's: a step, a kernel, a metric.
    held = {} if named or not (callable(value) or is_estimator(value)) else _settings(value)
    return is_library_code(held)


def _settings(value: Any) -> dict[str, Any]:
    """Return an object's attributes, without what a fit left on it."""
    state = getattr(value, "__dict__", {})
    return {name: item for name, item in state.items() if not name.endswith("_")}
