"""Searching an index that is saved in a folder.

The folder holds the store, and a search folder that is made from it: Tantivy's files, and the catalog. The catalog's
checksums are held in memory. So whatever comes back from the disk is known to be what this process opened, even if a
file has since been damaged or updated.
"""

from __future__ import annotations

import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents.catalog import SUMMARIES, Catalog, load_catalog
from hf_mrc.documents.entries import Entry
from hf_mrc.documents.errors import UnusableIndexError
from hf_mrc.documents.passage import Passage
from hf_mrc.documents.postings import Postings
from hf_mrc.documents.store import Store, StoredFile

STORE, SEARCH = "store.sqlite", "search"
DAMAGE = (UnusableIndexError, sqlite3.Error, zlib.error, LookupError, TypeError, UnicodeError, OverflowError)
"""What reading a damaged store can raise. SQLite checks neither the content of a value nor its type."""


class SavedIndex:
    """An `Index` as it was when it was opened. Any method may raise `UnusableIndexError`."""

    def __init__(self, folder: Path, names: Sequence[str], files: Sequence[StoredFile]) -> None:
        """Open the index of the files that have entries, which are given in order."""
        self._path, self._threads = folder / STORE, threading.local()
        self._catalog, self._summaries = load_catalog(folder / SEARCH)
        self._keys = self._catalog["key"].copy()
        self.postings = Postings(folder / SEARCH)
        self.postings.watch(folder / SEARCH / SUMMARIES)

        self._names = names
        if sum(file.stop - file.start for file in files) != len(self._catalog):
            raise UnusableIndexError("The files and the catalog differ.")
        starts = np.array([file.start for file in files])
        self._files_by_start = starts.argsort()
        self._starts = starts[self._files_by_start]
        self._store()  # once it is open, this thread can go on if the cache is cleared

    def summaries(self, keys: Sequence[int]) -> list[bytes]:
        indices = self._indices(keys)
        summaries = self._summaries.take(indices).tolist()
        if list(map(zlib.crc32, summaries)) != self._catalog["summary"][indices].tolist():
            raise UnusableIndexError("A summary has changed.")
        return summaries

    def terms_and_units(self, keys: Sequence[int]) -> list[tuple[bytes, bytes]]:
        return self._fetch("terms, units", self._catalog.take(self._indices(keys)), "terms")

    def passage(self, key: int) -> Passage:
        file, record = self._first_copy(key)
        [(data,)] = self._fetch("passage", record, "passage")
        return Passage.from_bytes(data, self._names[file])

    def position(self, key: int) -> int:
        return self._first_copy(key)[0]

    def passages(self) -> Iterator[Passage]:
        return (Passage.from_bytes(entry.passage, name) for name, entry in self.entries())

    def entries(self) -> Iterator[tuple[str, Entry]]:
        files = self._file_numbers(self._catalog["row"])
        in_order = np.lexsort((self._catalog["row"], files))
        firsts = in_order[np.sort(np.unique(self._keys[in_order], return_index=True)[1])]
        try:
            for index, entry in zip(firsts, self._store().entries(self._catalog["row"][firsts].tolist()), strict=True):
                if entry.key != self._keys[index] or zlib.crc32(entry.passage) != self._catalog["passage"][index]:
                    raise UnusableIndexError("An entry has changed.")
                yield self._names[files[index]], entry
        except DAMAGE as error:
            raise UnusableIndexError(str(error)) from error

    def _indices(self, keys: Sequence[int]) -> NDArray[np.intp]:
        """Where these keys are in the catalog."""
        indices = self._keys.searchsorted(keys)
        if self._keys.take(indices, mode="clip").tolist() != list(keys):
            raise UnusableIndexError("The search found a passage that the catalog lacks.")
        return indices

    def _first_copy(self, key: int) -> tuple[int, Catalog]:
        """The number of the first file that has this key, and its one record."""
        copies = self._catalog[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]
        files = self._file_numbers(copies["row"])
        first = files.argmin()
        return int(files[first]), copies[first : first + 1]

    def _file_numbers(self, rows: NDArray[np.int64]) -> NDArray[np.intp]:
        """The place of each row's file in the order of the files."""
        return self._files_by_start[self._starts.searchsorted(rows, "right") - 1]

    def _fetch(self, columns: str, records: Catalog, checksum: str) -> list[Any]:
        """These columns of the store for each record, checked against one of the catalog's checksums."""
        try:
            found = [values[1:] for values in self._store().select(columns, records["row"].tolist())]
            if [zlib.crc32(b"".join(values)) for values in found] != records[checksum].tolist():
                raise UnusableIndexError("An entry has changed.")
        except DAMAGE as error:
            raise UnusableIndexError(str(error)) from error
        return found

    def _store(self) -> Store:
        if not hasattr(self._threads, "store"):
            self._threads.store = Store(self._path)
        return self._threads.store
