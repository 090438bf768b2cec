"""Write a table so that a spreadsheet shows its text as text."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import pandas as pd

from foldwise._output import printable, replacing
from foldwise._typing import FilePath
from foldwise.errors import InputError

_EXCEL_ROWS = 1_048_575
_FORMULA = re.compile(r"[\t\r]|\s*[=+@\uff1d\uff0b\uff0d\uff20-]")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a pandas frame, whole or not at all.

    Parameters
    ----------
    frame : pandas.DataFrame
    path : path or "-"
        The suffix chooses Parquet, Excel (``.xlsx``), TSV or else CSV, which ``.gz`` and the like
        compress. ``"-"`` is standard output. In CSV and TSV, text that a spreadsheet would run
        as a formula gets an apostrophe in front. On a terminal, control characters are spelt out.
    """
    if os.fspath(path) == "-":
        _write_text(_map_text(frame, printable) if sys.stdout.isatty() else frame, sys.stdout, ",")
        return
    path = Path(path).expanduser()
    frame = _map_text(frame, printable) if path.is_char_device() else frame
    suffixes = [suffix.lower() for suffix in path.suffixes]
    try:
        with replacing(path) as partial:
            if path.suffix.lower() in (".parquet", ".pq"):
                frame.to_parquet(partial, index=False)
            elif path.suffix.lower() in (".xlsx", ".xls", ".ods"):
                _write_excel(frame, partial)
            else:
                _write_text(frame, partial, "\t" if ".tsv" in suffixes else ",")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another --out."
        ) from None


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def apply(value: object) -> object:
        return change(value) if isinstance(value, str) else value

    columns = [
        c if c.dtype.kind in "biufM" else c.astype(object).map(apply) for _, c in frame.items()
    ]
    return pd.concat(columns, axis=1).set_axis([apply(name) for name in frame.columns], axis=1)


def _write_text(frame: pd.DataFrame, target: Path | TextIO, delimiter: str) -> None:
    def defused(text: str) -> str:
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

    _map_text(frame, defused).to_csv(target, sep=delimiter, index=False)


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() != ".xlsx" or len(frame) > _EXCEL_ROWS:
        raise InputError(
            f"Workbooks are written as .xlsx, with at most {_EXCEL_ROWS:,} rows. "
            "End --out in .xlsx, .csv or .parquet."
        )
    with path.open("wb") as stream, pd.ExcelWriter(stream, engine="openpyxl") as writer:
        _map_text(frame, lambda text: _CONTROL.sub("", text)).to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str):
                    cell.data_type = "s"
