"""Two readers on a plain string: a fast one picks sentences, and the main model reads only those."""

from __future__ import annotations

from dataclasses import replace

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.excerpt import Excerpt
from hf_mrc.answering.options import Options
from hf_mrc.documents.passage import Passage
from hf_mrc.text.sentences import sentence_around, words

_SPANS = 40
_SHARE = 0.97  # of those spans' total score
_FEWEST_WORDS, _MOST_WORDS = 30, 80
_REACH = 400  # characters of a sentence on each side of a span

Offsets = tuple[int, int]


def answer_with_assistant(
    main: Engine, assistant: Engine, question: str, text: str, options: Options, on_window: OnWindow
) -> list[Answer]:
    """The main model's answers, or the assistant's own if it is sure enough."""
    (first,) = assistant.read([(question, text)], replace(options, top_k=max(_SPANS, options.top_k)), on_window)
    spans, sure = first.answers(), options.assistant_confidence_threshold
    if not spans[0]["answer"] or (sure is not None and spans[0]["score"] >= sure):
        return assistant.answers(first, options)[: options.top_k]

    passage = Passage(text)
    excerpt = Excerpt((passage, start, end) for start, end in _pick_sentences(text, spans))
    (second,) = main.read([(question, excerpt.passage)], options, on_window)
    answers: dict[Offsets, Answer] = {}
    for answer in main.answers(second, options):
        start, end = excerpt.origin(answer["start"], answer["end"])[1:] if answer["answer"] else (0, 0)
        start, end = (start, end) if start < end else (0, 0)
        answers.setdefault((start, end), Answer(score=answer["score"], start=start, end=end, answer=text[start:end]))
    return list(answers.values())


def _pick_sentences(text: str, spans: list[Answer]) -> list[Offsets]:
    """The sentences that hold most of the spans' score, in the order of the text."""

    def word_count(sentences: list[Offsets]) -> int:
        return sum(len(words(text[start:end])) for start, end in sentences)

    scores: dict[Offsets, float] = {}
    for span in spans:
        holding = ((start, end) for start, end in scores if start <= span["start"] < end)
        sentence = next(holding, None) or sentence_around(text, span["start"], span["end"], _REACH)
        scores[sentence] = scores.get(sentence, 0.0) + span["score"]

    picked: list[Offsets] = []
    wanted = _SHARE * sum(scores.values())
    for sentence in sorted(scores, key=lambda sentence: -scores[sentence]):
        picked.append(sentence)
        wanted -= scores[sentence]
        if wanted <= 0 or word_count(picked) >= _MOST_WORDS:
            break

    # The sentence before says what "he" or "it" is.
    start = picked[0][0]
    while word_count(picked) < _FEWEST_WORDS and (before := text[max(0, start - _REACH) : start]).strip():
        end = start - (len(before) - len(before.rstrip()))
        start, end = sentence_around(text, end - 1, end, _REACH)
        picked.append((start, end))

    merged: list[Offsets] = []
    for start, end in sorted(picked):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
