import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.errors import InputError
from foldwise.table import Options, Schema, prepare, read_table
from foldwise.table.parsing.column import typed_frame
from foldwise.table.parsing.numbers import read_numbers
from foldwise.table.parsing.spelling import Spelling
from foldwise.table.schema import learn_columns

COUNTS = [str(n) for n in range(30)]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*COUNTS, " ", "about 3"], "number"),
        (COUNTS + ["not asked"] * 9, "number"),
        (["0", "1", "2", "3+"] * 9, "category"),
        (["01234", "90210"] * 9, "category"),
        (["12345678901234567890", "12345678901234567891"], "category"),
        (["None", "Some"] * 9, "category"),
        (["1.2.3", "1.2.4"], "category"),
        ([f"message number {n} here" for n in COUNTS], "text"),
        (["Bank transfer by post", "Cash at the door"] * 9, "category"),
        (["2024-01", "2024-02"], "date"),
        (["2024-01-05", "9999-12-31", "0000-00-00 00:00:00"] * 9, "date"),
        (["20-45-67", "40-52-13"] * 9, "category"),
        ([f"{n}k" for n in COUNTS], "number"),
        ([f"{n}k" for n in COUNTS] + COUNTS[:9], "category"),
        (["45000", "45321"], "number"),
    ],
)
def test_kinds(cells, kind):
    assert learn_columns(read_table({"x": cells}), Spelling())[0][0].kind == kind


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]))
def test_numbers_in_any_locale(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_numbers(pa.array([text]))[0] == cents / 100


def test_currencies_and_times_of_day():
    cells = ["EUR 1.5", "R$ 1,50", "US$1.5", "1:30", "26:00:05.5", "12:01 AM", "1:00 pm", "1:75"]
    expected = [1.5, 1.5, 1.5, 5400, 93605.5, 60, 46800, np.nan]
    np.testing.assert_array_equal(read_numbers(pa.chunked_array([cells])), expected)


def test_signs_and_symbols():
    cells = pa.array(["(1.5)", "1.5-", "\u22121.5", "-€1.5", "12%", "1e3", "1e308", "1-2"])
    np.testing.assert_array_equal(read_numbers(cells), [-1.5] * 4 + [12, 1000, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cells", "flag", "answer", "first"),
    [
        (["1.234", "19.000"], "--decimal", {"decimal": ","}, 1234),
        (["1,234", "19,000"], "--decimal", {"decimal": ","}, 1.234),
        (
            ["01/02/2024", "03/04/2024"],
            "--dates",
            {"dates": "day-first"},
            pd.Timestamp("2024-02-01"),
        ),
        (
            ["01/02/2024", "13/04/2024", "04/13/2024"],
            "--dates",
            {"dates": "month-first"},
            pd.Timestamp("2024-01-02"),
        ),
    ],
)
def test_ambiguous_cells_are_refused_until_answered(cells, flag, answer, first, save):
    table = read_table(save("x;n\n" + "".join(f"{cell};1\n" for cell in cells)))
    with pytest.raises(InputError, match=flag):
        learn_columns(table, Spelling())
    assert learn_columns(table, Spelling(**answer))[1]["x"][0] == first


def test_very_many_keys_are_read_exactly():
    keys = [f"k{n}" for n in range(50_001)]
    columns, X = learn_columns(read_table({"x": keys}), Spelling())
    assert X["x"].tolist() == keys
    new = typed_frame(columns, read_table({"x": ["k7", "K7", None]}))["x"]
    assert new.tolist()[:2] == ["k7", "K7"] and new.isna()[2]


def test_other_columns_settle_the_decimal_mark(save):
    text = "x;y\n" + "".join(f"{n * n % 7},5;{n}.000\n" for n in range(1, 30))
    assert prepare(save(text), Options(target="y")).train.y.min() >= 1000


@pytest.fixture
def trained(healthy, save):
    frame = healthy(100, classes=2)
    dataset = prepare(save(frame.to_csv(index=False, date_format="%d/%m/%Y")), Options(target="y"))
    return (
        frame,
        dataset,
        Schema.from_dict(json.loads(json.dumps(dataset.design.to_dict()["schema"]))),
    )


def test_new_rows_are_read_as_training_was(trained, save):
    frame, dataset, schema = trained
    new = frame.iloc[dataset.train.rows, ::-1].rename(columns=str.upper).assign(extra=1)
    new["CITY"] = new["CITY"].str.upper()
    for source in (new, save(new.to_csv(index=False, sep=";", decimal=",").encode("utf-16"))):
        read = schema.read(source)
        pd.testing.assert_frame_equal(read.X, dataset.train.X)
        assert not read.findings
        assert read.table.names == [*frame.columns[::-1], "extra"]


def test_one_new_row_with_surprises(trained, save):
    read = trained[2].read(save("length,income,age,city,joined\n5000,,old,Oslo,01/02/2021\n"))
    assert read.X.loc[0, ["length", "city", "joined"]].tolist() == [
        5000,
        "Oslo",
        pd.Timestamp("2021-02-01"),
    ]
    assert {(f.code, *f.columns) for f in read.findings} == {
        ("out-of-range", "length"),
        ("empty-column", "income"),
        ("empty-column", "age"),
        ("unreadable-cells", "age"),
        ("unseen-category", "city"),
    }


def test_sparse_new_rows_all_come_back(trained, save):
    lines = ["length,income,age,city,joined", "n/a,?,none,,", "1,2,3,Köln,", ",,,Oslo,", "7,,,,"]
    assert len(trained[2].read(save("\n".join(lines))).X) == 4


def test_missing_columns_are_named(trained):
    frame, _, schema = trained
    with pytest.raises(InputError, match=r"'income', 'age'. Did you mean 'incme'"):
        schema.read(frame.drop(columns="age").rename(columns={"income": "incme"}))


def test_files_without_a_header_are_matched_by_position(save):
    lines = [f"{'ab'[n % 2]}\tnote {n * n}, in a few words" for n in range(40)]
    schema = prepare(save("\n".join(lines)), Options(target="first")).design.schema
    for text in (
        "a\tHello, you\nb\tBye, now\n",
        "Hello, you\nBye, now\n",
        'column_2\n"Hello, you"\n"Bye, now"',
    ):
        assert schema.read(save(text)).X["column_2"].tolist() == ["Hello, you", "Bye, now"]
    with pytest.raises(InputError, match="same columns"):
        schema.read(np.eye(3))


@pytest.mark.filterwarnings("ignore:Found unknown categories")
def test_typed_rows_survive_parquet_and_feed_skrub(healthy, tmp_path):
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from skrub import TableVectorizer

    frame = healthy(100).assign(note=[f"a few words on {n}" if n % 9 else None for n in range(100)])
    dataset = prepare(frame, Options(target="y"))
    assert set(dataset.design.kinds.values()) == {"number", "category", "text", "date"}
    dataset.train.X.to_parquet(tmp_path / "X")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "X"), dataset.train.X)
    model = make_pipeline(TableVectorizer(), SimpleImputer(), StandardScaler(), Ridge())
    model.fit(dataset.train.X, dataset.train.y)
    for change in ({"city": "Oslo"}, dict.fromkeys(frame)):
        new = dataset.design.schema.read(frame[:1].assign(**change))
        assert np.isfinite(model.predict(new.X)).all()


