"""Run studies of ./data.csv in forked processes, killed or side by side, and print the results."""

import itertools
import json
import os
import signal
import sys
from pathlib import Path

from foldwise import Study
from foldwise.engine.store.database import Store
from foldwise.study.storage.folder import Ledger

DURABLE = [
    (os, "fsync"),
    (Path, "replace"),
    (Ledger, "begin_study"),
    (Ledger, "add"),
    (Store, "_insert"),
]


def run(path, models="neighbors"):
    return Study.create(path, "data.csv", "y", folds=2, metric="accuracy").search(models, n_jobs=1)


def result(study):
    shown = study.to_dict() | {"predicted": study.predict("data.csv").to_dict("list")}
    return shown | {"fits": shown["fits"]["requested"]}


def forked(work, *arguments):
    if (child := os.fork()) == 0:
        status = 1
        try:
            work(*arguments)
            status = 0
        finally:
            os._exit(status)
    return child


def run_until(step):
    """Die after the step-th operation that puts something on disk."""
    steps = itertools.count()

    def deadly(operation):
        def run_then_die(*arguments):
            result = operation(*arguments)
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return run_then_die

    for owner, name in DURABLE:
        setattr(owner, name, deadly(getattr(owner, name)))
    run(f"killed-{step}").test()


def kills():
    resumed = []
    for step in itertools.count():
        status = os.waitpid(forked(run_until, step), 0)[1]
        (study := run(f"killed-{step}")).test()
        resumed.append(result(study))
        if not os.WIFSIGNALED(status):
            assert status == 0
            return resumed[-1], resumed[:-1]


def together():
    children = [forked(run, "both", models) for models in ("linear", "neighbors", "linear")]
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
    shared = Study.open("both")
    for models in shared.record().study.searches:
        alone = run("alone", models)
    return result(alone), result(shared)


print(json.dumps(globals()[sys.argv[1]]()))
