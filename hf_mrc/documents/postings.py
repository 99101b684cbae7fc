"""The inverted index, which Tantivy keeps: from a term's number to the keys of the passages that hold it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import tantivy

_KEY, _TERMS = "key", "terms"
_WRITER_BYTES = 100_000_000


class Postings:
    """In memory, or in a folder that exists."""

    def __init__(self, folder: Path | None = None) -> None:
        builder = tantivy.SchemaBuilder()
        builder.add_integer_field(_KEY, indexed=True, fast=True)
        builder.add_text_field(_TERMS, tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema, path=None if folder is None else str(folder))
        self._index.config_reader(reload_policy="manual")
        self._searcher = self._index.searcher()

    def __len__(self) -> int:
        return self._searcher.num_docs

    def update(self, added: Iterable[tuple[int, bytes]], removed: Iterable[int] = ()) -> None:
        """Remove passages by their keys, and add others, each given as its key and its `Entry.terms`."""
        writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        for key in removed:
            writer.delete_documents_by_term(_KEY, key)
        for key, terms in added:
            document = tantivy.Document()
            document.add_integer(_KEY, key)
            document.add_text(_TERMS, " ".join(map(str, filter(None, np.frombuffer(terms, np.uint32).tolist()))))
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def frequencies(self, terms: Sequence[int]) -> list[int]:
        """How many passages hold each term."""
        return [self._searcher.doc_freq(_TERMS, str(term)) for term in terms]

    def search(self, terms: Sequence[int], weights: Sequence[float], count: int) -> dict[int, float]:
        """The keys and BM25 scores of `count` passages, best first. If too few hold a term, others follow."""
        query = tantivy.Query
        clauses = [
            (tantivy.Occur.Should, query.boost_query(query.term_query(self._schema, _TERMS, str(term), "freq"), weight))
            for term, weight in zip(terms, weights, strict=True)
        ]
        count = min(count, len(self))
        found = self._hits(query.boolean_query(clauses), count)
        if len(found) < count:
            for key in self._hits(query.all_query(), count):
                found.setdefault(key, 0.0)
        return found

    def _hits(self, query: tantivy.Query, count: int) -> dict[int, float]:
        hits = self._searcher.search(query, count, count=False).hits
        keys = self._searcher.fast_field_values(_KEY, [address for _, address in hits])
        return {int(key or 0): score for key, (score, _) in zip(keys, hits, strict=True)}
