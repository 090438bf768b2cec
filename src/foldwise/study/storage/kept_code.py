"""Keep a user's imported code with a search, so that its model comes from the code that scored."""

import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from foldwise._identity import is_library_code
from foldwise._typing import Json, Model
from foldwise.engine.code.origin import Address
from foldwise.engine.code.proof import CodeReader
from foldwise.engine.code.shipping import can_be_copied, new_copy
from foldwise.errors import InputError
from foldwise.study.storage import recipe


def keep_code(winner: Model) -> Json:
    """Return what a search's entry needs to tell that code has changed, and to do without it."""
    if is_library_code(winner):
        return {}
    (reader := CodeReader()).read(winner)
    if not (digests := reader.digests(copied=False)):
        return {}
    code = {
        "bytecode": sys.implementation.cache_tag,
        "digests": [[*each, own, each in reader.found.imported] for each, own in digests.items()],
        "sources": {name: _source(name) for name in sorted(reader.found.modules - {"__main__"})},
        "recipe": recipe.describe(winner, new_copy()) if can_be_copied(winner) else None,
    }
    return {"code": code}


def with_its_code(entry: Json) -> Json:
    """Return a search's entry, with a recipe that runs the code which was scored."""
    if not (code := entry.get("code")):
        return entry
    if code["bytecode"] != sys.implementation.cache_tag:  # neither digests nor copy serve
        changed = [name for name, own in code["sources"].items() if _source(name) != own]
    else:
        reader = CodeReader()
        is_late = {
            str(address): late
            for module, names, own, late in code["digests"]
            if reader.digest(address := Address(module, tuple(names))) != own
        }
        if is_late and code["recipe"] and not any(is_late.values()):
            return entry | {"recipe": code["recipe"], "copied": True}
        changed = sorted(is_late, key=is_late.__getitem__, reverse=True)
    if changed:
        raise InputError(
            f"The winner was scored with {changed[0]} as it was then. It, or a variable that it "
            "reads, has changed or cannot be imported. Restore it, or search again in a new study."
        )
    return entry


def _source(module: str) -> str | None:
    with suppress(ImportError, OSError, ValueError):
        if (spec := find_spec(module)) and spec.origin:
            return sha256(Path(spec.origin).read_bytes()).hexdigest()
    return None
