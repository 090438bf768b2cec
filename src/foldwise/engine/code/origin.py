"""Where code comes from, and the names that it reaches other than as plain globals."""

import functools
import importlib.metadata
import importlib.util
import re
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple
from weakref import WeakKeyDictionary

from foldwise._identity import SCALARS
from foldwise._typing import Params

_INSTALLED = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
)
# Code that uses one of these can read a global that only a string names.
_EVALUATING = frozenset({"eval", "exec", "globals", "query"})
# Objects that hold nothing that a result depends on, and how to make a new one.
STATELESS: dict[type, Callable[[], object]] = {
    type(threading.Lock()): threading.Lock,
    type(threading.RLock()): threading.RLock,
    WeakKeyDictionary: WeakKeyDictionary,  # a cache, as in singledispatch
}


class Address(NamedTuple):
    """Where a process finds code by name: some names in a module or, with none, the module."""

    module: str
    names: tuple[str, ...] = ()

    def resolve(self) -> object:
        """Import what is there."""
        module = __import__(
            self.module, fromlist=[name.partition(".")[0] for name in self.names] or ["__name__"]
        )
        return [_attribute(module, name) for name in self.names] or module

    def __str__(self) -> str:
        return ", ".join(f"{self.module}.{name}" for name in self.names) or self.module


def _attribute(module: ModuleType, path: str) -> object:
    try:
        return attrgetter(path)(module)
    except AttributeError:
        return None


def is_importable(value: type | FunctionType) -> bool:
    """Tell whether a class or a function is found under its own name."""
    module = sys.modules.get(value.__module__)
    found = module is not None and _attribute(module, value.__qualname__) is value
    return found or value.__module__ == "builtins"


def is_installed(module: str | None) -> bool:
    """Tell whether a module belongs to Python or to a released library."""
    top = (module or "").partition(".")[0]
    if top == "foldwise" or top in sys.builtin_module_names:
        return True
    if top in ("", "__main__"):
        return False
    if top in sys.modules:
        path = getattr(sys.modules[top], "__file__", None)
    else:
        path = getattr(importlib.util.find_spec(top), "origin", None)
    in_place = bool(path and path.startswith(_INSTALLED))
    return in_place and (top in sys.stdlib_module_names or bool(version_of(top)))


def users_module(value: object) -> str | None:
    """Name the module that defines a class or a function, or a module itself, if it is a user's."""
    if isinstance(value, ModuleType):
        name = value.__name__
    elif isinstance(value, type | FunctionType | functools._lru_cache_wrapper):
        name = value.__module__
    else:
        return None
    if not isinstance(name, str | None) or str(name).startswith("_cython_"):  # Cython's own types
        return None
    return None if is_installed(name) else name or "__main__"


@functools.cache
def version_of(module: str) -> str:
    """Return the version of a module's library; none for Python's own and foldwise's."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "foldwise":
        return ""
    if top in sys.modules and isinstance(version := vars(sys.modules[top]).get("__version__"), str):
        return version
    return " ".join(map(importlib.metadata.version, _distributions().get(top, [])))


_distributions = functools.cache(importlib.metadata.packages_distributions)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(function: FunctionType) -> list[str]:
    return [name for code in _codes(function.__code__) for name in code.co_names]


def _strings(function: FunctionType) -> list[str]:
    found = [each for code in _codes(function.__code__) for each in code.co_consts]
    found += [*(function.__defaults__ or ()), *map(function.__globals__.get, _names(function))]
    return [each for each in found if isinstance(each, str)]


def modules_in_strings(function: FunctionType) -> list[Address]:
    """List the user's modules that a function may import by a name in a string."""
    if {"import_module", "__import__"}.isdisjoint(_names(function)):
        return []
    return [Address(name) for name in _strings(function) if users_module(sys.modules.get(name))]


def evaluated_globals(function: FunctionType, scalars: bool = False) -> Params:
    """Return the globals that a function names in a string, as in ``df.eval("x > @LIMIT")``.

    With `scalars`, add all the plain values that a string made at run time could name.
    """
    namespace, names = function.__globals__, _names(function)
    if _EVALUATING.isdisjoint(names):
        return {}
    words = " ".join(_strings(function))
    named = set(re.findall(r"@(\w+)", words))
    plain = set(namespace) if scalars else set(re.findall(r"\w+", words))
    return {
        name: value
        for name, value in list(namespace.items())
        if not name.startswith("__") and (name in named or (name in plain and _is_plain(value)))
    }


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | set | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, SCALARS)


def pandas_additions(function: FunctionType) -> list[Address]:
    """List the accessors and methods that a user has added to pandas, and a function may call."""
    if "pandas" not in sys.modules:
        return []
    kinds = [getattr(sys.modules["pandas"], name) for name in ("DataFrame", "Series")]
    return [
        Address("pandas", (f"{kind.__name__}.{name}",))
        for name in dict.fromkeys(_names(function))
        for kind in kinds
        if name in vars(kind) and users_module(getattr(kind, name, None))
    ]
