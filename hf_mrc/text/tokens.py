"""Text to token ids with character offsets and word boundaries, for any tokenizer."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, processors

from hf_mrc.text.python_tokenizer import PythonEncoding, PythonTokenizer
from hf_mrc.text.scripts import is_unspaced

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
AnyTokenizer = Tokenizer | PythonTokenizer

# A long text is tokenised a piece at a time, because an Encoding costs hundreds of bytes a token.
PIECE_CHARACTERS = 16_000

_SURROGATE = re.compile("[\ud800-\udfff]")
_PLACES_TO_CUT = (re.compile(r".*\S(?=\s)", re.DOTALL), re.compile(r".*\w(?=\W)", re.DOTALL))
_SPACE, _MARK, _LETTER, _OTHER = range(4)


@dataclass(frozen=True)
class Tokens:
    """A run of tokens. Offsets count characters of the whole text; a blank token has `start == end`."""

    ids: Ints
    starts: Ints
    ends: Ints
    begins_word: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, part: slice) -> Tokens:
        return Tokens(self.ids[part], self.starts[part], self.ends[part], self.begins_word[part])

    def moved(self, characters: int) -> Tokens:
        return replace(self, starts=self.starts + characters, ends=self.ends + characters)

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.starts, other.starts]),
            np.concatenate([self.ends, other.ends]),
            np.concatenate([self.begins_word, other.begins_word]),
        )


def private_copy(shared: Tokenizer) -> Tokenizer:
    """A tokenizer that never pads, truncates or reads special tokens out of text, whatever is done to `shared`.

    The two share one vocabulary, since parsing a large one again takes half a second. The copy has no post-processor,
    which would trim a space from offsets even where the text has none.
    """
    own = Tokenizer(shared.model)
    for stage in ("normalizer", "pre_tokenizer"):
        if getattr(shared, stage) is not None:
            setattr(own, stage, getattr(shared, stage))
    added = sorted(shared.get_added_tokens_decoder().items())
    ordinary = [(index, token) for index, token in added if not token.special]
    own.add_tokens([token for _, token in ordinary])
    if any(own.token_to_id(token.content) != index for index, token in ordinary):
        own = Tokenizer.from_str(shared.to_str())
        own.no_padding()
        own.no_truncation()
        own.post_processor = processors.Sequence([])
    own.encode_special_tokens = True
    return own


def sample_pair(shared: AnyTokenizer) -> Encoding | PythonEncoding:
    """The pair "a" and "a", with its special tokens."""
    if isinstance(shared, PythonTokenizer):
        return shared.pair("a", "a")
    own = private_copy(shared)
    if shared.post_processor is not None:
        own.post_processor = shared.post_processor
    return own.encode("a", "a")


def tokenize(tokenizer: AnyTokenizer, text: str, *, whole_words: bool) -> Tokens:
    """Tokenise `text`, with no special tokens.

    `whole_words` says that the tokenizer's own words can be trusted. Those of a subword tokenizer may hold blanks,
    punctuation or a whole Chinese sentence, so they are trimmed and split further.
    """
    text = without_surrogates(text)
    encoding = tokenizer.encode(text, add_special_tokens=False)
    offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int64)
    starts, ends, words = offsets[::2], offsets[1::2], encoding.word_ids
    begins_word = np.frombuffer(bytearray(map(operator.ne, words, [-1, *words])), dtype=bool)
    if not whole_words and words:
        kinds = _kinds(text)
        starts, ends = _trim(starts, ends, kinds)
        inside_word = (kinds[starts] == _MARK) | ((kinds[starts] == _LETTER) & (kinds[starts - 1] != _OTHER))
        begins_word[1:] |= ~inside_word[1:]
        begins_word[1:] &= starts[1:] >= ends[:-1]  # the bytes of one character stay together
    return Tokens(np.fromiter(encoding.ids, np.int64), starts, ends, begins_word)


def without_surrogates(text: str) -> str:
    """The text with a stand-in for each half of a surrogate pair, which no tokenizer accepts."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def stream(tokens_of: Callable[[str], Tokens], text: str) -> Iterator[Tokens]:
    """The tokens of `text` in consecutive pieces, cut between words. There is always at least one piece."""
    start = 0
    while len(text) - start > PIECE_CHARACTERS:
        end = start + PIECE_CHARACTERS
        cuts = (place.match(text, end - PIECE_CHARACTERS // 2, end) for place in _PLACES_TO_CUT)
        end = next((cut.end() for cut in cuts if cut), end)
        yield tokens_of(text[start:end]).moved(start)
        start = end
    yield tokens_of(text[start:]).moved(start)


def _trim(starts: Ints, ends: Ints, kinds: NDArray[np.uint8]) -> tuple[Ints, Ints]:
    visible = np.concatenate([[-1], np.flatnonzero(kinds != _SPACE), [len(kinds)]])
    starts = np.minimum(visible[np.searchsorted(visible, starts)], ends)
    return starts, np.maximum(visible[np.searchsorted(visible, ends) - 1] + 1, starts)


def _kinds(text: str) -> NDArray[np.uint8]:
    """The kind of each character, and of a space after the last."""
    points = np.frombuffer((text + " ").encode("utf-32-le"), dtype=np.uint32)
    distinct, where = np.unique(points, return_inverse=True)
    return np.array([_kind(point) for point in distinct.tolist()], dtype=np.uint8)[where]


@cache
def _kind(point: int) -> int:
    character = chr(point)
    if character.isspace():
        return _SPACE
    if unicodedata.category(character).startswith("M"):
        return _MARK
    if character.isalnum() and not is_unspaced(character):
        return _LETTER
    return _OTHER
