import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from foldwise.errors import InputError
from foldwise.table import Options, prepare, read_table
from foldwise.table.reading import limits
from foldwise.table.reading.delimited import read_delimited


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def stored(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def zipped(**members):
    def write(stream):
        with zipfile.ZipFile(stream, "w") as archive:
            for name, text in members.items():
                archive.writestr(name, text)

    return stored(write)


def income(frame, spell):
    return frame.assign(income=frame["income"].map(spell, na_action="ignore"))


def below_header(frame, line):
    return csv(frame).replace("\n", f"\n{line}\n", 1)


SWAP = str.maketrans(",.", ".,")
FORMS = {
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "byte-order mark": lambda f: csv(f).encode("utf-8-sig"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "utf-16 unmarked": lambda f: csv(f).encode("utf-16-le"),
    "utf-16 big-endian": lambda f: csv(f).encode("utf-16-be"),
    "windows-1252": lambda f: csv(f).encode("cp1252"),
    "crlf": lambda f: csv(f, lineterminator="\r\n"),
    "cr": lambda f: csv(f, lineterminator="\r"),
    "title": lambda f: "Members, by town\n\n" + csv(f),
    "padded title": lambda f: "Members,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + csv(f),
    "sep line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "units": lambda f: below_header(f, "cm,EUR,years,,,"),
    "comment": lambda f: below_header(f, "# checked"),
    "empty rows": lambda f: csv(f).replace("\n", "\n\n  \n", 3) + ",,,,,\n",
    "totals": lambda f: csv(f) + "1,2,3,Total,,\nSource: the register\n",
    "subtotals": lambda f: csv(f) + "1,2,3,Köln Total,,\n1,2,3,Grand Total,,\n",
    "header repeated": lambda f: csv(f[:20]) + csv(f[20:]),
    "padding": lambda f: csv(f).replace(",", " ,  "),
    "padded quotes": lambda f: csv(f, quoting=1).replace(",", ", "),
    "trailing separator": lambda f: csv(f).replace("\n", ",\n"),
    "row names": lambda f: f.to_csv(index_label=False),
    "question marks": lambda f: csv(f, na_rep="?"),
    "NA": lambda f: csv(f, na_rep="NA"),
    "dashes": lambda f: csv(f, na_rep="-"),
    "thousands": lambda f: csv(income(f, "{:,.2f}".format)),
    "currency": lambda f: csv(income(f, "${:,.2f}".format)),
    "unit in cells": lambda f: csv(income(f, "{} EUR".format)),
    "thousands points": lambda f: csv(income(f, lambda v: f"{v:,.2f}".translate(SWAP)), sep=";"),
    "day first": lambda f: csv(f, date_format="%d/%m/%Y"),
    "month first": lambda f: csv(f, date_format="%m/%d/%y"),
    "dots": lambda f: csv(f, date_format="%d.%m.%Y %H:%M"),
    "month names": lambda f: csv(f, date_format="%B %d, %Y"),
    "short month names": lambda f: csv(f, date_format="%d-%b-%y"),
    "twelve hours": lambda f: csv(f, date_format="%m/%d/%Y %I:%M %p"),
    "offset": lambda f: csv(f, date_format="%Y-%m-%dT02:00:00+02:00"),
    "label case": lambda f: csv(f).replace(",yes", ", YES", 3).replace(",no", ",No.", 1),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "bzip2": lambda f: bz2.compress(csv(f).encode()),
    "xz": lambda f: lzma.compress(csv(f).encode()),
    "zstd": lambda f: pa.compress(csv(f).encode(), "zstd", asbytes=True),
    "zip": lambda f: zipped(table=csv(f)),
    "parquet": lambda f: stored(f.set_axis(list(f.index[::-1] ** 2)).to_parquet),
    "excel": lambda f: stored(lambda s: f.to_excel(s, index=False, startrow=2, startcol=1)),
}


@pytest.fixture
def frame(healthy):
    frame = healthy(60, classes=2)
    frame.loc[[0, 7], "income"] = np.nan
    return frame


def assert_reads_as(frame, source, target="y"):
    dataset = prepare(source, Options(target=target))
    assert dataset.design.rows == len(frame)
    for part in (dataset.train, dataset.test):
        expected = frame.iloc[part.rows].reset_index(drop=True)
        assert list(part.y) == list(expected.pop("y"))
        actual = part.X.set_axis(expected.columns, axis=1).astype({"city": str})
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_exact=True)
    assert all(finding.severity == "note" for finding in dataset.design.findings)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, frame, save):
    assert_reads_as(frame, save(FORMS[form](frame), "any.name"))


def test_no_header_is_found(frame, save):
    assert_reads_as(frame, save(csv(frame, header=False)), "last")
    assert len(read_table(save(csv(frame, header=False)), header=True)) == 59


def test_frames_and_arrays(frame):
    assert_reads_as(frame, frame.astype({"city": "category", "age": "Int64"}))
    assert_reads_as(frame, pl.from_pandas(frame).cast({"city": pl.Categorical, "joined": pl.Date}))
    assert_reads_as(frame, (frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()), "last")
    assert read_table(frame.set_index("joined")).names[0] == "joined"


