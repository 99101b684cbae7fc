"""Two readers: a fast one picks sentences, and the main model reads only those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.ranking import Ranking, Span, WeightedText, rank
from hf_mrc.parsing.source_map import MappedText, Segment
from hf_mrc.text.sentences import sentence_around, words

_SPANS = 40
_SHARE = 0.97  # of those spans' total score
_FEWEST_WORDS, _MOST_WORDS = 30, 80
_REACH = 400  # characters of a sentence on each side of a span


class _Sentence(NamedTuple):
    text: int
    begin: int
    finish: int


@dataclass(frozen=True)
class Assisted:
    main: Engine
    assistant: Engine

    def rank(self, question: str, texts: Sequence[WeightedText], options: Options, on_window: OnWindow) -> Ranking:
        picking = replace(options, top_k=max(_SPANS, options.top_k), align_to_words=True)
        first = rank(self.assistant, question, texts, picking, on_window)
        sure = options.assistant_confidence_threshold
        if not first.spans or (sure is not None and first.spans[0].score >= sure):
            return first

        # The texts are numbered through as if they were one, so that a single offset leads back to any of them.
        bases = [0, *accumulate(len(each.text) for each in texts)]
        excerpt = _joined(_pick(first.spans, texts), texts, bases)
        second = rank(self.main, question, [WeightedText(excerpt.text)], options, on_window)
        spans = []
        for span in second.spans:
            if found := excerpt.in_source(span.start, span.end):
                place = max(place for place, base in enumerate(bases[:-1]) if base <= found.start)
                spans.append(Span(span.score, place, found.start - bases[place], found.end - bases[place]))
        return Ranking(spans, second.null_score)


def _pick(spans: list[Span], texts: Sequence[WeightedText]) -> list[_Sentence]:
    """The sentences that hold most of the spans' score, in the order of the texts."""

    def around(place: int, start: int, end: int) -> _Sentence:
        return _Sentence(place, *sentence_around(texts[place].text, start, end, _REACH))

    def size(sentences: list[_Sentence]) -> int:
        return sum(len(words(texts[each.text].text[each.begin : each.finish])) for each in sentences)

    scores: dict[_Sentence, float] = {}
    for span in spans:
        holding = (each for each in scores if each.text == span.text and each.begin <= span.start < each.finish)
        sentence = next(holding, None) or around(span.text, span.start, span.end)
        scores[sentence] = scores.get(sentence, 0.0) + span.score

    picked: list[_Sentence] = []
    wanted = _SHARE * sum(scores.values())
    for sentence in sorted(scores, key=lambda each: -scores[each]):
        picked.append(sentence)
        wanted -= scores[sentence]
        if wanted <= 0 or size(picked) >= _MOST_WORDS:
            break

    # The sentence before says what "he" or "it" is.
    earliest = picked[0]
    while size(picked) < _FEWEST_WORDS:
        before = texts[earliest.text].text[max(0, earliest.begin - _REACH) : earliest.begin]
        if not before.strip():
            break
        end = earliest.begin - (len(before) - len(before.rstrip()))
        earliest = around(earliest.text, end - 1, end)
        if earliest not in picked:
            picked.append(earliest)
    return sorted(picked)


def _joined(sentences: list[_Sentence], texts: Sequence[WeightedText], bases: list[int]) -> MappedText:
    """Neighbours are joined as they stood, and others by a blank line, which no answer crosses."""
    runs: list[_Sentence] = []
    for each in sentences:
        if runs and runs[-1].text == each.text and not texts[each.text].text[runs[-1].finish : each.begin].strip():
            runs[-1] = runs[-1]._replace(finish=max(runs[-1].finish, each.finish))
        else:
            runs.append(each)
    pieces: list[Segment] = []
    for place, begin, finish in runs:
        pieces += [Segment(texts[place].text[begin:finish], bases[place] + begin, bases[place] + finish), _BLANK_LINE]
    return MappedText(pieces[:-1])


_BLANK_LINE = Segment.inserted(" \n\n ")
