"""A problem written to disk once, so that every local worker maps its arrays."""

import mmap
import os
import pickle
import shutil
import sys
import tempfile
import warnings
import weakref
from pathlib import Path

import cloudpickle

from foldwise.engine.code.shipping import shipped
from foldwise.engine.problem import Problem
from foldwise.errors import InputError

_MAPPED_FROM = 1 << 16


class SharedData:
    """A folder with the pickled problem and, beside it, its large arrays."""

    def __init__(self, problem: Problem, threads: int | None, filters: list[bytes]) -> None:
        folder = Path(
            tempfile.mkdtemp(prefix="foldwise-", dir=os.environ.get("JOBLIB_TEMP_FOLDER"))
        )
        self.discard = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.label = (str(folder), list(sys.path), os.getcwd(), dict(os.environ), threads)
        written: list[int] = []

        def write(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _MAPPED_FROM:
                return True
            written.append((folder / str(len(written))).write_bytes(buffer.raw()))
            return False

        try:
            body = cloudpickle.dumps((shipped(problem), filters), protocol=5, buffer_callback=write)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"The estimator, scorer or data cannot be sent to a worker process: {error}. "
                "Make it picklable, or leave out n_jobs and fit_timeout."
            ) from error
        (folder / "problem").write_bytes(pickle.dumps((len(written), body)))


def portable_filters() -> list[bytes]:
    """Return the warning filters, each pickled alone: a worker may lack one's category."""
    return [
        cloudpickle.dumps(entry)
        for entry in warnings.filters
        if entry[0] == "error" or _known(entry[2])
    ]


def _known(category: object) -> bool:
    """Tell whether loading a category spares the worker a heavy import."""
    return category.__module__.partition(".")[0] in ("builtins", "sklearn")


def load_shared_data(folder: str) -> tuple[Problem, list[bytes]]:
    """Load a problem and its warning filters, mapping the arrays copy-on-write."""
    count, body = pickle.loads(Path(folder, "problem").read_bytes())
    buffers: list[mmap.mmap] = []
    for i in range(count):
        with Path(folder, str(i)).open("rb") as file:
            buffers.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(body, buffers=buffers)  # type: ignore[no-any-return]
