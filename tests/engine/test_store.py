import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import foldwise as fw
from foldwise.engine.code import fingerprint
from foldwise.engine.store.database import FILE_NAME, StoreError
from tests.reference import table

X, y = table("regression")


def run(store, model=None, X=X, y=y, fit=None, grid=None, **arguments):
    model = Ridge() if model is None else model
    search = fw.GridSearchCV(model, grid or {}, store=store, **{"cv": 3} | arguments)
    return search.fit(X, y, **(fit or {}))


def restored(*args, **kwargs):
    return run(*args, **kwargs).sharing_.restored


def test_only_what_is_missing_is_run(tmp_path):
    cv = KFold(3, shuffle=True)
    first = run(tmp_path, grid={"alpha": [1, 2]}, cv=cv)
    wider = run(tmp_path, grid={"alpha": [1, 2, 3]}, cv=cv)
    assert wider.sharing_.restored == 6
    assert (
        wider.cv_results_["mean_test_score"][:2].tolist()
        == first.cv_results_["mean_test_score"].tolist()
    )
    again = run(tmp_path, grid={"alpha": [1, 2, 3]}, cv=cv)
    assert (again.sharing_.restored, again.sharing_.fitted) == (9, 0)
    assert fw.verdict(again).to_dict() == fw.verdict(wider).to_dict()


@pytest.mark.parametrize(
    "kind", [fw.RandomizedSearchCV, fw.HalvingRandomSearchCV, fw.BayesSearchCV]
)
def test_unseeded_searches_resume(kind, tmp_path):
    search = kind(Ridge(), {"alpha": loguniform(0.1, 9)}, store=tmp_path)
    params = search.fit(X, y).best_params_
    assert (search.fit(X, y).best_params_, search.sharing_.fitted, search.random_state) == (
        params,
        0,
        None,
    )


def one_cell_changed(rows):
    rows = rows.copy()
    rows[(5,) * rows.ndim] += 1e-9
    return rows


@pytest.mark.parametrize(
    "change",
    [
        {"X": one_cell_changed(X)},
        {"y": one_cell_changed(y)},
        {"X": X.astype(np.float32)},
        {"cv": KFold(3, shuffle=True, random_state=0)},
        {"fit": {"sample_weight": np.linspace(1, 2, 90)}},
        {"model": Ridge(fit_intercept=False)},
        {"model": make_pipeline(StandardScaler(), Ridge())},
        {"scoring": "neg_mean_squared_error"},
        {"return_train_score": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_invalidates(change, tmp_path):
    assert [restored(tmp_path, **each) for each in ({}, change, {}, change)] == [0, 0, 3, 3]


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, scipy.sparse.csr_array, np.ndarray.tolist]
)
def test_containers_are_identified_by_content(container, tmp_path):
    assert [
        restored(tmp_path, X=container(rows)) for rows in (X, one_cell_changed(X), X.copy())
    ] == [0, 0, 3]


def test_another_library_version_invalidates(tmp_path, monkeypatch):
    run(tmp_path)
    monkeypatch.setattr(sklearn, "__version__", "0.0")
    monkeypatch.setattr(fingerprint, "version_of", fingerprint.version_of.__wrapped__)
    assert restored(tmp_path) == 0


SOURCE = """
import dataclasses, enum, functools, logging
import numpy as np
from sklearn.linear_model import Ridge
GLOBAL, LOG = 1, logging.getLogger()
class Mode(enum.Enum):
    ON = 2
@dataclasses.dataclass
class Settings:
    size: int = 3
@functools.cache
def helper(default=4):
    LOG.debug("called")
    return default * GLOBAL * Mode.ON.value * Settings().size
def make(closed):
    return lambda: closed
inner = make(5)
class Base(Ridge):
    ATTRIBUTE = 6
    @property
    def factor(self):
        return 7
    @staticmethod
    def other():
        return sum(each * 8 for each in {"a": 1}.values())
class Model(Base):
    def predict(self, X):
        import os.path
        size = np.abs(super().predict(X))
        return size * helper() * inner() * self.ATTRIBUTE * self.factor * self.other()
def scorer(model, X, y):
    return model.score(X, y) + 9
"""


@pytest.mark.parametrize("old", ["= 1,", "= 2", "= 3", "=4", "(5", "= 6", "n 7", "* 8", "+ 9"])
def test_editing_users_code_invalidates(old, tmp_path):
    def count(source):
        exec(source, namespace := {"__name__": "__main__"})
        return restored(tmp_path, namespace["Model"](), scoring=namespace["scorer"])

    edited = SOURCE.replace(old, old.rstrip(",") + "0" + "," * old.endswith(","))
    assert [count(source) for source in (SOURCE, f"# a comment\n{SOURCE}", edited)] == [0, 3, 0]


def test_a_users_module_is_read_across_processes(tmp_path):
    script = (
        "import numpy as np, foldwise as fw, mine\n"
        "from sklearn.linear_model import Ridge\n"
        "def scorer(model, X, y):\n    from mine import bonus\n"
        "    return bonus() + len({'a', 'b'} & mine.NAMES)\n"
        "X = np.eye(9)\n"
        "search = fw.GridSearchCV(Ridge(), {}, cv=3, scoring=scorer, store='s')\n"
        "print(search.fit(X, X[0]).sharing_.restored)"
    )
    counts = []
    for bonus in (1, 1, 22):
        (tmp_path / "mine.py").write_text(
            f"NAMES = {{'a', 'b', 'c'}}\ndef bonus():\n    return {bonus}\n"
        )
        counts.append(
            int(subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path))
        )
    assert counts == [0, 3, 0]


