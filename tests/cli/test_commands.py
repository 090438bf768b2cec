import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from foldwise.cli import main
from tests.study.tables import numbers

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
FOLDWISE = [sys.executable, "-m", "foldwise"]
RUN = "run data.csv --target y --folds 3 --models linear"
OWN = """
import pathlib, time
from sklearn.svm import SVC

class Slow(SVC):
    def fit(self, X, y):
        print("fitting")
        while self.C == 9 and not pathlib.Path("go").exists():
            pathlib.Path("waiting").touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds data.csv, and return what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FOLDWISE_DEBUG", raising=False)
    frame = numbers()
    frame.assign(y=frame.y.replace("yes", "=1+1")).to_csv("data.csv", index=False)

    def call(line, status=0):
        with pytest.raises(SystemExit) as exit:
            main(line.split())
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return call


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("foldwise.cli.commands._write_report", lambda study: None)


def test_from_a_file_to_predictions(call):
    ran = call(f"{RUN} --json")
    assert ran["test"] is None and ran["winner"]["model"] == "linear"
    assert ran["interval"][0] < ran["estimate"] < ran["interval"][1] and ran["baseline"] == 0.5
    checked = call("check data.csv --target y --folds 3 --json")
    assert all(ran[key] == checked[key] for key in ("data", "task", "metric", "folds"))
    assert call("show data-study --json") == ran
    page = Path("data-study/report.html")
    sealed = page.read_text()
    assert "foldwise run data.csv --target y --folds 3 --models linear" in sealed
    assert call("test data-study --json")["test"]["opened"] == 1 and page.read_text() != sealed
    page.unlink()
    assert call("report data-study").strip() == str(page) and page.exists()
    assert "Test score" in call("show data-study")
    assert "100 predictions" in call("predict data-study data.csv --out out.csv")
    assert set(pd.read_csv("out.csv").prediction) == {"'=1+1", "no"}
    assert call("predict data-study data.csv") == Path("out.csv").read_text()
    assert call("predict data-study data.csv --out out.xlsx --json")["rows"] == 100
    assert "would overwrite" in call("predict data-study data.csv --out ./data.csv", 2)
    assert "Name a file" in call("predict data-study data.csv --json", 2)


def test_the_example_runs_cleanly(tmp_path):
    command = [*FOLDWISE, "run", EXAMPLE, "--target", "diagnosis", "--test", "--folds", "3"]
    done = subprocess.run([*command, "--jobs", "1"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(" ± ") >= 6 and "Positive label: 'malignant'" in done.stdout
    assert "saved by sharing" in done.stdout and "Test score: 0.9" in done.stdout


def test_check_writes_nothing_and_prints_no_control_codes(call, tmp_path):
    Path("odd.csv").write_text(Path("data.csv").read_text().replace("a,", "a\x1b[2J,", 1))
    out = call("check odd.csv --target y --drop b --drop c")
    assert "\x1b" not in out and out.count("dropped") == 2
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data.csv", "odd.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run data.csv --target yy", "Did you mean 'y'"),
        ("run date.csv --target y", "Did you mean 'data.csv'"),
        ("run data.csv", "Missing option"),
        ("run data.csv --target y --models svn", "Did you mean 'svm'"),
        ("run data.csv --target y --budget -3", "--budget is a positive"),
        ("run data.csv --target y --folds many", "--folds"),
        ("run data.csv --target y --config none.toml", "none.toml cannot be read"),
        ("run data.csv --target y --out .", "holds other files"),
        ("run data.csv --target y --scheduler nonsense://here", "cannot connect"),
        ("show nowhere", "There is no study"),
        ("predict data.csv data.csv", "is a file"),
    ],
)
def test_wrong_input_exits_with_2_and_writes_nothing(call, line, message, tmp_path):
    error = call(line, 2)
    assert message in error and "Traceback" not in error
    assert [file.name for file in tmp_path.iterdir()] == ["data.csv"]


def test_anything_else_exits_with_1(call, monkeypatch):
    monkeypatch.setattr("foldwise.table.prepare", lambda *_: 1 / 0)
    assert call("check data.csv --target y", 1).startswith("error: ZeroDivisionError")


def test_help_imports_no_heavy_library(call):
    assert call("--version").startswith("foldwise 0.") and "--no-header" in call("run --help")
    command = [sys.executable, "-X", "importtime", *FOLDWISE[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout and "numpy" not in done.stderr and " rich" not in done.stderr


def test_ctrl_c_then_resuming_with_a_module_beside_the_config(call, tmp_path):
    (tmp_path / "mine").mkdir()
    Path("mine/own.py").write_text(OWN)
    Path("mine/own.toml").write_text('estimator = "own.Slow"\ngrid = { C = [1, 9] }')
    line = "run data.csv --target y --folds 3 --config mine/own.toml --json --jobs"
    # A child inherits an ignored SIGINT, which is what a shell gives its background jobs.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*FOLDWISE, *line.split(), "1"], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    while not Path("waiting").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    error = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "Traceback" not in error
    assert "Best so far" in error and "(C=1)" in error and "resume" in error
    Path("go").touch()
    resumed = json.loads(subprocess.check_output([*FOLDWISE, *line.split(), "2"]))
    assert resumed["fits"]["restored"] == 1 and resumed["candidates"] == 2
    assert len(call("predict data-study data.csv").splitlines()) == 101


def test_a_cluster_gives_the_same_result(call, no_report):
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as cluster:
        there = call(f"{RUN} --json --out there --scheduler {cluster.scheduler_address}")
        assert cluster.workers[0].state.executed_count > 0
    assert there == call(f"{RUN} --json --out here")


def test_testing_twice_says_so_and_nothing_invites_a_second_opening(call, no_report, capsys):
    assert "Next: foldwise test data-study" in call(RUN)
    first = call("test data-study")
    assert "Test score" in first and "best settings" not in first
    assert "Next: foldwise predict" in first
    with pytest.raises(SystemExit):
        main(["test", "data-study"])
    again = capsys.readouterr()
    assert again.out == first and "recorded result" in again.err
    assert "Next: foldwise predict" in call(RUN.replace("linear", "neighbors"))


def test_a_wrong_folder_is_answered_with_the_studies_nearby(call, no_report):
    call(RUN)
    for wrong in ("test study", "show .", "predict data.csv data-study"):
        assert "Did you mean 'data-study'?" in call(wrong, status=2)
    assert "'data.csv' is a file" in call("test data.csv", status=2)
    assert "foldwise run DATA" in call("test nowhere/study", status=2)
