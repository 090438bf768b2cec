"""Turn a file's bytes into text."""

import codecs
import io
import re
from itertools import islice

from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.names import listing

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_FOREIGN_WORD = re.compile(r"[^\x00-\x40]{0,20}[^\x00-\x7f][^\x00-\x40]{0,20}")


def decode(data: bytes, encoding: str | None, usual: str | None) -> tuple[str, str, list[Finding]]:
    """Return the text with plain line ends, its encoding, and a note if that may be wrong.

    Cells are too unlike prose to tell one code page from another, so the only one on offer is the
    `usual` one, of an earlier file, or else Windows-1252.
    """
    page = usual if usual and not usual.startswith(("utf", "ascii")) else "cp1252"
    used = encoding or _detected(data, page)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), used).read()
    except LookupError:
        raise InputError(f"--encoding: {used!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"The file is not {used}: {error}. Give another --encoding.") from None
    findings = [] if encoding or used in _UNICODE else [_assumed(used, text)]
    return text.removeprefix("\ufeff").removesuffix("\x1a"), codecs.lookup(used).name, findings


def _detected(data: bytes, page: str) -> str:
    import chardet

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=[*_UNICODE, page],
        no_match_encoding=page,
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
    if found is None:
        raise InputError(
            "The file is not text, nor Excel or Parquet. Save it as CSV in UTF-8, or name its "
            "encoding with --encoding."
        )
    return str(found)


def _assumed(page: str, text: str) -> Finding:
    lines = (line for line in io.StringIO(text) if not line.isascii())
    words = dict.fromkeys(_FOREIGN_WORD.findall("".join(islice(lines, 20))))
    message = (
        f"The file is not UTF-8, so it was read as {page}, which gives {listing([*words][:4])}. "
        "If that is garbled, name the encoding, as in --encoding cp1250, cp1251 or mac-roman."
    )
    return Finding("encoding", "note", message)
