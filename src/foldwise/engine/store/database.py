"""A folder that keeps finished evaluations: one SQLite file, and nothing pickled."""

import io
import json
import os
import secrets
import sqlite3
import time
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from foldwise._typing import Array, FilePath, Json, StorePath
from foldwise.errors import InputError

FORMAT = 1
FILE_NAME = "evaluations.sqlite"
_WAIT_SECONDS = 60
_KEYS_PER_QUERY = 500
_SMALLEST_ROW = 100
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS outcomes (
    key BLOB PRIMARY KEY, fields TEXT NOT NULL, predictions BLOB, checksum INTEGER NOT NULL
);
PRAGMA user_version = {FORMAT};
"""

T = TypeVar("T")
Entry = tuple[bytes, Json, Array | None]


class StoreError(InputError):
    """The store cannot be read or written."""


class StoreWarning(UserWarning):
    """The store was damaged, and has been repaired."""


class Store:
    """Entries by key. Several processes may use one store at once."""

    def __init__(self, folder: FilePath) -> None:
        self.path = Path(folder).expanduser() / FILE_NAME
        self._db = sqlite3.connect(":memory:")
        try:
            self.seed = self._attempt(self._open)
        except BaseException:
            self._db.close()
            raise

    def _open(self) -> int:
        """Create what is missing, and return the seed that unseeded draws use here."""
        self._db.close()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self.path, timeout=_WAIT_SECONDS)
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
        if tables and "outcomes" not in tables:
            raise StoreError(f"{self.path} is another program's database. Use another folder.")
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
            found = self._attempt(lambda: self._db.execute(query, some).fetchall())  # noqa: B023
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
            self._attempt(lambda: self._insert("outcomes", rows))

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        with self._db:
            marks = ",".join("?" * len(rows[0]))
            self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)

    def close(self) -> None:
        """Close the file."""
        self._db.close()

    def _salvage(self) -> None:
        """Set a damaged file aside, and start a new one with what can still be read."""
        self._db.close()
        damaged = self.path.with_name(f"damaged-{secrets.token_hex(3)}.sqlite")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.replace(f"{self.path}{suffix}", f"{damaged}{suffix}")
        self._open()
        count = 0
        for table, row in _readable_rows(damaged):
            with suppress(sqlite3.IntegrityError):
                self._insert(table, [row])
                count += table == "outcomes"
        warnings.warn(
            f"The store {self.path.parent} was damaged. {count:,} evaluations could still be "
            f"read; the others will be run again. The damaged file is now {damaged.name}, "
            "which can be deleted.",
            StoreWarning,
            stacklevel=2,
        )

    def _attempt(self, action: Callable[[], T]) -> T:
        """Use the file, repairing it once if it is damaged, and explain any other failure."""
        try:
            try:
                return action()
            except sqlite3.DatabaseError as error:
                if not any(
                    sign in str(getattr(error, "sqlite_errorname", ""))
                    for sign in ("CORRUPT", "NOTADB")
                ):
                    raise
            self._salvage()
            return action()
        except (sqlite3.Error, OSError) as error:
            code = str(getattr(error, "sqlite_errorname", ""))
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


def _readable_rows(path: Path) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Yield the rows of a damaged file, one by one, so that a bad page hides only its own."""
    with closing(sqlite3.connect(path)) as db, suppress(sqlite3.Error):
        db.execute(
            "PRAGMA writable_schema = ON"
        )  # or a file shorter than its header says is refused
        for table, most in (("settings", 1), ("outcomes", path.stat().st_size // _SMALLEST_ROW)):
            for number in range(1, most + 1):
                with suppress(sqlite3.Error):
                    following = f"SELECT rowid, * FROM {table} WHERE rowid >= ? LIMIT 1"
                    if (row := db.execute(following, [number]).fetchone()) is None:
                        break
                    if row[0] == number:
                        yield table, row[1:]


def _checksum(key: bytes, fields: bytes, blob: bytes | None) -> int:
    return zlib.crc32(blob or b"", zlib.crc32(key + fields))


def stored_seed(store: StorePath) -> int | None:
    """Return the seed with which a store repeats its unseeded draws, if there is a store."""
    if store is None:
        return None
    with closing(Store(store)) as opened:
        return opened.seed
