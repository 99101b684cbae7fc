"""Answering from documents: rank their sentences, read the best, rank those again, and say how sure that is."""

from __future__ import annotations

import math

import numpy as np

from hf_mrc.answering.choice_features import Choice, Form
from hf_mrc.answering.choices import choose_answer
from hf_mrc.answering.columns import asks_for_empty_cell
from hf_mrc.answering.engine import Engine, OnWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.quoting import DocumentAnswer, Quote, no_answer
from hf_mrc.answering.reading import Reading, read_shortlist
from hf_mrc.documents.collection import Documents
from hf_mrc.documents.index import Index
from hf_mrc.documents.passage import Location, Passage, Sentence
from hf_mrc.documents.ranker import Ranker, bundled_ranker
from hf_mrc.documents.shortlist import Shortlist, log_softmax, make_shortlist, rank_sentences
from hf_mrc.documents.vectors import Vectors
from hf_mrc.parsing.blocks import QUOTED_HEADING

NO_ANSWER_BELOW = 0.31
"""A question gets "no answer" if its best result is less likely than this to be right."""
_QUOTED_PENALTY = 3.0  # a logit: a reply often corrects the message that it quotes
_EMPTY_CELL_CHANCE = 0.1  # the most that another cell of the row may score
_ASSISTED_SHARE, _ASSISTED_SENTENCES = 0.97, 3


def answer_from_documents(
    main: Engine, assistant: Engine | None, question: str, documents: Documents, options: Options, on_window: OnWindow
) -> list[Quote]:
    """The `top_k` best results, each from another sentence. If even the best is hopeless, "no answer" comes first."""
    ranker = bundled_ranker()

    def shortlist_from(index: Index) -> Shortlist:
        passages = len(index.postings) if options.passages == "all" else max(options.passages, options.top_k)
        return make_shortlist(index, rank_sentences(index, ranker, question, passages), options.top_k)

    shortlist = documents.with_index(shortlist_from)
    reading = read_shortlist(assistant or main, shortlist, options, on_window)
    log_probabilities = rerank(ranker, reading)
    scores = _chances(ranker, reading, log_probabilities)
    sure = options.assistant_confidence_threshold
    if assistant and (sure is None or scores[log_probabilities.argmax()] < sure):
        likely = _likeliest(log_probabilities, max(options.top_k, _ASSISTED_SENTENCES))
        reading = read_shortlist(main, shortlist.only(likely), options, on_window)
        log_probabilities = rerank(ranker, reading)
        scores = _chances(ranker, reading, log_probabilities)

    best = np.argsort(-log_probabilities, kind="stable")[: options.top_k]
    quotes, score = [], 1.0
    for which in best.tolist():
        passage, sentence = reading.shortlist.sentences[which]
        choice = choose_answer(ranker, reading, which, options)
        is_empty = asks_for_empty_cell(choice, passage, sentence, shortlist.query)
        score = min(score, float(scores[which]), _EMPTY_CELL_CHANCE if is_empty else 1.0)
        quotes.append(_quote(choice, passage, sentence, score))
    chance = quotes[0].answer["score"]
    if options.handle_impossible_answer is not False and _is_hopeless(chance, options.null_score_diff_threshold or 0):
        return [no_answer(1 - chance), *quotes]
    return quotes


def rerank(ranker: Ranker, reading: Reading) -> Vectors:
    """Each sentence's log probability of being the best of the shortlist, now that it has been read."""
    shortlist = reading.shortlist
    change = ranker.rerank(shortlist.hidden, reading.features, shortlist.question_features)
    change -= [_QUOTED_PENALTY * (QUOTED_HEADING in passage.section) for passage, _ in shortlist.sentences]
    return log_softmax(shortlist.log_probabilities + change)


def _chances(ranker: Ranker, reading: Reading, log_probabilities: Vectors) -> Vectors:
    """The chance that each sentence is right."""
    hidden, question = reading.shortlist.hidden, reading.shortlist.question_features
    logits = ranker.confidence(hidden, reading.features, standing(log_probabilities), question)
    return np.exp(-np.logaddexp(0, -logits))


def standing(log_probabilities: Vectors) -> Vectors:
    """[sentences, features]: how each sentence stands against the others."""
    lead = log_probabilities - log_probabilities.max()
    return np.array([np.exp(log_probabilities), log_probabilities / 3, np.exp(lead)], np.float32).T


def _quote(choice: Choice, passage: Passage, sentence: Sentence, score: float) -> Quote:
    """The result for a chosen answer: with its place in the source, its headings and its whole sentence."""
    final = next((later for later in passage.sentences if later.end >= choice.end), passage.sentences[-1])
    before = ("…" if sentence.cut_before else "") + passage.text[sentence.start : choice.start]
    after = passage.text[choice.end : max(final.end, sentence.list_end)] + (
        "…" if final.cut_after or sentence.cut_after else ""
    )
    if choice.form == Form.HEADING:
        heading = passage.headings[-1]
        found, marked = Location(heading.start, heading.end, heading.number), None
    else:
        found, marked = passage.locate(choice.start, choice.end), (len(before), len(before) + len(choice.text))
    is_paged = passage.numbering != "line"
    answer = DocumentAnswer(
        score=score,
        start=found.start,
        end=found.end,
        answer=choice.text,
        source=passage.source,
        section=passage.section,
        sentence=before + passage.text[choice.start : choice.end] + after,
        page=found.number if is_paged else None,
        line=None if is_paged else found.number,
    )
    return Quote(answer, marked, passage.numbering)


def _likeliest(log_probabilities: Vectors, at_least: int) -> list[int]:
    """The sentences that hold nearly all of the probability, in their order."""
    best = np.argsort(-log_probabilities, kind="stable")
    count = 1 + int(np.exp(log_probabilities[best]).cumsum().searchsorted(_ASSISTED_SHARE))
    return sorted(best[: max(count, at_least)].tolist())


def _is_hopeless(chance: float, threshold: float) -> bool:
    """The threshold is added to the log odds, so that above 0 it makes "no answer" rarer, as on a plain string."""
    return _log_odds(chance) + threshold < _log_odds(NO_ANSWER_BELOW)


def _log_odds(chance: float) -> float:
    return math.log(chance + 1e-30) - math.log(1 - chance + 1e-30)
