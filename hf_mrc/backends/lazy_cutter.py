"""A reader's window cutter that starts without parsing its vocabulary.

Parsing the 200,000 English words takes longer than the rest of loading a reader. A first question needs a few dozen
of them, and searching the bytes of `tokenizer.json` finds those in a few milliseconds.
"""

from __future__ import annotations

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from hf_mrc.text.layout import FIRST_WORD
from hf_mrc.text.lookup import look_up_words
from hf_mrc.text.splitting import has_standard_rules
from hf_mrc.text.tokens import Tokens
from hf_mrc.text.windows import WindowCutter

# How a reader's tokenizer is saved: on one line, ending with its vocabulary, in which the words follow the bytes.
_LAST_BYTE = re.compile(rb'":%d(?=,")' % (FIRST_WORD - 1))
_END = b'},"merges":[]}}'
_ID = re.compile(rb"\d+")
_HEAD = 8  # bytes
_MOST_SEARCHES = 400  # so many take about half as long as parsing the file


def load_cutter(path: Path, **settings: Any) -> WindowCutter:
    """A cutter for a `tokenizer.json`, with the keyword arguments of `WindowCutter`. A reader's is lazy."""
    return _cutter_of(path.read_bytes(), settings)


def _cutter_of(content: bytes, settings: dict[str, Any]) -> WindowCutter:
    if settings["whole_words"] and content.endswith(_END) and (last_byte := _LAST_BYTE.search(content)):
        without_words = Tokenizer.from_buffer(content[: last_byte.end()] + _END)
        if has_standard_rules(without_words):
            return LazyCutter(without_words, content, settings)
    return WindowCutter(Tokenizer.from_buffer(content), **settings)


class LazyCutter(WindowCutter):
    """Searches the file for each word, until that has cost enough. Then it parses the file."""

    def __init__(self, without_words: Tokenizer, content: bytes, settings: dict[str, Any]) -> None:
        self._content, self._settings = content, settings
        self._found: dict[str, int | None] = {}
        self.vocabulary: dict[str, int] | None = None

        # Each entry follows a comma. With its first bytes as one number, NumPy compares a word with all at once.
        start = content.index(b'"vocab":{')
        self._commas = start + np.flatnonzero(np.frombuffer(content[start : -len(_END)], np.uint8) == ord(","))
        number_at_each_byte = np.ndarray(len(content) - _HEAD, f"<u{_HEAD}", content, strides=(1,))
        self._heads = number_at_each_byte[self._commas]
        super().__init__(without_words, **settings)

    def __reduce__(self) -> tuple[object, ...]:
        return _cutter_of, (self._content, self._settings)

    @cached_property
    def identity(self) -> str:
        return hashlib.sha256(f"{self.settings} ".encode() + self._content).hexdigest()

    def tokenize(self, text: str) -> Tokens:
        return look_up_words(self.vocabulary.get if self.vocabulary else self._token_to_id, text)

    def _token_to_id(self, word: str) -> int | None:
        if self.vocabulary is None and len(self._found) >= _MOST_SEARCHES:
            self.vocabulary = json.loads(self._content)["model"]["vocab"]
        if self.vocabulary:
            return self.vocabulary.get(word)
        if word not in self._found:
            self._found[word] = self._search(word)
        return self._found[word]

    def _search(self, word: str) -> int | None:
        entry = f",{json.dumps(word, ensure_ascii=False)}:".encode()
        head = entry[:_HEAD]
        heads = self._heads if len(head) == _HEAD else self._heads & np.uint64(256 ** len(head) - 1)
        for start in self._commas[heads == np.uint64(int.from_bytes(head, "little"))].tolist():
            if self._content.startswith(entry, start) and (found := _ID.match(self._content, start + len(entry))):
                return int(found[0])
        return None
