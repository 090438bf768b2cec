"""A worker process, seen from its parent: it can be timed, killed and replaced.

Plain subprocesses need no ``__main__`` guard, may be started from a daemon such as a Dask
worker, and can be killed on every platform. `child` is the other end of the pipes.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from foldwise.engine.code.shipping import dumps
from foldwise.engine.executors._base import TICK, WorkerLost
from foldwise.engine.executors.shared_data import SharedData
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task

_FAILED_STARTS = 5
_idle: list["_Process"] = []
_inherited: list["_Process"] = []


class _Process:
    def __init__(self) -> None:
        self.popen = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self.replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.popen.stdout
        with self.popen.stdout as stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.replies.put(pickle.load(stream))
        self.replies.put(("died", self.popen.wait()))

    def send(self, command: str, payload: bytes) -> None:
        assert self.popen.stdin
        with self._sending, suppress(OSError, ValueError):  # the listener reports a death
            pickle.dump((command, payload), self.popen.stdin)
            self.popen.stdin.flush()

    def kill(self) -> None:
        if os.name == "posix" and self.popen.returncode is None:
            with suppress(OSError):  # also the processes that a fit has started
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.kill()
        self.popen.wait()
        assert self.popen.stdin
        with suppress(OSError):
            self.popen.stdin.close()


def idle_count() -> int:
    """Count the processes left over from earlier searches."""
    return len(_idle)


@atexit.register
def dismiss_idle() -> None:
    """End the processes left over from earlier searches."""
    while _idle:
        _idle.pop().kill()


def _disown_idle() -> None:
    """In a forked child, leave the parent its processes. Collecting them would close pipes."""
    _inherited.extend(_idle)
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_idle)


class ProcessWorker:
    """Runs one problem's tasks in a process, and starts another whenever that one is lost."""

    def __init__(self, shared_data: SharedData, timeout: float | None) -> None:
        self.shared_data, self.timeout = shared_data, timeout
        self._process: _Process | None = None
        self._loaded = self._busy = self._released = False
        self._failed_starts = 0
        self._lock = threading.Lock()

    def ready(self) -> bool:
        """Wait at most a tick for the process to have loaded the problem."""
        with self._lock:
            if self._released or (self._loaded and not self._busy):
                return not self._released
            if self._busy:  # its task was abandoned
                self._drop()
            if self._process is None:
                self._process = _idle.pop() if _idle else _Process()
                self._process.send("load", pickle.dumps(self.shared_data.label))
            with suppress(Empty):
                self._hear_of_loading(*self._process.replies.get(timeout=TICK / 10))
            return self._loaded

    def _hear_of_loading(self, reply: str, payload: Any) -> None:
        if reply == "loaded" and payload == self.shared_data.label[0]:
            self._loaded, self._failed_starts = True, 0
        elif reply == "unloadable" and payload[0] == self.shared_data.label[0]:
            raise RuntimeError(
                "A worker process could not load the search. Make its classes importable, "
                f"or leave out n_jobs and fit_timeout.\n{payload[1]}"
            )
        elif reply == "died":
            self._drop()
            self._failed_starts += not _idle
            if self._failed_starts >= _FAILED_STARTS:
                raise RuntimeError(
                    f"Worker processes keep failing to start: {_exit_reason(payload)}"
                )

    def run(self, task: Task) -> Iterator[Batch]:
        """Yield a task's outcomes, or raise `WorkerLost`."""
        process, self._busy = self._process, True
        if process is None:
            raise WorkerLost("The worker process was stopped.", [])
        process.send("run", dumps(task, task.code_copy))
        suspects, certain, deadline = list(task.plan.chains), False, None
        while True:
            try:
                wait = None if deadline is None else max(0, deadline - monotonic())
                reply, payload = process.replies.get(timeout=wait)
            except Empty:
                cause = f"The fit took longer than fit_timeout={self.timeout} s and was stopped."
                raise WorkerLost(cause, suspects, certain, timed_out=True) from None
            deadline = self.timeout and monotonic() + self.timeout
            if reply == "fitting":
                suspects, certain = payload
            elif reply == "batch":
                yield pickle.loads(payload)
            elif reply == "died":
                raise WorkerLost(
                    f"The worker process died: {_exit_reason(payload)}", suspects, certain
                )
            else:
                self._busy = False
                if reply == "error":
                    raise pickle.loads(payload)
                return

    def release(self) -> None:
        """Kill the process if it is at work, and otherwise keep it for a later search."""
        with self._lock:
            self._released = True
            if self._process and not self._busy:
                self._process.send("unload", b"")
                _idle.append(self._process)
                self._process = None
            self._drop()

    def _drop(self) -> None:
        if self._process:
            self._process.kill()
        self._process, self._loaded, self._busy = None, False, False


def _exit_reason(code: int) -> str:
    if code >= 0:
        return f"it exited with code {code}."
    name = signal.Signals(-code).name
    return f"it received {name}" + (", as when memory runs out." if name == "SIGKILL" else ".")
