"""Workers and stores never give the score of other code, or of other state, than the caller's."""

import importlib
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import foldwise as fw
from foldwise.engine.code.fingerprint import Fingerprinter
from foldwise.engine.code.proof import CodeReader, OtherCode, Proof
from tests.reference import table

X, y = table("regression")
X = pd.DataFrame(X).add_prefix("x")
FEATURES = """
import functools, os, threading, typing
from numpy.random import randint
from sklearn.base import BaseEstimator
from . import settings
COLUMN, LIMIT = 0, 0
LOCK, LOCAL = threading.Lock(), threading.local()
class Zero(typing.NamedTuple):
    value: int = 0
@functools.singledispatch
def same(value):
    return value
@functools.cache
def cached():
    return 0
def helper():
    with LOCK:
        found = os.path.exists(settings.__file__)
        return same(Zero().value) + getattr(LOCAL, "shift", 0) + cached() + randint(found)
class Pick(BaseEstimator):
    SHIFT = 0
    def fit(self, X, y):
        return self
    def transform(self, X):
        shift = self.SHIFT + helper() + settings.SHIFT + int(os.environ.get("PICK_SHIFT", 0))
        return X.iloc[:, [COLUMN + shift]].assign(high=X.eval("x5 > @LIMIT"))
def late(X):
    from .settings import SHIFT
    return X.iloc[:, [SHIFT]]
"""
CHANGES = {
    "global": lambda features, patch: patch.setattr(features, "COLUMN", 1),
    "in a string": lambda features, patch: patch.setattr(features, "LIMIT", 1),
    "class attribute": lambda features, patch: patch.setattr(features.Pick, "SHIFT", 1),
    "function": lambda features, patch: patch.setattr(features, "helper", lambda: 1),
    "other module": lambda features, patch: patch.setattr(features.settings, "SHIFT", 1),
    "environment": lambda features, patch: patch.setenv("PICK_SHIFT", "1"),
}


@pytest.fixture
def features(tmp_path, monkeypatch):
    (package := tmp_path / "own_package").mkdir()
    for name, text in {"__init__": "", "settings": "SHIFT = 0", "features": FEATURES}.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_package.features")
    for name in [name for name in sys.modules if name.startswith("own_package")]:
        del sys.modules[name]


def assert_plain_scores(model, **options):
    expected = cross_val_score(model, X, y, cv=2)
    np.testing.assert_allclose(fw.cross_val_score(model, X, y, cv=2, **options), expected)
    return expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", CHANGES)
def test_workers_and_the_store_follow_a_change_at_run_time(change, features, monkeypatch, tmp_path):
    model, options = make_pipeline(features.Pick(), Ridge()), {"store": tmp_path / "store"}
    before = assert_plain_scores(model, fit_timeout=60, **options)
    CHANGES[change](features, monkeypatch)
    after = assert_plain_scores(model, fit_timeout=60, **options)
    assert fw.GridSearchCV(model, {}, cv=2, **options).fit(X, y).best_score_ == pytest.approx(
        after.mean()
    )
    assert fw.GridSearchCV(model, {}, cv=2, **options).fit(X, y).sharing_.restored == 2
    assert not np.allclose(before, after)


def test_workers_run_the_imported_code_and_leave_its_classes_alone(features, tmp_path):
    (tmp_path / "own_package/features.py").write_text(FEATURES.replace("= 0, 0", "= 2, 0"))
    model, method = make_pipeline(features.Pick(), Ridge()), features.Pick.transform
    result = fw.cross_validate(model, X, y, cv=2, n_jobs=2, return_estimator=True)
    np.testing.assert_allclose(result["test_score"], cross_val_score(model, X, y, cv=2))
    assert features.Pick.transform is method


def test_a_cluster_gets_the_callers_state(features):
    features.COLUMN = 1
    settings = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=1, threads_per_worker=2, **settings) as client:
        assert_plain_scores(make_pipeline(features.Pick(), Ridge()), client=client)


def test_what_cannot_be_sent_runs_here(features):
    features.settings.SHIFT = 1
    with pytest.warns(UserWarning, match=r"own_package.settings.SHIFT, so the fits run here"):
        assert_plain_scores(make_pipeline(FunctionTransformer(features.late), Ridge()), n_jobs=2)


def test_a_threads_own_setting_keeps_the_fits_in_that_thread(features):
    features.LOCAL.shift = 1
    with pytest.warns(UserWarning, match="so the fits run here"):
        assert_plain_scores(make_pipeline(features.Pick(), Ridge()), n_jobs=2)


def test_a_module_that_only_a_string_names_is_proved_too(features):
    def pick(X):
        return X.iloc[:, [importlib.import_module("own_package.settings").SHIFT]]

    features.settings.SHIFT = 1
    with pytest.warns(UserWarning, match="so the fits run here"):
        assert_plain_scores(make_pipeline(FunctionTransformer(pick), Ridge()), fit_timeout=60)


