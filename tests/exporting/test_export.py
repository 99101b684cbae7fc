import copy
import json
import shutil
from collections import Counter

import numpy as np
import onnx
import pytest
import torch
from helpers import (
    ROOT,
    STORED,
    SWITCHES,
    C,
    F,
    Q,
    every_architecture,
    python,
    read_json,
    tiny_reader,
    tiny_transformer,
    tiny_vocabulary,
)
from hypothesis import example, given
from hypothesis import strategies as st

import hf_mrc
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.onnx import import_runtime
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.exporting import tracing
from hf_mrc.exporting.export import export
from hf_mrc.exporting.samples import make_batch
from hf_mrc.reader.kernels import additive
from hf_mrc.text.layout import CLS, FIRST_BYTE, FIRST_WORD, NEXT_BYTE, PAD, SEP
from hf_mrc.text.windows import WindowCutter

FIXTURES = STORED / "format-1"
CALL = {"question": [Q, "Who ran, Zyxwell?", Q], "context": [C, F * 30 + "Zyxwell ran. 北京", "Tartu"], "top_k": 2}


def assert_same_answers(model, tokenizer, folder):
    reader, pipeline = hf_mrc.OnnxReader(folder, num_threads=1), hf_mrc.QuestionAnsweringPipeline(model, tokenizer)
    for options in ({}, {"batch_size": 3, "max_seq_len": 64, "handle_impossible_answer": True}):
        found, expected = (ask(**CALL | options) for ask in (reader, pipeline))
        scores = [[answer["score"] for answers in each for answer in answers] for each in (found, expected)]
        assert scores[0] == pytest.approx(scores[1], rel=1e-3)
        assert [answer["answer"] for answer in found[0]] == [answer["answer"] for answer in expected[0]]


