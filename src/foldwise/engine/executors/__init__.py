"""Where tasks run: in this process, in worker processes, on Dask or on a joblib backend."""

from joblib import effective_n_jobs

from foldwise.engine.executors._base import Executor
from foldwise.engine.executors.local import LocalExecutor
from foldwise.engine.executors.thread import uses_default_backend
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.problem import EngineOptions


def executor_for(state: WorkerState, options: EngineOptions) -> Executor:
    """Choose the executor that the options and joblib's configuration ask for."""
    if options.client is not None:
        from foldwise.engine.executors.cluster import ClusterExecutor

        return ClusterExecutor(state, options.client, options.fit_timeout)
    n_jobs = effective_n_jobs(options.n_jobs)
    if n_jobs > 1 and not uses_default_backend():
        from foldwise.engine.executors.backend import BackendExecutor

        return BackendExecutor(state, n_jobs, options.fit_timeout)
    return LocalExecutor(state, n_jobs, options.fit_timeout)
