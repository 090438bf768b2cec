"""Start a study from a file, a frame or arrays."""

import os
import shlex
from dataclasses import fields, replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np

from foldwise._typing import Json, Samples
from foldwise.errors import InputError
from foldwise.study.storage.folder import Folder
from foldwise.study.storage.rows import frames_of, require_same, write_rows
from foldwise.table import Design, Options, prepare, read_table
from foldwise.table.names import suggestion, unique_names
from foldwise.table.reading.grid import Source

_TAKE_VALUES = ("target", "group", "time", "weight")


def create_study(folder: Folder, data: Source, target: str | Samples, given: Json) -> None:
    """Write a study's first files, or check that they are what this data would give."""
    known = [each.name for each in fields(Options)]
    for name in given.keys() - set(known):
        raise InputError(
            f"There is no option {name!r}.{suggestion(name, known)} Choose from {', '.join(known)}."
        )
    folder.require_room()
    source, given = _with_columns(data, given | {"target": target})
    dataset = prepare(source, options := Options(**given))
    with folder.creating() as ledger:
        if ledger.format:
            require_same(folder, Design.from_dict(ledger.all("study")["design"]["design"]), dataset)
            return
        for name, frame in frames_of(dataset).items():
            write_rows(folder, name, frame)
        entry = {
            "design": dataset.design.to_dict(),
            "test_findings": [finding.to_dict() for finding in dataset.test_findings],
        }
        ledger.begin_study()
        ledger.add("study", "design", entry | _provenance(source, options))


def _with_columns(data: Source, given: Json) -> tuple[Any, Json]:
    """Add to the table each option that was given as values, and name it instead."""
    arrays = {key: given[key] for key in _TAKE_VALUES if np.ndim(given.get(key, "")) > 0}
    if not arrays:
        return data, given
    reading: Json = {key: given.get(key) for key in ("header", "sheet", "encoding")}
    table = read_table(data, **reading)
    for key, values in arrays.items():
        column = read_table(values).cells
        if column.shape != (len(table), 1):
            raise InputError(
                f"{key} needs one value for each of the {len(table):,} rows, and its shape is "
                f"{np.shape(values)}. Pass one column, or its name."
            )
        own = getattr(values, "name", None)
        if own in table.names and table.cells[own].equals(column[0]):
            given = given | {key: own}  # a column of the table must not stay behind as a feature
            continue
        name = unique_names([*table.names, own if isinstance(own, str) and own else key])[-1]
        table, given = (
            replace(table, cells=table.cells.append_column(name, column[0])),
            given | {key: name},
        )
    return table, given


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return f", sha256 {file_digest(stream, 'sha256').hexdigest()}"


def was_made_from(folder: Folder, path: Path) -> bool:
    """Tell whether a file has the very content that a study was made from."""
    with folder.ledger() as ledger:
        data: str = ledger.all("study")["design"]["data"]
    return os.access(path, os.R_OK) and data.endswith(_checksum(path))


def _provenance(source: Source, options: Options) -> Json:
    """Say where the data came from and how to read it again, without any folder's name."""
    if not isinstance(source, str | os.PathLike):
        return {"data": "a table in memory", "command": None}
    path = Path(source).expanduser()
    data = "standard input" if source == "-" else path.name
    if path.is_file():
        data += _checksum(path)
    words = ["foldwise", "run", path.name]
    for each in fields(Options):
        value = getattr(options, each.name)
        if each.name == "header":
            words += [] if value is None else ["--header" if value else "--no-header"]
        elif each.name in ("drop", "keep"):
            names = value if isinstance(value, str) else ",".join(map(str, value))
            words += [f"--{each.name}", names] * bool(names)
        elif value != each.default:
            words += [f"--{each.name}", str(value)]
    return {"data": data, "command": shlex.join(words)}
