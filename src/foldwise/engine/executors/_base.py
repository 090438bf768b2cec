"""What executors have in common: workers that draw tasks from one queue, and may be lost."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Protocol

from foldwise.engine.outcome import Batch, Outcome
from foldwise.engine.plan import Task

TICK = 0.05


@dataclass
class Lost(Exception):
    """A worker died or was killed, while fitting for these candidates."""

    cause: str
    suspects: list[int]
    # Whether each suspect, fitted alone, would have run that very fit.
    certain: bool = False
    timed_out: bool = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Lost, (self.cause, self.suspects, self.certain, self.timed_out)


class Worker(Protocol):
    """Runs one task at a time."""

    def ready(self) -> bool:
        """Wait at most a tick, and tell whether a task can be taken."""

    def run(self, task: Task) -> Iterator[Batch]:
        """Yield a task's outcomes, or raise `Lost`."""


class Executor(ABC):
    """Runs the tasks of one problem."""

    @abstractmethod
    def run(self, tasks: Iterable[Task], trusted: bool) -> Iterator[Batch]:
        """Yield outcomes as they finish, and empty batches while waiting.

        `trusted` says that the tasks run only library code, which is not expected to
        crash. Closing the iterator abandons what is still running.
        """

    @abstractmethod
    def close(self, interrupted: bool) -> None:
        """Let go of the workers."""


def recover(task: Task, done: set[int], lost: Lost) -> tuple[Batch, list[Task]]:
    """Return the failures that a lost worker proves, and the tasks to run again.

    A death may have had another cause, so it takes a second one to blame a fit.
    """
    left = [candidate for candidate in task.plan.chains if candidate not in done]
    suspected = set(lost.suspects or left)
    suspects = [candidate for candidate in left if candidate in suspected]
    others = [candidate for candidate in left if candidate not in suspected]
    again = [task.only(others, retry=False)] if others else []
    if (lost.certain and lost.timed_out) or (task.retry and (lost.certain or len(left) == 1)):
        failures = [
            Outcome(candidate, task.index, None, error=lost.cause, timed_out=lost.timed_out)
            for candidate in suspects
        ]
        return Batch.of(failures), again
    parts = [suspects] if lost.suspects else [[candidate] for candidate in suspects]
    again += [task.only(part, shortcuts=False, retry=True) for part in parts if part]
    return Batch.of([]), again


class Crew:
    """Workers, each driven by a thread, drawing from one queue of tasks."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self.waiting = deque(tasks)
        self.size = 0
        self._running = 0
        self._working: set[Worker] = set()
        self._change = threading.Condition()
        self._events: SimpleQueue[Batch | BaseException | None] = SimpleQueue()
        self.dismissed = False

    def add(self, worker: Worker) -> None:
        """Put a worker to work."""
        self.size += 1
        threading.Thread(target=self._drive, args=(worker,), daemon=True).start()

    def batches(self) -> Iterator[Batch]:
        """Yield what the workers finish, or an empty batch each tick."""
        try:
            while True:
                try:
                    event = self._events.get(timeout=TICK)
                except Empty:
                    event = Batch.of([])
                if event is None:
                    return
                if isinstance(event, BaseException):
                    raise event
                yield event
        finally:
            with self._change:
                self.dismissed = True
                self._change.notify_all()

    def _drive(self, worker: Worker) -> None:
        try:
            while not self.dismissed:
                if worker.ready() and (task := self._take(worker)):
                    self._hand_in(self._run(worker, task))
        except BaseException as error:
            self._events.put(error)

    def _take(self, worker: Worker) -> Task | None:
        with self._change:
            self._working.add(worker)
            self._change.wait_for(lambda: self.waiting or self.dismissed)
            if self.dismissed:
                return None
            task = self.waiting.popleft()
            workers, tasks = len(self._working), len(self.waiting) + 1
            # Dividing repeats the shared steps, so only the last tasks are divided.
            if workers > 1 and tasks <= workers and not task.piece:
                task, *rest = task.divide(2 * workers // tasks)
                self.waiting.extend(rest)
                self._change.notify_all()
            self._running += 1
            return task

    def _run(self, worker: Worker, task: Task) -> list[Task]:
        done: set[int] = set()
        try:
            for batch in worker.run(task):
                if self.dismissed:
                    break
                done.update(outcome.candidate for outcome in batch.outcomes)
                self._events.put(batch)
        except Lost as lost:
            failures, again = recover(task, done, lost)
            self._events.put(failures)
            return again
        return []

    def _hand_in(self, again: list[Task]) -> None:
        with self._change:
            self.waiting.extend(again)
            self._running -= 1
            if not self.waiting and not self._running:
                self._events.put(None)
            self._change.notify_all()
