"""Run tasks on the joblib backend that the user made active."""

from collections.abc import Iterator

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from foldwise.engine.code.shipping import Shipped
from foldwise.engine.executors._base import Executor, recover
from foldwise.engine.executors.remote import RemoteProblem
from foldwise.engine.executors.shared_data import portable_filters
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task, divide_into

_TASKS_PER_JOB = 4


def _run_task(remote: RemoteProblem, sent: Task | Shipped, timeout: float | None) -> list[Batch]:
    task = sent.value if isinstance(sent, Shipped) else sent  # threads do not pickle it
    own, waiting, finished = RemoteProblem(remote.problem, remote.filters), [task], []
    try:
        while waiting:
            task = waiting.pop()
            batches, lost = own.run_whole(task, timeout is not None, timeout)
            finished += batches
            if lost:
                failures, again = recover(task, Batch.joined(batches).cells, lost)
                finished.append(failures)
                waiting += again
    finally:
        own.close()
    return finished


class BackendExecutor(Executor):
    """Leaves scheduling, and surviving a lost worker, to the backend."""

    def __init__(self, state: WorkerState, n_jobs: int, timeout: float | None) -> None:
        self.remote = RemoteProblem(state.scoring.problem, portable_filters())
        self.n_jobs, self.timeout = n_jobs, timeout

    def run(self, tasks: list[Task]) -> Iterator[Batch]:
        """Yield outcomes as tasks finish."""
        streams: bool = get_active_backend()[0].supports_return_generator
        parallel = Parallel(self.n_jobs, return_as="generator_unordered" if streams else "list")
        pieces = divide_into(tasks, _TASKS_PER_JOB * self.n_jobs)
        for batches in parallel(
            delayed(_run_task)(self.remote, Shipped(task, task.code_copy), self.timeout)
            for task in pieces
        ):
            yield from batches

    def close(self, interrupted: bool) -> None:
        """The backend keeps its own workers."""
