"""The program that a worker process runs: commands on stdin, replies on stdout.

It imports nothing heavy before it is listening, so that it never outlives its parent.
"""

import os
import pickle
import shutil
import sys
import threading
import time
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

_IDLE_SECONDS = 300


class _Child:
    def __init__(self) -> None:
        self.born = time.time()
        self.replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what estimators print must not mix with the replies
        self.commands: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
        self.folder = ""
        self.remote: Any = None
        self.threads: int | None = None

    def listen(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as stream:
            while True:
                self.commands.put(pickle.load(stream))
        self.leave()

    def leave(self) -> None:
        """End, because the parent has."""
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)

    def reply(self, kind: str, payload: object = None) -> None:
        try:
            pickle.dump((kind, payload), self.replies)
            self.replies.flush()
        except OSError:
            self.leave()

    def serve(self) -> None:
        with suppress(Empty):
            while True:
                command, payload = self.commands.get(timeout=None if self.remote else _IDLE_SECONDS)
                getattr(self, command)(payload)

    def load(self, payload: bytes) -> None:
        self.folder, sys.path[:], directory, environment, self.threads = pickle.loads(payload)
        os.environ.clear()
        os.environ.update(environment)
        if self._runs_stale_code():
            os._exit(0)
        try:
            from foldwise.engine.executors.remote import RemoteProblem
            from foldwise.engine.executors.shared_data import load_shared_data

            os.chdir(directory)
            self.remote = RemoteProblem(*load_shared_data(self.folder))
        except Exception:
            self.reply("unloadable", (self.folder, traceback.format_exc()))
        else:
            self.reply("loaded", self.folder)

    def _runs_stale_code(self) -> bool:
        """Tell whether one of the user's modules was edited since this process started."""
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if path and not path.startswith((sys.prefix, sys.base_prefix)):
                with suppress(OSError):
                    if self.born < os.path.getmtime(path) <= time.time():
                        return True
        return False

    def unload(self, payload: bytes) -> None:
        self.remote, self.folder = None, ""

    def run(self, payload: bytes) -> None:
        import cloudpickle

        from foldwise.engine.executors.remote import limit_threads

        try:
            task = pickle.loads(payload)  # first, as it may load another threaded library
            limit_threads(self.threads)
            for batch in self.remote.run(task, lambda *fit: self.reply("fitting", fit)):
                self.reply("batch", cloudpickle.dumps(batch))
        except Exception as error:
            details = traceback.format_exc()
            error.add_note(f"In the worker process:\n{details}")
            try:
                pickle.loads(report := cloudpickle.dumps(error))
            except Exception:
                report = pickle.dumps(RuntimeError(details))
            self.reply("error", report)
        else:
            self.reply("done")


if __name__ == "__main__":
    child = _Child()
    threading.Thread(target=child.listen, daemon=True).start()
    child.serve()
    os._exit(0)
