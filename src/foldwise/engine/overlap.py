"""Change a setting of the whole process for as long as any search, in any thread, needs it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class Overlapping:
    """Blocks that may end in any order, after which the setting is as the first one found it."""

    def __init__(self) -> None:
        self._lock, self._count, self._stack = threading.Lock(), 0, ExitStack()

    @contextmanager
    def within(self, context: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        """Enter a context if no other block has, and leave it when the last block ends."""
        with self._lock:
            if not self._count:
                self._stack.enter_context(context())
            self._count += 1
        try:
            yield
        finally:
            with self._lock:
                self._count -= 1
                if not self._count:
                    self._stack.close()
