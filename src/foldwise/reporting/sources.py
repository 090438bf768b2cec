"""Read a search or a study as a `Record`."""

import platform
from importlib.metadata import version
from typing import Any, cast

import numpy as np
from sklearn.model_selection import ParameterGrid

from foldwise import __version__
from foldwise._sklearn import BaseSearchCV
from foldwise._typing import Array, Model, Params, Samples
from foldwise.analysis.stable_repr import as_code, plain_params
from foldwise.reporting.record import Record
from foldwise.search.fitted import fitted_search
from foldwise.search.verdict import examine, is_study

_OPTIONS = ("scoring", "refit", "n_iter", "factor", "resource", "race", "time_budget")
_MAX_BRANCHES = 8


def record_of(
    source: object,
    X: Samples | None = None,
    y: Samples | None = None,
    groups: Samples | None = None,
) -> Record:
    """Return the record of a fitted search or a study. The data are as for `verdict`."""
    if isinstance(source, Record):
        return source
    if is_study(source, X, y):
        return cast(Record, cast(Model, source).record())
    search = fitted_search(source)
    results, judged = examine(search, X, y, groups)
    return Record(
        results=results,
        verdict=judged,
        model=as_code(search.best_estimator_) if hasattr(search, "best_estimator_") else "",
        recipe=_recipe(search),
        branches=_branches(search),
    )


def _spaces(search: BaseSearchCV) -> list[Params]:
    space = getattr(search, "param_grid", getattr(search, "param_distributions", []))
    return list(space) if isinstance(space, list | tuple) else [space]


def _branches(search: BaseSearchCV) -> Array | None:
    if not hasattr(search, "param_grid") or len(grids := _spaces(search)) > _MAX_BRANCHES:
        return None
    branches = np.repeat(np.arange(len(grids)), [len(ParameterGrid(grid)) for grid in grids])
    return branches if len(branches) == len(search.cv_results_["params"]) else None


def _recipe(search: BaseSearchCV) -> dict[str, str]:
    given = {name: getattr(search, name, None) for name in (*_OPTIONS, "random_state")}
    options = ", ".join(
        f"{name}={as_code(value)}" for name, value in given.items() if value is not None
    )
    kind = type(search)
    listed = isinstance(search.cv, list | tuple)
    spaces = (
        "\n".join(f"{name}: {_choices(values)}" for name, values in space.items())
        for space in _spaces(search)
    )
    libraries = (f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "scipy"))
    return {
        "Search": f"{kind.__module__.partition('.')[0]}.{kind.__name__}({options})",
        "Estimator": as_code(search.estimator),
        "Space": "\n\n".join(spaces),
        "Folds": f"a list of {search.n_splits_} splits" if listed else f"cv={as_code(search.cv)}",
        "Report made with": ", ".join(
            [f"Python {platform.python_version()}", f"foldwise {__version__}", *libraries]
        ),
    }


def _choices(values: Any) -> str:
    if hasattr(values, "dist"):  # SciPy's distributions print only their address.
        arguments = [*map(str, values.args), *(f"{k}={v}" for k, v in values.kwds.items())]
        return f"{values.dist.name}({', '.join(arguments)})"
    if isinstance(values, list | tuple | np.ndarray):
        return str(plain_params([{"": list(values)}])[0][""])
    return as_code(values)
