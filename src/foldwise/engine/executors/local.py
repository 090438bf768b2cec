"""Use this machine's cores: start here at once, and bring in processes when they pay."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from time import perf_counter

from joblib import cpu_count

from foldwise.engine.executors._base import Executor, WorkerPool
from foldwise.engine.executors.process import ProcessWorker, dismiss_idle, idle_count
from foldwise.engine.executors.shared_data import SharedData, portable_filters
from foldwise.engine.executors.thread import (
    ThreadWorker,
    blas_limit,
    may_leave_main_thread,
    suits_a_thread,
    thread_limit,
)
from foldwise.engine.fitting.walk import Walk, WorkerState
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task

# Seconds of work after which an idle process is worth sending the data, and a new one
# worth starting. Work goes on here while it starts.
_WORTH_WAKING = 0.01
_WORTH_STARTING = 0.25


class LocalExecutor(Executor):
    """Runs tasks on at most `n_jobs` cores of this machine."""

    def __init__(self, state: WorkerState, n_jobs: int, timeout: float | None) -> None:
        self.state, self.n_jobs, self.timeout = state, n_jobs, timeout
        self.threads = max(1, cpu_count() // n_jobs) if n_jobs > 1 else None
        self._processes: list[ProcessWorker] = []
        self._shared_data: SharedData | None = None
        self._worked = 0.0

    def run(self, tasks: list[Task]) -> Iterator[Batch]:
        """Yield outcomes as they finish."""
        trusted = self._trusts(tasks)
        here = self.timeout is None and (trusted or self.n_jobs == 1)
        if here and self.n_jobs == 1 and not (trusted and may_leave_main_thread()):
            for task in tasks:
                yield from Walk(self.state, task)
            return
        pool, start = WorkerPool(tasks), perf_counter() - self._worked
        with ExitStack() as stack:
            if here and self.threads:
                limit = thread_limit(self.threads)
                stack.enter_context(blas_limit(limit))
            if here:
                pool.add(worker := ThreadWorker(self.state, self.threads))
                stack.callback(worker.abandon)
            self._recruit(pool, here)
            for batch in stack.enter_context(closing(pool.batches())):  # type: ignore[type-var]
                yield batch
                self._worked = perf_counter() - start
                self._recruit(pool, here)

    def _trusts(self, tasks: list[Task]) -> bool:
        """Tell whether tasks suit a thread here: library code is not expected to crash."""
        plans = {id(task.plan): task.plan for task in tasks}.values()
        steps = {step for plan in plans for chain in plan.chains.values() for step in chain.steps}
        kinds = {step.fit_key: step.estimator for step in steps}
        return (
            not tasks[0].watchers
            and all(step.trusted for step in steps)
            and self.state.scoring.trusted
            and suits_a_thread(list(kinds.values()), self.threads)
        )

    def _recruit(self, pool: WorkerPool, here: bool) -> None:
        while pool.size < self.n_jobs and pool.waiting:
            slot = pool.size - here
            if slot == len(self._processes):
                if here and self._worked < (_WORTH_WAKING if idle_count() else _WORTH_STARTING):
                    return
                problem = self.state.scoring.problem
                self._shared_data = self._shared_data or SharedData(
                    problem, self.threads, portable_filters()
                )
                self._processes.append(ProcessWorker(self._shared_data, self.timeout))
            pool.add(self._processes[slot])

    def close(self, interrupted: bool) -> None:
        """Keep idle processes for the next search, unless the user interrupted this one."""
        for process in self._processes:
            process.release()
        if self._shared_data:
            self._shared_data.discard()
        if interrupted:
            dismiss_idle()
