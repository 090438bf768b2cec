"""Worker processes: real ones, which hang, die and are interrupted."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import joblib
import numpy as np
import psutil
import pytest
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise._identity import loops_over_openmp
from foldwise._sklearn import openmp_threads
from foldwise.engine.executors import local, process, thread
from foldwise.shortcuts import Shortcut, register
from tests.engine.faults import Faulty, misbehave
from tests.reference import same_search, table

X, y = table("regression")


def scores(search):
    return search.cv_results_["mean_test_score"]


@pytest.mark.filterwarnings("ignore:One or more")
@pytest.mark.parametrize(
    ("fault", "options", "cause"),
    [
        ("hang", {"fit_timeout": 1}, "fit_timeout=1"),
        ("exit", {"n_jobs": 2}, "exited with code 7"),
        ("segfault", {"n_jobs": 2}, "SIGSEGV"),
    ],
)
def test_one_bad_candidate_fails_alone(fault, options, cause):
    search = fw.GridSearchCV(
        Faulty(), {"fault": [None, fault, 0.0]}, cv=[(np.arange(60), np.arange(60, 90))], **options
    )
    with pytest.warns(FitFailedWarning, match=f"(?s)1 fits failed out of a total of 3.*{cause}"):
        search.fit(X, y)
    assert np.isnan(scores(search)).tolist() == [False, True, False]


class NeedsRow(Faulty):
    """Misbehaves only in the fold that holds out row 40."""

    def fit(self, X, y):
        misbehave(None if 40 in X[:, 0] else self.fault)
        self.mean_ = np.mean(y)
        return self


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fault", "options"), [("exit", {"n_jobs": 2}), ("hang", {"fit_timeout": 0.5})]
)
def test_one_bad_fold_among_many_quick_ones_fails_alone(fault, options):
    rows, arguments = np.arange(90.0)[:, None], {"cv": 90, "scoring": "neg_mean_squared_error"}
    expected = fw.cross_val_score(NeedsRow(), rows, y, **arguments)
    expected[40] = np.nan
    np.testing.assert_array_equal(
        fw.cross_val_score(NeedsRow(fault), rows, y, **arguments, **options), expected
    )


class Fragile(Faulty):
    pass


class SharedFit(Shortcut):
    estimators, shares = (Fragile,), "everything"

    def varies(self, estimator):
        return ["fault"]

    def answer(self, estimators, data):
        for estimator in estimators:
            misbehave(estimator.fault)
        yield from ()


@pytest.mark.filterwarnings("ignore")
def test_the_others_in_a_shared_fit_keep_their_scores():
    register(SharedFit)
    search = fw.GridSearchCV(
        Fragile(), {"fault": [None, "exit", 0.0]}, cv=[(np.arange(60), np.arange(60, 90))], n_jobs=2
    )
    assert np.isnan(scores(search.fit(X, y))).tolist() == [False, True, False]


@pytest.mark.filterwarnings("ignore")
def test_a_hanging_step_fails_all_below_it_and_is_not_tried_again(tmp_path):
    grid = {"faulty__fault": ["hang", None], "ridge__alpha": [1, 2, 3]}
    search = fw.GridSearchCV(
        make_pipeline(Faulty(), Ridge()), grid, cv=2, fit_timeout=0.5, n_jobs=2, store=tmp_path
    )
    assert np.isnan(scores(search.fit(X, y))).tolist() == [True] * 3 + [False] * 3
    assert search.fit(X, y).sharing_.restored == 12
    assert search.set_params(fit_timeout=0.6).fit(X, y).sharing_.restored == 6


def test_a_worker_killed_from_outside_costs_no_score():
    def kill_a_worker():
        time.sleep(0.5)
        psutil.Process(pids.pop()).kill()

    pids = {
        model.pid_
        for model in fw.cross_validate(Faulty(), X, y, fit_timeout=60, return_estimator=True)[
            "estimator"
        ]
    }
    threading.Thread(target=kill_a_worker).start()
    assert np.isfinite(fw.cross_val_score(Faulty(0.4), X, y, cv=3, fit_timeout=60)).all()
    assert not pids


def test_errors_warnings_and_configuration_cross_over():
    with pytest.raises(ZeroDivisionError, match="as asked"):
        fw.cross_val_score(Faulty("raise"), X, y, n_jobs=2, error_score="raise")
    with pytest.raises(TimeoutError, match="fit_timeout"):
        fw.cross_val_score(Faulty("hang"), X, y, fit_timeout=0.2, error_score="raise")
    with config_context(working_memory=7), pytest.warns(RuntimeWarning, match="5 times"):
        models = fw.cross_validate(Faulty("warn"), X, y, n_jobs=2, return_estimator=True)[
            "estimator"
        ]
    assert all(
        model.pid_ != os.getpid() and model.config_["working_memory"] == 7 for model in models
    )
    assert all(model.threads_ <= max(1, joblib.cpu_count() // 2) for model in models)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(ValueError, match="All the 5 fits failed"),
    ):
        fw.cross_val_score(Faulty("warn"), X, y, n_jobs=2)


def test_what_cannot_be_pickled_is_explained():
    with pytest.raises(ValueError, match="cannot be sent to a worker"):
        fw.cross_val_score(Faulty(), X, y, n_jobs=2, scoring=lambda *_, lock=threading.Lock(): 0)  # noqa: B008


def test_workers_start_only_when_they_pay(monkeypatch):
    process.dismiss_idle()
    monkeypatch.setattr(local, "_WORTH_STARTING", 600)
    same_search(Ridge(), {"alpha": [1, 2]}, X, y, options={"n_jobs": 2}, shares=True)
    assert not process.idle_count()
    fw.cross_val_score(Faulty(), X, y, n_jobs=2)
    monkeypatch.setattr(local, "_WORTH_WAKING", 0)
    big = table("regression", n=2000)
    same_search(
        MLPRegressor(max_iter=5, random_state=0),
        {"alpha": [1, 2, 3]},
        *big,
        options={"n_jobs": 3},
        shares=False,
    )
    assert process.idle_count() >= 2


def test_large_arrays_are_mapped():
    def is_mapped(model, X, y):
        return any("foldwise-" in region.path for region in psutil.Process().memory_maps())

    assert fw.cross_val_score(
        Faulty(), *table("regression", n=5000), scoring=is_mapped, n_jobs=2
    ).all()


@pytest.mark.parametrize("timeout", [None, 0.5])
@pytest.mark.filterwarnings("ignore")
def test_an_active_joblib_backend_is_honoured(timeout):
    def here(model, X, y):
        return model.pid_ == os.getpid()

    with joblib.parallel_config(backend="threading", n_jobs=2):
        if timeout:
            search = fw.GridSearchCV(
                Faulty(), {"fault": [None, "hang"]}, cv=2, fit_timeout=timeout
            ).fit(X, y)
            assert np.isnan(scores(search)).tolist() == [False, True]
        else:
            assert fw.cross_val_score(Faulty(), X, y, scoring=here).all()
            same_search(Ridge(), {"alpha": [1, 2]}, X, y, shares=True)


SCRIPT = """
import sys, numpy as np, foldwise as fw
from sklearn.svm import SVC
X = np.random.default_rng(0).normal(size=(900, 2))
# The second candidate spends minutes inside libsvm.
grid = [{"C": [1]}, {"kernel": ["linear"], "C": [1e12]}]
options = {"n_jobs": int(sys.argv[1]), "store": sys.argv[2] or None, "verbose": 2}
search = fw.GridSearchCV(SVC(), grid, cv=2, **options)
try:
    search.fit(X * [1, 1000], X[:, 0] ** 2 > 0.5)
