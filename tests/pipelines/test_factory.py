"""`hf_mrc.pipeline`: its sources, its backends, and the second reader."""

import os
import pickle
from pathlib import Path

import pytest
import torch
import transformers
from helpers import STORED, C, F, Q, python, save, tiny_reader, tiny_transformer

import hf_mrc
from hf_mrc.backends.threads import allowed_threads

EXPORT = STORED / "format-1" / "export"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "exports"


@pytest.mark.integration
def test_every_kind_of_source(tiny_folders):
    folder = tiny_folders["qanet"]
    loaded = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
    found = [hf_mrc.pipeline(source, top_k=2)(Q, C) for source in (folder, Path(folder), loaded)]
    assert found[0] == found[1] == found[2]
    assert len(found[0]) == 2
    assert hf_mrc.pipeline()(Q, C)["answer"] == "Tartu"
    assert hf_mrc.pipeline(EXPORT)(Q, C) == hf_mrc.OnnxReader(EXPORT)(Q, C)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"backend": "fast"}, "one of 'torch', 'onnx', 'int8'"),
        ({"model": "question-answering"}, "a model, not a task"),
        ({"num_threads": 0}, "positive integer"),
        ({"assistant_confidence_threshold": 0.5}, "needs an assistant_model"),
        ({"backend": "int8", "device": "cuda"}, "run on the CPU"),
        ({"model": tiny_transformer("bert")[0]}, "Pass tokenizer="),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        hf_mrc.pipeline(**arguments)


@pytest.mark.integration
def test_a_bundled_reader_runs_in_int8_unless_pytorch_is_asked_for(tiny_folders):
    fast, exact = (hf_mrc.pipeline("fusionnet", backend=name)(Q, C) for name in ("int8", "torch"))
    assert hf_mrc.pipeline()(Q, C) == hf_mrc.pipeline("fusionnet")(Q, C) == fast != exact
    on_cpu = hf_mrc.pipeline(device="cpu")
    assert on_cpu(Q, C) == hf_mrc.pipeline(on_cpu.model)(Q, C) == exact
    assert isinstance(hf_mrc.pipeline(tiny_folders["qanet"]), hf_mrc.QuestionAnsweringPipeline)


@pytest.mark.integration
def test_a_replaced_model_or_tokenizer_is_obeyed():
    ask, other = hf_mrc.pipeline(backend="torch"), hf_mrc.pipeline("qanet", backend="torch")
    assert ask(Q, C) != other(Q, C)
    ask.model = other.model
    assert ask(Q, C) == other(Q, C)
    ask.model, ask.tokenizer = model, tokenizer = tiny_transformer("bert")
    assert ask(Q, C) == hf_mrc.pipeline(model, tokenizer=tokenizer)(Q, C)
    with pytest.raises(AttributeError, match='backend="torch"'):
        hf_mrc.pipeline().model = model


def test_the_int8_pipeline_has_the_habits_of_a_pytorch_one():
    ask = hf_mrc.pipeline()
    sample = ask.create_sample(Q, C)
    assert ask.predict(sample) == ask.transform({"question": Q, "context": C}) == ask(Q, C)
    assert ask.device == hf_mrc.pipeline(backend="torch").device
    with pytest.raises(AttributeError, match='backend="torch"'):
        ask.save_pretrained("folder")


FORKING = """
import multiprocessing, sys, hf_mrc
pairs = [(sys.argv[1], sys.argv[2] * count) for count in range(40, 48)]
pipelines = [hf_mrc.pipeline(backend=name, num_threads=2) for name in ("torch", "int8")]
pipelines.append(hf_mrc.pipeline(sys.argv[3], num_threads=2))

def answers():
    return [[found["answer"] for found in ask(pairs)] for ask in pipelines]

before = answers()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(answers).get(timeout=60) == before)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_after_several_threads_ran_does_not_hang():
    assert python(FORKING, Q, F, EXPORT, env=os.environ | {"OMP_NUM_THREADS": "2"}).strip() == "True"


def test_threads(monkeypatch, tiny_folders):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert allowed_threads() == 3
    assert hf_mrc.OnnxReader(EXPORT).engine.run._session.get_session_options().intra_op_num_threads == 3
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 5}, raising=False)
    assert allowed_threads() == 2

    ask, seen, before = hf_mrc.pipeline(tiny_folders["qanet"], num_threads=2), [], torch.get_num_threads()
    ask.model.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    ask(Q, C)
    torch.set_num_threads(before)
    assert seen == [2]


def test_rows_shared_among_threads_give_the_same_answers_and_an_export_pickles(tiny_folders):
    one, three = (hf_mrc.pipeline(tiny_folders["qanet"], backend="int8", num_threads=count) for count in (1, 3))
    contexts = [F * count + C for count in range(7)]
    assert three(Q, contexts) == [one(Q, context) for context in contexts]
    assert pickle.loads(pickle.dumps(three))(Q, C) == one(Q, C)


class TestAssistant:
    TEXT = F * 40 + "She is a welder. " + C + " " + F * 40

    def test_the_main_model_reads_little_and_offsets_point_into_the_text(self):
        ask, lengths = hf_mrc.pipeline("qanet", assistant_model="fusionnet", backend="torch"), []
        ask.model.register_forward_hook(lambda _, args, output: lengths.append(output.start_logits.size(1)))
        for context in (self.TEXT, hf_mrc.Documents({"a": F, "b": self.TEXT})):
            found = ask(Q, context, top_k=3)
            assert found[0]["answer"] == "Tartu"
            assert [self.TEXT[each["start"] : each["end"]] for each in found] == [each["answer"] for each in found]
        assert len(lengths) == 2
        assert 30 < max(lengths) < 110
        assert ask("Who wrote the opera Carmen?", self.TEXT, handle_impossible_answer=True)["answer"] == ""

    def test_a_sure_assistants_answer_stands(self, tmp_path):
        ask = hf_mrc.pipeline(save(*tiny_reader("qanet"), tmp_path), assistant_model="fusionnet")
        alone = hf_mrc.pipeline()(Q, self.TEXT)
        assert ask(Q, self.TEXT, assistant_confidence_threshold=0.1) == alone
        assert ask(Q, self.TEXT, assistant_confidence_threshold=1) == ask(Q, self.TEXT) != alone

    def test_through_the_task(self):
        if transformers.QuestionAnsweringPipeline is not hf_mrc.QuestionAnsweringPipeline:
            pytest.skip("this Transformers has a pipeline of its own")
        options = {"assistant_model": "fusionnet", "assistant_confidence_threshold": 0.1}
        ask = transformers.pipeline("question-answering", model=hf_mrc.pretrained("qanet"), **options)
        assert ask(Q, self.TEXT) == hf_mrc.pipeline(backend="torch")(Q, self.TEXT)


@pytest.mark.integration
def test_int8_and_the_search_leave_the_programs_logging_alone(tiny_folders, cache):
    program = f"""
import logging, hf_mrc
ask = hf_mrc.pipeline({str(tiny_folders["qanet"])!r}, backend="int8")
ask("Who?", hf_mrc.Documents({{"a": "Ada ran.", "b": "Tom sat."}}))
print(logging.root.handlers, logging.root.isEnabledFor(logging.INFO))
"""
    assert python(program).strip() == "[] False"
