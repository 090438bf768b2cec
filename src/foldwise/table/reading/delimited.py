"""Delimited text: its delimiter and its quoting."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.errors import InputError
from foldwise.table.names import name_key
from foldwise.table.parsing.cells import trimmed
from foldwise.table.reading.encoding import decode
from foldwise.table.reading.grid import DELIMITERS, REMARK, Grid, Layout, text_table
from foldwise.table.reading.limits import require_shape

_HEAD_ROWS = 200
_BLOCK_BYTES = 1 << 24
_LINE = re.compile(r".*\n|.+")


def read_delimited(
    data: bytes, encoding: str | None, usual: str | None = None, lone: str | None = None
) -> Grid:
    """Split a text file into a grid.

    `usual` is an earlier file's encoding, and `lone` names a column that may be the only one.
    """
    text, encoding, findings = decode(data, encoding, usual)
    text = _without_blank_end(text)
    require_shape(text.count("\n"), 1)
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    head = _head(text)
    delimiter = _find_delimiter(head)
    if lone and delimiter and _is_one_column(head, delimiter, lone):
        delimiter = None
    cells, widths = _split(*_regular_form(text, delimiter or "\t"))
    return Grid(cells, widths, Layout("text", encoding, delimiter), findings)


def _without_blank_end(text: str) -> str:
    """Drop the closing lines that hold nothing, of which a spreadsheet may save a million."""
    end = text.find("\n", len(text.rstrip("".join(DELIMITERS) + "\n")))
    return text[: end + 1] if end >= 0 else text


def _head(text: str) -> list[str]:
    """Return the first lines below any opening comments."""
    lines = (line[0] for line in _LINE.finditer(text, endpos=_BLOCK_BYTES))
    return list(islice(dropwhile(REMARK.match, lines), _HEAD_ROWS))


def _rows(lines: Iterable[str], delimiter: str, quoted: bool = True) -> Iterator[list[str]]:
    if quoted:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)


def _usual_width(lines: list[str], delimiter: str, quoted: bool) -> tuple[float, int]:
    """Return the share of rows that have the commonest number of fields above one, and that."""
    rows = [row for row in _rows(lines, delimiter, quoted) if any(map(str.strip, row))]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((n / len(rows), width) for width, n in widths.items()), default=(0.0, 1))


def _find_delimiter(head: list[str]) -> str | None:
    """Return the delimiter that gives most rows one width; a comma, which cells hold too, last."""
    if head and (declared := re.fullmatch(r'"?sep=([,;|\t])"?\s*', head[0])):
        return declared[1]
    shares = {d: _usual_width(head, d, True)[0] for d in DELIMITERS if d != " "}
    best = max(shares, key=lambda delimiter: shares[delimiter])
    is_split = [len(row) > 1 for row in _rows(head, best) if any(map(str.strip, row))]
    if shares[best] > 0 and np.mean(is_split) >= 0.5 and _has_split_header(head, best):
        return best
    words = " ".join(head).split()
    numeric = sum(bool(re.fullmatch(r"[-+.\deE]+", word)) for word in words)
    aligned = _usual_width([line.strip() for line in head], " ", True)[0] > 0.9
    return " " if aligned and numeric > len(words) / 2 else None


def _is_one_column(head: list[str], delimiter: str, name: str) -> bool:
    """Say whether the delimiter is only punctuation in a column of sentences."""
    for row in _rows(head, delimiter):
        if name_key(name) in map(name_key, row):
            return len(row) == 1
    after = [line.partition(delimiter)[2] for line in head if delimiter in line]
    return delimiter in ",;" and sum(text.startswith(" ") for text in after) > len(after) / 2


def _has_split_header(head: list[str], delimiter: str) -> bool:
    """One column of decimal commas splits too, but its header does not."""
    is_one_number = (re.fullmatch(r"-?\d+(,\d+)?\s*|\s*", line) for line in head[1:])
    return delimiter in head[0] or delimiter != "," or not all(is_one_number)


def _regular_form(text: str, delimiter: str) -> tuple[str, str, bool]:
    """Return text that Arrow can split, its delimiter, and whether quotes enclose fields."""
    if delimiter == " ":
        return _rewritten((line.strip() for line in io.StringIO(text)), " "), ",", True
    if '"' not in text:
        return text, delimiter, False
    enclosed, free = '"(?:[^"]|"")*" *', f'(?: *[^" {delimiter}\n][^{delimiter}\n]*| *)'
    whole = pa.array([text], pa.large_string())
    for padding in ("", " *"):
        field = f"(?:{padding}{enclosed}|{free})"
        if pc.match_substring_regex(whole, rf"\A(?:{field}[{delimiter}\n])*{field}\z")[0].as_py():
            if padding:
                return _rewritten(io.StringIO(text), delimiter), ",", True
            return text, delimiter, True
    _require_quotes_are_text(text.split("\n"), delimiter, field)
    return text, delimiter, False


def _rewritten(lines: Iterable[str], delimiter: str) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(_rows(lines, delimiter))
    return out.getvalue()


def _require_quotes_are_text(lines: list[str], delimiter: str, field: str) -> None:
    """Refuse broken quoting unless every line has the same width with its quotes as text."""
    if len({line.count(delimiter) for line in lines if delimiter in line}) <= 1:
        return
    sound = re.compile(f"(?:{field}[{delimiter}])*{field}")
    number, line = next((n, x) for n, x in enumerate(lines, 1) if not sound.fullmatch(x))
    raise InputError(
        f"A quotation mark is not closed, on line {number} or after it, so rows would merge: "
        f'{line[:80]!r}. Close the quote, and double any quote inside a quoted cell ("").'
    )


def _split(text: str, delimiter: str, quoted: bool) -> tuple[pa.Table, pa.Table]:
    """Let Arrow split the rows of the usual width, and put the others back among them."""
    usual, n_lines = _usual_width(_head(text), delimiter, quoted)[1], text.count("\n")
    require_shape(n_lines, usual)
    names = list(map(str, range(usual)))
    # Odd rows that are equal, such as lines of spaces, are split and held only once.
    texts: dict[str, int] = {}
    odd, kinds = array("q"), array("q")

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd.append(row.number - 1)
        kinds.append(texts.setdefault(row.text, len(texts)))
        return "skip"

    cells = pyarrow.csv.read_csv(
        pa.BufferReader((text if text.endswith("\n") else text + "\n").encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    widths = np.full(len(cells) + len(odd), len(names))
    if odd:
        rows = [next(_rows([each], delimiter, quoted)) for each in texts]
        widths[odd] = np.array(list(map(len, rows)))[kinds]
        require_shape(len(widths), int(widths.max()))
        source = np.empty(len(widths), np.intp)
        source[np.delete(np.arange(len(widths)), odd)] = np.arange(len(cells))
        source[odd] = len(cells) + np.asarray(kinds)
        cells = pa.concat_tables([cells, text_table(rows)], promote_options="default").take(source)
    columns = [trimmed(column.fill_null("")) for column in cells.columns]
    return pa.table(columns, names=cells.column_names), widths