finally:
    print("kept", search.cv_results_["n_folds"].sum())
"""


@pytest.mark.parametrize(
    ("n_jobs", "stop"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGKILL)]
)
def test_stopping_leaves_no_worker_and_loses_nothing(n_jobs, stop, tmp_path):
    command = [sys.executable, "-u", "-c", SCRIPT, str(n_jobs), "store" if n_jobs > 1 else ""]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            for _ in range(1 + n_jobs):
                line = run.stdout.readline()
            assert "END" in line
            workers = psutil.Process(run.pid).children()
            run.send_signal(stop)
            out, err = run.communicate(timeout=30)
        finally:
            run.kill()
    assert len(workers) == n_jobs - 1
    _, alive = psutil.wait_procs(workers, timeout=0 if stop == signal.SIGINT else 5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    if stop == signal.SIGINT:
        assert f"kept {n_jobs}" in out
        assert "Best so far" in err
        assert "resume" in err
    if n_jobs > 1:
        command[3] = SCRIPT.replace("grid, cv", "grid[0], cv").replace(
            'cv_results_["n_folds"].sum()', "sharing_.restored"
        )
        assert (
            "kept 2" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        )


def test_boosting_on_several_threads_stays_in_the_main_one():
    boosting = make_pipeline(HistGradientBoostingRegressor())
    assert thread.suits_a_thread(make_pipeline(Ridge()))
    assert thread.suits_a_thread(boosting, threads=1)
    assert thread.suits_a_thread(boosting) == (openmp_threads() == 1)
    assert loops_over_openmp(boosting)
