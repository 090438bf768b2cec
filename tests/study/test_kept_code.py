"""A study's score and its model come from the same code, and an upgrade makes nothing new."""

import importlib
import platform
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sklearn
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import foldwise as fw
from foldwise.engine.code import fingerprint
from tests.study.tables import numbers

STEPS = """
from sklearn.base import BaseEstimator
from . import settings
class Pick(BaseEstimator):
    def fit(self, X, y):
        return self
    def transform(self, X):
        return X * settings.FACTOR
def late(X):
    from .settings import FACTOR
    return X * FACTOR
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Write a package with some factor, or delete it, and import it as a new process would."""
    package = tmp_path / "own_steps"
    monkeypatch.syspath_prepend(tmp_path)

    def edit(factor):
        for name in [name for name in sys.modules if name.startswith("own_steps")]:
            del sys.modules[name]
        shutil.rmtree(package, ignore_errors=True)
        if factor is not None:
            package.mkdir()
            files = {"__init__": "", "settings": f"FACTOR = {factor}", "steps": STEPS}
            for name, text in files.items():
                (package / f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        return factor is None or importlib.import_module("own_steps.steps")

    yield edit
    edit(None)


@pytest.mark.parametrize("factor", [0, None])
def test_the_model_keeps_the_code_that_was_scored(factor, fresh, edit):
    steps = edit(1)
    expected = fresh.search(make_pipeline(steps.Pick(), GaussianNB()), n_jobs=1).predict(numbers())
    assert isinstance(fw.Study.open(fresh.path).model[0], steps.Pick)
    edit(factor)
    for _ in range(2):  # refitted, then loaded
        assert fw.Study.open(fresh.path).predict(numbers()).equals(expected)


def test_a_change_at_run_time_does_not_reach_the_model(fresh, edit):
    steps = edit(1)
    expected = fresh.search(make_pipeline(steps.Pick(), GaussianNB()), n_jobs=1).predict(numbers())
    steps.settings.FACTOR = -1
    assert fresh.predict(numbers()).equals(expected)


def test_code_that_could_not_be_kept_must_be_as_it_was(fresh, edit):
    fresh.search(make_pipeline(FunctionTransformer(edit(1).late), GaussianNB()), n_jobs=1)
    edit(-1)
    with pytest.raises(fw.InputError, match=r"own_steps\.settings\.FACTOR as it was then"):
        fw.Study.open(fresh.path).predict(numbers())


def test_state_that_could_not_be_kept_must_be_as_it_was(fresh, edit):
    steps = edit(1)
    steps.settings.FACTOR = -1
    fresh.search(make_pipeline(FunctionTransformer(steps.late), GaussianNB()), n_jobs=1)
    edit(1)
    with pytest.raises(fw.InputError, match="a variable that it reads"):
        fw.Study.open(fresh.path).predict(numbers())


def test_another_python_uses_the_files_if_they_are_unchanged(fresh, edit):
    expected = fresh.search(make_pipeline(edit(1).Pick(), GaussianNB()), n_jobs=1).predict(
        numbers()
    )
    with closing(sqlite3.connect(fresh.path / "study.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE entries SET fields = replace(fields, 'cpython-', 'other-')")
    assert fw.Study.open(fresh.path).predict(numbers()).equals(expected)
    edit(-1)
    with pytest.raises(fw.InputError, match="as it was then"):
        fw.Study.open(fresh.path).predict(numbers())


GRID = {"var_smoothing": [1e-9, 0.1]}


@pytest.mark.parametrize("released", [False, True])
def test_a_patch_release_does_not_reopen_the_test(released, fresh, monkeypatch, tmp_path):
    if released:
        made = Path(__file__).with_name("version_1_own_search")
        fresh = fw.Study.open(shutil.copytree(made, tmp_path / "released"))
    else:
        fresh.search(GaussianNB(), GRID, n_jobs=1).test()
    monkeypatch.setattr(platform, "python_version", lambda: "3.14.99")
    monkeypatch.setattr(sklearn.base, "__version__", "1.9.99")
    monkeypatch.setattr(
        fingerprint,
        "version_of",
        lambda name: "9" * (name not in sys.stdlib_module_names | {"foldwise"}),
    )
    assert fresh.search(GaussianNB(), GRID, n_jobs=1).test().opened == 1
    assert fresh.search(GaussianNB(), {}, n_jobs=1).test().opened == 2
