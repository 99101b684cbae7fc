"""The one window cutter: a question and a context of any length become model inputs of bounded length."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hf_mrc import limits
from hf_mrc.text.lookup import look_up_words
from hf_mrc.text.python_tokenizer import PythonTokenizer
from hf_mrc.text.splitting import has_standard_rules
from hf_mrc.text.tags import TAG_INPUTS, Tagger
from hf_mrc.text.tokens import PIECE_CHARACTERS, Ints, Tokens, private_copy, sample_pair, stream, tokenize

Inputs = dict[str, Any]
"""One window as a model reads it: an array for each input, and perhaps a number for each label."""
Batch = dict[str, NDArray[Any]]
"""A model's inputs by name, each [windows, tokens]."""

DEFAULT_SEQ_LEN = 384
DEFAULT_STRIDE = 128
DEFAULT_QUESTION_LEN = 64


@dataclass(frozen=True)
class Window:
    """One model input: the question and a stretch of the context, between the model's special tokens."""

    input_ids: Ints
    token_type_ids: Ints
    context: Tokens
    context_at: int
    """The position in `input_ids` of the first context token."""
    null_at: int
    """The position whose logits stand for "no answer"."""

    def __len__(self) -> int:
        return len(self.input_ids)

    @property
    def context_positions(self) -> slice:
        return slice(self.context_at, self.context_at + len(self.context))

    @property
    def characters(self) -> tuple[int, int]:
        """The stretch of the context that this window covers."""
        return (int(self.context.starts[0]), int(self.context.ends[-1])) if len(self.context) else (0, 0)


