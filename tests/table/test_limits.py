"""Limits count what a file unpacks to, and are checked before it is unpacked."""

import gzip
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.errors import InputError
from foldwise.table import read_table
from foldwise.table.reading import limits

ROWS = b"x,y\n1,2\n3,\n"


@pytest.mark.parametrize("line", [b"\n", b" \r\n", b",\n"])
def test_any_number_of_blank_lines_may_close_a_file(line, save):
    content = gzip.compress(ROWS + line * (limits.MAX_ROWS + 1), 1)
    assert read_table(save(content)).cells.to_pydict() == {"x": ["1", "3"], "y": ["2", ""]}


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (lambda: ROWS + b"\n" * limits.MAX_ROWS + b"5,6\n", "rows"),
        (lambda: ROWS * 99 + b"," * limits.MAX_COLUMNS + b"7\n", "columns"),
        (lambda: ROWS * 9000 + b"," * 10_000 + b"7\n", "cells"),
    ],
)
def test_text_that_spans_too_much_is_refused(content, what, save):
    with pytest.raises(InputError, match=f"{what}, empty ones included, and the limit"):
        read_table(save(content()))


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array(["a" * 9000] * 500), {}),
        (pa.array(["a" * 9000] * 500).dictionary_encode(), {}),
        (pa.array([["a" * 9000]] * 500), {}),
        (pa.array([b"a" * 9000] * 500, pa.binary(9000)), {}),
        (
            pa.array(["a" * 9000] * 500),
            {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        ),
    ],
)
def test_parquet_counts_each_repeat_of_a_text(column, options, save, monkeypatch):
    pq.write_table(pa.table({"text": column}), file := io.BytesIO(), **options)
    path = save(file.getvalue())
    assert len(read_table(path)) == 500
    monkeypatch.setattr(limits, "MAX_BYTES", 4_000_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(path)


def test_a_workbook_counts_gaps_and_repeats(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for _ in range(500):
        book.active.append(["a" * 9000, 1])
    book.active["XFD1000000"].number_format = "0.0"  # formatted, but empty
    book.save(path := tmp_path / "data.xlsx")
    assert read_table(path).cells.num_columns == 2
    book.active["XFD1000000"] = 1
    book.save(stray := tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(stray)
    book.create_sheet("other").append(["a", "b"])
    book["other"].append([1, 2])
    book["other"]["XFD1000000"] = "=1+1"  # never calculated
    book.save(stray)
    assert read_table(stray, sheet="other").names == ["a", "b"]
    monkeypatch.setattr(limits, "MAX_BYTES", 4_000_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(path)
