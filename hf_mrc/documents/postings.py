"""The inverted index, which Tantivy keeps: from a term's number to the keys of the passages that hold it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np
import tantivy

from hf_mrc.documents.errors import UnusableIndexError

P = ParamSpec("P")
T = TypeVar("T")

_KEY, _TERMS = "key", "terms"
_WRITER_BYTES = 100_000_000
_SEARCHED_FILES = (".idx", ".term", ".fast", ".fieldnorm", ".del")


def _reports_damage(method: Callable[P, T]) -> Callable[P, T]:
    """Tantivy meets a damaged file with a `ValueError` or with a Rust panic, whose class cannot be imported."""

    @wraps(method)
    def reporting(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
                raise UnusableIndexError(str(error)) from error
            raise

    return reporting


class Postings:
    """In memory, or in a folder that exists. It does not see what other processes write there after it was opened."""

    @_reports_damage
    def __init__(self, folder: Path | None = None) -> None:
        builder = tantivy.SchemaBuilder()
        builder.add_integer_field(_KEY, indexed=True, fast=True)
        builder.add_text_field(_TERMS, tokenizer_name="whitespace", index_option="freq")
        self._schema, self._folder = builder.build(), folder
        self._index = tantivy.Index(self._schema, path=None if folder is None else str(folder))
        self._index.config_reader(reload_policy="manual")
        self._open_searcher()

    def __len__(self) -> int:
        return self._searcher.num_docs

    @_reports_damage
    def update(self, added: Iterable[tuple[int, bytes]], removed: Iterable[int] = ()) -> None:
        """Remove passages by their keys, and add others, each given as its key and its `Entry.terms`."""
        writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        try:
            for key in removed:
                writer.delete_documents_by_term(_KEY, key)
            for key, terms in added:
                document = tantivy.Document()
                document.add_integer(_KEY, key)
                document.add_text(_TERMS, " ".join(map(str, filter(None, np.frombuffer(terms, np.uint32).tolist()))))
                writer.add_document(document)
            writer.commit()
        finally:
            writer.wait_merging_threads()  # which also gives up the writer's lock
        self._index.reload()
        self._open_searcher()

    @_reports_damage
    def frequencies(self, terms: Sequence[int]) -> list[int]:
        """How many passages hold each term."""
        return list(map(self._frequency, terms))

    @_reports_damage
    def search(self, terms: Sequence[int], count: int) -> dict[int, float]:
        """The keys and BM25 scores of `count` passages, best first. If too few hold a term, others follow."""
        query = tantivy.Query
        clauses = [
            (tantivy.Occur.Should, query.boost_query(self._query(term), self._idf_correction(term))) for term in terms
        ]
        count = min(count, len(self))
        found = self._hits(query.boolean_query(clauses), count)
        if len(found) < count:
            for key in self._hits(query.all_query(), count):
                found.setdefault(key, 0.0)
        return found

    def check_files(self) -> None:
        """Fail if a file was written over. It is mapped into memory, so a shortened one would kill the process."""
        for path, before in self._mapped.items():
            if _size_and_time(path) not in (before, None):  # deleting it does no harm
                raise UnusableIndexError(f"{path} has been changed.")

    def watch(self, path: Path) -> None:
        """Have `check_files` check one more file that is mapped into memory."""
        self._mapped[str(path)] = _size_and_time(str(path))

    def _open_searcher(self) -> None:
        self._searcher = self._index.searcher()
        self._removed = 0
        self._counted: dict[int, int] = {}
        self._mapped: dict[str, tuple[int, int] | None] = {}
        if self._folder:
            segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
            self._removed = sum(segment["deletes"]["num_deleted_docs"] for segment in segments if segment["deletes"])
            paths = [str(path) for path in self._folder.iterdir() if path.suffix in _SEARCHED_FILES]
            self._mapped = {path: _size_and_time(path) for path in paths}

    def _query(self, term: int) -> tantivy.Query:
        return tantivy.Query.term_query(self._schema, _TERMS, str(term), "freq")

    def _frequency(self, term: int) -> int:
        """Tantivy's own figure is quicker to get, but counts the passages that were removed."""
        if not self._removed:
            return self._searcher.doc_freq(_TERMS, str(term))
        if term not in self._counted:
            result = self._searcher.search(self._query(term), 1, count=True)
            self._counted[term] = result.count  # type: ignore[attr-defined]  # Tantivy's stubs lack it
        return self._counted[term]

    def _idf_correction(self, term: int) -> float:
        """The factor that takes the removed passages out of a term's weight in Tantivy's BM25."""
        if not self._removed:
            return 1.0
        used = _idf(self._searcher.doc_freq(_TERMS, str(term)), len(self) + self._removed)
        return _idf(self._frequency(term), len(self)) / used

    def _hits(self, query: tantivy.Query, count: int) -> dict[int, float]:
        hits = self._searcher.search(query, count, count=False).hits
        keys = self._searcher.fast_field_values(_KEY, [address for _, address in hits])
        return {int(key or 0): score for key, (score, _) in zip(keys, hits, strict=True)}


def _size_and_time(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _idf(frequency: int, passages: int) -> float:
    return math.log(1 + (passages - frequency + 0.5) / (frequency + 0.5))
