"""A digest of a value that is the same in another process only if the value is.

Pickles will not do: they name users' classes and functions without their code, and their
bytes depend on which equal objects happen to be the same object. Installed libraries are
identified by version; everything else by its code and all that the code refers to.
"""

import copyreg
import dis
import enum
import functools
import importlib.metadata
import importlib.util
import logging
import platform
import site
import sys
import sysconfig
import weakref
from collections.abc import Iterator
from hashlib import blake2b, sha256
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from foldwise import __version__
from foldwise._typing import Array, Params

_INSTALLED = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
)
# What Python, pickle and scikit-learn note on a class as it is defined or used.
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__",
     "__annotations__", "__dataclass_fields__", "__dataclass_params__", "__orig_bases__",
     "__parameters__", "_abc_impl", "__annotate_func__", "__annotations_cache__"}
)  # fmt: skip
_CHUNK = 1 << 22


class Unidentifiable(Exception):
    """A value whose content cannot be read."""


class Fingerprinter:
    """Digests values. Classes and functions are read once, as they were when first met."""

    def __init__(self) -> None:
        self._code: dict[int, tuple[object, bytes]] = {}
        self._open: list[int] = []
        self._loops = 0
        versions = [_version(name) for name in ("sklearn", "numpy", "scipy")]
        self._salt = repr([__version__, platform.python_version(), versions]).encode()

    def of(self, value: object) -> bytes:
        """Return a value's digest, or raise `Unidentifiable`."""
        self._open.clear()
        try:
            return blake2b(self._salt + self._digest(value), digest_size=16).digest()
        except RecursionError as error:
            raise Unidentifiable("a very deeply nested object") from error

    def _digest(self, value: object) -> bytes:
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
        for part in self._parts(value):
            hasher.update(part if isinstance(part, memoryview) else self._digest(part))
        self._open.pop()
        if isinstance(value, type | FunctionType) and loops == self._loops:
            self._code[id(value)] = value, hasher.digest()
        return hasher.digest()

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
            if _is_installed(value.__name__):
                yield _version(value.__name__)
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
    if _is_installed(kind.__module__) and _is_importable(kind):
        yield kind.__module__, _version(kind.__module__)
    elif isinstance(kind, enum.EnumMeta):
        yield {name: member.value for name, member in kind.__members__.items()}  # type: ignore[var-annotated]
    else:
        yield kind.__bases__
        yield {name: item for name, item in vars(kind).items() if name not in _BOOKKEEPING}


def _function_parts(function: FunctionType) -> Iterator[object]:
    # A wrapper borrows the name of what it wraps; its globals tell where its code lives.
    home = function.__globals__.get("__name__") or ""
    yield function.__qualname__
    if _is_installed(home):
        yield home, _version(home)
        if _is_installed(function.__module__) and _is_importable(function):
            return
    else:
        yield from _referenced(function.__code__, function.__globals__)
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
    if _is_installed(name):
        yield name, _version(name)
    else:
        module = __import__(name, fromlist=members or ["__name__"])
        yield [getattr(module, member, None) for member in members] or module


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
        if not _is_installed(module):
            yield getattr(value, "__wrapped__", None) or _binary(module)
        yield module, recipe, _version(module)
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _binary(module: str) -> bytes:
    path = getattr(sys.modules.get(module), "__file__", None)
    if path is None:
        raise Unidentifiable(f"compiled code from {module}")
    return sha256(Path(path).read_bytes()).digest()


def _is_importable(value: Any) -> bool:
    found: object = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value or value.__module__ == "builtins"


def _is_installed(module: str | None) -> bool:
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
    return in_place and (top in sys.stdlib_module_names or bool(_version(top)))


@functools.cache
def _version(module: str) -> str:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "foldwise":
        return ""
    if top in sys.modules and isinstance(version := vars(sys.modules[top]).get("__version__"), str):
        return version
    return " ".join(map(importlib.metadata.version, _distributions().get(top, [])))


_distributions = functools.cache(importlib.metadata.packages_distributions)
