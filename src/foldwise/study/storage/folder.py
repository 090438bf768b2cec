"""A study on disk. One SQLite file says what exists, and its lock guards the files beside it.

A file is written inside the transaction that records it. A process that is killed therefore
leaves at most a file that nothing refers to, which the next one writes again.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from difflib import get_close_matches
from pathlib import Path

from foldwise._output import is_same_file
from foldwise._typing import FilePath, Json
from foldwise.errors import InputError

FORMAT = 1
LEDGER, TRAIN, SEALED = "study.sqlite", "train.parquet", "sealed.parquet"
MODEL, STORE, REPORT = "model.pkl", "store", "report.html"
_JOURNAL = f"{LEDGER}-journal"
_WAIT_SECONDS = 600
_APPLICATION_ID = int.from_bytes(b"fold")
_SCHEMA = """
CREATE TABLE entries (
    kind TEXT NOT NULL, key TEXT NOT NULL, fields TEXT NOT NULL, arrays BLOB,
    PRIMARY KEY (kind, key)
)
"""


class Ledger:
    """The entries of a study, within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @property
    def format(self) -> int:
        """The format's version; 0 until a creation has finished."""
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    @property
    def is_foreign(self) -> bool:
        """Whether it is another program's database."""
        tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
        columns = {row[1] for row in self._db.execute("PRAGMA table_info(entries)")}
        return bool(tables) and not (self.is_claimed or columns >= {"kind", "key", "fields"})

    @property
    def is_claimed(self) -> bool:
        """Whether a creation has begun here, so that the files beside it are ours."""
        return bool(self._db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID)

    def claim(self) -> None:
        """Mark the folder as ours, before any other file is written into it."""
        self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def begin_study(self) -> None:
        """Make an empty file a study's ledger."""
        self._db.execute(_SCHEMA)
        self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def all(self, kind: str) -> dict[str, Json]:
        """Return the entries of a kind by key, the oldest first."""
        query = "SELECT key, fields FROM entries WHERE kind = ? ORDER BY rowid"
        return {key: json.loads(fields) for key, fields in self._db.execute(query, [kind])}

    def arrays(self, kind: str, key: str) -> bytes:
        """Return what was kept beside an entry."""
        query = "SELECT arrays FROM entries WHERE kind = ? AND key = ?"
        return bytes(self._db.execute(query, [kind, key]).fetchone()[0])

    def add(self, kind: str, key: str, fields: Json, arrays: bytes | None = None) -> None:
        """Add an entry. If another process was first, its entry stands."""
        row = [kind, key, json.dumps(fields), arrays]
        self._db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)


class Folder:
    """The place of a study."""

    def __init__(self, path: FilePath) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).expanduser().absolute()

    def require_room(self) -> None:
        """Refuse to start a study where something else is."""
        with self._explained():
            found = os.listdir(self.path) if self.path.exists() else []
        if LEDGER in found:
            with self._transaction("rw", "DEFERRED") as ledger:
                if ledger.format or ledger.is_claimed:
                    return
            if STORE in found:
                raise self.damaged(LEDGER)
        if any(not name.startswith(".") and name not in (LEDGER, _JOURNAL) for name in found):
            raise self._occupied()

    def _occupied(self) -> InputError:
        return InputError(
            f"{self.name} holds other files and no study. Choose a new or empty folder (--out)."
        )

    @contextmanager
    def creating(self) -> Iterator[Ledger]:
        """Lock the ledger, which may be new."""
        self.require_room()
        with self._explained():
            self.path.mkdir(parents=True, exist_ok=True)
        with self._transaction("rwc", "IMMEDIATE") as ledger:
            if not ledger.format:
                ledger.claim()
        with self._transaction("rwc", "IMMEDIATE") as ledger:
            if not ledger.format and (self.path / STORE).exists():
                raise self.damaged(LEDGER)
            yield ledger

    @contextmanager
    def ledger(self, write: bool = False) -> Iterator[Ledger]:
        """Read the ledger at one moment, or lock it to write."""
        if not os.path.isfile(self.path / LEDGER):
            raise self._missing()
        with self._transaction("rw", "IMMEDIATE" if write else "DEFERRED") as ledger:
            if not ledger.format:
                raise self.damaged(LEDGER) if (self.path / STORE).exists() else self._missing()
            yield ledger

    def _missing(self) -> InputError:
        place = self.path if os.path.isdir(self.path) else self.path.parent
        given = Path(self.name) if place == self.path else Path(self.name).parent
        found = sorted(str(given / each.parent.name) for each in place.glob(f"*/{LEDGER}"))
        remedy = "Check the path, or start one with 'foldwise run DATA --target COLUMN'."
        if found:
            remedy = f"Did you mean {get_close_matches(self.name, found, cutoff=0)[0]!r}?"
        if os.path.isfile(self.path):
            return InputError(f"{self.name!r} is a file, where a study's folder belongs. {remedy}")
        return InputError(f"There is no study in {self.name!r}. {remedy}")

    @contextmanager
    def _transaction(self, mode: str, lock: str) -> Iterator[Ledger]:
        address = f"{(self.path / LEDGER).as_uri()}?mode={mode}"
        with (
            self._explained(),
            closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as db,
            db,
        ):
            db.execute(f"BEGIN {lock}")
            if (ledger := Ledger(db)).is_foreign:
                raise self._occupied()
            if ledger.format > FORMAT:
                raise InputError(
                    f"The study in {self.name} has format {ledger.format}, and this foldwise "
                    f"reads up to {FORMAT}. It was made by a newer version: upgrade foldwise."
                )
            yield ledger

    def owns(self, path: Path) -> bool:
        """Tell whether a path is, or leads to, one of the files that make up the study."""
        own = [self.path / name for name in (LEDGER, _JOURNAL, MODEL, SEALED, TRAIN, STORE, REPORT)]
        target = Path(os.path.realpath(path))
        return any(
            target.is_relative_to(os.path.realpath(each)) or is_same_file(path, each)
            for each in own
        )

    def damaged(self, name: str) -> InputError:
        """Return the error for a file that cannot be used."""
        return InputError(
            f"{name} in the study {self.name} is missing or damaged. Restore it from a copy, or "
            "start again in another folder."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(
                f"Cannot use the study folder {self.name}: {error}. Check that it is a folder "
                "that you can write to, on a disk with room. What it already holds is kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise self.damaged(LEDGER) from error
