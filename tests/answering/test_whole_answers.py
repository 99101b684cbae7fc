"""No answer crosses a boundary, holds markup, or cuts an address in two, whatever the model says."""

import pytest
from helpers import tiny_reader, tiny_transformer

import hf_mrc
from hf_mrc.text.edges import tidy
from hf_mrc.text.structure import blocks


@pytest.fixture(scope="module", params=["reader", "roberta"])
def every_answer(request):
    model, tokenizer = tiny_reader("qanet") if request.param == "reader" else tiny_transformer("roberta")
    ask = hf_mrc.pipeline(model, tokenizer=tokenizer, top_k=10_000, max_answer_len=200)
    return lambda context: ask("Which?", context)


@pytest.mark.parametrize(
    "whole",
    [
        "help@example.com",
        "first.last+tag@mail.example.org",
        "andré.m@müller.example",
        "https://example.com/a-b?c=1#d",
        "ORT_DISABLE_TELEMETRY",
        "nohup.out",
        "docs/user-guide.md",
        "/etc/ssh/sshd_config",
        "--max-depth",
        "INV-2024-0042",
        "f64",
        "£1,200.50",
        "1 200 €",
        "12.5%",
        "2024-01-05",
        "6:30",
        "+44 20 7946 0958",
    ],
)
def test_what_is_one_thing_is_never_cut(every_answer, whole):
    context = f"Use ({whole}), or {whole}."
    spans = [(context.index(whole), context.index(whole) + len(whole)), (context.rindex(whole), len(context) - 1)]
    found = every_answer(context)
    assert [each["answer"] for each in found].count(whole) == 2
    assert not [each for each in found for low, high in spans if low < each["start"] < high or low < each["end"] < high]


def test_ordinary_words_and_ranges_may_be_parted(every_answer):
    answers = {each["answer"] for each in every_answer("The war (1914-1918) hit well-known and/or new towns.Next")}
    assert {"1914", "known", "or", "towns"} <= answers


@pytest.mark.parametrize(
    "parts",
    [
        ["10.1. New Versions", "\n\n", "Mozilla Foundation is the license steward."],
        ["Parking permit   £85", "\n", "Key replacement   £25"],
        ["Name: Ada Lovelace", "\r\n", "Born: 1815"],
        ["Bring these", "\n- ", "a torch", "\n- ", "a map"],
        ["Payment", "\n", "The rent is due on the first day of each month, without any demand."],
        ["end of one page", "\f", "start of the next"],
    ],
    ids=lambda parts: parts[0],
)
def test_no_answer_crosses_a_boundary(every_answer, parts):
    assert all(any(each["answer"] in part for part in parts) for each in every_answer("".join(parts)))


def test_wrapped_lines_are_one_block():
    text = (
        "The licence was written by the lawyers of the Mozilla\nFoundation, and published in the first days of\n2012."
    )
    assert list(blocks(text)) == [(0, len(text))]


def test_markup_is_no_answer(every_answer):
    context = "### Types\n[![CI](https://example.com/b.svg)](https://example.com)\n\nUse <code>f64</code>, **now**."
    assert {each["answer"] for each in every_answer(context)} == {"Types", "Use", "f64", ",", "now", "."}


@pytest.mark.parametrize(
    ("marked", "tidied"),
    [
        ("fifty percent ({50%)} or more", "50%"),
        ("{fifty percent (50%}) or more", "fifty percent (50%)"),
        ("see {<https://example.com/}>", "https://example.com/"),
        ("to {<ada@example.com>}.", "ada@example.com"),
        ("use {<stdio.h>} for", "<stdio.h>"),
        ("at {https://example.com/2.0/.} Then", "https://example.com/2.0/"),
        ("by {Ada,} who", "Ada"),
        ("by {Example, Inc.} in", "Example, Inc."),
        ("in {<5 minutes}", "<5 minutes"),
        ("under {point a)} of", "point a)"),
    ],
)
def test_the_edges_of_an_answer_are_tidied(marked, tidied):
    text = marked.replace("{", "").replace("}", "")
    assert text[slice(*tidy(text, marked.index("{"), marked.index("}") - 1))] == tidied


def test_answers_from_documents_are_tidied_and_then_distinct():
    model, tokenizer = tiny_reader("qanet")
    found = hf_mrc.pipeline(model, tokenizer=tokenizer)("Which?", hf_mrc.Documents({"a": "Half (50%)"}), top_k=99)
    assert sorted(each["answer"] for each in found) == ["(50%)", "50%", "Half", "Half (50%)"]
