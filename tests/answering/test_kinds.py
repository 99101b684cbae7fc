"""Questions that ask for an address or the like favour spans of that form, whatever the reader says."""

import pytest
from helpers import tiny_reader, tiny_transformer

import hf_mrc
from hf_mrc.answering.decoding import SpanDecoder
from hf_mrc.answering.kinds import kind_asked_for
from hf_mrc.answering.options import Options

CONTEXT = "Write to ada@example.com or call 7946.\n\nSee user@host"


@pytest.fixture(scope="module")
def scores():
    """Every span's score by its text. The logits are always the same, so only the question's kind moves them."""
    model, tokenizer = tiny_reader("qanet")
    engine = hf_mrc.pipeline(model, tokenizer=tokenizer).engine
    (window,) = engine.windows("Which?", CONTEXT, Options())
    start, end = engine.run(engine.cutter.pad([engine.cutter.inputs(window, CONTEXT)]))

    def decode(question):
        decoder = SpanDecoder(CONTEXT, top_k=999, max_answer_len=30, whole_words=True, question=question)
        decoder.add(window, start[0], end[0])
        return {each["answer"]: each["score"] for each in decoder.answers()}

    return decode


@pytest.mark.parametrize(
    ("question", "has_kind"),
    [
        ("What is the letting agent’s e-mail address?", True),
        (" what's the email address for complaints", True),
        ("Which telephone number is for emergencies?", True),
        ("What is the first part of an e-mail address?", False),
        ("What is a phone number?", False),
        ("What is the phone number made of?", False),
        ("Who had the first e-mail address?", False),
        ("Whereas Ada agreed, who did not?", False),
    ],
)
def test_only_what_is_asked_for_counts(question, has_kind):
    assert (kind_asked_for(question) is not None) == has_kind


def test_an_address_takes_the_score_of_the_spans_that_hold_it(scores):
    plain = scores("Which?")
    holding = sum(score for text, score in plain.items() if "ada@" in text)
    others = {text: score for text, score in plain.items() if "ada@" not in text}
    assert "user@host" in others
    assert scores("Where do I write?") == pytest.approx({**others, "ada@example.com": holding})


def test_a_span_without_a_digit_is_hardly_a_phone_number(scores):
    expected = {text: score if "7946" in text else score / 10_000 for text, score in scores("Which?").items()}
    assert scores("What is Ada's phone number?") == pytest.approx(expected)


def test_a_kind_that_the_text_lacks_changes_nothing(scores):
    assert scores("Which variable is it?") == scores("Which?")


def test_a_transformer_keeps_its_own_spans():
    model, tokenizer = tiny_transformer("roberta")
    found = hf_mrc.pipeline(model, tokenizer=tokenizer)("Where?", CONTEXT, top_k=999, max_answer_len=99)
    assert "to ada@example.com" in [each["answer"] for each in found]
