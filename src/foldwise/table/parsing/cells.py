"""A column's cells as an Arrow array: which are missing, and which spell the same thing."""

import re
import unicodedata
from collections import Counter
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise._typing import Indices, Mask

Cells: TypeAlias = pa.ChunkedArray

_MISSING = ["", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NaT", "<NA>", "\\N"]
_MISSING += ["NULL", "null", "Null", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"]
_MISSING_SET = pa.array(_MISSING)
# These are real answers in a column of words, and gaps in a column of numbers or dates.
_PLACEHOLDER = (
    r"(?i)^([-.*\x{2013}\x{2014}]+|none|n\.?a\.?|nil|missing|unknown|#.*[!?]"
    r"|(0000-00-00|9999-12-31|(31.12|12.31).9999).*)$"
)
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_MOST_LABELS = 50_000  # More than this are keys, which nobody types by hand.
_PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"


def is_text(cells: Cells) -> bool:
    """Say whether the cells still have to be interpreted."""
    return bool(pa.types.is_string(cells.type))


def trimmed(cells: Cells) -> Cells:
    """Remove the padding around each cell."""
    return pc.utf8_trim(cells, _PADDING)


def as_text(cells: Cells) -> Cells:
    """Return the cells as text, null where they are missing."""
    text = cells if is_text(cells) else cells.cast(pa.string())
    return blanked(text, pc.is_in(text, _MISSING_SET))


def without_placeholders(text: Cells) -> Cells:
    """Turn dashes and words such as ``none`` into nulls."""
    return blanked(text, pc.match_substring_regex(text, _PLACEHOLDER))


def blanked(cells: Cells, where: Cells) -> Cells:
    """Set the chosen cells to null."""
    return pc.if_else(where, None, cells) if pc.any(where).as_py() else cells


def matches(text: Cells, pattern: str) -> Mask:
    """Mark the cells that fit the whole pattern."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found, dtype=bool)


def rewritten(text: Cells, rewrites: list[tuple[str, str]]) -> Cells:
    """Replace each pattern in turn."""
    for pattern, replacement in rewrites:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def level_key(value: str) -> str:
    """Reduce a label to what stays when its case, spacing, typography or full stop changes."""
    words = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return re.sub(r"(?<=\w)\.$|(?<=\d)\.0$", "", words.translate(_TYPOGRAPHY))


def _resaved(key: str) -> str:
    """Reduce a label further, to what stays when another program saves it: 01234 becomes 1234."""
    key = _TRUTH.get(key, key)
    return repr(float(key)) if re.fullmatch(r"\d{1,15}(\.\d+)?", key) else key


def find_levels(text: Cells) -> list[str]:
    """Return the distinct labels in sorted order, each in its commonest spelling."""
    found = pc.value_counts(text.drop_null())
    if len(found) > _MOST_LABELS:
        return sorted(found.field("values").to_pylist())
    counts = Counter(dict(zip(*(part.to_pylist() for part in found.flatten()), strict=True)))
    commonest: dict[str, str] = {}
    for value, _ in counts.most_common():
        commonest.setdefault(level_key(value), unicodedata.normalize("NFC", value))
    if sum(len(key) == 1 and key.isalpha() for key in commonest) > 5:
        return sorted(counts)  # In an alphabet of codes, a and A are different codes.
    return [commonest[key] for key in sorted(commonest)]


def read_levels(text: Cells, levels: list[str]) -> tuple[Indices, list[str]]:
    """Return each cell's place among the levels (-1 if missing), and the levels with new ones."""
    known = pa.array(levels, pa.string())
    codes = np.array(pc.index_in(text, known).fill_null(-1), np.intp)
    rest = np.flatnonzero((codes < 0) & np.asarray(text.is_valid()))
    if len(rest) == 0:
        return codes, levels
    encoded = text.take(rest).combine_chunks().dictionary_encode()
    new, levels = encoded.dictionary.to_pylist(), list(levels)
    if len(levels) + len(new) > _MOST_LABELS:
        codes[rest] = len(levels) + np.asarray(encoded.indices)
        return codes, levels + new
    loose = {level_key(level): code for code, level in enumerate(levels)}
    looser = {_resaved(key): code for key, code in loose.items()}
    places = []
    for value in new:
        key = level_key(value)
        places.append(loose.setdefault(key, looser.get(_resaved(key), len(levels))))
        if places[-1] == len(levels):
            levels.append(value)
    codes[rest] = np.array(places, np.intp)[np.asarray(encoded.indices)]
    return codes, levels
