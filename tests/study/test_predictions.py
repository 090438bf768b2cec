import numpy as np
import openpyxl
import pandas as pd
import pytest

import foldwise as fw
from foldwise.table import write_table
from tests.study.tables import numbers

ANSWERS = ["prediction", "probability_no", "probability_yes"]


def study_of(data, folder, target="y", **options):
    return fw.Study.create(folder / "study", data, target, folds=2, **options).search("linear")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    frame = numbers().assign(ticket=[f"T{i}" for i in range(100)])
    return study_of(frame, tmp_path_factory.mktemp("keyed"))


@pytest.mark.parametrize(
    "keys",
    [["007", "8", "9"], ["=1+1", "NA", "b"], ["12345678901234567891", "2", "3"], [30, None, 10]],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_files_identifiers_come_back_as_written(keyed, tmp_path, keys, suffix):
    new, file = numbers(3).assign(Ticket=pd.array(keys), other=1), tmp_path / f"new.{suffix}"
    new.to_csv(file, index=False) if suffix == "csv" else write_table(new, file)
    predicted = keyed.predict(file)
    assert list(predicted) == ["ticket", *ANSWERS]
    pd.testing.assert_frame_equal(predicted[ANSWERS], keyed.predict(new))
    write_table(predicted, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [cell.value or None for cell in cells] == keys
    assert "f" not in {cell.data_type for cell in cells}


def test_a_key_may_be_absent_or_new(keyed, tmp_path):
    numbers(3).to_csv(file := tmp_path / "new.csv", index=False)
    assert list(keyed.predict(file)) == ANSWERS
    numbers(3).assign(order_id=[5, 6, 7]).to_csv(file, index=False)
    assert list(keyed.predict(file).order_id) == [5, 6, 7]


def test_the_time_is_a_key_and_no_key_hides_an_answer(tmp_path):
    days = pd.date_range("2020-01-01", periods=100, unit="us")
    frame = numbers().assign(day=days, prediction=[f"P{i}" for i in range(100)])
    frame.to_parquet(file := tmp_path / "all.parquet")
    predicted = study_of(file, tmp_path, time="day").predict(file)
    assert list(predicted) == ["day", "prediction_2", *ANSWERS]
    assert list(predicted.day) == list(days) and set(predicted.prediction) == {"no", "yes"}


def test_keys_are_found_by_position_without_a_header(tmp_path):
    frame, file = numbers().assign(row=np.arange(100))[["y", "row", "a", "b"]], tmp_path / "a.csv"
    frame.to_csv(file, index=False, header=False)
    study = study_of(file, tmp_path, "first", header=False)
    for columns in (["y", "row", "a", "b"], ["row", "a", "b"]):
        frame[columns].to_csv(file, index=False, header=False)
        assert list(study.predict(file).column_2) == list(range(100))
    frame[["a", "b"]].to_csv(file, index=False, header=False)
    assert list(study.predict(file)) == ANSWERS
