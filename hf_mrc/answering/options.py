"""The arguments of a call, checked."""

from __future__ import annotations

import difflib
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Literal, TypedDict

from hf_mrc.documents.passage import DEFAULT_PASSAGES

_WITHOUT_EFFECT = ("padding", "num_workers")  # the old pipeline took these, and its answers never depended on them
# The old pipeline ignored these, though those who pass them expect something.
_IGNORED = {
    "truncation": "A long context is always read whole, in windows of max_seq_len tokens.",
    "max_length": "Use max_seq_len for the window, or max_answer_len for the answer.",
    "max_seq_length": "Use max_seq_len.",
}


class CommonArguments(TypedDict, total=False):
    """The options that leave the shape of a result as it is, as keyword arguments for editors and type checkers."""

    max_answer_len: int | None
    max_seq_len: int | None
    doc_stride: int | None
    max_question_len: int | None
    handle_impossible_answer: bool | None
    null_score_diff_threshold: float | None
    align_to_words: bool
    batch_size: int | None
    passages: int | Literal["all"]
    assistant_confidence_threshold: float | None


class OptionArguments(CommonArguments, total=False):
    top_k: int
    always_list: bool


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the model."""

    top_k: int = 1
    max_answer_len: int | None = None
    max_seq_len: int | None = None
    doc_stride: int | None = None
    max_question_len: int | None = None
    handle_impossible_answer: bool | None = None
    """None is on for documents, and off for a plain string."""
    null_score_diff_threshold: float | None = None
    align_to_words: bool = True
    batch_size: int | None = None
    passages: int | Literal["all"] = DEFAULT_PASSAGES
    assistant_confidence_threshold: float | None = None
    always_list: bool = False

    def updated(self, given: Mapping[str, object]) -> Options:
        changes: dict[str, object] = {}
        for name, value in given.items():
            if name in _IGNORED:
                warnings.warn(f"Question answering ignores {name}. {_IGNORED[name]}", stacklevel=2)
            elif name not in OPTION_NAMES and name not in _WITHOUT_EFFECT:
                raise TypeError(f"Question answering has no argument {name!r}. {_advice(name)}")
            elif value is not None and name in OPTION_NAMES:
                changes[name] = _checked(name, value)
        return replace(self, **changes) if changes else self  # type: ignore[arg-type]


OPTION_NAMES = tuple(field.name for field in fields(Options))


def check_for_one_reader(options: Options) -> None:
    """Refuse options that need an assistant."""
    if options.assistant_confidence_threshold is not None:
        raise ValueError("assistant_confidence_threshold needs an assistant_model. Give one, or leave it out.")


def _advice(name: str) -> str:
    if name in ("assistant_model", "backend", "num_threads"):
        return "Give it to hf_mrc.pipeline(...), when the pipeline is made."
    close = difflib.get_close_matches(name, [*OPTION_NAMES, "question", "context"], n=1)
    return f"Did you mean {close[0]}?" if close else f"The arguments are {', '.join(OPTION_NAMES)}."


def _checked(name: str, value: object) -> object:
    if name in ("handle_impossible_answer", "align_to_words", "always_list"):
        if value not in (True, False):
            raise ValueError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if name == "assistant_confidence_threshold":
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.")
        return float(value)
    if name == "null_score_diff_threshold":
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f'{name} must be a number, not {value!r}. Above 0, it makes "no answer" rarer.')
        return float(value)
    if name == "passages" and value == "all":
        return value
    least = 0 if name == "doc_stride" else 1
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        also = ' or "all"' if name == "passages" else ""
        raise ValueError(f"{name} must be an integer of at least {least}{also}, not {value!r}.")
    return int(value)
