"""An unfitted estimator as JSON, from which another release of its library can build it again."""

import base64
import pickle
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from foldwise._identity import identity, is_estimator, is_library_code
from foldwise._typing import Params
from foldwise.engine.code.shipping import dumps


def describe(value: object, copy: str | None = None) -> object:
    """Return a recipe. Only what has no importable name and plain parameters is pickled.

    With the name of a `copy`, the user's modules are pickled along.
    """
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [describe(item, copy) for item in value]
    if type(value) is tuple:
        return {"tuple": describe(list(value), copy)}
    if type(value) is dict:
        return {"dict": [describe(list(pair), copy) for pair in value.items()]}
    if name := _public_name(value):
        return {"name": name}
    if (name := _public_name(type(value))) and (params := _arguments(value)) is not None:
        return {
            "class": name,
            "params": {key: describe(item, copy) for key, item in params.items()},
        }
    return {"pickle": base64.b64encode(dumps(value, copy)).decode()}


def build(recipe: object) -> Any:
    """Return what a recipe describes. Like unpickling, this runs the code that it names."""
    match recipe:
        case list():
            return [build(item) for item in recipe]
        case {"tuple": items}:
            return tuple(build(items))
        case {"dict": pairs}:
            return dict(build(pairs))
        case {"name": name}:
            return import_name(name)
        case {"class": name, "params": params}:
            return import_name(name)(**{key: build(item) for key, item in params.items()})
        case {"pickle": text}:
            return pickle.loads(base64.b64decode(text))
    return recipe


def import_name(name: str) -> Any:
    """Return what ``package.module.Name`` names."""
    module, _, last = name.rpartition(".")
    return getattr(import_module(module), last)


def _public_name(value: object) -> str | None:
    """Return the shortest import path of a library's class or function: private modules move."""
    name = getattr(value, "__name__", "")
    if not (callable(value) and name and is_library_code(value)):
        return None
    parts = (getattr(value, "__module__", None) or "numpy").split(".")
    for module in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
        if getattr(import_module(module), name, None) is value:
            return f"{module}.{name}"
    return None


def _arguments(value: object) -> Params | None:
    """Return what rebuilds an estimator or a splitter, without defaults, which may be renamed."""
    if not (is_estimator(value) or hasattr(value, "get_n_splits")):
        return None
    params = value.get_params(deep=False) if is_estimator(value) else vars(value)
    defaults = {name: each.default for name, each in signature(type(value)).parameters.items()}
    chosen = {k: v for k, v in params.items() if identity(v) != identity(defaults.get(k, ...))}
    try:
        return chosen if identity(type(value)(**chosen)) == identity(value) else None
    except TypeError:
        return None
