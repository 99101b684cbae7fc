"""`hf_mrc.pipeline`: its sources, its back ends and their cache, and the second reader."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import transformers
from helpers import ROOT, C, F, Q, python, save, tiny_reader, tiny_transformer

import hf_mrc
from hf_mrc.backends.threads import allowed_threads

EXPORT = ROOT / "tests" / "fixtures" / "format-1" / "export"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "exports"


def entries(cache):
    return sorted(path for path in cache.iterdir() if path.is_dir())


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


def test_an_export_is_made_once_for_its_weights_and_again_if_damaged(cache):
    model, tokenizer = tiny_transformer("bert")
    expected = pytest.approx(hf_mrc.pipeline(model, tokenizer=tokenizer)(Q, C), abs=1e-4)

    def answer(model=model):
        return hf_mrc.pipeline(model, tokenizer=tokenizer, backend="onnx")(Q, C)

    assert answer() == expected
    (entry,) = entries(cache)
    made = (entry / "model.onnx").stat().st_mtime_ns
    assert (answer(), (entry / "model.onnx").stat().st_mtime_ns) == (expected, made)
    with (entry / "model.onnx").open("r+b") as file:
        file.seek(-3000, os.SEEK_END)
        file.write(bytes(500))
    assert answer() == expected
    assert (entry / "model.onnx").stat().st_mtime_ns > made
    transformers.set_seed(1)
    assert answer(type(model)(model.config).eval()) != expected
    assert len(entries(cache)) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "file" / "cache"))
    model, tokenizer = tiny_transformer("bert")
    found = [hf_mrc.pipeline(model, tokenizer=tokenizer, backend=name)(Q, C) for name in ("torch", "onnx")]
    assert found[0] == pytest.approx(found[1], abs=1e-4)


def test_two_commands_start_at_once_and_the_next_needs_no_pytorch(cache):
    code = "import sys; from hf_mrc.cli.main import main; main(); print('torch' in sys.modules)"
    with ThreadPoolExecutor(2) as pool:
        first = list(pool.map(lambda _: python(code, "answer", "-q", Q, "-c", C), range(2)))
    assert all(each.startswith("Tartu") for each in first)
    assert len(entries(cache)) == 1
    assert python(code, "answer", "-q", Q, "-c", C) == first[0].replace("True", "False")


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
print(logging.root.handlers, logging.getLogger("bm25s").isEnabledFor(logging.INFO))
"""
    assert python(program).strip() == "[] False"
