"""The one way to write a file, and to make text safe for a terminal."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters, so that a cell or a name cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def is_same_file(path: Path, other: Path | int) -> bool:
    """Tell whether a path is the file behind another, or behind a descriptor such as 0."""
    try:
        return os.path.samestat(path.stat(), os.stat(other))
    except OSError:
        return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private place to write to. What is there when the block ends goes to `path`.

    A file is replaced whole or not at all, and keeps its mode and its owner. A link stays a link,
    and a pipe or a device is written into.
    """
    target, exists = Path(os.path.realpath(path)), path.exists()
    is_stream = exists and (not path.is_file() or is_same_file(path, 1))
    # Renaming would part a file from its other names, or get round a lack of permission.
    in_place = is_stream or (exists and not _can_be_renamed_over(target))
    with TemporaryDirectory(dir=None if in_place else target.parent, prefix=".") as folder:
        yield (partial := Path(folder, path.name))
        with partial.open("r+b") as written:
            if in_place:
                with path.open("ab" if is_stream else "wb") as stream:
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(written.fileno())
        if exists:
            shutil.copymode(target, partial)
            with suppress(OSError, AttributeError):  # only root may, and Windows has no owners
                os.chown(partial, (status := target.stat()).st_uid, status.st_gid)
        partial.replace(target)


def _can_be_renamed_over(file: Path) -> bool:
    return file.stat().st_nlink == 1 and all(os.access(p, os.W_OK) for p in (file, file.parent))