@pytest.mark.parametrize(
    ("architecture", "fields"),
    [
        *SWITCHES[:7],
        *(each for each in SWITCHES if "distance_penalty" in each[1] or "cosine_attention" in each[1]),
        ("fusionnet", {"fusion": "fully_aware_all_level"}),
        ("rnet", {"use_gates": False}),
        ("rnet", {"attention": "dot_product", "residual": True}),
    ],
    ids=lambda value: "-".join(list(value)[:1]) if isinstance(value, dict) else value,
)
def test_an_export_answers_as_pytorch_does(architecture, fields, tmp_path):
    model, tokenizer = tiny_reader(
        architecture, tiny_vocabulary().quantized() if fields else None, max_answer_len=3, **fields
    )
    export(model, tokenizer, tmp_path)
    assert_same_answers(model, tokenizer, tmp_path)

    session = import_runtime().InferenceSession(tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx")  # it has only standard operators, for any runtime
    assert [each.name for each in session.get_inputs()] == ["input_ids", "attention_mask", "token_type_ids"]
    inputs = tokenizer([Q, ""], [F + C, C], padding=True, padding_side="left", return_tensors="pt")
    found = session.run(["start_logits", "end_logits"], {name: ids.numpy() for name, ids in inputs.items()})
    np.testing.assert_allclose(found, [each.detach() for each in model(**inputs).to_tuple()], atol=1e-4)


@pytest.fixture(scope="module")
def model_and_one_row_graph():
    """A reader whose graph looks up only some of the words that it knows."""
    model, tokenizer = tiny_reader("fusionnet", match_features=True, extra_features=True, use_characters=True)
    graph = tracing.trace(model, cutter_for(model, tokenizer), common_ids=FIRST_WORD + 5)
    return model, import_runtime().InferenceSession(graph.SerializeToString())


TEXT_IDS = st.lists(
    st.sampled_from([FIRST_BYTE + 65, FIRST_BYTE + 49, NEXT_BYTE + 97, *range(FIRST_WORD, FIRST_WORD + 10)]), max_size=8
)


@given(question=TEXT_IDS, context=TEXT_IDS, left=st.integers(0, 2), right=st.integers(0, 2))
@example(question=[], context=[], left=0, right=0)
@example(question=[], context=[NEXT_BYTE + 97], left=1, right=0)
@example(question=[FIRST_WORD + 4, FIRST_WORD + 5], context=[], left=0, right=1)
def test_a_graph_groups_any_ids_as_pytorch_does(model_and_one_row_graph, question, context, left, right):
    model, session = model_and_one_row_graph
    ids = np.array([[PAD] * left + [CLS, *question, SEP, *context, SEP] + [PAD] * right], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": (ids != PAD).astype(np.int64), "token_type_ids": np.zeros_like(ids)}
    np.testing.assert_allclose(session.run(None, inputs), TorchRun(model)(inputs), atol=1e-4)


def test_a_graph_reads_tags():
    model, tokenizer = tiny_reader("fusionnet", use_pos=True, use_ner=True)
    untagged = cutter_for(*tiny_reader("fusionnet"))

    def tagger(text, starts):
        return np.array([starts % 5, starts % 3])

    cutter = WindowCutter(tokenizer.backend_tokenizer, **untagged.settings | {"tagger": tagger})
    session = import_runtime().InferenceSession(tracing.trace(model, cutter).SerializeToString())
    _, inputs = make_batch(cutter, [(Q, F + C)])
    np.testing.assert_allclose(session.run(None, inputs), TorchRun(model)(inputs), atol=1e-4)


def test_a_reader_with_replaced_word_vectors_exports(tmp_path):
    model, tokenizer = tiny_reader("qanet")
    model.set_input_embeddings(torch.nn.Embedding(model.config.vocab_size, model.config.vector_size))
    export(model, tokenizer, tmp_path)
    assert_same_answers(model, tokenizer, tmp_path)


def test_exporting_leaves_the_model_as_it_was(tmp_path):
    model, tokenizer = tiny_reader("rnet")
    classes = [type(module) for module in model.modules()]
    export(model, tokenizer, tmp_path)
    assert [type(module) for module in model.modules()] == classes


def test_a_readers_config_sets_the_default_window_on_both_back_ends(tmp_path):
    model, tokenizer = tiny_reader("qanet", max_seq_len=48)
    export(model, tokenizer, tmp_path)
    for ask in (hf_mrc.OnnxReader(tmp_path), hf_mrc.QuestionAnsweringPipeline(model, tokenizer)):
        assert ask(Q, F * 30 + C) == ask(Q, F * 30 + C, max_seq_len=48) != ask(Q, F * 30 + C, max_seq_len=384)


def test_a_transformers_max_seq_len_is_not_taken_for_its_window():
    model, tokenizer = tiny_transformer("roberta")
    expected = hf_mrc.QuestionAnsweringPipeline(model, tokenizer)(Q, F * 30 + C)
    model = copy.deepcopy(model)
    model.config.max_seq_len = 48
    assert hf_mrc.QuestionAnsweringPipeline(model, tokenizer)(Q, F * 30 + C) == expected


@pytest.mark.integration
def test_a_transformer_exports_too(tmp_path):
    export(*tiny_transformer("roberta"), tmp_path)
    assert_same_answers(*tiny_transformer("roberta"), tmp_path)


@pytest.mark.integration
@every_architecture
def test_int8_is_quantised_and_close(architecture, tmp_path):
    model, tokenizer = tiny_reader(architecture)
    export(model, tokenizer, tmp_path, int8=True)
    assert b"DynamicQuantize" in (tmp_path / "model.onnx").read_bytes()
    found = {each["answer"]: each["score"] for each in hf_mrc.OnnxReader(tmp_path)(Q, C, top_k=15)}
    expected = hf_mrc.QuestionAnsweringPipeline(model, tokenizer)(Q, C)
    assert found[expected["answer"]] == pytest.approx(expected["score"], rel=0.25)


def test_int8_covers_layers_that_run_several_times(tmp_path):
    model, tokenizer = tiny_reader("qanet")
    export(model, tokenizer, tmp_path, int8=True)
    graph = onnx.load(tmp_path / "model.onnx").graph.node[-1].attribute[0].g  # the body of the loop over rows
    uses = Counter(node.input[1] for node in graph.node if node.op_type == "MatMulInteger")
    assert max(uses.values()) == 3  # the model encoder's three passes share their weights


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "for_export", lambda *_: tiny_reader("qanet", model_kernel_size=3)[0])
    with pytest.raises(ValueError, match="differ from PyTorch's"):
        export(*tiny_reader("qanet"), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_loop_frozen_at_one_length_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(additive, "_in_a_graph", additive._in_a_graph.__wrapped__)
    model, tokenizer = tiny_reader("rnet", use_characters=False, num_encoder_layers=1)
    with pytest.raises(ValueError, match="nothing was written"):
        export(model, tokenizer, tmp_path / "out")


def test_format_1():
    expected = read_json(FIXTURES / "expected.json")
    found = hf_mrc.OnnxReader(FIXTURES / "export")(expected["question"], expected["context"], top_k=3)
    assert found == [pytest.approx(each, abs=1e-5) for each in expected["export"]]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("export.json", '{"format_version": 2}', "Upgrade hf-mrc"),
        ("model.onnx", "x", "damaged"),
        ("tokenizer.json", "{", "damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_is_explained(file, content, message, tmp_path):
    folder = shutil.copytree(FIXTURES / "export", tmp_path / "export")
    (folder / file).write_text(content)
    with pytest.raises(ValueError, match=message):
        hf_mrc.OnnxReader(folder)


def test_answering_without_pytorch():
    block = "import runpy, sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'datasets', 'onnx'{}])); "
    script = block.format(", 'hf_mrc'") + "sys.argv = sys.argv[1:]; runpy.run_path(sys.argv[0], run_name='__main__')"
    package = block.format("") + "import json, hf_mrc; print(json.dumps(hf_mrc.OnnxReader(sys.argv[1])(*sys.argv[2:])))"
    call = FIXTURES / "export", Q, "Zyxwell [SEP] works in Tartu."
    expected = pytest.approx(hf_mrc.OnnxReader(call[0])(*call[1:]), abs=1e-5)
    assert json.loads(python(script, ROOT / "examples" / "answer_with_onnx.py", *call)) == expected
    assert json.loads(python(package, *call)) == expected


@pytest.mark.integration
def test_only_a_new_export_turns_a_fusion_off(tmp_path, monkeypatch):
    export(*tiny_reader("qanet"), tmp_path / "new")
    disabled = []
    monkeypatch.setattr(
        "onnxruntime.InferenceSession", lambda *_, **named: disabled.append(named["disabled_optimizers"])
    )
    for folder in (FIXTURES / "export", tmp_path / "new"):
        hf_mrc.OnnxReader(folder)
    assert disabled == [[], ["SkipLayerNormFusion"]]
