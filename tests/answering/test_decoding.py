"""The window cutter and the span decoder."""

import math
from itertools import pairwise

import numpy as np
import pytest
from helpers import C, F, Q, tiny_reader, tiny_transformer
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_mrc.answering.decoding import SpanDecoder
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.documents.passage import Passage
from hf_mrc.text import tokens

MODELS = {"reader": tiny_reader("qanet"), "bert": tiny_transformer("bert"), "roberta": tiny_transformer("roberta")}
CUTTERS = {kind: cutter_for(model, tokenizer) for kind, (model, tokenizer) in MODELS.items()}
KINDS = st.sampled_from(list(CUTTERS))
WORDS = st.lists(st.sampled_from(["the", "Mira", "Tartu", "works", "zyx", "a", "."]), min_size=1, max_size=25)


def brute_force(words, windows, logits, longest, in_words):
    """The best score of every span of whole words, by trying each pair of words, or of tokens, in each window."""
    starts = [sum(len(word) + 1 for word in words[:place]) for place in range(len(words))]
    best = {}
    for window, pair in zip(windows, logits, strict=True):
        positions = [*range(window.context_at, window.context_at + len(window.context)), window.null_at]
        start, end = (
            [math.exp(row[at]) / sum(math.exp(row[p]) for p in positions) for at in positions] for row in pair
        )
        offsets = list(zip(window.context.starts, window.context.ends, strict=True))
        owned = [
            [t for t, (a, b) in enumerate(offsets) if at <= a < b <= at + len(word)]
            for at, word in zip(starts, words, strict=True)
        ]
        for i, first in enumerate(owned):
            for j, last in enumerate(owned):
                scores = [start[s] * end[e] for s in first for e in last if 0 <= e - s < longest]
                if in_words:
                    fits = first and last and 0 <= j - i < longest
                    scores = [sum(start[t] for t in first) * sum(end[t] for t in last)] if fits else []
                if scores:
                    span = starts[i], starts[j] + len(words[j])
                    best[span] = max(best.get(span, 0), *scores)
    return best


@settings(max_examples=150)
@given(KINDS, WORDS, st.integers(1, 8), st.integers(1, 400), st.integers(0, 5), st.integers(0, 2**32))
def test_the_decoder_finds_what_a_search_of_all_spans_finds(kind, words, longest, top_k, stride, seed):
    cutter, context, rng = CUTTERS[kind], " ".join(words), np.random.default_rng(seed)
    windows = list(cutter.cut("a", context, max_seq_len=32, doc_stride=stride))
    logits = [rng.normal(0, 3, (2, len(window))) for window in windows]
    decoder = SpanDecoder(context, top_k=top_k, max_answer_len=longest, whole_words=cutter.whole_words)
    for place in rng.permutation(len(windows)):
        decoder.add(windows[place], *logits[place])
    expected = sorted(
        brute_force(words, windows, logits, longest, cutter.whole_words).items(), key=lambda item: -item[1]
    )
    found = decoder.answers()
    assert [(answer["start"], answer["end"]) for answer in found] == [span for span, _ in expected[:top_k]]
    assert [answer["score"] for answer in found] == pytest.approx([score for _, score in expected[:top_k]])


@given(KINDS, WORDS, st.integers(0, 12))
def test_windows_fit_overlap_and_cover_the_context_in_whole_words(kind, words, stride):
    context = " ".join(words * 3)
    windows = list(CUTTERS[kind].cut("a", context, max_seq_len=40, doc_stride=stride))
    assert max(map(len, windows)) <= 40
    assert (windows[0].characters[0], windows[-1].characters[1]) == (0, len(context))
    for before, after in pairwise(windows):
        assert not context[before.characters[1] : after.characters[0]].strip()
        assert (after.context.ends <= before.characters[1]).sum() >= stride
        assert after.context.begins_word[0]


@pytest.mark.integration
@pytest.mark.parametrize("kind", list(CUTTERS))
def test_a_window_is_what_the_tokenizer_itself_would_give(kind):
    cutter, expected = CUTTERS[kind], MODELS[kind][1](Q, F + C)
    (window,) = cutter.cut(Q, F + C)
    assert {name: ids[0].tolist() for name, ids in cutter.pad([cutter.inputs(window, F + C)]).items()} == dict(expected)


@pytest.mark.parametrize("kind", list(CUTTERS))
def test_tokenising_in_pieces_changes_nothing(kind, monkeypatch):
    cutter, text = CUTTERS[kind], (F + "Zyxwell's 1,200 café.\n") * 20
    monkeypatch.setattr(tokens, "PIECE_CHARACTERS", 50)
    first, *rest = tokens.stream(cutter.tokenize, text)
    assert len(rest) > 20
    np.testing.assert_equal(vars(sum(rest, first)), vars(cutter.tokenize(text)))


def decode(logits, context="Tom ran", kind="reader", **options):
    cutter = CUTTERS[kind]
    (window,) = cutter.cut("a", getattr(context, "text", context))
    decoder = SpanDecoder(context, top_k=99, max_answer_len=15, whole_words=cutter.whole_words, **options)
    row = np.zeros(len(window))
    row[: len(logits)] = logits
    decoder.add(window, row, row)
    return decoder


def test_the_threshold_decides_between_no_answer_and_the_best_span():
    decoder = decode([2, 0, 0, 1.5, 0])
    assert decoder.null_odds == pytest.approx(1)
    assert decoder.answers()[0]["answer"] == "Tom"
    assert decoder.answers(allow_null=True, null_threshold=0.99)[0]["answer"] == ""
    assert decoder.answers(allow_null=True, null_threshold=1.01)[0]["answer"] == "Tom"
    assert decoder.answers(allow_null=True, null_threshold=-1000)[0]["score"] == 1


def test_a_passages_boundaries_are_not_crossed():
    answers = decode([], Passage("Tom ran far", boundaries=[4])).answers()
    assert {answer["answer"] for answer in answers} == {"Tom", "ran", "far", "ran far"}


def test_ties_go_to_the_earliest_span():
    assert [answer["answer"] for answer in decode([]).answers()] == ["Tom", "Tom ran", "ran"]


def test_without_alignment_an_answer_may_be_part_of_a_word():
    assert {answer["answer"] for answer in decode([], "Tartu", "bert", align_to_words=False).answers()} == {
        "Tar",
        "tu",
        "Tartu",
    }


def test_a_context_with_no_tokens_gives_the_empty_answer():
    assert decode([], "\u200b", "bert").answers() == [{"score": 0.0, "start": 0, "end": 0, "answer": ""}]


def test_logits_that_are_not_numbers_are_refused():
    with pytest.raises(ValueError, match="not finite"):
        decode([math.nan])
