"""Our pipeline, on a reader, a BERT and a RoBERTa."""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor

import datasets
import evaluate
import pytest
import torch
import transformers
from helpers import C, F, Q, every_architecture, tiny_reader, tiny_transformer, toy_rows
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

import hf_mrc
from hf_mrc import QuestionAnsweringPipeline
from hf_mrc.limits import CONTEXT_CHARACTERS

pytestmark = pytest.mark.integration
SUPPLIED_BY_US = Version(transformers.__version__) >= Version("5.3")


@pytest.fixture(scope="module", params=["reader", "bert", "roberta"])
def ask(request):
    parts = tiny_reader("fusionnet") if request.param == "reader" else tiny_transformer(request.param)
    return QuestionAnsweringPipeline(*parts, device="cpu")


def alike(found, expected):
    assert found == [pytest.approx(each, abs=1e-5) for each in expected]


def pointing_at(ask, monkeypatch, logit_of):
    """Replace the network by a function from a window's ids to its start and end logits."""

    def forward(input_ids, **_):
        logits = torch.stack([logit_of(row) for row in input_ids])
        return transformers.modeling_outputs.QuestionAnsweringModelOutput(start_logits=logits, end_logits=logits)

    monkeypatch.setattr(ask.model, "forward", forward)


@every_architecture
def test_the_task_works_whichever_version_supplies_it(architecture, tiny_folders):
    ask = transformers.pipeline("question-answering", model=tiny_folders[architecture])
    assert isinstance(ask, QuestionAnsweringPipeline) == SUPPLIED_BY_US
    assert type(ask) is transformers.QuestionAnsweringPipeline
    ours = QuestionAnsweringPipeline(ask.model, ask.tokenizer)
    assert ask(question=Q, context=C) == pytest.approx(ours(Q, C), abs=1e-5)


def test_every_call_form(ask):
    one, other, row = ask(question=Q, context=C), ask(question=Q, context=F), {"question": Q, "context": C}
    assert {name: type(value) for name, value in one.items()} == {
        "score": float,
        "start": int,
        "end": int,
        "answer": str,
    }
    for found in (
        ask(Q, C),
        ask(Q, context=C),
        ask((Q, C)),
        ask([row]),
        ask(X=row),
        ask(row | {"id": 1, "title": "t"}),
    ):
        assert found == one
    table = datasets.Dataset.from_list([row, {"question": Q, "context": F}])
    for found in (
        ask(list(table)),
        ask(*table),
        ask(data=list(table)),
        ask(table),
        ask(table[:]),
        ask(table.to_pandas()),
        ask([(Q, C), (Q, F)]),
        ask([Q, Q], [C, F]),
        ask(question=Q, context=(C, F)),
        ask(question=table["question"], context=table["context"]),
        list(ask(table.to_iterable_dataset())),
        list(ask(question=Q, context=iter([C, F]))),
    ):
        assert found == [one, other]
    assert ask(question=[Q, Q], context=C) == [one, one]
    assert ask(table.select([0])) == [one]
    assert ask([]) == ask(question=[], context=[]) == []
    assert ask.postprocess([ask.forward(item) for item in ask.preprocess(row)]) == one


@pytest.mark.parametrize(("batch_size", "most"), [(1, 1), (2, 32)])
def test_a_generator_is_read_lazily(ask, batch_size, most):
    counter = itertools.count()
    results = ask(({"question": Q, "context": C} for _ in counter), batch_size=batch_size)
    assert next(results)["answer"] == ask(Q, C)["answer"]
    assert next(counter) <= most


def test_batches_are_by_length_and_answers_in_order(ask):
    contexts = [" ".join(row["context"] for row in toy_rows(count * 7 % 11)) + C for count in range(11)]
    masks = []
    with ask.model.register_forward_pre_hook(lambda _, a, k: masks.append(k["attention_mask"]), with_kwargs=True):
        found = ask(question=Q, context=[context[:300] for context in contexts], batch_size=4)
    lengths = [length for mask in masks for length in mask.sum(1).tolist()]
    assert len(masks) == 3
    assert lengths == sorted(lengths)
    alike(found, [ask(Q, context[:300]) for context in contexts])
    windowed = {"question": Q, "context": contexts * 2, "max_seq_len": 48}
    alike(ask(**windowed, batch_size=2), ask(**windowed))


