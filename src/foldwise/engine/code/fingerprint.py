"""A digest of a value that is the same in another process only if the value is.

Pickles will not do: they name users' classes and functions without their code, and their
bytes depend on which equal objects happen to be the same object. Installed libraries are
identified by version; everything else by its code and all that the code refers to.
"""

import copyreg
import dis
import enum
import functools
import importlib.util
import inspect
import logging
import platform
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import blake2b, sha256
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from foldwise import __version__
from foldwise._typing import Array, Params
from foldwise.engine.code.origin import (
    STATELESS,
    Address,
    evaluated_globals,
    is_importable,
    is_installed,
    modules_in_strings,
    pandas_additions,
    users_module,
    version_of,
)

# What Python, pickle and scikit-learn note on a class as it is defined or used.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__",
     "__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__",
     "__parameters__", "_abc_impl", "__annotate_func__", "__annotations_cache__",
     "__classdictcell__", "__pydantic_core_schema__", "__pydantic_parent_namespace__",
     "__pydantic_serializer__", "__pydantic_validator__", "__signature__"}
)  # fmt: skip
_CHUNK = 1 << 22


class Unidentifiable(Exception):
    """A value whose content cannot be read."""


class _Version(NamedTuple):
    """Stands for the version of a module's library."""

    module: str


def any_version(library: str, version: str) -> str:
    """Leave versions out of a digest."""
    return ""


