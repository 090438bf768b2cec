"""Work in a thread of this process, so that the main one can answer Ctrl-C at once.

Python handles a signal only between bytecodes: a fit in native code would hold it up.
"""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import TypeVar, cast

import numpy as np
from joblib.parallel import LokyBackend, get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from foldwise import _sklearn
from foldwise._identity import loops_over_openmp
from foldwise.engine.executors._base import TICK
from foldwise.engine.fitting.walk import Walk, WorkerState
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task

T = TypeVar("T")
_OWN_OPENMP = ("lightgbm", "xgboost")
_blas = threading.RLock()


def uses_default_backend() -> bool:
    """Tell whether the user has left joblib's backend alone."""
    return type(get_active_backend()[0]) is LokyBackend


def may_leave_main_thread() -> bool:
    """Tell whether this is the main thread, with no joblib backend that another would miss."""
    return uses_default_backend() and threading.current_thread() is threading.main_thread()


def thread_limit(threads: int | None) -> int:
    """Return the threads that a fit may use: the caller's OpenMP limit, or fewer."""
    return int(min(_sklearn.openmp_threads(), threads or sys.maxsize))


def suits_a_thread(estimators: object, threads: int | None = None) -> bool:
    """Tell whether library estimators run as fast in a second thread.

    With a team of its own beside the main thread's, GNU OpenMP sleeps between parallel
    regions, which makes boosting several times slower. Such fits return to Python often anyway.
    """
    return thread_limit(threads) == 1 or not loops_over_openmp(estimators)


def thread_pools() -> ThreadpoolController:
    """Return the loaded BLAS and OpenMP libraries. Finding them is slow, so it is done rarely."""
    return _thread_pools(*(library in sys.modules for library in _OWN_OPENMP))


@cache
def _thread_pools(*loaded: bool) -> ThreadpoolController:
    return ThreadpoolController()


def _limit(user_api: str, threads: int) -> AbstractContextManager[None]:
    # Unselected libraries would be put back too, to whatever another thread had set them to.
    return cast(
        AbstractContextManager[None], thread_pools().select(user_api=user_api).limit(limits=threads)
    )


def openmp_limit(threads: int) -> AbstractContextManager[None]:
    """Limit the OpenMP threads of the current thread."""
    return _limit("openmp", threads)


@contextmanager
def blas_limit(threads: int) -> Iterator[None]:
    """Limit BLAS's threads, unless a search in another thread has: they are the whole process's."""
    with ExitStack() as stack:
        if _blas.acquire(blocking=False):
            stack.callback(_blas.release)
            stack.enter_context(_limit("blas", threads))
        yield


class ThreadContext:
    """The caller's settings that a new thread would not inherit."""

    def __init__(self, threads: int | None = None) -> None:
        self.config, self.errors = get_config(), np.geterr()
        self.threads = thread_limit(threads)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Apply them to the current thread."""
        with config_context(**self.config), np.errstate(**self.errors), ExitStack() as stack:
            if _sklearn.openmp_threads() != self.threads:
                stack.enter_context(openmp_limit(self.threads))
            yield


class _Abandoned(BaseException):
    """Unwinds a thread whose result nobody waits for."""


def _abandon(thread: threading.Thread) -> None:
    """Stop a thread as Ctrl-C stops the main one: at its next bytecode.

    Left running, it would take a core, and its libraries would swap the warning filters.
    """
    stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
    stop(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Abandoned))
    thread.join(TICK)


class ThreadWorker:
    """Runs tasks in the thread that drives it."""

    def __init__(self, state: WorkerState, threads: int | None) -> None:
        self.state, self.context = state, ThreadContext(threads)
        self._busy: threading.Thread | None = None

    def ready(self) -> bool:
        """Always."""
        return True

    def run(self, task: Task) -> Iterator[Batch]:
        """Yield a task's outcomes."""
        self._busy = threading.current_thread()
        try:
            with self.context.applied():
                yield from Walk(self.state, task)
        finally:
            self._busy = None

    def abandon(self) -> None:
        """Stop the task at hand, if there is one."""
        if thread := self._busy:
            _abandon(thread)


def interruptibly(function: Callable[[], T], model: object) -> T:
    """Call a function that fits a model, without letting its native code hold up Ctrl-C."""
    if not (may_leave_main_thread() and suits_a_thread(model)):
        return function()
    future: Future[T] = Future()
    context = ThreadContext()

    def call() -> None:
        try:
            with context.applied():
                future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    try:
        while not future.done():
            wait([future], TICK)
    except KeyboardInterrupt:
        _abandon(thread)
        raise
    return future.result()