def test_unusual_types_in_a_frame():
    odd = {"mixed": [1, "a"], "wait": pd.to_timedelta([1, 2], "min"), "list": [[1], None]}
    assert read_table(pd.DataFrame(odd)).cells.to_pydict() == {
        "mixed": ["1", "a"],
        "wait": [60, 120],
        "list": ["[1]", None],
    }


def test_standard_input():
    code = "from foldwise.table import read_table; print(read_table('-').cells.to_pydict())"
    out = subprocess.check_output([sys.executable, "-c", code], input=gzip.compress(b"a;b\n1;x\n"))
    assert out.strip() == b"{'a': ['1'], 'b': ['x']}"


def test_encoding_is_reported_and_can_be_named(save):
    table = read_table(save("t °C,b\n1,2\n".encode("latin-1")))
    assert (table.names[0], table.layout.encoding) == ("t °C", "cp1252")
    assert (
        read_table(save("город,b\n1,2\n".encode("cp1251")), encoding="cp1251").names[0] == "город"
    )


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1,2\n" + "0.5,7.25,3.5\n" * 9, ["0", "1", "2"], 9),
        ("land,1990,2000,2010\n" + "a,5,7,3\nb,6,1,2\n" * 9, ["land", "1990", "2000", "2010"], 18),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ("1  2.5 7\n 3 4.5   6\n", ["column_1", "column_2", "column_3"], 2),
        ("price\n1,5\n2,5\n3,25\n", ["price"], 3),
        ('kind\ttext\na\t"So, he\nb\tsaid "no"\na\tfine\n', ["kind", "text"], 3),
        ('a,b\n1,"x\n\ny"\n2,z', ["a", "b"], 2),
        ("a,b\n1,x|y\n2,y|z\n", ["a", "b"], 2),
        ("a,b,c\n,,\n1,,\n4,5,6\n7,,\n", ["a", "b", "c"], 3),
    ],
)
def test_shapes(text, names, rows, save):
    table = read_table(save(text))
    assert (table.names, len(table)) == (names, rows)


def test_a_label_that_equals_its_column_name_is_not_the_header(save):
    text = ",text,spam\n" + "".join(f"r{n},hello {n},spam\n" for n in range(9))
    assert len(read_table(save(text), expected=["spam"])) == 9


def test_rows_outside_the_table_and_short_rows_are_reported(save):
    table = read_table(save("Title\na,b,c\n1,2,x\n\n4,5\n6,7,y\n8,9,y\n9,9,Total\n"))
    assert list(table.row_numbers) == [3, 5, 6, 7]
    report = " ".join(finding.message for finding in table.findings)
    for words in (
        "row 1 above",
        "row 8 below",
        "row 4 as empty",
        "fewer fields than columns in row 5",
    ):
        assert words in report


