"""Run tasks away from the caller, under its configuration, and bring the warnings home."""

import os
import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress

from sklearn import config_context

from foldwise.engine.code.proof import CodeReader
from foldwise.engine.code.shipping import shipped
from foldwise.engine.executors._base import WorkerLost
from foldwise.engine.executors.process import ProcessWorker
from foldwise.engine.executors.shared_data import SharedData
from foldwise.engine.executors.thread import thread_pools
from foldwise.engine.fitting.walk import Announce, Walk, WorkerState
from foldwise.engine.notices import counting_warnings
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task
from foldwise.engine.problem import Problem

_own_threads: dict[str, int] = {}


def limit_threads(threads: int | None) -> None:
    """Bound this worker's BLAS, OpenMP and nested joblib pools; None lifts the bound."""
    for pool in thread_pools().lib_controllers:
        own = _own_threads.setdefault(pool.filepath, pool.num_threads)
        pool.set_num_threads(min(own, threads or own))
    os.environ["LOKY_MAX_CPU_COUNT"] = str(threads or os.cpu_count())


class RemoteProblem:
    """A problem on a worker. It can be pickled, and used by several threads."""

    def __init__(self, problem: Problem, filters: list[bytes]) -> None:
        self.problem, self.filters = problem, filters
        self._sites: dict[int, WorkerState] = {}
        self._guards: dict[int, ProcessWorker] = {}
        self._reader, self._reading = CodeReader(), threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return RemoteProblem, (shipped(self.problem), self.filters)

    def run(self, task: Task, announce: Announce = lambda *_: None) -> Iterator[Batch]:
        """Yield a task's outcomes, with the warnings that they gave."""
        thread = threading.get_ident()
        if task.proof:
            with self._reading:
                task.proof.check(self._reader)
        with config_context(**self.problem.config), counting_warnings(self._filters()) as counts:
            if thread not in self._sites:
                self._sites[thread] = WorkerState.of(self.problem)
            for batch in Walk(self._sites[thread], task, announce):
                batch.warnings.update(counts)
                counts.clear()
                yield batch

    def _filters(self) -> list[object]:
        filters = []
        for entry in self.filters:
            with suppress(ImportError, AttributeError):
                filters.append(pickle.loads(entry))
        return filters

    def run_whole(
        self, task: Task, guarded: bool, timeout: float | None
    ) -> tuple[list[Batch], WorkerLost | None]:
        """Return all of a task's outcomes, from a child process if `guarded`."""
        if not guarded:
            return list(self.run(task)), None
        thread, batches = threading.get_ident(), []
        if thread not in self._guards:
            self._guards[thread] = ProcessWorker(SharedData(self.problem, 1, self.filters), timeout)
        guard = self._guards[thread]
        while not guard.ready():
            if thread not in self._guards:
                return [], WorkerLost("The search was stopped.", [])
        try:
            for batch in guard.run(task):
                batches.append(batch)
        except WorkerLost as lost:
            return batches, lost
        return batches, None

    def close(self) -> None:
        """Let go of the child processes."""
        while self._guards:
            _, guard = self._guards.popitem()
            guard.release()
            guard.shared_data.discard()
