"""Nothing of the user's is written over, and a destination stays what it was."""

import os
import pty
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import foldwise as fw
from foldwise._output import replacing
from foldwise.cli.destination import require_free
from foldwise.table import write_table
from tests.reference import table
from tests.study.tables import numbers


def write(path, text="new"):
    with replacing(path) as partial:
        partial.write_text(text)


def test_a_file_keeps_its_mode_and_its_other_names(tmp_path):
    (file := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    write(link)
    assert (link.is_symlink(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (
        True,
        "new",
        0o600,
    )
    (twin := tmp_path / "twin").hardlink_to(file)
    write(twin, "x")
    assert file.read_text() == "x"


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert (pipe.is_fifo(), reader.read()) == (True, "new")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(file) as partial:
        partial.write_text("new")
        raise ZeroDivisionError
    assert (file.read_text(), os.listdir(tmp_path)) == ("old", ["file"])


@pytest.mark.parametrize("by_name", [False, True])
def test_control_characters_do_not_reach_a_terminal(by_name, monkeypatch):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        write_table(pd.DataFrame({"a\x07": ["b\x1b[2J"]}), os.ttyname(terminal) if by_name else "-")
        stream.flush()
        assert shown.readline() + shown.readline() == b"a\\x07\r\nb\\x1b[2J\r\n"


def test_a_printed_study_spells_out_control_characters(tmp_path):
    rows = numbers().assign(y=lambda frame: frame.y + "\x1b[2Jx")
    study = fw.Study.create(tmp_path, rows, "y", folds=3).search("linear", n_jobs=1)
    assert "\\x1b" in (text := f"{study}{study.test()}") and "\x1b" not in text


@pytest.mark.parametrize(
    "script", ["", "CREATE TABLE t (a)", "CREATE TABLE t (a); PRAGMA user_version = 1"]
)
def test_a_folder_with_anothers_database_is_left_alone(script, tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as database:
        database.executescript(script)
    numbers().to_parquet(data := tmp_path / "train.parquet")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(fw.InputError, match="holds other files and no study"):
        fw.Study.create(tmp_path, data, "y")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_store_leaves_anothers_database_alone(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "evaluations.sqlite")) as database:
        database.execute("CREATE TABLE t (a)")
    before = file.read_bytes()
    with pytest.raises(fw.InputError, match="another program's database"):
        fw.cross_val_score(Ridge(), *table("regression"), store=tmp_path)
    assert file.read_bytes() == before


def test_predictions_replace_only_what_is_not_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers().to_csv("train.csv", index=False)
    numbers()[:9].drop(columns="y").to_csv("new.csv", index=False)
    study = fw.Study.create("s", "train.csv", "y", folds=3).search("linear", n_jobs=1)
    os.link("s/model.pkl", "linked.pkl")
    os.symlink("s/store", "store")
    for out in ["train.csv", "new.csv", "linked.pkl", "s/sealed.parquet", "store/new.csv"]:
        with pytest.raises(fw.InputError, match="would overwrite the data or the study"):
            require_free(out, "-", study)
    shutil.copy(__file__, "notes.txt")
    for out in ["s/out.csv", "s/out.csv", "notes.txt"]:
        require_free(out, "new.csv", study)
        write_table(study.predict("new.csv"), out)
    with open("log", "a") as log:
        print("kept", file=log, flush=True)
        command = ["predict", "s", "new.csv", "--out", "/dev/stdout"]
        subprocess.run([sys.executable, "-m", "foldwise", *command], stdout=log, check=True)
    assert (tmp_path / "log").read_text().startswith("kept\nprediction,")
