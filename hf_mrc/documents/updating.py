"""Bringing a saved index up to date with its files, so that a kill at any moment leaves nothing wrong.

An update first removes the store's seal, and last writes a new one: the checksum of the search folder. A search folder
that does not match the seal is made again from the store.
"""

from __future__ import annotations

import shutil
import sqlite3
import time
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents import index_cache
from hf_mrc.documents.catalog import SUMMARIES, Catalog, Summaries, load_catalog, make_catalog, save_catalog
from hf_mrc.documents.errors import UnusableIndexError
from hf_mrc.documents.loading import IndexedFiles, Notes, load_files
from hf_mrc.documents.postings import Postings
from hf_mrc.documents.saved_index import DAMAGE, SEARCH, STORE, SavedIndex
from hf_mrc.documents.sources import SourceFile, Sources
from hf_mrc.documents.store import State, Store, StoredFile
from hf_mrc.storage import checksum

_MOST_ERASED = 0.05  # of the passages. Removed ones take room, and still count in BM25's average length.
_SECONDS_BETWEEN_COMMITS = 2  # what an interrupted build loses


def open_index(
    sources: Sources, files: Sequence[SourceFile], encoding: str | None, progress: bool, *, afresh: bool = False
) -> IndexedFiles:
    """Open the saved index of these files, after reading those that it lacks. `afresh` discards what it holds."""
    folder = index_cache.folder_of(sources)
    update = _Update(folder, {file.signature(): file for file in files}, encoding, progress)
    if not afresh:
        with suppress(OSError, ValueError, *DAMAGE):
            if opened := update.open_if_current():
                index_cache.mark_as_used(folder, sources)
                return opened
    with index_cache.locked(folder):
        if not afresh:
            with suppress(*DAMAGE):
                index_cache.prepare(folder, sources)
                return update.run()
        index_cache.prepare(folder, sources, afresh=True)
        try:
            return update.run()
        except (sqlite3.Error, OSError) as error:  # a full disk, say, which half an index should not go on filling
            index_cache.remove_folder(folder)
            raise OSError(str(error)) from error