class WindowCutter:
    """Cuts windows with a private copy of a tokenizer. Threads may share it.

    Args:
        tokenizer: The model's tokenizer.
        whole_words: The model is one of our readers, which works on words rather than subwords.
        context_first: The model was trained with the context before the question.
        null_id: The token that stands for "no answer". Without one, position 0 does.
        pad_id: The token that fills a batch.
        limit: The most tokens that the model can read at once, if it has a limit.
        token_types: The model takes `token_type_ids`.
        tagger: The source of tags, for a model that takes them.
    """

    def __init__(
        self,
        tokenizer: Tokenizer | PythonTokenizer,
        *,
        whole_words: bool,
        context_first: bool = False,
        null_id: int | None = None,
        pad_id: int = 0,
        limit: int | None = None,
        token_types: bool = True,
        tagger: Tagger | None = None,
    ) -> None:
        self.tokenizer = private_copy(tokenizer) if isinstance(tokenizer, Tokenizer) else tokenizer
        self.whole_words, self.context_first = whole_words, context_first
        self.null_id, self.pad_id, self.limit = null_id, pad_id, limit
        self.token_types, self.tagger = token_types, tagger
        own = self.tokenizer
        self._standard = own if whole_words and isinstance(own, Tokenizer) and has_standard_rules(own) else None
        self._last_context: tuple[str, Tokens] | None = None

        # A sample pair shows where the tokenizer puts its special tokens, and which types it gives.
        sample = sample_pair(tokenizer)
        texts = np.flatnonzero(np.array(sample.special_tokens_mask) == 0)
        first, second = np.split(texts, [len(self.tokenize("a"))])
        edges = [first[0], first[-1] + 1, second[0], second[-1] + 1]
        self._specials = np.split(np.array(sample.ids, dtype=np.int64), edges)[::2]
        self._types = np.split(np.array(sample.type_ids, dtype=np.int64), edges)
        self._special_count = sum(map(len, self._specials))

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that made this cutter, as JSON values; the tagger by its name."""
        names = ("whole_words", "context_first", "null_id", "pad_id", "limit", "token_types")
        return {name: getattr(self, name) for name in names} | {"tagger": self.tagger and self.tagger.name}

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides a window's inputs, for caches."""
        return hashlib.sha256(
            f"{self.settings} {self._specials} {self._types} {self.tokenizer.to_str()}".encode()
        ).hexdigest()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.tokenizer.encode_special_tokens = True  # a tokenizer forgets this on its way to another process

    def tokenize(self, text: str) -> Tokens:
        if self._standard is not None:
            return look_up_words(self._standard.token_to_id, text)
        return tokenize(self.tokenizer, text, whole_words=self.whole_words)

    def cut(
        self,
        question: str,
        context: str,
        max_seq_len: int | None = None,
        doc_stride: int | None = None,
        max_question_len: int | None = None,
    ) -> Iterator[Window]:
        """Yield windows that cover the context, begin and end between words, and share about `doc_stride` tokens."""
        length = self.window_length(max_seq_len)
        if doc_stride is not None and doc_stride >= length:
            raise ValueError(f"doc_stride ({doc_stride}) must be smaller than max_seq_len ({length}). Lower it.")
        asked = self._question(question, max_question_len or DEFAULT_QUESTION_LEN)
        room = length - len(asked) - self._special_count
        if room < 1:
            raise ValueError(
                f"max_seq_len ({length}) leaves no room for the context after a question of {len(asked)} tokens. "
                "Raise max_seq_len or lower max_question_len."
            )
        overlap = min(DEFAULT_STRIDE, room // 2) if doc_stride is None else doc_stride

        held: Tokens | None = None
        for piece in self._pieces(context):
            held = piece if held is None else held + piece
            while len(held) > room:
                if overlap >= room:
                    raise ValueError(
                        f"doc_stride ({overlap}) must be smaller than the {room} tokens that max_seq_len ({length}) "
                        "leaves for the context after the question. Lower doc_stride or raise max_seq_len."
                    )
                end = _word_boundary(held, room, after=(room + overlap) // 2)
                yield self._window(asked, held[:end])
                held = held[_word_boundary(held, end - overlap, after=(end - overlap) // 2) :]
        if held is not None:
            yield self._window(asked, held)

    def cost(self, window: Window) -> int:
        """The length by which to batch windows: a reader's work follows its context words, not their tokens."""
        return int(window.context.begins_word.sum()) if self.whole_words else len(window)

    def inputs(self, window: Window, context: str) -> Inputs:
        """What the model takes for this window of `context`, unpadded."""
        inputs = {"input_ids": window.input_ids}
        if self.token_types:
            inputs["token_type_ids"] = window.token_type_ids
        if self.tagger is not None:
            start, end = window.characters
            tags = np.zeros((len(TAG_INPUTS), len(window)), dtype=np.int64)
            tags[:, window.context_positions] = self.tagger(context[start:end], window.context.starts - start)
            inputs |= dict(zip(TAG_INPUTS, tags, strict=True))
        return inputs

    def pad(self, rows: Sequence[Mapping[str, Any]], length: int | None = None) -> Batch:
        """One batch from rows of `inputs`, with its mask. Padding goes on the right, where it moves no position."""
        if len(rows) == 1 and length is None:
            batch = {name: _array(value)[None] for name, value in rows[0].items()}
            return {"attention_mask": np.ones(batch["input_ids"].shape, dtype=np.int64)} | batch
        lengths = np.array([len(row["input_ids"]) for row in rows])
        mask = np.arange(length or lengths.max()) < lengths[:, None]
        batch = {"attention_mask": mask.astype(np.int64)}
        for name, first in rows[0].items():
            if np.isscalar(first):
                batch[name] = _array([row[name] for row in rows])
            else:
                values = _array(np.concatenate([row[name] for row in rows]))
                batch[name] = np.full(mask.shape, self.pad_id if name == "input_ids" else 0, dtype=values.dtype)
                batch[name][mask] = values
        return batch

    def _pieces(self, context: str) -> Iterable[Tokens]:
        if len(context) > PIECE_CHARACTERS:
            return stream(self.tokenize, context)
        last = self._last_context  # questions about one passage usually come together
        if last is None or last[0] != context:
            last = self._last_context = context, self.tokenize(context)
        return [last[1]]

    def window_length(self, max_seq_len: int | None) -> int:
        """The length asked for, or the most that the model can read."""
        length = max_seq_len or DEFAULT_SEQ_LEN
        limit = self.limit or limits.WINDOW_TOKENS
        if max_seq_len and length > limit:
            warnings.warn(f"max_seq_len is {length}, but this model reads at most {limit}. Using that.", stacklevel=2)
        return min(length, limit)

    def _question(self, question: str, limit: int) -> Ints:
        ids = self.tokenize(question.strip()[:PIECE_CHARACTERS]).ids
        if len(ids) > limit:
            warnings.warn(
                f"A question was cut to max_question_len ({limit} tokens). Raise it to keep more.", stacklevel=2
            )
        return ids[:limit]

    def _window(self, question: Ints, context: Tokens) -> Window:
        first, second = (context.ids, question) if self.context_first else (question, context.ids)
        before, between, after = self._specials
        ids = np.concatenate([before, first, between, second, after])
        kinds = self._types
        types = [kinds[0], kinds[1][:1].repeat(len(first)), kinds[2], kinds[3][:1].repeat(len(second)), kinds[4]]
        context_at = len(before) if self.context_first else len(before) + len(first) + len(between)
        null_at = int((ids == self.null_id).argmax())
        return Window(ids, np.concatenate(types), context, context_at, null_at)


def _array(values: object) -> NDArray[Any]:
    """Whole numbers as int64, which NumPy 1 on Windows would not choose, and PyTorch needs of labels."""
    array = np.asarray(values)
    return array.astype(np.int64, copy=False) if array.dtype.kind == "i" else array


def _word_boundary(tokens: Tokens, position: int, after: int) -> int:
    """The last start of a word in `(after, position]`, or `position` itself inside a very long word."""
    boundaries = np.flatnonzero(tokens.begins_word[after + 1 : position + 1])
    return after + 1 + int(boundaries[-1]) if len(boundaries) else position
