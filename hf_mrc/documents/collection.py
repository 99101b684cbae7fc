"""`Documents`: files that are read once and searched for each question."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

from hf_mrc.documents.errors import UnusableIndexError
from hf_mrc.documents.sources import STANDARD_INPUT as STANDARD_INPUT
from hf_mrc.documents.sources import FilePath, Sources
from hf_mrc.messages import one_line

if TYPE_CHECKING:
    from hf_mrc.documents.index import Index
    from hf_mrc.documents.indexing import FileIndexer, Indexed
    from hf_mrc.documents.passage import Passage

T = TypeVar("T")

_SKIPPED_SHOWN = 3


class Documents:
    """Files to answer from, such as text, Markdown, HTML, PDF and Word. Pass it to a pipeline as `context=`.

    Args:
        sources: Files and folders, or a mapping of names to texts.
        encoding: The encoding of the text files. By default it is detected.
        progress: Show a bar on a terminal while many files are read.
        include: Patterns as in `.gitignore`, such as `"*.pdf"`. Of a folder's files, only those that match are read.
        exclude: Patterns for the files of a folder that are not read.
        cache: Save the index of files that are slow to read, so that next time only the changed ones are read.

    Attributes:
        skipped: Each file that could not be read, or only in part, and why.
    """

    def __init__(
        self,
        sources: FilePath | Iterable[FilePath] | Mapping[str, str],
        *,
        encoding: str | None = None,
        progress: bool = False,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        cache: bool = True,
    ) -> None:
        from hf_mrc.documents.indexing import FileIndexer, index_texts

        self._indexer: FileIndexer | None = None
        self._recovering = threading.Lock()
        if isinstance(sources, Mapping):
            if include or exclude:
                raise ValueError("include and exclude choose among a folder's files. With a mapping, leave them out.")
            indexed = index_texts(sources)
        else:
            self._indexer = FileIndexer(Sources(sources, include, exclude), encoding, progress, cache)
            indexed = self._indexer.index_files()
        self._use(indexed)
        for message in indexed.warnings + ([_summary(self.skipped)] if self.skipped else []):
            warnings.warn(one_line(message), stacklevel=2)

    def __repr__(self) -> str:
        return f"<Documents: {self._read_count:,} read, {len(self.skipped):,} skipped>"

    def __getstate__(self) -> dict[str, Any]:
        """All the entries, so that a copy needs neither the files nor the cache."""
        entries = self.with_index(lambda index: list(index.entries()))
        return {"entries": entries, "skipped": self.skipped, "read_count": self._read_count}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from hf_mrc.documents.index import MemoryIndex
        from hf_mrc.documents.indexing import Indexed

        self._indexer, self._recovering = None, threading.Lock()
        index = MemoryIndex((name, [entry]) for name, entry in state["entries"])
        self._use(Indexed(index, state["read_count"], state["skipped"], []))

    def passages(self) -> Iterator[Passage]:
        """Every passage, in the order of the files. One with the same text and headings as an earlier is left out."""
        given, seen = 0, set()
        while True:
            index = self.index
            try:
                for passage in islice(index.passages(), given, None):
                    given += 1
                    if (identity := hash((passage.section, passage.context, passage.text))) not in seen:
                        seen.add(identity)
                        yield passage
                return
            except UnusableIndexError as error:
                self._recover(index, error)

    def search(self, question: str, top_k: int = 5) -> list[Passage]:
        """The passages that are likeliest to answer a question, best first. No reader is needed.

        Each has its `text`, its `source` and its `section`.
        """
        if not isinstance(question, str) or not question.strip():
            raise ValueError(f"The question must be text that is not blank, but is {question!r:.60}.")
        if isinstance(top_k, bool) or not isinstance(top_k, Integral) or top_k < 1:
            raise ValueError(f"top_k must be an integer of at least 1, not {top_k!r}.")
        return self.with_index(lambda index: _best_passages(index, question, top_k))

    def with_index(self, use: Callable[[Index], T]) -> T:
        """Call `use(self.index)`, and again with a new index if the saved one proves to be damaged or changed."""
        while True:
            index = self.index
            try:
                index.postings.check_files()
                return use(index)
            except UnusableIndexError as error:
                self._recover(index, error)

    def _recover(self, failed: Index, error: UnusableIndexError) -> None:
        with self._recovering:
            if self.index is failed:  # and no other thread has replaced it
                if not (self._indexer and self._indexer.is_saved):
                    raise error
                self._use(self._indexer.recover())

    def _use(self, indexed: Indexed) -> None:
        if indexed.index is None:
            reasons = list(indexed.skipped.values())[:_SKIPPED_SHOWN]
            advice = reasons or ["Give files, folders that hold some, or a mapping of names to texts."]
            raise ValueError(one_line(" ".join(["There is no text to read.", *advice])))
        self.index: Index = indexed.index
        self.skipped: dict[str, str] = indexed.skipped
        self._read_count = indexed.read_count


def _best_passages(index: Index, question: str, count: int) -> list[Passage]:
    from hf_mrc.documents.passage import DEFAULT_PASSAGES
    from hf_mrc.documents.ranker import bundled_ranker
    from hf_mrc.documents.shortlist import rank_sentences

    ranking = rank_sentences(index, bundled_ranker(), question, max(count, DEFAULT_PASSAGES))
    hits = dict.fromkeys(ranking.candidates.hits[(-ranking.logits).argsort(kind="stable")].tolist())
    return [index.passage(ranking.hits.keys[hit]) for hit in list(hits)[:count]]


def _summary(skipped: dict[str, str]) -> str:
    if len(skipped) == 1:
        return f"Skipped: {next(iter(skipped.values()))}"
    names = ", ".join(list(skipped)[:_SKIPPED_SHOWN])
    more = f" and {len(skipped) - _SKIPPED_SHOWN:,} more" if len(skipped) > _SKIPPED_SHOWN else ""
    return f"Skipped all or part of {len(skipped):,} files: {names}{more}. `.skipped` or --list-skipped says why."
