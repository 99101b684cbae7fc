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
_MOST_PASSES = 30  # through the file; so many take nearly as long as parsing it


def load_cutter(path: Path, **settings: Any) -> WindowCutter:
    """A cutter for a `tokenizer.json`, with the keyword arguments of `WindowCutter`. A reader's is lazy."""
    content = path.read_bytes()
    if settings["whole_words"] and content.endswith(_END) and (last_byte := _LAST_BYTE.search(content)):
        without_words = Tokenizer.from_buffer(content[: last_byte.end()] + _END)
        if has_standard_rules(without_words):
            return LazyCutter(without_words, content, settings)
    return WindowCutter(Tokenizer.from_buffer(content), **settings)


class LazyCutter(WindowCutter):
    """Searches the file for each word, until that has cost enough. Then it parses the file."""

    def __init__(self, without_words: Tokenizer, content: bytes, settings: dict[str, Any]) -> None:
        self._content, self._vocabulary_start = content, content.index(b'"vocab":{')
        self._bytes_left = _MOST_PASSES * len(content)
        self._found: dict[str, int | None] = {}
        super().__init__(without_words, **settings)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return json.loads(self._content)["model"]["vocab"]

    @cached_property
    def identity(self) -> str:
        return hashlib.sha256(f"{self.settings} ".encode() + self._content).hexdigest()

    def tokenize(self, text: str) -> Tokens:
        return look_up_words(self._token_to_id if self._bytes_left > 0 else self.vocabulary.get, text)

    def _token_to_id(self, word: str) -> int | None:
        if self._bytes_left <= 0:
            return self.vocabulary.get(word)
        if word not in self._found:
            self._found[word] = self._search(word)
        return self._found[word]

    def _search(self, word: str) -> int | None:
        entry = f",{json.dumps(word, ensure_ascii=False)}:".encode()
        start = self._content.find(entry, self._vocabulary_start, -len(_END))
        self._bytes_left -= start if start >= 0 else len(self._content)
        found = _ID.match(self._content, start + len(entry)) if start >= 0 else None
        return int(found[0]) if found else None
