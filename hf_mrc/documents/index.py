"""An index of passages, and the kind that is held in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from hf_mrc.documents.passage import Passage
from hf_mrc.documents.postings import Postings

if TYPE_CHECKING:
    from hf_mrc.documents.entries import Entry


class Index(Protocol):
    """Entries by their keys. Of passages with the same key, it gives the first."""

    @property
    def postings(self) -> Postings: ...

    def summaries(self, keys: Sequence[int]) -> list[bytes]:
        """Each `Entry.summary`."""

    def terms_and_units(self, keys: Sequence[int]) -> list[tuple[bytes, bytes]]:
        """Each `Entry.terms` and `Entry.units`."""

    def passage(self, key: int) -> Passage: ...

    def position(self, key: int) -> int:
        """A number that is lower for a passage of an earlier file."""

    def passages(self) -> Iterator[Passage]:
        """All of them, in the order of the files."""

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """All of them, in the order of the files, each with its file's name."""


class MemoryIndex:
    """An index of documents, each given as its name and its entries."""

    def __init__(self, documents: Iterable[tuple[str, Iterable[Entry]]]) -> None:
        self._entries: dict[int, tuple[str, Entry]] = {}
        self._positions: dict[str, int] = {}
        for source, entries in documents:
            self._positions.setdefault(source, len(self._positions))
            for entry in entries:
                self._entries.setdefault(entry.key, (source, entry))
        self.postings = Postings()
        self.postings.update((key, entry.terms) for key, (_, entry) in self._entries.items())

    def summaries(self, keys: Sequence[int]) -> list[bytes]:
        return [self._entries[key][1].summary for key in keys]

    def terms_and_units(self, keys: Sequence[int]) -> list[tuple[bytes, bytes]]:
        entries = [self._entries[key][1] for key in keys]
        return [(entry.terms, entry.units) for entry in entries]

    def passage(self, key: int) -> Passage:
        source, entry = self._entries[key]
        return Passage.from_bytes(entry.passage, source)

    def position(self, key: int) -> int:
        return self._positions[self._entries[key][0]]

    def passages(self) -> Iterator[Passage]:
        return map(self.passage, self._entries)

    def entries(self) -> Iterator[tuple[str, Entry]]:
        return iter(self._entries.values())
