"""Searches described in a TOML file. Each error names the key that caused it."""

import os
import sys
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import cloudpickle
from scipy import stats
from sklearn.pipeline import Pipeline, make_pipeline

from foldwise._typing import FilePath, Json, Model, Params
from foldwise.engine.planning.configure import configure
from foldwise.errors import InputError
from foldwise.search.base import Search
from foldwise.search.bayes import BayesSearchCV
from foldwise.search.grid import GridSearchCV, RandomizedSearchCV
from foldwise.study.storage.recipe import import_name
from foldwise.table.names import suggestion

_KEYS = (
    "name",
    "estimator",
    "pipeline",
    "params",
    "grid",
    "distributions",
    "method",
    "n_iter",
    "race",
)
_METHODS = {"grid": GridSearchCV, "random": RandomizedSearchCV, "bayes": BayesSearchCV}
_RANGES = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "loguniform": stats.loguniform,
    "randint": lambda low, high: stats.randint(low, high + 1),
}


class _KeyError(Exception):
    """A fault, and the key at which it lies."""


@contextmanager
def _at(key: str) -> Iterator[None]:
    """Blame a key for whatever goes wrong, unless a key within it has been blamed."""
    try:
        yield
    except _KeyError:
        raise
    except Exception as error:
        raise _KeyError(f"{key}: {error}") from error


