"""A real Dask cluster on loopback."""

import pickle
import threading
import time
from importlib import import_module

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.errors import InputError
from tests.engine.faults import Faulty
from tests.reference import same_search, table

pytestmark = pytest.mark.filterwarnings("ignore")
X, y = table("regression")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 1}, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_same_plan_gives_the_same_scores(client):
    pipe = make_pipeline(StandardScaler(), Ridge())
    search = same_search(
        pipe, {"ridge__alpha": [1, 2, 3]}, X, y, options={"client": client}, shares=True
    )
    assert search.sharing_.fitted == 3
    assert clone(search).client is client
    assert pickle.loads(pickle.dumps(search)).client is None
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "foldwise" in name]
    with client.as_current(), joblib.parallel_config(backend="dask", client=client):
        same_search(pipe, {"ridge__alpha": [1, 2, 3]}, X, y, options={"n_jobs": 2}, shares=True)


def test_a_problem_that_workers_cannot_load_leaves_nothing_behind(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def score(model, X, y): return 0")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"only_here.*every worker"):
        fw.cross_val_score(Ridge(), X, y, scoring=import_module("only_here").score, client=client)
    assert not [name for name in client.cluster.scheduler.worker_plugins if "foldwise" in name]


def test_a_closed_client_is_refused(client):
    closed = Client(client.cluster, set_as_default=False)
    closed.close()
    with pytest.raises(InputError, match="closed"):
        fw.cross_val_score(Ridge(), X, y, client=closed)


def test_bad_fits_do_not_take_a_worker_down(client):
    before = set(client.nthreads())
    grid, cv = {"fault": [None, "hang", "segfault", 0.0]}, [(np.arange(60), np.arange(60, 90))]
    search = fw.GridSearchCV(Faulty(), grid, cv=cv, client=client, fit_timeout=1).fit(X, y)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True, True, False]
    assert set(client.nthreads()) == before


def test_a_fit_that_kills_workers_fails_alone(client):
    grid, cv = {"fault": [None, "exit", 0.0]}, [(np.arange(60), np.arange(60, 90))]
    search = fw.GridSearchCV(Faulty(), grid, cv=cv, client=client).fit(X, y)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True, False]


def test_a_search_survives_a_killed_worker_and_uses_a_new_one(client):
    def pid(model, X, y):
        return model.pid_

    [victim] = client.run(lambda: psutil.Process().pid).values()

    def kill():
        while not any(client.has_what().values()) and not any(client.processing().values()):
            time.sleep(0.05)
        psutil.Process(victim).kill()

    threading.Thread(target=kill, daemon=True).start()
    search = fw.GridSearchCV(
        Faulty(0.1), {"shift": range(4)}, cv=3, client=client, scoring=pid
    ).fit(X, y)
    [newcomer] = client.run(lambda: psutil.Process().pid).values()
    assert newcomer != victim
    assert newcomer in search.cv_results_["split2_test_score"]
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
