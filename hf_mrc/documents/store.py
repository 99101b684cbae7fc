"""The SQLite file of a saved index: each file's signature and notes, and its entries in consecutive rows.

A removed file's rows are overwritten with zeros, and deleted only in `compact`. Deleting makes SQLite move rows between
pages, which leaves copies of them behind that even `secure_delete` never reaches.
"""

from __future__ import annotations

import json
import sqlite3
import weakref
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hf_mrc.documents.entries import Entry
from hf_mrc.documents.errors import UnusableIndexError
from hf_mrc.documents.loading import Notes

# Checksums find what a power cut damages, so nothing waits for the disk.
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; PRAGMA journal_mode = DELETE;"
_TABLES = """
BEGIN;
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY, version, seal, erased);
CREATE TABLE IF NOT EXISTS files (signature INTEGER PRIMARY KEY, is_settled, start, stop, notes);
CREATE TABLE IF NOT EXISTS entries (row INTEGER PRIMARY KEY, checksum, key, summary, terms, units, passage);
COMMIT;
"""
_ERASE = """
UPDATE entries SET summary = zeroblob(length(summary)), terms = zeroblob(length(terms)),
    units = zeroblob(length(units)), passage = zeroblob(length(passage)) WHERE row >= ? AND row < ?
"""
_MOST_PARAMETERS = 900


class State(NamedTuple):
    version: str
    """Of all that made the entries."""
    seal: int | None
    """The checksum of the search folder that matches this file, or None while an update is unfinished."""
    erased: int
    """How many rows hold zeros."""


class StoredFile(NamedTuple):
    signature: int
    is_settled: bool
    start: int
    stop: int
    """Its entries are in the rows from `start` up to `stop`."""
    packed_notes: bytes | None

    def notes(self) -> Notes:
        return Notes(*json.loads(zlib.decompress(self.packed_notes))) if self.packed_notes else Notes()


class Store:
    """One thread's connection. To write, hold the index's lock.

    A reader takes no locks, so it never delays a writer and it survives a fork. It must check all that it reads.
    """

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        address = path.absolute().as_uri() + ("" if writable else "?mode=ro&immutable=1")
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        weakref.finalize(self, self._connection.close)
        if writable:
            self._connection.executescript(_SETTINGS + _TABLES)

    def state(self) -> State | None:
        row = self._connection.execute("SELECT version, seal, erased FROM state").fetchone()
        return State._make(row) if row else None

    def files(self) -> dict[int, StoredFile]:
        """By their signatures."""
        return {row[0]: StoredFile._make(row) for row in self._connection.execute("SELECT * FROM files")}

    def last_row(self) -> int:
        return self._connection.execute("SELECT max(row) FROM entries").fetchone()[0] or 0

    def select(self, columns: str, rows: Sequence[int]) -> list[Any]:
        """Some columns of some rows of entries, after the row's own number, in the order of `rows`."""
        found: dict[int, Any] = {}
        for start in range(0, len(rows), _MOST_PARAMETERS):
            batch = rows[start : start + _MOST_PARAMETERS]
            statement = f"SELECT row, {columns} FROM entries WHERE row IN (?{',?' * (len(batch) - 1)})"
            found |= {values[0]: values for values in self._connection.execute(statement, batch).fetchall()}
        return [found[row] for row in rows]

    def entries(self, rows: Sequence[int]) -> Iterator[Entry]:
        """The entries in some rows, checked, and fetched a few at a time."""
        for start in range(0, len(rows), _MOST_PARAMETERS):
            batch = rows[start : start + _MOST_PARAMETERS]
            for _, checksum, *fields in self.select("checksum, key, summary, terms, units, passage", batch):
                entry = Entry._make(fields)
                if checksum != _checksum(entry):
                    raise UnusableIndexError("An entry is not as it was written.")
                yield entry

    def set_state(self, state: State) -> None:
        self._connection.execute("REPLACE INTO state VALUES (1, ?, ?, ?)", state)
        self.commit()

    def add(self, signature: int, is_settled: bool, entries: Sequence[Entry], notes: Notes) -> None:
        start = self.last_row() + 1
        rows = ((row, _checksum(entry), *entry) for row, entry in enumerate(entries, start))
        self._connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        packed = zlib.compress(json.dumps(notes).encode()) if any(notes) else None  # zlib has a checksum of its own
        file = StoredFile(signature, is_settled, start, start + len(entries), packed)
        self._connection.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", file)

    def erase(self, file: StoredFile) -> None:
        self._connection.execute(_ERASE, (file.start, file.stop))
        self._connection.execute("DELETE FROM files WHERE signature = ?", (file.signature,))
        self._connection.execute("UPDATE state SET erased = erased + ?", (file.stop - file.start,))

    def compact(self) -> None:
        """Give back the room of erased rows. The other rows keep their numbers."""
        self._connection.executescript(
            "DELETE FROM entries WHERE passage = zeroblob(length(passage)); VACUUM; UPDATE state SET erased = 0;"
        )

    def commit(self) -> None:
        self._connection.commit()

    def close(self) -> None:
        self._connection.close()


def _checksum(entry: Entry) -> int:
    return zlib.crc32(b"".join([b"%d" % entry.key, entry.summary, entry.terms, entry.units, entry.passage]))