def test_points_beside_whole_hundreds_could_separate_thousands(save):
    assert (
        learn_columns(read_table(save("x\tn\n1.200\t1\n6.290\t1\n")), Spelling())[1]["x"][0] == 1.2
    )
    with pytest.raises(InputError, match="--decimal"):
        learn_columns(read_table(save("x\tn\n1.200\t1\n629\t1\n")), Spelling())


@pytest.mark.parametrize(
    ("trained_on", "given", "read"),
    [
        (["01234", "90210"], [1234, 90210], ["01234", "90210"]),
        (["False", "True"], [0, 1], ["False", "True"]),
        (["no", "yes"], [False, True], ["no", "yes"]),
        (["1.125", "other"], ["1.1250", "1.126"], ["1.125", "1.126"]),
        (
            ["L'Aquila", "Saint-Denis"],
            ["L\u2019Aquila", "Saint\u2013Denis"],
            ["L'Aquila", "Saint-Denis"],
        ),
    ],
)
def test_labels_survive_another_program(trained_on, given, read):
    columns, _ = learn_columns(read_table({"x": trained_on * 9}), Spelling())
    assert typed_frame(columns, read_table({"x": given}))["x"].tolist() == read


def test_fractions_are_not_taken_for_the_percentages_of_training(healthy):
    frame = healthy(100)
    schema = prepare(
        frame.assign(age=frame["age"].map("{}%".format)), Options(target="y")
    ).design.schema
    for cell, read in (("0.5%", 0.5), (31, 31), (0, 0)):
        assert schema.read(frame.assign(age=cell)).X["age"][0] == read
    with pytest.raises(InputError, match="could mean 12% or"):
        schema.read(frame.assign(age=frame["age"] / 100))