def read_config(path: FilePath) -> list[tuple[str | None, Search]]:
    """Return each search of a file with its name. Modules beside the file can be imported."""
    file = Path(path).expanduser()
    try:
        document = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"--config: {path} cannot be read as TOML: {error}.") from None
    if (folder := str(file.absolute().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        if "search" not in document:
            return [_search(document, "")]
        _require_known(document, ["search"], "")
        listed = document["search"]
        if not isinstance(listed, list) or not listed:
            return [_search(cast(Json, listed), "search.")]
        return [_search(each, f"search[{i}].") for i, each in enumerate(listed, 1)]
    except _KeyError as error:
        raise InputError(f"{path}: {error}") from None
    finally:
        _carry_modules_in(folder)


def _require_known(table: object, keys: Collection[str], at: str) -> None:
    if not isinstance(table, dict):
        raise _KeyError(f"{at.rstrip('.')}: expected a table, not {table!r}.")
    for key in table.keys() - set(keys):
        raise _KeyError(f"{at}{key}: unknown key.{suggestion(key, keys)} Use {', '.join(keys)}.")


def _search(table: Json, at: str) -> tuple[str | None, Search]:
    _require_known(table, _KEYS, at)
    if ("estimator" in table) == ("pipeline" in table):
        raise _KeyError(
            f'{at}estimator: give one estimator, such as "sklearn.svm.SVC", or a pipeline.'
        )
    if "pipeline" in table:
        estimator = _pipeline(table["pipeline"], f"{at}pipeline")
    else:
        estimator = _estimator(table["estimator"], f"{at}estimator")
    estimator = _with_params(estimator, table.get("params", {}), f"{at}params")
    kind = "distributions" if "distributions" in table else "grid"
    if kind == "distributions" and "grid" in table:
        raise _KeyError(
            f"{at}grid: give a grid or distributions. Distributions can hold lists too."
        )
    given = table.get(kind, {})
    spaces = [_space(each, estimator, f"{at}{kind}") for each in _listed(given)]
    method = table.get("method", "grid" if kind == "grid" else "bayes")
    if method not in list(_METHODS)[kind != "grid" :]:
        raise _KeyError(f"{at}method: use random, bayes or, with a grid, grid; not {method!r}.")
    options = {"race": table.get("race", method == "bayes")}
    if not isinstance(options["race"], bool):
        raise _KeyError(f"{at}race: use true or false.")
    if "n_iter" in table:
        if method == "grid" or type(table["n_iter"]) is not int or table["n_iter"] < 1:
            raise _KeyError(f"{at}n_iter: a whole number from 1, for the methods random and bayes.")
        options["n_iter"] = table["n_iter"]
    name = str(table["name"]) if "name" in table else None
    return name, _METHODS[method](estimator, spaces, **options)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _pipeline(steps: object, at: str) -> Model:
    if not isinstance(steps, list) or not steps:
        raise _KeyError(f"{at}: expected a list of steps.")
    built = [_estimator(step, f"{at}[{i}]") for i, step in enumerate(steps, 1)]
    usual = (name for name, _ in make_pipeline(*built).steps)
    names = [
        s.get("name", n) if isinstance(s, dict) else n for s, n in zip(steps, usual, strict=True)
    ]
    if any(hasattr(step, "fit_resample") for step in built):
        return cast(
            Model, import_name("imblearn.pipeline.Pipeline")(list(zip(names, built, strict=True)))
        )
    return cast(Model, Pipeline(list(zip(names, built, strict=True))))


def _estimator(given: object, at: str) -> Model:
    table = {"class": given} if isinstance(given, str) else cast(Json, given)
    _require_known(table, ("class", "name", "params"), f"{at}.")
    kind = _imported(table.get("class"), at)
    if not (isinstance(kind, type) and hasattr(kind, "fit")):
        raise _KeyError(f"{at}: {table['class']} is not the class of an estimator.")
    params = _flat(table.get("params", {}), f"{at}.params")
    with _at(f"{at}.params"):
        return cast(
            Model,
            kind(**{key: _value(value, f"{at}.params.{key}") for key, value in params.items()}),
        )


def _imported(name: object, at: str) -> object:
    if not isinstance(name, str) or "." not in name.strip("."):
        raise _KeyError(f'{at}: expected a full name, such as "sklearn.svm.SVC", not {name!r}.')
    module, _, last = name.rpartition(".")
    with _at(f"{at}: cannot import {name}"):
        names = dir(import_module(module))
    if last not in names:
        raise _KeyError(f"{at}: {module} has no {last!r}.{suggestion(last, names)}")
    return import_name(name)


def _carry_modules_in(folder: str) -> None:
    """Have pickles hold the code of the modules beside a config, which others cannot import."""
    for name, module in list(sys.modules.items()):
        if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") == os.path.join(
            folder, f"{name}.py"
        ):
            cloudpickle.register_pickle_by_value(module)


def _flat(table: object, at: str) -> Params:
    """Read TOML's dotted keys, such as ``svc.C``, as ``svc__C``."""
    if not isinstance(table, dict):
        raise _KeyError(f"{at}: expected a table of parameters, not {table!r}.")
    flat: Params = {}
    for key, value in table.items():
        is_step = isinstance(value, dict) and not at.endswith("params")
        if is_step and not value.keys() & {*_RANGES, "class", "function"}:
            flat |= {f"{key}__{inner}": item for inner, item in _flat(value, f"{at}.{key}").items()}
        else:
            flat[key] = value
    return flat


def _value(given: object, at: str) -> object:
    """Read what TOML cannot spell: None, tuples, estimators and functions."""
    match given:
        case "None":
            return None
        case {"class": _}:
            return _estimator(given, at)
        case {"function": name}:
            return _imported(name, at)
        case dict():  # class weights have whole numbers for keys
            return {int(k) if k.isdigit() else k: _value(v, at) for k, v in given.items()}
        case [str(), {"class": _}, *_] | [int() | float(), *_]:
            return tuple(_value(item, at) for item in given)
        case list():
            return [_value(item, at) for item in given]
    return given


def _with_params(estimator: Model, table: object, at: str) -> Model:
    for key, value in _flat(table, at).items():
        with _at(f"{at}.{key}"):
            estimator = configure(estimator, {key: _value(value, f"{at}.{key}")})
    return estimator


def _space(table: object, estimator: Model, at: str) -> Params:
    space = {key: _values(given, f"{at}.{key}", at) for key, given in _flat(table, at).items()}
    first: Params = {}
    for key in sorted(space):  # a step comes before its parameters
        first[key] = space[key][0] if isinstance(space[key], list) else space[key].median()
        with _at(f"{at}.{key}"):
            configure(estimator, first)
    return space


def _values(given: object, at: str, section: str) -> Any:
    if not (isinstance(given, dict) and given.keys() & _RANGES.keys()):
        if given == []:
            raise _KeyError(f"{at}: the list is empty.")
        return [_value(item, at) for item in _listed(given)]
    match list(given.items()):
        case _ if section.endswith("grid"):
            raise _KeyError(f"{at}: a grid takes lists. Put ranges under distributions.")
        case [(kind, [int() | float() as low, int() | float() as high])] if low < high:
            whole = isinstance(low, int) and isinstance(high, int)
            if {"uniform": True, "loguniform": low > 0, "randint": whole}[kind]:
                return _RANGES[kind](low, high)
    raise _KeyError(
        f"{at}: expected two rising numbers, as in {{loguniform = [0.01, 100]}}: above zero for "
        "loguniform, and whole for randint."
    )