def test_a_script_sends_the_globals_that_its_strings_name():
    code = "def add(X): return X[['x0']].assign(high=X.eval(f'x5 > @{NAME}'))"
    exec(code, script := {"__name__": "__main__", "NAME": "LIMIT", "LIMIT": 0.5})
    assert_plain_scores(make_pipeline(FunctionTransformer(script["add"]), Ridge()), fit_timeout=60)


def test_a_worker_with_another_library_version_fails_the_proof():
    Proof({}, {"numpy": np.__version__}, "another process").check(CodeReader())
    with pytest.raises(OtherCode, match="version of numpy"):
        Proof({}, {"numpy": "0.1"}, "another process").check(CodeReader())


@pytest.mark.filterwarnings("ignore:registration of accessor")
@pytest.mark.parametrize(
    "source",
    [
        "LIMIT = {}\ndef value(X): return X.eval('a > @LIMIT')",
        "LIMIT = {}\ndef value(X): return globals()['LIMIT']",
        "import enum\nclass value(enum.Enum):\n A = 0\n def size(self): return {}",
        "class Meta(type):\n def size(cls): return {}\nclass value(metaclass=Meta): pass",
        "import typing\nclass value:\n size: typing.Annotated[int, {}]",
        "import pandas\nvalue = pandas.DataFrame([0])\nvalue.attrs['size'] = {}",
        "import pandas\n@pandas.api.extensions.register_dataframe_accessor('own_accessor')\n"
        "class Own:\n size = {}\ndef value(X): return X.own_accessor.size",
    ],
)
def test_a_fingerprint_sees_more_than_plain_globals(source):
    def digest(number):
        exec(source.format(number), script := {"__name__": "__main__"})
        return Fingerprinter().of(script["value"])

    assert digest(1) == digest(1) != digest(2)


def reading(path):
    """Return a step whose column is chosen by a file, which no fingerprint sees."""
    name = str(path)

    def pick(X):
        with open(name) as file:
            return X.iloc[:, [int(file.read())]]

    return FunctionTransformer(pick)


def test_each_runs_results_are_spot_checked(tmp_path):
    model = make_pipeline(reading(file := tmp_path / "column"), Ridge())

    def search(column, alphas):
        file.write_text(str(column))
        grid = {"ridge__alpha": alphas}
        ours = fw.GridSearchCV(model, grid, cv=2, store=tmp_path / "store").fit(X, y)
        plain = fw.GridSearchCV(model, grid, cv=2).fit(X, y)
        np.testing.assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, plain)))
        return ours.sharing_.restored

    runs = [(0, [1]), (0, [1]), (1, [2]), (1, [1, 2]), (1, [1, 2]), (0, [1, 2])]
    assert [search(*run) for run in runs] == [0, 2, 0, 2, 4, 0]


def test_an_unseeded_model_still_resumes(tmp_path):
    (file := tmp_path / "column").write_text("0")
    model = make_pipeline(reading(file), RandomForestRegressor(20))
    search = fw.GridSearchCV(model, {}, cv=2, store=tmp_path / "store", refit=False)
    np.random.seed(0)  # noqa: NPY002
    assert [search.fit(X, y).sharing_.restored for _ in range(3)] == [0, 2, 2]


@pytest.mark.filterwarnings("ignore:Scoring failed")
@pytest.mark.parametrize("rows", [30, 60])
def test_a_scorers_failure_is_not_stored(rows, tmp_path):
    (flag := tmp_path / "flag").touch()

    def scorer(model, X, y):
        if len(X) == rows and flag.exists():
            raise MemoryError
        return model.score(X, y)

    options = {"store": tmp_path / "store", "error_score": 0, "return_train_score": True}
    fw.cross_validate(Ridge(), X, y, cv=3, scoring=scorer, **options)
    flag.unlink()
    result = fw.cross_validate(Ridge(), X, y, cv=3, scoring=scorer, **options)
    assert result["test_score"].all() and result["train_score"].all()


def timed_search():
    fw.cross_val_score(Ridge(), X, y, cv=2, fit_timeout=60)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_and_its_parent_can_both_search():
    timed_search()
    (child := multiprocessing.get_context("fork").Process(target=timed_search)).start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    timed_search()


OVERLAP = """
import threading, warnings
from threadpoolctl import threadpool_info
from foldwise.engine.executors.thread import blas_limit
from foldwise.engine.notices import counting_warnings
def state():
    blas = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
    return blas, list(warnings.filters), warnings.showwarning
def search(begun, may_end):
    with counting_warnings(), blas_limit(1):
        begun.set()
        may_end.wait()
before, running = state(), []
for begun, may_end in [(threading.Event(), threading.Event()) for _ in range(2)]:
    running.append((threading.Thread(target=search, args=(begun, may_end)), may_end))
    running[-1][0].start()
    begun.wait()
during = state()
for thread, may_end in running:  # the first to begin is the first to end
    may_end.set()
    thread.join()
assert during[0] == {1} and state() == before
"""


def test_overlapping_searches_leave_threads_and_warnings_as_they_were():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", OVERLAP], env=environment, check=True)
