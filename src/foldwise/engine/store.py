"""A folder that keeps finished evaluations: one SQLite file, and nothing pickled."""

import io
import json
import os
import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.engine.problem import Array
from foldwise.errors import InputError

FORMAT = 1
FILE_NAME = "evaluations.sqlite"
_WAIT_SECONDS = 60
_KEYS_PER_QUERY = 500
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS outcomes (
    key BLOB PRIMARY KEY, fields TEXT NOT NULL, predictions BLOB, checksum INTEGER NOT NULL
);
PRAGMA user_version = {FORMAT};
"""

Entry = tuple[bytes, dict[str, Any], Array | None]


class StoreError(InputError):
    """The store cannot be read or written."""


class Store:
    """Entries by key. Several processes may use one store at once."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder).expanduser() / FILE_NAME
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, timeout=_WAIT_SECONDS)
        try:
            with self._explained():
                self.seed = self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> int:
        """Create what is missing, and return the seed that unseeded draws use here."""
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise StoreError(
                f"The store {self.path.parent} has format {version}, and this foldwise reads up "
                f"to {FORMAT}. Upgrade foldwise, or use another folder."
            )
        self._use_write_ahead_log()
        self._db.execute("PRAGMA synchronous = NORMAL")
        with self._db:
            self._db.executescript(_SCHEMA)
            self._db.execute(
                "INSERT OR IGNORE INTO settings VALUES ('seed', ?)", [secrets.randbits(31)]
            )
        return int(self._db.execute("SELECT value FROM settings WHERE name = 'seed'").fetchone()[0])

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this switch needs.
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def read(self, keys: list[bytes]) -> Iterator[Entry]:
        """Yield the entries that exist and are intact."""
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            query = (
                "SELECT key, CAST(fields AS BLOB), CAST(predictions AS BLOB), checksum "
                f"FROM outcomes WHERE key IN ({','.join('?' * len(some))})"
            )
            with self._explained():
                found = self._db.execute(query, some).fetchall()
            for key, fields, blob, checksum in found:
                if fields and checksum == _checksum(key, fields, blob):
                    yield key, json.loads(fields), blob and np.load(io.BytesIO(blob))

    def write(self, entries: Iterable[Entry]) -> None:
        """Keep entries, all or none."""
        rows = []
        for key, fields, predictions in entries:
            text, blob = json.dumps(fields), None
            if predictions is not None:
                np.save(buffer := io.BytesIO(), predictions, allow_pickle=False)
                blob = buffer.getvalue()
            rows.append((key, text, blob, _checksum(key, text.encode(), blob)))
        if rows:
            with self._explained(), self._db:
                self._db.executemany("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?)", rows)

    def close(self) -> None:
        """Close the file."""
        self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorname", "") or ""
            if "CORRUPT" in code or "NOTADB" in code:
                raise StoreError(
                    f"The store {self.path} is damaged ({error}). Move the file away to start "
                    "afresh."
                ) from error
            if "FULL" in code or "IOERR" in code or getattr(error, "errno", None) == 28:
                cause = "the disk is full or failing. Free some space"
            elif "BUSY" in code:
                cause = "another program keeps it locked. Close that program"
            else:
                cause = "it is read-only or not a folder. Copy it to a folder that you can write to"
            raise StoreError(
                f"Cannot use the store {self.path.parent} ({error}): {cause}, then run again. "
                "What it already holds is kept."
            ) from error


def _checksum(key: bytes, fields: bytes, blob: bytes | None) -> int:
    return zlib.crc32(blob or b"", zlib.crc32(key + fields))
