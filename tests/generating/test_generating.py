"""From a folder of documents to a tuned reader, with no labels."""

import json
import sys

import pytest
from helpers import PEOPLE, ROOT, TOWNS, F, load_script, read_json, run_qa, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import hf_mrc
from hf_mrc.cli.main import main
from hf_mrc.generating import parts
from hf_mrc.generating.excerpts import excerpts

GENERATOR = "google/flan-t5-small"
TEXTS = [f"{person} works in {town}. " + F * 3 for person, town in zip(PEOPLE[:6], TOWNS, strict=False)]


@given(st.lists(st.integers(1, 200), max_size=12))
def test_excerpts_are_whole_sentences_in_order(lengths):
    text = "".join("Word " * (length - 1) + "ends. " for length in lengths)
    found = excerpts(text)
    assert [edge for span in found for edge in span] == sorted(edge for span in found for edge in span)
    assert all(
        text[:finish].endswith("ends. ") and 20 <= len(text[begin:finish].split()) <= 160 for begin, finish in found
    )


@pytest.fixture
def generate(tmp_path, monkeypatch):
    pytest.importorskip("ctranslate2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parts, "_EXCERPTS_A_PART", 2)
    (tmp_path / "notes").mkdir()
    for number, text in enumerate(TEXTS):
        (tmp_path / "notes" / f"{number}.txt").write_text(text)
    return lambda *flags: main(["generate", "notes", "--generator", GENERATOR, "--teacher", "fusionnet", *flags])


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_shards_give_the_same_files_as_one_run_and_a_reader_trains_on_them(generate, tiny_folders, tmp_path, capsys):
    assert generate("--output", "whole") == generate("--output", "shared", "--shard", "2/2") == 0
    assert sorted(contents(tmp_path / "shared")) == ["generation.json", "part-00001.jsonl"]
    assert generate("--output", "shared") == 0
    assert contents(tmp_path / "shared") == contents(tmp_path / "whole")
    assert generate("--output", "shared", "--seed", "1") == 1
    assert "begun with other --seed" in capsys.readouterr().err

    rows = [json.loads(line) for path in tmp_path.glob("whole/*.jsonl") for line in path.read_text().splitlines()]
    assert {row["context"] for row in rows} == {text.strip() for text in TEXTS}
    answered = [row for row in rows if row["answers"]]
    expected = hf_mrc.pipeline(backend="int8")(answered, max_answer_len=60)
    assert [row["answers"][0]["text"] for row in answered] == [each["answer"] for each in expected]

    run_qa(model_name_or_path=tiny_folders["qanet"], train_file="whole", do_train=True, max_steps=1, output_dir="out")
    assert read_json(tmp_path / "out" / "train_results.json")["train_samples"] == len(rows)
    assert "model-labelled" in (tmp_path / "out" / "README.md").read_text()


def test_an_output_that_holds_something_else_is_left_alone(generate, tmp_path, capsys):
    assert generate("--output", "notes") == generate("--output", "notes/questions") == 1
    assert [line.split("error: ")[1][:24] for line in capsys.readouterr().err.splitlines()] == [
        "notes already holds some",
        "notes/questions is among",
    ]
    assert len(contents(tmp_path / "notes")) == len(TEXTS)


def test_tuning_the_generator_lowers_its_loss(tmp_path, monkeypatch):
    rows = [{"question": "Who is employed?", "context": text, "answer": text.split()[0]} for text in TEXTS[:2]]
    file = write_jsonl(tmp_path / "questions.jsonl", rows)
    script = load_script(ROOT / "examples" / "tune_generator.py")
    losses, compute = [], script.SharedEncoderTrainer.compute_loss
    monkeypatch.setattr(
        script.SharedEncoderTrainer, "compute_loss", lambda *a, **k: losses.append(compute(*a, **k)) or losses[-1]
    )
    monkeypatch.setattr(sys, "argv", ["", str(file), "--output", str(tmp_path / "generator"), "--steps", "2"])
    script.main()
    assert losses[1] < losses[0]
    assert (tmp_path / "generator" / "model.safetensors").exists()
