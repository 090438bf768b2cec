"""What executors have in common: workers that draw tasks from one queue, and may be lost."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Protocol

from foldwise.engine.outcome import Batch, Outcome
from foldwise.engine.planning.plan import Task

TICK = 0.05
# Quicker tasks than this are sent several at a time, or sending would cost more than the work.
_TRIP_SECONDS = 0.02


@dataclass
class WorkerLost(Exception):
    """A worker died or was killed, while fitting for these candidates."""

    cause: str
    suspects: list[int]
    # Whether each suspect, fitted alone, would have run that very fit.
    certain: bool = False
    timed_out: bool = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return WorkerLost, (self.cause, self.suspects, self.certain, self.timed_out)


class Worker(Protocol):
    """Runs one task at a time."""

    def ready(self) -> bool:
        """Wait at most a tick, and tell whether a task can be taken."""

    def run(self, task: Task) -> Iterator[Batch]:
        """Yield a task's outcomes, or raise `WorkerLost`."""


class Executor(ABC):
    """Runs the tasks of one problem."""

    @abstractmethod
    def run(self, tasks: list[Task]) -> Iterator[Batch]:
        """Yield outcomes as they finish, and empty batches while waiting.

        Closing the iterator abandons what is still running.
        """

    @abstractmethod
    def close(self, interrupted: bool) -> None:
        """Let go of the workers."""


def recover(task: Task, done: set[tuple[int, int]], lost: WorkerLost) -> tuple[Batch, list[Task]]:
    """Return the failures that a lost worker proves, and the tasks to run again.

    A death may have had another cause, so it takes a second one to blame a fit.
    """
    left, *behind = (
        [candidate for candidate in each.plan.chains if (candidate, each.index) not in done]
        for each in (task, *task.followers)
    )
    # Followers do not announce their fits, so they run again alone, to find whose the fault was.
    again = [each.only(rest) for each, rest in zip(task.followers, behind, strict=True) if rest]
    suspected = set(lost.suspects or left)
    suspects = [candidate for candidate in left if candidate in suspected]
    others = [candidate for candidate in left if candidate not in suspected]
    again += [task.only(others, retry=False)] if others else []
    if (lost.certain and lost.timed_out) or (task.retry and (lost.certain or len(left) == 1)):
        failures = [
            Outcome(candidate, task.index, None, error=lost.cause, timed_out=lost.timed_out)
            for candidate in suspects
        ]
        return Batch.of(failures), again
    parts = [suspects] if lost.suspects else [[candidate] for candidate in suspects]
    again += [task.only(part, shortcuts=False, retry=True) for part in parts if part]
    return Batch.of([]), again


class WorkerPool:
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
        room = 0
        try:
            while not self.dismissed:
                if worker.ready() and (task := self._take(worker, room)):
                    start = perf_counter()
                    self._hand_in(self._run(worker, task))
                    each = (perf_counter() - start) / (1 + len(task.followers))
                    room = min(2 * room + 2, int(_TRIP_SECONDS / each) - 1) if each else room
        except BaseException as error:
            self._events.put(error)

    def _take(self, worker: Worker, room: int) -> Task | None:
        """Wait for a task, and give it at most `room` followers."""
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
            alike = takewhile(
                lambda other: other.plan is task.plan and not other.piece, self.waiting
            )
            followers = tuple(islice(alike, max(0, min(room, tasks // (2 * workers)))))
            for _ in followers:
                self.waiting.popleft()
            return replace(task, followers=followers)

    def _run(self, worker: Worker, task: Task) -> list[Task]:
        done: set[tuple[int, int]] = set()
        try:
            for batch in worker.run(task):
                if self.dismissed:
                    break
                done |= batch.cells
                self._events.put(batch)
        except WorkerLost as lost:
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