def test_what_cannot_be_identified_is_not_reused(tmp_path):
    stream = (number for number in [1])
    model = make_pipeline(FunctionTransformer(lambda rows: stream and rows), Ridge())
    for _ in range(2):
        with pytest.warns(UserWarning, match="generator object are not stored"):
            assert restored(tmp_path, model) == 0


WRITER = """
import sys, numpy as np, foldwise as fw
from sklearn.linear_model import Ridge
X = np.random.default_rng(0).normal(size=(3000, 4))
grid = {"alpha": range(int(sys.argv[1]), int(sys.argv[2]))}
search = fw.GridSearchCV(Ridge(solver="svd"), grid, store="s")
print(search.fit(X, X[:, 0]).sharing_.restored)
"""


def writer(folder, *bounds, **arguments):
    command = [sys.executable, "-B", "-c", WRITER, *map(str, bounds)]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **arguments
    )


def test_two_processes_share_a_store(tmp_path):
    for process in [writer(tmp_path, 0, 40), writer(tmp_path, 20, 60)]:
        assert process.communicate()[1] == ""
    assert writer(tmp_path, 0, 60).communicate()[0] == "300\n"


def test_a_full_disk_is_explained_and_loses_nothing(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    assert (
        "the disk is full" in writer(tmp_path, 0, 40, preexec_fn=limit_file_size).communicate()[1]
    )
    assert 0 < int(writer(tmp_path, 0, 40).communicate()[0]) < 200


def test_a_place_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="read-only or not a folder"):
        run(tmp_path / "file")


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_truncated_store_keeps_what_it_can(share, tmp_path):
    grid = {"alpha": range(1, 101)}
    expected = run(tmp_path, grid=grid).cv_results_["mean_test_score"]
    os.truncate(tmp_path / FILE_NAME, int((tmp_path / FILE_NAME).stat().st_size * share))
    with pytest.warns(UserWarning, match="damaged"):
        search = run(tmp_path, grid=grid)
    assert 300 * share / 2 < search.sharing_.restored < 300
    np.testing.assert_array_equal(search.cv_results_["mean_test_score"], expected)
    assert restored(tmp_path, grid=grid) == 300


def test_a_changed_entry_is_not_believed(tmp_path):
    run(tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute("UPDATE outcomes SET fields = replace(fields, '0.', '9.')")
    assert restored(tmp_path) == 0


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
        run(tmp_path)
