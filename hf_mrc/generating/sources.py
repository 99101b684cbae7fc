"""The excerpts of someone's documents, or of a corpus in JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hf_mrc import limits
from hf_mrc.data.spreadsheets import bounded_lines
from hf_mrc.documents.collection import Documents
from hf_mrc.files import as_text, open_bytes
from hf_mrc.generating.excerpts import excerpts


class Excerpt(NamedTuple):
    title: str
    text: str


def read_excerpts(paths: Sequence[str], encoding: str | None = None) -> list[Excerpt]:
    """Each distinct excerpt, in the order of the files."""
    corpora = [path for path in paths if path.lower().endswith((".jsonl", ".jsonl.gz"))]
    texts = [each for path in corpora for each in _corpus(Path(path), encoding)]
    if others := [path for path in paths if path not in corpora]:
        documents = Documents(others, encoding=encoding, progress=True, cache=False)
        texts += [Excerpt(Path(each.source).name, each.text) for each in documents.passages()]
    found = {text[begin:finish].strip(): title for title, text in texts for begin, finish in excerpts(text)}
    if not found:
        raise ValueError("There is too little text to ask about. Give documents with paragraphs of 20 words or more.")
    return [Excerpt(title, text) for text, title in found.items()]


def _corpus(path: Path, encoding: str | None) -> Iterator[Excerpt]:
    with open_bytes(path, limits.QUESTION_FILE_BYTES) as raw, as_text(raw, str(path), encoding) as text:
        for number, line in enumerate(bounded_lines(text, str(path)), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                yield Excerpt(str(row.get("title") or path.name), row["text"] + "")
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise ValueError(
                    f'{path}, line {number}: each line should look like {{"title": "...", "text": "..."}}. Correct it.'
                ) from None
