"""Character offsets for a Transformers tokenizer that exists only in Python, such as PhoBERT's or BertJapanese."""

from __future__ import annotations

import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

_PIECE_MARKS = re.compile(r"^(?:##|▁|Ġ)(?=.)|(?<=.)(?:@@|</w>)$")
_CHUNK = re.compile(r"[^\s。]{1,256}。?|。")


@dataclass
class PythonEncoding:
    """The parts of `tokenizers.Encoding` that windows need."""

    ids: list[int] = field(default_factory=list)
    offsets: list[tuple[int, int]] = field(default_factory=list)
    word_ids: list[int] = field(default_factory=list)
    type_ids: list[int] = field(default_factory=list)
    special_tokens_mask: list[int] = field(default_factory=list)


class PythonTokenizer:
    """Tokenises the text between spaces a chunk at a time, and looks for each token in its chunk."""

    encode_special_tokens = True

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def encode(self, text: str, add_special_tokens: bool = False) -> PythonEncoding:
        encoding = PythonEncoding()
        for number, chunk in enumerate(_CHUNK.finditer(text)):
            tokens = self._tokenizer.tokenize(chunk[0], split_special_tokens=True)
            encoding.ids += self._tokenizer.convert_tokens_to_ids(tokens)
            encoding.offsets += [
                (chunk.start() + start, chunk.start() + end) for start, end in _align(tokens, chunk[0])
            ]
            encoding.word_ids += [number] * len(tokens)
        return encoding

    def pair(self, first: str, second: str) -> PythonEncoding:
        found = self._tokenizer(first, second, return_token_type_ids=True, return_special_tokens_mask=True)
        return PythonEncoding(
            found["input_ids"], type_ids=found["token_type_ids"], special_tokens_mask=found["special_tokens_mask"]
        )

    def to_str(self) -> str:
        return json.dumps([type(self._tokenizer).__name__, self._tokenizer.get_vocab()], sort_keys=True)


def _align(tokens: list[str], chunk: str) -> list[tuple[int, int]]:
    """Each token's characters. One that cannot be found, such as the unknown token, gets those up to the next."""
    folded = [_fold(character) for character in chunk]
    text, owners = "".join(folded), [place for place, letters in enumerate(folded) for _ in letters]
    found: list[tuple[int, int] | None] = []
    cursor = 0
    for token in tokens:
        letters = _fold(_PIECE_MARKS.sub("", token))
        at = text.find(letters, cursor) if letters else -1
        found.append((owners[at], owners[at + len(letters) - 1] + 1) if at >= 0 else None)
        cursor = max(cursor, at + len(letters)) if at >= 0 else cursor
    spans: list[tuple[int, int]] = []
    for place, span in enumerate(found):
        begin = spans[-1][1] if spans else 0
        spans.append(span or (begin, max(begin, next((later[0] for later in found[place:] if later), len(chunk)))))
    return spans


def _fold(text: str) -> str:
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(letter)
    )