class _Update:
    def __init__(self, folder: Path, files: dict[int, SourceFile], encoding: str | None, progress: bool) -> None:
        self.folder, self.search = folder, folder / SEARCH
        self.files, self.encoding, self.progress = files, encoding, progress
        self.version = f"{index_cache.code_version()} {encoding}"
        self.unopened: dict[int, Notes] = {}

    def open_if_current(self) -> IndexedFiles | None:
        """Open the index without its lock, if no file has changed and no other process writes meanwhile."""
        with closing(Store(self.folder / STORE)) as store:
            state, stored = store.state(), store.files()
        if stored.keys() != self.files.keys() or self._outdated(stored) or not self._is_sealed(state):
            return None
        opened = self._open(stored)
        with closing(Store(self.folder / STORE)) as store:
            return opened if store.state() == state else None

    def run(self) -> IndexedFiles:
        """Update the index and open it. The caller holds the lock."""
        (self.folder / STORE).touch(0o600)
        with closing(Store(self.folder / STORE, writable=True)) as store:
            state, stored = store.state() or State(self.version, None, 0), store.files()
            if state.version != self.version:
                raise UnusableIndexError("It was made by other code, or with another encoding.")
            count = sum(file.stop - file.start for file in stored.values())
            old = load_catalog(self.search) if count and self._is_sealed(state) else None
            if count > store.last_row() or (old and count != len(old[0])):
                raise UnusableIndexError("The list of files is damaged.")
            store.set_state(state._replace(seal=None))

            outdated = self._outdated(stored)
            for file in outdated:
                store.erase(stored.pop(file.signature))
            store.commit()
            self._read_into(store, [signature for signature in self.files if signature not in stored])

            stored = store.files()
            erased = state.erased + sum(file.stop - file.start for file in outdated)
            rows = self._rows(stored)
            if erased > _MOST_ERASED * len(rows):
                store.compact()
                old, erased = None, 0
            if old is None:
                self._make_search(store, rows)
            else:
                self._update_search(store, *old, rows)
            store.set_state(State(self.version, self._seal(), erased))
        return self._open(stored)

    def _outdated(self, stored: dict[int, StoredFile]) -> list[StoredFile]:
        return [file for file in stored.values() if file.signature not in self.files or not file.is_settled]

    def _read_into(self, store: Store, signatures: list[int]) -> None:
        files, committed = [self.files[signature] for signature in signatures], time.monotonic()
        self.unopened = {}
        with closing(load_files(files, self.encoding, self.progress)) as results:
            for signature, file, loaded in zip(signatures, files, results, strict=True):
                if loaded.error:
                    self.unopened[signature] = loaded.notes
                else:
                    store.add(signature, file.is_settled(loaded.started_ns), loaded.entries, loaded.notes)
                if time.monotonic() - committed > _SECONDS_BETWEEN_COMMITS:
                    store.commit()
                    committed = time.monotonic()
        store.commit()

    def _rows(self, stored: dict[int, StoredFile]) -> NDArray[np.int64]:
        """The rows of all the entries, in the order of the files."""
        files = [stored[signature] for signature in self.files if signature in stored]
        return np.fromiter((row for file in files for row in range(file.start, file.stop)), np.int64)

    def _make_search(self, store: Store, rows: NDArray[np.int64]) -> None:
        """Make the search folder afresh, from these rows of the store."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.search)
        self.search.mkdir(0o700)
        if len(rows):
            catalog, summaries = make_catalog(store, rows)
            self._write_search(store, catalog, summaries, added=catalog, removed=[])

    def _update_search(self, store: Store, old: Catalog, old_summaries: Summaries, rows: NDArray[np.int64]) -> None:
        """Make the search folder, whose catalog is `old`, match these rows of the store."""
        new_rows, is_kept = rows[~np.isin(rows, old["row"])], np.isin(old["row"], rows)
        if not len(new_rows) and is_kept.all():
            return
        new, new_summaries = make_catalog(store, new_rows) if len(new_rows) else (old[:0], old_summaries[:0])
        kept = old.compress(is_kept)
        places = kept["key"].searchsorted(new["key"], "right")
        catalog = np.insert(kept, places, new)
        summaries = np.insert(old_summaries.compress(is_kept), places, new_summaries)
        gone = old["key"][~is_kept]
        removed = gone[~_is_in(catalog, gone)].tolist()  # unless another file holds the same passage
        self._write_search(store, catalog, summaries, added=new[~_is_in(old, new["key"])], removed=removed)

    def _write_search(
        self, store: Store, catalog: Catalog, summaries: Summaries, added: Catalog, removed: list[int]
    ) -> None:
        if len(added) or removed:
            rows = np.sort(added["row"][np.unique(added["key"], return_index=True)[1]]).tolist()
            Postings(self.search).update(((entry.key, entry.terms) for entry in store.entries(rows)), removed)
        save_catalog(self.search, catalog, summaries)
        for path in self.search.iterdir():
            path.chmod(0o600)

    def _seal(self) -> int:
        """The checksum of the search folder. Of the summaries, which have their own checksums, it takes the size."""
        paths = sorted(self.search.glob("[!.]*"))
        parts = [(path.name, path.stat().st_size if path.name == SUMMARIES else checksum(path)) for path in paths]
        return zlib.crc32(repr(parts).encode())

    def _is_sealed(self, state: State | None) -> bool:
        return state is not None and state.version == self.version and state.seal == self._seal()

    def _open(self, stored: dict[int, StoredFile]) -> IndexedFiles:
        names, with_entries, notes = [], [], {}
        for signature, source in self.files.items():
            file = stored.get(signature)
            if file and file.packed_notes:
                notes[source.name] = file.notes()
            if file and file.stop > file.start:
                names.append(source.name)
                with_entries.append(file)
        notes |= {self.files[signature].name: note for signature, note in self.unopened.items()}
        return IndexedFiles(SavedIndex(self.folder, names, with_entries) if names else None, notes, len(names))


def _is_in(catalog: Catalog, keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    return catalog["key"].searchsorted(keys, "right") > catalog["key"].searchsorted(keys)