def test_overlapping_windows_do_not_add_up(ask, monkeypatch):
    target = ask.tokenizer(" z", add_special_tokens=False)["input_ids"][-1]
    pointing_at(ask, monkeypatch, lambda ids: 30.0 * (ids == target))
    context = F * 42 + "Mira works in z. " + F * 30
    found = ask(Q, context, max_seq_len=128, doc_stride=80)
    assert found == {
        "score": pytest.approx(1),
        "start": context.index("z."),
        "end": context.index("z.") + 1,
        "answer": "z",
    }


def test_equal_text_in_two_places_keeps_the_offsets_of_the_winner(ask, monkeypatch):
    z, q = (ask.tokenizer(text, add_special_tokens=False)["input_ids"][-1] for text in (" z", " q"))
    pointing_at(ask, monkeypatch, lambda ids: (ids == z) * (9.0 if q in ids else 5.0))
    context = "an z. " + F * 80 + "the q z"
    first, second = ask("a", context, top_k=2)
    assert (first["start"], second["start"]) == (len(context) - 1, 3)


def test_top_k(ask):
    every = ask("Who?", "Tom ran.", top_k=27)
    assert sorted(each["answer"] for each in every) == [".", "Tom", "Tom ran", "Tom ran.", "ran", "ran."]
    assert sum(each["score"] for each in every) <= 1
    assert [each["answer"] for each in ask(Q, "Tartu", top_k=5)] == ["Tartu"]
    assert ask(Q, F * 80 + C, top_k=5)[:4] == ask(Q, F * 80 + C, top_k=4)
    with_null = ask("Who?", "Tom ran.", top_k=27, handle_impossible_answer=True)
    assert [each for each in with_null if each["answer"]] == every
    assert [(each["start"], each["end"]) for each in with_null if not each["answer"]] == [(0, 0)]


def test_arguments_given_at_construction_are_defaults(ask):
    three = QuestionAnsweringPipeline(ask.model, ask.tokenizer, top_k=3, batch_size=2)
    assert len(three(Q, C)) == 3
    assert three(Q, C, top_k=1) == ask(Q, C)


def test_a_readers_answer_is_counted_in_words_and_its_config_sets_the_default():
    ask = QuestionAnsweringPipeline(*tiny_reader("qanet", max_answer_len=2))
    context = "Zyxwell-Qwertyuiopasdfghjkl"
    assert {each["answer"] for each in ask(Q, context, top_k=9)} == {
        "Zyxwell",
        "-",
        context[8:],
        context[:8],
        context[7:],
    }
    assert len(ask(Q, context, top_k=9, max_answer_len=3)) == 6


def test_a_long_question_is_cut_with_a_warning(ask):
    with pytest.warns(UserWarning, match="max_question_len"):
        assert ask("why " * 400 + Q, C) == ask("why " * 100, C)


