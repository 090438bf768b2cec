"""Work in a thread of this process, so that the main one can answer Ctrl-C at once.

Python handles a signal only between bytecodes: a fit in native code would hold it up.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from typing import TypeVar

import numpy as np
from sklearn import config_context, get_config

from foldwise import _sklearn
from foldwise.engine.executors._base import TICK
from foldwise.engine.outcome import Batch
from foldwise.engine.plan import Task
from foldwise.engine.walk import Site, Walk

T = TypeVar("T")


class Surroundings:
    """The caller's settings that a new thread would not inherit."""

    def __init__(self, threads: int | None = None) -> None:
        self.config, self.errors = get_config(), np.geterr()
        self.threads = min(_sklearn.openmp_threads(), threads or 1 << 30)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Apply them to the current thread."""
        with config_context(**self.config), np.errstate(**self.errors), ExitStack() as stack:  # type: ignore[arg-type]
            if _sklearn.openmp_threads() != self.threads:
                stack.enter_context(
                    _sklearn.thread_pools().limit(limits=self.threads, user_api="openmp")
                )
            yield


class ThreadWorker:
    """Runs tasks in the thread that drives it."""

    def __init__(self, site: Site, threads: int | None) -> None:
        self.site, self.surroundings = site, Surroundings(threads)

    def ready(self) -> bool:
        """Always."""
        return True

    def run(self, task: Task) -> Iterator[Batch]:
        """Yield a task's outcomes."""
        with self.surroundings.applied():
            yield from Walk(self.site, task)


def interruptibly(function: Callable[[], T]) -> T:
    """Call a function, and leave it running in the background on Ctrl-C."""
    future: Future[T] = Future()
    surroundings = Surroundings()

    def call() -> None:
        try:
            with surroundings.applied():
                future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(call,), daemon=True).start()
    while not future.done():
        wait([future], TICK)
    return future.result()