@given(st.lists(st.tuples(*[st.text('ab,;"\n é', max_size=6)] * 3), min_size=1, max_size=6))
def test_any_properly_quoted_cells_come_back(rows):
    rows = [("p", "q", "r"), *(("k" + a, b, c) for a, b, c in rows)]
    cells = read_delimited(csv(pd.DataFrame(rows), header=False).encode(), None).cells
    assert [tuple(row.values()) for row in cells.to_pylist()] == [
        tuple(cell.strip() for cell in row) for row in rows
    ]


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, column in (("Old", "a"), ("New", "b")):
        sheet = book.create_sheet(name)
        for row in (["x", column], [1.234, 2], [3, 4]):
            sheet.append(row)
    book.create_sheet("Empty")
    book.save(path := tmp_path / "book.xlsx")
    assert read_table(path).layout.sheet == "Old"
    for choice in ({"sheet": "new"}, {"sheet": "3"}, {"expected": ["B"]}):
        assert read_table(path, **choice).layout.sheet == "New"
    for sheet, message in (("Neww", "Did you mean 'New'"), ("Empty", "no cells")):
        with pytest.raises(InputError, match=message):
            read_table(path, sheet=sheet)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "more fields in row 3"),
        ('a,b\n1,"x,y"\n2,"open\n3,z\n', {}, "line 3"),
        (bytes(range(256)) * 9, {}, "not text"),
        ("a,é\n1,2\n".encode("cp1252"), {"encoding": "utf-8"}, "not utf-8"),
        ("a,b\n1,2\n", {"encoding": "nope"}, "unknown"),
        ("a,b\n1,2\n", {"sheet": "x"}, "applies to workbooks"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:30], {}, "cannot be read"),
        (b"PAR1\x15 cut short", {}, "cannot be read"),
        (b"\xd0\xcf\x11\xe0 cut short", {}, "cannot be opened"),
        (zipped(a="1", b="2"), {}, "Unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_in_words(content, options, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(content), **options)


def test_bad_sources_are_refused_in_words(save, monkeypatch):
    path = save(gzip.compress(b"a,b\n" * 999))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    for source, message in [
        (path, "larger than the limit"),
        (path.with_name("dta.csv"), "Did you mean 'data.csv'"),
        (path.parent, "cannot be read|larger"),
        (np.zeros((2, 2, 2)), "2-D array"),
        (sparse.eye_array(3), "sparse"),
        (pd.DataFrame(), "no rows"),
        ((np.eye(3), [1, 2]), "same number of rows"),
        ((np.eye(3), np.eye(3)), "one column"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_a_blank_row_between_title_and_header_is_not_worth_a_note(save):
    table = read_table(save("Title\n\na,b\n1,2\n\n3,4\n5,6\n"))
    assert [each.message for each in table.findings][1:] == ["Skipped row 5 as empty."]


CODE_PAGES = {
    "cp1250": "Łódź",
    "cp1251": "Москва",
    "cp1253": "Αθήνα",
    "cp850": "Köln",
    "gbk": "北京",
    "mac-roman": "Köln",
    "shift_jis": "東京",
}


@pytest.mark.parametrize("page", CODE_PAGES)
def test_another_code_page_is_never_misread_in_silence(page, frame, save):
    path = save(csv(frame.assign(city=[CODE_PAGES[page], "Rome"] * 30)).encode(page))
    try:
        assert "--encoding" in read_table(path).findings[0].message
    except InputError as error:
        assert "--encoding" in str(error)
    schema = prepare(path, Options(target="y", encoding=page)).design.schema
    assert schema.read(path).X["city"][0] == CODE_PAGES[page]
    assert schema.read(save(path.read_text(page))).X["city"][0] == CODE_PAGES[page]


def test_the_note_on_a_code_page_shows_the_words_as_read(save):
    table = read_table(save(("a,b\n" + "1,x\n" * 60_000 + "2,Łódź\n").encode("cp1250")))
    assert "'£ódŸ'" in table.findings[0].message


@given(st.text("°€µ±é😀→да東 aB", min_size=1, max_size=4))
def test_unicode_is_never_taken_for_a_code_page(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        grid = read_delimited(f"NAME,n\n1.5{text}e,7\n".encode(encoding), None)
        assert (grid.cells[0][1].as_py(), grid.findings) == (f"1.5{text}e", [])


@pytest.mark.parametrize("comment", ["# note", "# a note, in two parts", "#"])
def test_any_number_of_opening_comments(comment, frame, save):
    assert_reads_as(frame, save(f"{comment}\n" * 300 + csv(frame)))


def test_a_header_may_start_with_a_hash(save):
    assert read_table(save("# by hand\n# of rooms,b\n1,2\n3,4\n")).names == ["# of rooms", "b"]


def test_a_closing_average_is_a_footer_only_if_it_holds_the_means(save):
    text = "rating,price\n" + "".join(f"good,{n}\n" for n in range(9))
    assert len(read_table(save(text + "Total,36\nAverage,4\n"))) == 9
    assert len(read_table(save(text + "average,8\n"))) == 10


def test_merged_cells_hidden_sheets_and_durations(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Shown")):
        sheet.append(["ward", "wait"])
        for hours in (1, 2, 30):
            sheet.append([f"w{hours}", pd.Timedelta(hours=hours)])
    sheet.merge_cells("A2:A3")
    book.active.sheet_state = "hidden"
    book.active = sheet
    book.save(path := tmp_path / "book.xlsx")
    table = read_table(path)
    assert table.layout.sheet == "Shown"
    assert table.cells.to_pydict() == {
        "ward": ["w1", "w1", "w30"],
        "wait": ["3600", "7200", "108000"],
    }
    assert read_table(path, sheet="1").layout.sheet == "Sheet"


def test_dates_in_any_kind_of_index_are_a_column(frame):
    periods = frame.set_index("joined").to_period("D")
    days = frame.assign(joined=frame["joined"].dt.date).set_index("joined")
    for indexed in (periods, days, frame.set_index([frame.index, "joined"])):
        assert read_table(indexed).cells["joined"].to_pylist() == list(frame["joined"])
    assert read_table((periods[["age"]], periods["y"])).names == ["joined", "age", "target"]


def test_categories_of_any_type():
    bands = pd.DataFrame({"band": pd.cut([1, 9, 99], [0, 5, 10])})
    assert read_table(bands).cells["band"].to_pylist() == ["(0, 5]", "(5, 10]", None]


def test_a_garbled_column_name_points_to_the_encoding(frame, save):
    frame = frame.rename(columns={"age": "возраст"})
    path = save(csv(frame.drop(columns="city").assign(city="Rome")).encode("cp1251"))
    with pytest.raises(InputError, match=r"no column 'возраст'.*--encoding"):
        prepare(path, Options(target="возраст"))
    with pytest.raises(InputError, match=r"missing: 'возраст'.*--encoding"):
        prepare(frame, Options(target="y")).design.schema.read(path)


def test_open_document(save):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    row = f"<table:table-row>{cell(1.5)}{cell(2)}</table:table-row>"
    content = (
        f'<office:spreadsheet><table:table table:name="S">{row}</table:table></office:spreadsheet>'
    )
    members = {"content.xml": content, "META-INF/manifest.xml": "<manifest/>"}
    book = zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet", **members)
    assert read_table(save(book)).cells.to_pydict() == {"column_1": ["1.5"], "column_2": ["2"]}
