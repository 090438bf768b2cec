import openpyxl
import pandas as pd
import pytest

from foldwise.errors import InputError
from foldwise.table import write_table

TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1", "-1", "-2.5e3", "fine"]
FRAME = pd.DataFrame({"=label": TEXTS, "prediction": -1.5})


@pytest.mark.parametrize(("name", "sep"), [("a.csv", ","), ("a.TSV", "\t"), ("a.csv.gz", ",")])
def test_text_cannot_become_a_formula_and_numbers_stay(name, sep, tmp_path):
    write_table(FRAME.astype({"=label": "category"}), tmp_path / name)
    back = pd.read_csv(tmp_path / name, sep=sep)
    assert back["'=label"].tolist() == [f"'{text}" for text in TEXTS[:5]] + TEXTS[5:]
    assert (back["prediction"] == -1.5).all()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_excel_and_parquet_keep_text_unchanged(tmp_path):
    write_table(FRAME, tmp_path / "a.XLSX")
    with (tmp_path / "a.XLSX").open("rb") as stream:
        sheet = openpyxl.load_workbook(stream).active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=label", *TEXTS]]
    assert sheet["B2"].value == -1.5
    write_table(FRAME, tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), FRAME)


def test_standard_output(capsys):
    write_table(FRAME[:1], "-")
    assert capsys.readouterr().out.splitlines() == ["'=label,prediction", "'=1+1,-1.5"]


@pytest.mark.parametrize("name", ["nowhere/a.csv", "a.xls"])
def test_bad_destinations_are_refused(name, tmp_path):
    with pytest.raises(InputError, match="--out"):
        write_table(FRAME, tmp_path / name)
    assert not list(tmp_path.iterdir())
