"""Choosing a bundled reader for each question, by the script that it is written in."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.calls import Context, Pair
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.quoting import Quote
from hf_mrc.checkpoints.bundle import CHINESE_READER, DEFAULT_READER
from hf_mrc.text.scripts import HAN_CHARACTER, UNSPACED, character_class

_ENGLISH_QUESTION_WORDS = "what|which|who|whom|whose|when|where|why|how"
# With a capital, such a word counts only at the start. Elsewhere it is part of a name.
_ASKS_IN_ENGLISH = re.compile(rf"^(?i:{_ENGLISH_QUESTION_WORDS})\s|\s({_ENGLISH_QUESTION_WORDS})[\s?]")
_LOADING = threading.Lock()


def reader_for(question: str) -> str:
    """The name of the bundled reader that knows the script of most of the question's words."""
    if question.isascii() or _ASKS_IN_ENGLISH.search(question):
        return DEFAULT_READER
    words = [word for word in _word_pattern().findall(unicodedata.normalize("NFKC", question)) if not _is_symbol(word)]
    han = sum(bool(HAN_CHARACTER.match(word)) for word in words)
    latin = sum(map(_has_latin, words))
    if len(words) - han - latin > han + latin:
        raise ValueError(
            f"No bundled reader knows the script of the question {question!r:.60}. They read English and Chinese. "
            "Name a model for its language, as in hf_mrc.pipeline(MODEL) or --model MODEL."
        )
    return CHINESE_READER if han and 2 * han >= latin else DEFAULT_READER  # Chinese often quotes long Latin names


@cache
def _word_pattern() -> re.Pattern[str]:
    """Compiled on first use, which an ASCII question never waits for."""
    unspaced = character_class(UNSPACED)
    return re.compile(rf"(?=\w)[{unspaced}]|[^\W\d_{unspaced}]+")


def _has_latin(word: str) -> bool:
    return any(unicodedata.name(letter, "").startswith("LATIN") for letter in word)


def _is_symbol(word: str) -> bool:
    """Whether it is a letter or two of an alphabet such as the Greek, which formulas use in any language."""
    return len(word) <= 2 and word.lower() != word.upper() and not _has_latin(word)


@dataclass(frozen=True)
class AnswererByScript:
    """An `Answerer` that gives each question to the reader for its script, which is loaded when first needed.

    Attributes:
        load: Loads a bundled reader by name.
        loaded: The readers so far, by name.
    """

    load: Callable[[str], Engine]
    assistant: Engine | None = None
    loaded: dict[str, Engine] = field(default_factory=dict)

    @property
    def engine(self) -> Engine:
        return self._answerer(DEFAULT_READER).engine

    def answer_all(self, pairs: Iterable[Pair], options: Options, on_window: OnWindow = None) -> Iterator[list[Answer]]:
        """Each pair's answers, in order. A list's questions are all checked first, and batched by reader."""
        if not isinstance(pairs, Sized):
            runs = groupby(pairs, lambda pair: reader_for(pair[0]))
            return (found for name, run in runs for found in self._answerer(name).answer_all(run, options, on_window))
        names = [reader_for(question) for question, _ in pairs]
        if len(names) == 1:
            return self._answerer(names[0]).answer_all(pairs, options, on_window)
        shares: dict[str, list[Pair]] = {}
        for name, pair in zip(names, pairs, strict=True):
            shares.setdefault(name, []).append(pair)
        results = {name: self._answerer(name).answer_all(share, options, on_window) for name, share in shares.items()}
        return (next(results[name]) for name in names)

    def answer(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Answer]:
        return self._answerer(reader_for(question)).answer(question, context, options, on_window)

    def quote(self, question: str, context: Context, options: Options, on_window: OnWindow = None) -> list[Quote]:
        return self._answerer(reader_for(question)).quote(question, context, options, on_window)

    def _answerer(self, name: str) -> Answerer:
        if name not in self.loaded:
            with _LOADING:  # so that a server's threads load it once
                if name not in self.loaded:
                    self.loaded[name] = self.load(name)
        return Answerer(self.loaded[name], self.assistant)
