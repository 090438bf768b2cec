"""Read a table from wherever it is. Content decides the format, never the file's name."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from foldwise.errors import InputError
from foldwise.table.names import listing, suggestion
from foldwise.table.reading.delimited import read_delimited
from foldwise.table.reading.frames import read_frame
from foldwise.table.reading.grid import Layout, Source, Table
from foldwise.table.reading.limits import require_size
from foldwise.table.reading.outline import find_table
from foldwise.table.reading.parquet import read_parquet
from foldwise.table.reading.workbook import read_workbook

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def read_table(
    source: Source,
    *,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    expected: Sequence[str] = (),
    like: Layout | None = None,
) -> Table:
    """Read a table without interpreting its cells.

    Parameters
    ----------
    source : path, "-", data frame, array or (X, y)
        ``"-"`` is standard input. The ``y`` of a pair becomes the last column, ``target``.
    header : bool, optional
        Whether the first row names the columns. By default the data decides.
    sheet : str, optional
        A workbook's sheet, by name or by number from 1.
    encoding : str, optional
        By default UTF-8 or UTF-16 if either fits, else that of `like`, else Windows-1252.
    expected : sequence of str
        Column names that help to find the header and the sheet.
    like : Layout, optional
        The layout of an earlier file, when `expected` is all that is needed from this one.

    Returns
    -------
    Table
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    try:
        data = _unpacked(_load(os.fspath(source)))
        if data.startswith((_ZIP, _OLD_EXCEL)):
            grid = read_workbook(data, sheet, expected)
        elif sheet is not None:
            raise InputError(
                f"--sheet applies to workbooks, and {source} is not one. Leave it out."
            )
        elif data.startswith(_PARQUET):
            return read_parquet(data)
        else:
            lone = expected[0] if like and len(expected) == 1 else None
            grid = read_delimited(data, encoding, like.encoding if like else None, lone)
    except (
        OSError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{source} cannot be read: {error}. Check that it is a whole, readable file."
        ) from None
    return find_table(grid, header, expected, False if like and not like.header else None)


def _load(name: str) -> bytes:
    if name == "-":
        return _limited(sys.stdin.buffer)
    path = Path(name).expanduser()
    if not path.exists():
        beside = os.listdir(path.parent) if path.parent.is_dir() else []
        raise InputError(f"There is no file {name}.{suggestion(path.name, beside)} Check the path.")
    require_size(path.stat().st_size)
    with path.open("rb") as stream:
        return _limited(stream)


def _limited(stream: IO[bytes]) -> bytes:
    data = io.BytesIO()
    while block := stream.read(1 << 24):
        data.write(block)
        require_size(data.tell())
    return data.getvalue()


def _unpacked(data: bytes) -> bytes:
    for magic, decompress in _DECOMPRESSORS.items():
        if data.startswith(magic):
            return _limited(decompress(io.BytesIO(data)))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    if {"[Content_Types].xml", "mimetype"} & set(names):
        require_size(sum(member.file_size for member in archive.infolist()))
        return data  # a workbook
    names = [n for n in names if not n.endswith("/") and not Path(n).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"The archive holds {listing(names)}. Unpack it and name one file.")
    return _limited(archive.open(names[0]))
