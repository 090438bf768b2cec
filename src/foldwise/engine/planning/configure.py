"""Set a candidate's parameters, and explain a name that the estimator does not have."""

from difflib import get_close_matches
from typing import cast

from sklearn.base import clone

from foldwise._typing import Estimator, Model, Params
from foldwise.errors import InputError


def configure(estimator: Estimator, params: Params) -> Model:
    """Return an unfitted copy of the estimator with a candidate's parameters."""
    if not params:
        return cast(Model, clone(estimator))
    try:
        return cast(Model, clone(estimator).set_params(**clone(params, safe=False)))
    except (ValueError, AttributeError) as error:
        known = _known_names(estimator, params)
        if unknown := [name for name in params if name not in known]:
            raise InputError(_explain(unknown[0], estimator, known)) from error
        raise


def _known_names(estimator: Estimator, params: Params) -> list[str]:
    """List the valid names once the candidate's own steps are swapped in."""
    known = estimator.get_params()
    for name in sorted(params, key=len):
        if name in known:
            known = {key: value for key, value in known.items() if not key.startswith(f"{name}__")}
            if hasattr(params[name], "get_params"):
                known |= {
                    f"{name}__{key}": value for key, value in params[name].get_params().items()
                }
    return list(known)


def _explain(name: str, estimator: Estimator, known: list[str]) -> str:
    def ending(key: str) -> str:
        return key.rpartition("__")[2].lower()

    close = get_close_matches(ending(name), set(map(ending, known)), n=1, cutoff=0.7)
    meant = [key for key in known if key.replace("__", "_") == name.replace("__", "_")]
    meant = meant or [key for key in known if [ending(key)] == close]
    if meant := get_close_matches(name, meant or known, n=2, cutoff=0 if meant else 0.8):
        remedy = f"Did you mean {' or '.join(map(repr, meant))}?"
    else:
        remedy = f"Valid parameters are: {sorted(known)}."
    return f"Invalid parameter {name!r} for estimator {type(estimator).__name__}. {remedy}"
