import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import foldwise as fw
from foldwise.errors import InputError
from tests.study.tables import numbers

HERE = Path(__file__).parent
BEST, TESTED = 0.826058201058201, 0.8686868686868686


def test_a_version_1_study_still_opens_and_predicts(tmp_path):
    study = fw.Study.open(shutil.copytree(HERE / "version_1", tmp_path / "moved"))
    shown = study.to_dict()
    assert shown["best_score"] == pytest.approx(BEST) and shown["candidates"] == 14
    assert (study.test().score, study.test().opened) == (pytest.approx(TESTED), 1)
    assert (study.predict(numbers()).prediction == numbers().y).mean() > 0.7
    again = fw.Study.create(study.path, numbers(), "y", folds=3).search("neighbors")
    assert again.verdict().n_candidates > 14


def test_a_newer_format_is_refused(searched):
    with closing(sqlite3.connect(searched.path / "study.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    for use in (fw.Study.open, lambda path: fw.Study.create(path, numbers(), "y", folds=3)):
        with pytest.raises(InputError, match=r"format 2.*upgrade foldwise"):
            use(searched.path)


def test_other_folders_are_left_alone(tmp_path):
    (tmp_path / "train.parquet").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        fw.Study.create(tmp_path, numbers(), "y")
    with pytest.raises(InputError, match="Cannot use the study folder"):
        fw.Study.create(tmp_path / "train.parquet", numbers(), "y")
    with pytest.raises(InputError, match="There is no study"):
        fw.Study.open(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["study.sqlite", "train.parquet"])
@pytest.mark.parametrize("content", [b"", b"rubbish" * 100])
def test_damage_is_named(searched, name, content):
    (searched.path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} .* damaged"):
        fw.Study.open(searched.path).verdict()
    with pytest.raises(InputError, match=f"{name} .* damaged"):
        fw.Study.create(searched.path, numbers(), "y", folds=3)


@pytest.mark.parametrize("cause", ["upgrade", "damage", "loss"])
def test_the_model_is_refitted_from_its_parameters(searched, cause, monkeypatch):
    expected, file = searched.predict(numbers()), searched.path / "model.pkl"
    if cause == "upgrade":
        monkeypatch.setattr("foldwise.study.storage.winner.version", lambda name: "99")
        monkeypatch.delattr("pickle.loads")
    elif cause == "damage":
        file.write_bytes(file.read_bytes()[:-9])
    else:
        file.unlink()
    pd.testing.assert_frame_equal(fw.Study.open(searched.path).predict(numbers()), expected)
    assert file.read_bytes().endswith(b".")


def drive(task, folder):
    numbers(60).to_csv(folder / "data.csv", index=False)
    return json.loads(
        subprocess.check_output([sys.executable, HERE / "hazards.py", task], cwd=folder)
    )


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    expected, resumed = drive("kills", tmp_path)
    assert len(resumed) > 10 and expected["test"]["opened"] == 1
    assert all(each == expected for each in resumed)


def test_two_processes_share_a_study(tmp_path):
    expected, together = drive("together", tmp_path)
    assert together == expected and len(expected["leaderboard"]) == 2
