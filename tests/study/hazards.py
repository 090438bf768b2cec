"""Run studies of ./data.csv in forked processes, killed or side by side, and print the results."""

import itertools
import json
import os
import signal
import sys

from foldwise import Study

DURABLE = ("folder.py", "store.py")


def run(path, models="linear"):
    return Study.create(path, "data.csv", "y", folds=2).search(models, n_jobs=1)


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
    """Die just before or after the step-th operation that puts something on disk."""
    steps = itertools.count()

    def watch(frame, event, called):
        name = getattr(called, "__name__", "") if event.startswith("c_") else ""
        writes = name in ("connect", "executemany", "fsync") and event == "c_return"
        writes |= event == "return" and frame.f_code.co_name in ("begin_study", "add", "replacing")
        if writes and frame.f_code.co_filename.endswith(DURABLE) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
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
