"""Making the index of some texts or files, and choosing whether it is held in memory or saved."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate

from hf_mrc.documents import index_cache
from hf_mrc.documents.entries import Entry, make_entries
from hf_mrc.documents.index import Index, MemoryIndex
from hf_mrc.documents.loading import IndexedFiles, load_files
from hf_mrc.documents.sources import SourceFile, Sources
from hf_mrc.messages import one_line
from hf_mrc.storage import warn_of_unwritable_cache

WORTH_SAVING = 200_000
"""The least `SourceFile.work` for which an index is saved."""
_FAILURES_TO_REBUILD, _FAILURES_TO_GIVE_UP = 2, 3


@dataclass
class Indexed:
    """All that `Documents` keeps, and what it warns of."""

    index: Index | None
    """None if there is no text."""
    read_count: int
    skipped: dict[str, str]
    warnings: list[str]


def index_texts(texts: Mapping[str, str]) -> Indexed:
    from hf_mrc.parsing.reading import read_string

    documents = []
    for name, text in texts.items():
        if not isinstance(text, str):
            raise ValueError(f"The document {name!r} must be text, but is {text!r:.60}. Give files as a list of paths.")
        if entries := list(make_entries(read_string(text, str(name)), str(name))):
            documents.append((str(name), entries))
    return Indexed(MemoryIndex(documents) if documents else None, len(documents), {}, [])


class FileIndexer:
    """Indexes some sources, and does so again if their saved index fails."""

    def __init__(self, sources: Sources, encoding: str | None, progress: bool, cache: bool) -> None:
        self._sources, self._encoding, self._progress, self._cache = sources, encoding, progress, cache
        self._files = sources.list_files()
        self._failures = 0
        self.is_saved = False

    def index_files(self) -> Indexed:
        files = [file for file in self._files if not file.problem]
        may_save = self._cache and self._failures < _FAILURES_TO_GIVE_UP and not any(file.is_stream for file in files)
        saved = self._index_in_cache(files) if may_save else None
        self.is_saved = saved is not None
        indexed = saved or self._index_in_memory(files)

        notes = {name: note.about(name) for name, note in indexed.notes.items()}
        skipped = {}
        for file in self._files:
            if reason := file.problem or (file.name in notes and notes[file.name].skipped):
                skipped[file.name] = reason
        if indexed.index is None and skipped and self._sources.is_one_file:
            raise ValueError(one_line(*skipped.values()))
        warnings = [warning for note in notes.values() for warning in note.warnings]
        return Indexed(indexed.index, indexed.read_count, skipped, warnings)

    def recover(self) -> Indexed:
        """Index the files as they are now. While they stay the same, each failure gets a stronger remedy.

        The saved index is first updated, then made afresh, and at last given up for one in memory.
        """
        before, self._files = self._files, self._sources.list_files()
        self._failures = self._failures + 1 if _signatures(before) == _signatures(self._files) else 1
        return self.index_files()

    def _index_in_cache(self, files: list[SourceFile]) -> IndexedFiles | None:
        """The saved index, or None if the files are quick to read or the cache cannot be written."""
        try:
            if not any(work >= WORTH_SAVING for work in accumulate(file.work() for file in files)):
                index_cache.remove(index_cache.folder_of(self._sources))  # the collection may have been larger
                return None
            from hf_mrc.documents.updating import open_index

            afresh = self._failures == _FAILURES_TO_REBUILD
            return open_index(self._sources, files, self._encoding, self._progress, afresh=afresh)
        except OSError as error:
            warn_of_unwritable_cache(error)
            return None
        finally:
            index_cache.remove_abandoned()

    def _index_in_memory(self, files: list[SourceFile]) -> IndexedFiles:
        documents: list[tuple[str, list[Entry]]] = []
        notes = {}
        with closing(load_files(files, self._encoding, self._progress)) as results:
            for file, loaded in zip(files, results, strict=True):
                if loaded.error and self._sources.is_one_file:
                    raise loaded.error
                if loaded.entries:
                    documents.append((file.name, loaded.entries))
                notes[file.name] = loaded.notes
        return IndexedFiles(MemoryIndex(documents) if documents else None, notes, len(documents))


def _signatures(files: list[SourceFile]) -> list[int]:
    return [file.signature() for file in files if file.status]
