"""The ways to call a pipeline, reduced to checked options and pairs of a question and a context."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from hf_mrc import limits
from hf_mrc.answering.options import Options
from hf_mrc.documents.collection import Documents

Context = str | Documents
Pair = tuple[str, Context]
INPUT_NAMES = ("question", "context", "X", "data", "inputs")


def read_call(args: tuple[Any, ...], kwargs: dict[str, Any], defaults: Options) -> tuple[Iterable[Pair], Options]:
    """A list of pairs, all checked before any work, or an iterator if the inputs came lazily; and the options."""
    by_name = not args and kwargs.keys() == {"question", "context"}
    texts = (kwargs["question"], kwargs["context"]) if by_name else args
    if (by_name or not kwargs) and list(map(type, texts)) == [str, str]:  # the usual call needs no sorting out
        return [check_pair(texts[0], texts[1])], defaults
    options = defaults.updated({name: value for name, value in kwargs.items() if name not in INPUT_NAMES})
    items = _items(args, {name: kwargs[name] for name in INPUT_NAMES if name in kwargs})
    if isinstance(items, Sized):
        return [_pair(item, f" of item {place}" if len(items) > 1 else "") for place, item in enumerate(items)], options
    return (_pair(item, f" of item {place}") for place, item in enumerate(items)), options


def is_table(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the inputs are a data set or its columns, whose result is a list even if they have one row."""
    inputs = (*args, *(kwargs[name] for name in INPUT_NAMES if name in kwargs))
    return not all(type(each) in (list, tuple) or _is_single(each) for each in inputs)


def _items(args: tuple[Any, ...], named: dict[str, Any]) -> Iterable[Any]:
    if not args and named.keys() == {"question", "context"}:
        return _zipped(named["question"], named["context"])
    if len(args) == 1 and named.keys() == {"context"}:
        return _zipped(args[0], named["context"])
    given = (*args, *named.values())
    if not given or named.keys() & {"question", "context"} or (named and len(given) > 1):
        raise ValueError('Give both a question and a context, as in question="Who ran?", context="Tom ran."')
    if len(given) > 1:
        return given if len(given) > 2 or _is_record(given[0]) else _zipped(*given)
    (inputs,) = given
    if _is_mapping(inputs) or hasattr(inputs, "columns"):  # one record, or a table by its columns
        return _zipped(*_fields(inputs, ""))
    if _is_single(inputs) or (isinstance(inputs, tuple) and inputs and isinstance(inputs[0], str)):
        return [inputs]
    return inputs if isinstance(inputs, Iterable) else [inputs[place] for place in range(len(inputs))]


def _is_mapping(value: Any) -> bool:
    """A dict, or a row of a data frame."""
    return isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 1 and "question" in value.index)


def _is_record(value: Any) -> bool:
    return _is_mapping(value) or hasattr(value, "question_text")


def _is_single(value: Any) -> bool:
    return (
        isinstance(value, (str, bytes))
        or _is_mapping(value)
        or not (hasattr(value, "__iter__") or hasattr(value, "__len__"))
    )


def _zipped(questions: Any, contexts: Any) -> Iterable[Any]:
    pairs: Iterable[Any]
    if _is_single(questions):
        pairs = [(questions, contexts)] if _is_single(contexts) else ((questions, context) for context in contexts)
    elif _is_single(contexts):
        pairs = ((question, contexts) for question in questions)
    elif isinstance(questions, Sized) and isinstance(contexts, Sized) and len(questions) != len(contexts):
        raise ValueError(f"There are {len(questions)} questions but {len(contexts)} contexts. Give as many of each.")
    else:
        pairs = zip(questions, contexts, strict=True)
    return pairs if isinstance(questions, Iterator) or isinstance(contexts, Iterator) else list(pairs)


def _fields(record: Any, where: str) -> tuple[Any, Any]:
    for name in ("question", "context"):
        if name not in record:
            raise ValueError(f"The {name}{where} is missing. A dict needs the keys 'question' and 'context'.")
    return record["question"], record["context"]


def _pair(item: Any, where: str) -> Pair:
    if isinstance(item, tuple | list) and len(item) == 2:
        question, context = item
    elif _is_mapping(item):
        question, context = _fields(item, where)
    elif hasattr(item, "question_text"):  # Transformers' SquadExample
        question, context = item.question_text, item.context_text
    else:
        raise ValueError(f"The input{where} must be a question and a context, as a dict or a pair, not {item!r:.60}.")
    return check_pair(question, context, where)


def check_pair(question: Any, context: Any, where: str = "") -> Pair:
    for name, text in (("question", question), ("context", context)):
        if name == "context" and isinstance(text, Documents):
            return question, text
        if not isinstance(text, str) or not text or text.isspace():
            raise ValueError(f"The {name}{where} must be text that is not blank, but is {text!r:.60}.")
    if len(context) > limits.CONTEXT_CHARACTERS:
        raise ValueError(
            f"The context{where} has {len(context):,} characters, and the limit is {limits.CONTEXT_CHARACTERS:,}. "
            'Pass hf_mrc.Documents({"name": text}) instead, which is searched first.'
        )
    return question, context