def test_a_window_too_long_for_the_model_is_clamped():
    for kind in ("bert", "roberta"):
        ask = QuestionAnsweringPipeline(*tiny_transformer(kind))
        with pytest.warns(UserWarning, match="at most 512"):
            assert ask(Q, F * 100, max_seq_len=1000) == ask(Q, F * 100, max_seq_len=512)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            {"context": F * 50, "max_seq_len": 64, "doc_stride": 60},
            ValueError,
            r"doc_stride \(60\).*max_seq_len \(64\)",
        ),
        ({"max_seq_len": 6}, ValueError, "leaves no room"),
        ({"question": ""}, ValueError, "The question must be text"),
        ({"context": " \n"}, ValueError, "The context must be text"),
        ({"question": None}, ValueError, "The question must be text"),
        ({"context": [C, None]}, ValueError, "The context of item 1"),
        ({"context": b"bytes"}, ValueError, "The context must be text"),
        ({"question": [Q] * 3, "context": [C] * 2}, ValueError, "3 questions but 2 contexts"),
        ({"top_k": 0}, ValueError, "top_k must be"),
        ({"batch_size": 1.5}, ValueError, "batch_size must be"),
        ({"max_answer_length": 3}, TypeError, "'max_answer_length'. Did you mean max_answer_len"),
        ({"context": "a" * (CONTEXT_CHARACTERS + 1)}, ValueError, "the limit is 20,000,000"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_mistakes_are_named(ask, call, error, message):
    with pytest.raises(error, match=message):
        ask(**{"question": Q, "context": C} | call)


def test_a_missing_half_is_named(ask):
    for args in ((Q,), ({"question": Q},), ()):
        with pytest.raises(ValueError, match="context"):
            ask(*args)


@given(prefix=st.text(st.characters() | st.sampled_from("😀\u0301\r\n\ud800 北"), max_size=30), aligned=st.booleans())
def test_the_answer_is_always_its_slice_of_the_context(ask, prefix, aligned):
    context = prefix + C
    found = ask(Q, context, top_k=20, align_to_words=aligned)
    assert len({(each["start"], each["end"]) for each in found}) == len(found)
    for each in found:
        assert context[each["start"] : each["end"]] == each["answer"] != ""
        assert 0 <= each["score"] <= 1


def test_text_without_spaces_gives_short_spans(ask):
    assert max(len(each["answer"]) for each in ask(Q, "北京是中国的首都" * 9, top_k=50, max_answer_len=4)) <= 4


def test_text_that_looks_like_a_special_token_is_text(ask):
    special = ask.tokenizer.sep_token
    (window,) = ask.engine.cutter.cut(f"Who {special}?", f"Tom {special} ran")
    (plain,) = ask.engine.cutter.cut("Who?", "Tom ran")
    assert list(window.input_ids).count(ask.tokenizer.sep_token_id) == list(plain.input_ids).count(
        ask.tokenizer.sep_token_id
    )


def test_a_tokenizer_that_pads_on_the_left(ask):
    tokenizer = copy.deepcopy(ask.tokenizer)
    tokenizer.padding_side = "left"
    left = QuestionAnsweringPipeline(ask.model, tokenizer)
    alike(left(question=Q, context=[C, F + C], batch_size=2), [left(Q, C), left(Q, F + C)])
    order = (Q, C) if left.engine.cutter.whole_words else (C, Q)
    assert next(left.engine.cutter.cut(Q, C)).input_ids.tolist() == tokenizer(*order)["input_ids"]


def test_threads_share_a_pipeline_and_its_tokenizer(ask):
    calls = [{"question": Q, "context": F * count + C, "max_seq_len": 40 + count, "top_k": 2} for count in range(24)]

    def call(arguments):
        ask.tokenizer(Q, truncation=True, max_length=8, padding="max_length")
        return ask(**arguments)

    call(calls[0])
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, calls)) == [ask(**each) for each in calls]
    ask.tokenizer(Q)


def test_token_types_go_only_to_a_model_that_takes_them():
    bert, tokenizer = tiny_transformer("bert")
    config = transformers.DistilBertConfig(vocab_size=len(tokenizer), dim=8, hidden_dim=8, n_layers=1, n_heads=1)
    without = QuestionAnsweringPipeline(transformers.DistilBertForQuestionAnswering(config), tokenizer)
    assert without(Q, C)["answer"]
    assert not without.engine.cutter.token_types
    assert QuestionAnsweringPipeline(bert, tokenizer).engine.cutter.token_types


def test_a_model_without_the_head_is_refused():
    model, tokenizer = tiny_reader("rnet")
    with pytest.raises(ValueError, match="no question-answering head"):
        QuestionAnsweringPipeline(model.reader, tokenizer)


def test_the_evaluator_of_evaluate():
    folder = hf_mrc.pretrained("qanet")
    data, metric = datasets.Dataset.from_list(toy_rows(12)), hf_mrc.SquadMetric()
    found = evaluate.evaluator("question-answering").compute(folder, data, metric=metric, squad_v2_format=False)
    answers = transformers.pipeline("question-answering", model=folder)(
        question=list(data["question"]), context=list(data["context"])
    )
    predictions = [
        {"id": key, "prediction_text": each["answer"]} for key, each in zip(data["id"], answers, strict=True)
    ]
    assert found["f1"] == metric.compute(predictions=predictions, references=list(data))["f1"] > 0
