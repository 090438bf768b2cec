"""Run tasks on a Dask cluster.

The problem travels as a worker plugin: each worker gets it once, also one that joins late,
and it outlives any of them.
"""

import pickle
from collections.abc import Iterator
from contextlib import closing, suppress
from time import monotonic
from typing import cast
from uuid import uuid4

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from foldwise.engine.code.shipping import dumps
from foldwise.engine.executors._base import Executor, WorkerLost, WorkerPool
from foldwise.engine.executors.remote import RemoteProblem
from foldwise.engine.executors.shared_data import portable_filters
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task, divide_into
from foldwise.errors import InputError

# Results return a task at a time, so more tasks lose less to a crash, but share less.
_TASKS_PER_THREAD = 16
_IN_FLIGHT_PER_THREAD = 2
_CENSUS_SECONDS = 1.0
_ATTEMPTS = 3


class _Holder(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, remote: RemoteProblem) -> None:
        self.remote = remote

    def teardown(self, worker: object) -> None:
        self.remote.close()


def _run_task(
    name: str, task: bytes, guarded: bool, timeout: float | None
) -> tuple[list[Batch], WorkerLost | None]:
    return cast(
        "tuple[list[Batch], WorkerLost | None]",
        get_worker().plugins[name].remote.run_whole(pickle.loads(task), guarded, timeout),
    )


class ClusterExecutor(Executor):
    """Keeps a bounded number of tasks in flight on a ``distributed.Client``."""

    def __init__(self, state: WorkerState, client: Client, timeout: float | None) -> None:
        if client.asynchronous or client.status == "closed":
            raise InputError(
                "The client is closed or asynchronous. Pass an open distributed.Client, made "
                "without asynchronous=True."
            )
        self.client, self.timeout, self.name = client, timeout, f"foldwise-{uuid4().hex}"
        self.futures: set[Future] = set()
        # Candidates that may have killed workers. From then on they run in a child process.
        self.suspects: set[int] = set()
        try:
            self._send(RemoteProblem(state.scoring.problem, portable_filters()))
        except BaseException:
            # The scheduler keeps even a plugin that failed, and then no new worker can start.
            self.close(interrupted=True)
            raise

    def _send(self, remote: RemoteProblem) -> None:
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self.client.register_plugin(_Holder(remote), name=self.name)
                return
            except OSError:  # a worker died while it was being sent the problem
                if not attempts_left:
                    raise
            except Exception as error:
                raise InputError(
                    f"The estimator, scorer or data cannot be sent to the Dask workers: {error}. "
                    "Make it picklable, and install its modules on every worker."
                ) from error

    def run(self, tasks: list[Task]) -> Iterator[Batch]:
        """Yield outcomes as tasks finish."""
        pool, counted = WorkerPool(divide_into(tasks, _TASKS_PER_THREAD * self._threads())), 0.0
        with closing(pool.batches()) as batches:  # type: ignore[type-var]
            while True:
                if monotonic() - counted > _CENSUS_SECONDS:
                    counted, wanted = monotonic(), _IN_FLIGHT_PER_THREAD * self._threads()
                    for _ in range(min(wanted - pool.size, len(pool.waiting))):
                        pool.add(_Slot(self))
                if (batch := next(batches, None)) is None:
                    return
                yield batch

    def _threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def close(self, interrupted: bool) -> None:
        """Cancel what is in flight and take the problem off the workers."""
        with suppress(Exception):  # the cluster may be gone, or never have had the problem
            self.client.cancel(list(self.futures))
            self.client.unregister_worker_plugin(self.name)


class _Slot:
    """Room for one task in flight."""

    def __init__(self, executor: ClusterExecutor) -> None:
        self.executor = executor

    def ready(self) -> bool:
        return True

    def run(self, task: Task) -> Iterator[Batch]:
        executor = self.executor
        guarded = executor.timeout is not None or not executor.suspects.isdisjoint(task.plan.chains)
        # As bytes, or Dask would search the whole plan for futures.
        arguments = executor.name, dumps(task, task.code_copy), guarded, executor.timeout
        future = executor.client.submit(_run_task, *arguments, pure=False)
        executor.futures.add(future)
        try:
            batches, lost = future.result()
        except KilledWorker:
            executor.suspects.update(task.plan.chains)
            batches, lost = [], WorkerLost("Each Dask worker that ran this fit died.", [])
        finally:
            executor.futures.discard(future)
        yield from batches
        if lost:
            raise lost
