"""Numbers as people write them.

Most cells show their own decimal mark. Only the likes of ``1,234`` and ``1.234`` do not, and
those follow the mark that the other cells show.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise._typing import Floats
from foldwise.table.parsing.cells import Cells, as_text, blanked, is_text, matches, rewritten

_LARGEST = 1e100  # Past this a value is a marker for "none", and its square overflows sums.
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_CLOCK = r"^(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))? ?(?P<half>(?i:[ap]m)?)$"
_MULTIPLES = {"k", "K", "M", "mn", "B", "bn"}
_LETTER = r"A-Za-z\x{80}-\x{ffff}"  # \pL takes milliseconds to compile, for each column.
_UNIT = rf"^[-+(]?[\d.,' ]*\d\)? ?(?P<unit>[{_LETTER}][{_LETTER}/]{{0,7}}[23]?)$"


def _form(mark: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{other}]\d{{2,3}})*[{other}]\d{{3}}|(?:[ ']\d{{3}})+)"
    return rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_REWRITES = [
    (r"\x{2212}|\x{2013}", "-"),
    (r"\x{2019}", "'"),
    (r" ?(?:(?:US|[ACR])?\p{Sc}|%) ?|^(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|PLN) ?", ""),
    (r"^\((.*)\)$|^([^-]+)-$", r"-\1\2"),
]


def read_numbers(cells: Cells, decimal: str = ".", unit: str = "") -> Floats:
    """Return the cells as floats: NaN where missing, infinite or not a number."""
    if pa.types.is_temporal(cells.type):
        return np.full(len(cells), np.nan)
    if is_text(cells):
        cells = _parse(as_text(cells), decimal, unit)
    values = np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def shown_marks(text: Cells, unit: str = "") -> tuple[set[str], str | None]:
    """Return the decimal marks that the cells prove, and one cell that could be read either way."""
    is_plain = _plain(text) is not None
    bare = text if is_plain else _bare(text, unit)
    either = np.flatnonzero(matches(bare, _EITHER))
    if is_plain:  # Counting is far quicker than matching the forms.
        marks = (
            {"."}
            if pc.sum(pc.count_substring(text, "."), min_count=0).as_py() > len(either)
            else set()
        )
    else:
        point, comma = (matches(bare, form) for form in _FORMS.values())
        marks = {
            mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()
        }
    return marks, text[either[0]].as_py() if len(either) else None


def shared_unit(text: Cells) -> str:
    """Return the one unit, such as ``kg``, that is typed after the numbers, or nothing."""
    found = pc.extract_regex(pc.utf8_normalize(text, "NFKC"), _UNIT)
    units = pc.struct_field(found, "unit").drop_null()
    if len(pc.unique(units)) != 1:
        return ""
    unit = str(units[0].as_py())
    # Beside 30k, a bare 900 is no 900k.
    return unit if len(units) > len(text) * (0.95 if unit in _MULTIPLES else 0.5) else ""


def _plain(text: Cells) -> Cells | None:
    try:
        if len(text) > 1000:
            text[:50].cast(pa.float64())  # A cast that fails is slow on a long column.
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse(text: Cells, decimal: str, unit: str) -> Cells:
    if decimal == "." and (plain := _plain(text)) is not None:
        return plain
    # The commonest forms skip the costly rewriting.
    simple = matches(text, rf"-?\d+(?:[{decimal}]\d+)?")
    values = _floats(blanked(text, ~simple)).copy()
    if len(rest := np.flatnonzero(~simple & np.asarray(text.is_valid()))) == 0:
        return pa.array(values)
    bare = _bare(text.take(rest), unit)
    for mark in sorted(_FORMS, key=lambda mark: mark == decimal):
        fits = matches(bare, _FORMS[mark])
        digits = pc.replace_substring_regex(bare.filter(fits), rf"[^\deE+{mark}-]", "")
        values[rest[fits]] = _floats(digits)
    if (fits := matches(bare, _CLOCK)).any():
        values[rest[fits]] = _seconds(bare.filter(fits))
    return pa.array(values)


def _seconds(clocks: Cells) -> Floats:
    """Read times of day and durations, in the unit that a data frame's durations get."""
    *parts, half = pc.extract_regex(clocks, _CLOCK).flatten()
    hours, minutes, seconds = (_floats(pc.utf8_lpad(part, 1, "0")) for part in parts)
    hours = np.where(matches(half, ".+"), hours % 12 + 12 * matches(half, "[pP]."), hours)
    return np.asarray(hours * 3600 + minutes * 60 + seconds)


def _floats(digits: Cells) -> Floats:
    return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))


def _bare(text: Cells, unit: str) -> Cells:
    text = pc.utf8_normalize(text, "NFKC")
    if unit:
        text = pc.replace_substring_regex(text, f" ?{unit}$", "")
    return rewritten(text, _REWRITES)
