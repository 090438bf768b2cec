"""Which shortcuts serve which estimator type."""

from importlib import import_module
from typing import TypeVar

from foldwise.shortcuts._base import Shortcut

S = TypeVar("S", bound=type[Shortcut])

# A family loads when one of its estimators first appears, so unused libraries stay unimported.
_FAMILIES = {
    "sklearn.svm": ["svm.svm"],
    "sklearn.kernel_ridge": ["linear.ridge"],
    "sklearn.linear_model": ["linear.ridge", "linear.lasso", "linear.logistic"],
    "sklearn.neighbors": ["neighbors.neighbors"],
    "sklearn.tree": ["trees"],
    "sklearn.ensemble": ["trees", "boosting.ensembles"],
    "lightgbm": ["boosting.lightgbm"],
    "xgboost": ["boosting.xgboost"],
    "sklearn.decomposition": ["transformers.components"],
    "sklearn.cross_decomposition": ["transformers.components"],
    "sklearn.feature_selection": ["transformers.selection"],
    "sklearn.feature_extraction": ["transformers.text"],
    "sklearn.naive_bayes": ["naive_bayes"],
    "sklearn.preprocessing": ["transformers.scaler"],
    "sklearn.compose": ["transformers.branches"],
    "sklearn.pipeline": ["transformers.branches"],
}
_registered: dict[type, list[Shortcut]] = {}


def register(shortcut: S) -> S:
    """Make a `Shortcut` subclass serve its estimator types. Usable as a decorator.

    Parameters
    ----------
    shortcut : type
        Where several serve one type, users' come before built-in ones.

    Returns
    -------
    type
        The same class.
    """
    for kind in shortcut.estimators:
        served = _registered.setdefault(kind, [])
        served.append(shortcut())
        served.sort(key=lambda each: each.__module__.startswith(f"{__package__}."))
    return shortcut


def shortcuts_for(kind: type) -> list[Shortcut]:
    """Return the shortcuts that serve an exact estimator type, in order of preference."""
    for prefix, families in _FAMILIES.items():
        if kind.__module__.startswith(prefix):
            for family in families:
                import_module(f"{__package__}.{family}")
    return _registered.get(kind, [])