class Fingerprinter:
    """Digests values. Classes and functions are read once, as they were when first met.

    Parameters
    ----------
    version : callable, optional
        Given a library and its version, returns the version that counts.
    lenient : bool, default=False
        Whether to pass over what cannot be read, such as a lock.

    Attributes
    ----------
    libraries : dict
        The version of each library that was met.
    modules : set of str
        The user's modules that were met.
    pickled, imported : dict
        As keys, the user's code that a pickle would only name, and what code looks up as it runs.
    """

    def __init__(
        self, version: Callable[[str, str], str] = lambda _, own: own, lenient: bool = False
    ) -> None:
        self._version, self._lenient = version, lenient
        self.libraries: dict[str, str] = {}
        self.modules: set[str] = set()
        self.pickled: dict[Address, None] = {}
        self.imported: dict[Address, None] = {}
        self._within_named = False
        self._code: dict[int, tuple[object, bytes]] = {}
        self._open: list[int] = []
        self._loops = 0
        own = [version("foldwise", __version__), version("Python", platform.python_version())]
        self._salt = repr(
            [*own, list(map(self._version_of, ("sklearn", "numpy", "scipy")))]
        ).encode()

    def _version_of(self, module: str) -> str:
        if not (version := version_of(top := module.partition(".")[0])):
            return ""
        self.libraries[top] = version
        return self._version(top, version)

    def of(self, value: object) -> bytes:
        """Return a value's digest, or raise `Unidentifiable`."""
        self._open, self._within_named = [], False
        try:
            return blake2b(self._salt + self._digest(value), digest_size=16).digest()
        except RecursionError as error:
            raise Unidentifiable("a very deeply nested object") from error

    def _digest(self, value: object) -> bytes:
        if isinstance(value, _Version):
            value = self._version_of(value.module)
        elif isinstance(value, Address):
            self.imported[value] = None
            self.modules |= set() if is_installed(value.module) else {value.module}
            value = value.resolve()
        kind = type(value)
        if value is None or kind in (bool, int, float, complex, str, bytes, range):
            text = repr(value).encode()
            return b"%d:%s" % (len(text), text)
        if id(value) in self._code:
            return self._code[id(value)][1]
        if id(value) in self._open:
            self._loops += 1
            return b"up%d" % (len(self._open) - self._open.index(id(value)))
        self._open.append(id(value))
        loops, hasher = self._loops, sha256(kind.__name__.encode())
        within_named = self._within_named
        self._note(value)
        try:
            for part in self._parts(value):
                hasher.update(part if isinstance(part, memoryview) else self._digest(part))
        except Unidentifiable:
            if not self._lenient:
                raise
        self._open.pop()
        self._within_named = within_named
        if isinstance(value, type | FunctionType) and loops == self._loops:
            self._code[id(value)] = value, hasher.digest()
        return hasher.digest()

    def _note(self, value: Any) -> None:
        """Note a user's code. Whatever a named piece of it reaches is covered by its digest."""
        if not (module := users_module(value)):
            return
        self.modules.add(module)
        is_module = isinstance(value, ModuleType)
        if module != "__main__" and not self._within_named and (is_module or is_importable(value)):
            self.pickled[Address(module, () if is_module else (value.__qualname__,))] = None
            self._within_named = True

    def _parts(self, value: Any) -> Iterator[object]:
        kind = type(value)
        if kind in (list, tuple):
            yield from value
        elif kind in (dict, MappingProxyType):
            for pair in value.items():
                yield from pair
        elif kind in (set, frozenset):
            yield from sorted(map(self._digest, value))
        elif kind in (np.ndarray, np.memmap):
            yield from _array_parts(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
            if is_installed(value.__name__):
                yield _Version(value.__name__)
            else:
                yield {
                    name: item for name, item in vars(value).items() if not name.startswith("__")
                }
        elif isinstance(value, type):
            yield from _class_parts(value)
        elif isinstance(value, FunctionType):
            yield from _function_parts(value)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_consts, value.co_names, value.co_varnames
            yield value.co_exceptiontable, value.co_argcount, value.co_kwonlyargcount
        else:
            yield from _object_parts(value)


def _array_parts(array: Array) -> Iterator[object]:
    yield str(array.dtype), array.shape, array.flags.f_contiguous
    if array.dtype.kind in "OT" or array.dtype.hasobject:
        yield from array.ravel().tolist()
        return
    rows = np.atleast_1d(array.T if array.flags.f_contiguous else array)
    step = max(1, _CHUNK * len(rows) // max(1, rows.size))
    for start in range(0, len(rows), step):
        yield np.ascontiguousarray(rows[start : start + step]).reshape(-1).view(np.uint8).data


def _class_parts(kind: type) -> Iterator[object]:
    yield kind.__qualname__
    if is_installed(kind.__module__) and is_importable(kind):
        yield kind.__module__, _Version(kind.__module__)
    elif isinstance(kind, enum.EnumMeta):
        yield {name: member.value for name, member in kind.__members__.items()}  # type: ignore[var-annotated]
        yield from (item for item in vars(kind).values() if _is_users_method(item))
    else:
        yield kind.__bases__
        yield {name: item for name, item in vars(kind).items() if name not in _BOOKKEEPING}
        yield from filter(users_module, [type(kind)])
        # An annotation may name what only a type checker knows, and compiled classes have none.
        with suppress(NameError, ValueError):
            yield from map(repr, inspect.get_annotations(kind).items())


def _is_users_method(item: object) -> bool:
    function = getattr(item, "fget", None) if isinstance(item, property) else item
    function = function.__func__ if isinstance(function, classmethod | staticmethod) else function
    return isinstance(function, FunctionType) and bool(users_module(function))


def _function_parts(function: FunctionType) -> Iterator[object]:
    # A wrapper borrows the name of what it wraps; its globals tell where its code lives.
    home = function.__globals__.get("__name__") or ""
    yield function.__qualname__
    if is_installed(home):
        yield home, _Version(home)
        if is_installed(function.__module__) and is_importable(function):
            return
    else:
        yield from _referenced(function.__code__, function.__globals__)
        yield from evaluated_globals(function).items()
        yield from pandas_additions(function) + modules_in_strings(function)
    yield function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None


def _referenced(code: CodeType, namespace: Params) -> Iterator[object]:
    """Yield the globals that some code reads, and the modules that it imports."""
    earlier: list[Any] = [None, None]
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
            yield namespace[name]
        elif instruction.opname == "IMPORT_NAME":
            level, members = earlier[-2:]
            yield from _imported("." * level + name, members or (), namespace.get("__package__"))
        if instruction.opname != "EXTENDED_ARG":
            earlier.append(name)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _referenced(constant, namespace)


def _imported(name: str, members: tuple[str, ...], package: str | None) -> Iterator[object]:
    name = importlib.util.resolve_name(name, package)
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        return
    if is_installed(name):
        yield name, _Version(name)
    else:
        yield Address(name, members)


def _object_parts(value: Any) -> Iterator[object]:
    kind = type(value)
    if isinstance(value, property):
        yield value.fget, value.fset
    elif isinstance(value, functools.cached_property):
        yield value.func
    elif isinstance(value, MethodType):
        yield value.__func__, value.__self__
    elif isinstance(value, classmethod | staticmethod | functools._lru_cache_wrapper):
        yield value.__wrapped__
    elif isinstance(value, logging.Logger) or value is sys.stdout or value is sys.stderr:
        yield "an output"
    elif kind in STATELESS or value is np.random.random.__self__:  # type: ignore[attr-defined]
        yield "nothing that counts"  # NumPy's global generator is no seed
    elif isinstance(value, threading.local):
        yield kind, vars(value)
    elif isinstance(value, weakref.ref):
        yield value()
    elif kind.__name__ in ("member_descriptor", "getset_descriptor"):
        yield value.__name__
    elif kind.__module__.startswith("pandas") and hasattr(value, "iloc"):
        yield from _frame_parts(value)
    else:
        yield kind
        yield from _reduced(value)


def _frame_parts(frame: Any) -> Iterator[object]:
    """Read a frame by column: how pandas arranges its blocks is no part of its content."""
    yield type(frame), frame.index
    yield from frame.attrs.items()
    for name, column in frame.items() if frame.ndim == 2 else [(frame.name, frame)]:
        yield name, column.dtype, np.ascontiguousarray(column.to_numpy())


def _reduced(value: Any) -> Iterator[object]:
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception as error:
        raise Unidentifiable(f"a {type(value).__name__} object") from error
    if isinstance(recipe, str):  # known by name only, as compiled functions are
        module = getattr(value, "__module__", None) or type(value).__module__
        if not is_installed(module):
            yield getattr(value, "__wrapped__", None) or _binary(module)
        yield module, recipe, _Version(module)
    else:
        for part in recipe:
            if type(part) is dict and "_sklearn_version" in part:  # every estimator's state has it
                part = part | {"_sklearn_version": _Version("sklearn")}
            yield list(part) if isinstance(part, Iterator) else part


def _binary(module: str) -> bytes:
    path = getattr(sys.modules.get(module), "__file__", None)
    if path is None:
        raise Unidentifiable(f"compiled code from {module}")
    return sha256(Path(path).read_bytes()).digest()
