"""On a plain string, the answer is the model's own. It is only widened, to whole words and unbroken addresses."""

import pytest
import torch
from helpers import tiny_reader, tiny_transformer
from hypothesis import given, settings
from hypothesis import strategies as st

import hf_mrc


@pytest.fixture(scope="module", params=["reader", "roberta"])
def every_answer(request):
    model, tokenizer = tiny_reader("qanet") if request.param == "reader" else tiny_transformer("roberta")
    ask = hf_mrc.pipeline(model, tokenizer=tokenizer, top_k=10_000, max_answer_len=200)
    return lambda context, **options: ask("Which?", context, **options)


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
        "2024-01-05",
        "6:30",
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


def test_without_alignment_an_address_may_be_cut(every_answer):
    assert "help" in {each["answer"] for each in every_answer("Use help@example.com", align_to_words=False)}


def test_only_our_readers_stop_at_a_blank_line(every_answer, request):
    answers = {each["answer"] for each in every_answer("Marie\nCurie\r\n\r\nParis")}
    assert "Marie\nCurie" in answers
    assert ("Curie\r\n\r\nParis" in answers) == (request.node.callspec.id == "roberta")


WORDS = ["Marie", "Curie", "2019", "100", "x", "br", "help@example.com", "max_retries", "/etc/ssh/config", "nohup.out"]
BETWEEN = [" ", "\n", "\n\n", "\t", "   ", "% ", "**", " <", "> ", " `", " | ", "\n- ", "\n# ", ", "]
PEERS = {kind: tiny_transformer(kind) for kind in ("bert", "roberta")}
PIPELINES = {kind: hf_mrc.pipeline(model, tokenizer=tokenizer) for kind, (model, tokenizer) in PEERS.items()}


@settings(max_examples=200)
@given(
    st.sampled_from(list(PEERS)),
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(BETWEEN)), min_size=1, max_size=12),
)
def test_a_transformers_answer_is_its_own_best_span_widened_to_whole_words_and_addresses(kind, parts):
    (model, tokenizer), context = PEERS[kind], "".join(word + between for word, between in parts)
    inputs = tokenizer("Who?", context, return_offsets_mapping=True, return_tensors="pt")
    offsets = inputs.pop("offset_mapping")[0].tolist()
    with torch.no_grad():
        output = model(**inputs)
    tokens = [at for at, part in enumerate(inputs.sequence_ids()) if part == 1 and context[slice(*offsets[at])].strip()]
    first, last = max(
        ((first, last) for first in tokens for last in tokens if 0 <= last - first < 15),
        key=lambda span: output.start_logits[0, span[0]].item() + output.end_logits[0, span[1]].item(),
    )
    start, end, at = offsets[first][0], offsets[last][1], 0
    for word, between in parts:
        start = at if at < start < at + len(word) else start
        end = at + len(word) if at < end < at + len(word) else end
        at += len(word + between)
    assert PIPELINES[kind]("Who?", context)["answer"] == context[start:end].strip()
