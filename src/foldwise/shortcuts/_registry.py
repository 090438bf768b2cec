"""Which shortcuts serve which estimator type."""

from importlib import import_module
from typing import TypeVar

from foldwise.shortcuts._base import Shortcut

S = TypeVar("S", bound=type[Shortcut])

# A family loads when one of its estimators first appears, so unused libraries stay unimported.
_FAMILIES: dict[str, tuple[str, ...]] = {}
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
