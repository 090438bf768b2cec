"""Who needs a copy of its input, and how to make one.

scikit-learn slices a fold afresh for every fit, so a fit or a scorer may write into what it is
given. Here a fold is sliced once, and only code that is known to leave it alone sees that slice.
"""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from foldwise._identity import SCALARS, is_estimator

T = TypeVar("T")
_COPY_SETTINGS = ("copy", "copy_X", "copy_x")


def may_write(estimator: object) -> bool:
    """Tell whether settings could make a library's estimator write into its input."""
    return any(
        isinstance(value, partial)
        or (name == "func" and value is not None)
        or _in_place(name, value)
        for name, value in _settings(estimator)
    )


def works_in_place(estimator: object) -> bool:
    """Tell whether an estimator, or one inside it, was told to overwrite its input."""
    return any(_in_place(name, value) for name, value in _settings(estimator))


def _in_place(name: object, value: object) -> bool:
    return name in _COPY_SETTINGS and value is not True


def _settings(value: object) -> Iterator[tuple[str, object]]:
    """Yield the settings that may matter, of an estimator and of those inside it."""
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, SCALARS):
                yield from _settings(item)
    elif is_estimator(value):
        for name, item in getattr(value, "__dict__", {}).items():
            if name in _COPY_SETTINGS or not isinstance(item, SCALARS):
                yield name, item
                yield from _settings(item)


def copy_rows(rows: T, read_only: bool = False) -> T:
    """Copy a container of rows but not the objects in it, unless it will only be read."""
    if read_only and not hasattr(rows, "toarray"):  # even then, sparse rows get sorted in place
        return rows
    if isinstance(rows, np.ndarray):
        return cast(T, rows.copy(order="K"))  # another layout would round differently
    for method in ("copy", "clone"):
        if hasattr(rows, method):
            return cast(T, getattr(rows, method)())
    return rows


def own_copy(value: Any, read_only: bool = False) -> Any:
    """Copy parameters or a model. Objects such as callbacks keep state even where rows are safe."""
    if isinstance(value, SCALARS) or type(value) is object:  # a sentinel is known by its identity
        return value
    if type(value) is dict:
        return {name: own_copy(item, read_only) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(own_copy(item, read_only) for item in value)
    if hasattr(value, "shape"):
        return copy_rows(value, read_only)
    try:
        return copy.deepcopy(value)
    except Exception:  # such as a connection, which scikit-learn would share too
        return value


def same_rows(own: Any, original: Any) -> bool:
    """Tell whether a copy is still equal to its original."""
    if own is original:
        return True
    if isinstance(own, np.ndarray):
        return bool(own.shape == original.shape and own.tobytes() == original.tobytes())
    if hasattr(own, "toarray"):
        return own.shape == original.shape and not (own != original).nnz
    if isinstance(own, dict):
        return same_rows(list(own.items()), list(original.items()))
    if isinstance(own, list | tuple):
        return len(own) == len(original) and all(map(same_rows, own, original))
    return hasattr(own, "equals") and bool(own.equals(original))
