"""Estimators and other objects as text that is whole, and the same on every run."""

import re
from collections.abc import Sequence
from math import isfinite

import numpy as np

from foldwise import _sklearn
from foldwise._typing import Params

_LONGEST_LIST = 200
_FUNCTION = re.compile(r"<function (?:\S+\.)?(\S+) at 0x[0-9a-fA-F]+>")
_OBJECT = re.compile(r"<(?:\S+\.)?(\w+) object at 0x[0-9a-fA-F]+>")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def full_repr(value: object) -> str:
    """Return a ``repr`` without the cut that scikit-learn makes in the middle of a long one."""
    if not hasattr(value, "get_params"):
        return repr(value)
    printer = _sklearn.EstimatorPrinter(compact=True, n_max_elements_to_show=_LONGEST_LIST)
    return str(printer.pformat(value))


def without_addresses(text: str) -> str:
    """Name the functions and objects that a ``repr`` gives by their place in memory."""
    return _ADDRESS.sub("", _OBJECT.sub(r"<\1>", _FUNCTION.sub(r"\1", text)))


def as_code(value: object) -> str:
    """Write an estimator or a setting for a reader."""
    return without_addresses(full_repr(value))


def plain_params(candidates: Sequence[Params]) -> list[Params]:
    """Return parameters as JSON values, with the ``repr`` of any that are not."""
    texts: dict[int, str] = {}  # an estimator's repr is slow, and grids repeat their values
    namesakes: dict[str, dict[str, int]] = {}  # such as lambdas, which differ only in address

    def plain(value: object) -> object:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return value if isfinite(value) else repr(value)
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if id(value) not in texts:
            full = " ".join(full_repr(value).split())
            alike = namesakes.setdefault(text := without_addresses(full), {})
            place = alike.setdefault(full, len(alike) + 1)
            texts[id(value)] = text if place == 1 else f"{text} #{place}"
        return texts[id(value)]

    return [{name: plain(value) for name, value in params.items()} for params in candidates]
