"""Pickle the user's code so that it arrives with all that it reads."""

import functools
import io
import pickle
import secrets
import sys
import threading
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from foldwise._identity import is_library_code
from foldwise.engine.code.origin import STATELESS, evaluated_globals, users_module
from foldwise.engine.problem import Problem

_registry = threading.Lock()
_OF_IMPORTING = {"__builtins__", "__loader__", "__spec__", "__path__", "__warningregistry__"}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, copy: str | None) -> None:
        super().__init__(file)
        self.copy = copy

    def reducer_override(self, value: Any) -> Any:
        if self.copy and type(value) in STATELESS:
            return STATELESS[type(value)], ()
        if self.copy and type(value) is threading.local and not vars(value):
            return threading.local, ()
        if not (name := users_module(value)):
            return super().reducer_override(value)
        module = sys.modules.get(name) if name != "__main__" else None
        if not (self.copy and (getattr(module, "__file__", None) or ".py").endswith(".py")):
            recipe = super().reducer_override(value)
        elif isinstance(value, ModuleType):
            state = {key: item for key, item in vars(value).items() if key not in _OF_IMPORTING}
            return ModuleType, (name,), state
        elif isinstance(value, functools._lru_cache_wrapper):
            return functools.lru_cache, (value.__wrapped__,)
        else:
            recipe = self._by_value(value, module)
        if isinstance(value, FunctionType) and recipe is not NotImplemented:
            recipe[2][1]["__globals__"].update(evaluated_globals(value, scalars=True))
        return recipe

    def _by_value(self, value: object, module: ModuleType | None) -> Any:
        with _registry:
            new = module and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
            if new:
                cloudpickle.register_pickle_by_value(module)
            try:
                make, arguments, *rest = super().reducer_override(value)
            finally:
                if new:
                    cloudpickle.unregister_pickle_by_value(module)
        if module and isinstance(value, type):
            # Under the original's tracking id, loading the copy here would overwrite the original.
            arguments = (*arguments[:-2], f"{arguments[-2]}{self.copy}", arguments[-1])
        return make, arguments, *rest


def new_copy() -> str:
    """Return a name for a copy of the user's modules. Pickles of one copy share their classes."""
    return secrets.token_hex(8)


def dumps(value: object, copy: str | None = None) -> bytes:
    """Pickle a value. The user's modules go along as that `copy`, and otherwise only by name."""
    _Pickler(file := io.BytesIO(), copy).dump(value)
    return file.getvalue()


def can_be_copied(value: object) -> bool:
    """Tell whether a value survives pickling with the user's modules."""
    try:
        pickle.loads(dumps(value, new_copy()))
    except Exception:
        return False
    return True


@dataclass(frozen=True)
class Shipped:
    """Makes any library's pickler use `dumps` for a value, which arrives unwrapped."""

    value: Any
    copy: str | None

    def __reduce__(self) -> tuple[object, ...]:
        return pickle.loads, (dumps(self.value, self.copy),)


def shipped(problem: Problem) -> Problem:
    """Return a problem that is only for pickling. Its rows are left to the pickler."""
    parts: dict[str, Any] = {
        name: Shipped(value, problem.code_copy)
        for name, value in problem.code.items()
        if not is_library_code(value)
    }
    return replace(problem, **parts)
