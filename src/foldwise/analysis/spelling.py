"""Estimators and other objects as text that is whole, and the same on every run."""

import re
from typing import Any

from foldwise import _sklearn

_LONGEST_LIST = 200
_FUNCTION = re.compile(r"<function (?:\S+\.)?(\S+) at 0x[0-9a-fA-F]+>")
_OBJECT = re.compile(r"<(?:\S+\.)?(\w+) object at 0x[0-9a-fA-F]+>")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def full_repr(value: Any) -> str:
    """Return a ``repr`` without the cut that scikit-learn makes in the middle of a long one."""
    if not hasattr(value, "get_params"):
        return repr(value)
    printer = _sklearn.EstimatorPrinter(compact=True, n_max_elements_to_show=_LONGEST_LIST)
    return str(printer.pformat(value))


def without_addresses(text: str) -> str:
    """Name the functions and objects that a ``repr`` gives by their place in memory."""
    return _ADDRESS.sub("", _OBJECT.sub(r"<\1>", _FUNCTION.sub(r"\1", text)))


def as_code(value: Any) -> str:
    """Write an estimator or a setting for a reader."""
    return without_addresses(full_repr(value))
