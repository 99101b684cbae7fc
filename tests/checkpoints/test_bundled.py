"""The readers that ship, asked real questions, so that a change that breaks their weights fails."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from helpers import ROOT, C, F, Q, every_architecture, python, read_json, run_qa, write_jsonl

import hf_mrc
from hf_mrc.checkpoints.bundle import bundled_names
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.data.scoring import score

PASSAGE = (
    "The Varnholt lighthouse was built in 1872 by the engineer Ingrid Solberg. It stands on a granite island off the "
    "coast of Norway and is 43 metres tall. The lamp burned whale oil until 1911, when it was converted to "
    "electricity. The last keeper left because the light had been automated. "
    "Today about 12,000 tourists visit each year."
)
ANSWERS = {
    "When was the lighthouse built?": ["1872"],
    "Who built the lighthouse?": ["Ingrid Solberg"],
    "When was the lamp converted to electricity?": ["1911"],
    "What did the lamp burn until 1911?": ["whale oil"],
    "Why did the last keeper leave?": ["the light had been automated", "because the light had been automated"],
    "How many tourists visit each year?": ["12,000", "about 12,000"],
}


@cache
def reader(name):
    return hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(name))


@pytest.mark.integration
@every_architecture
def test_real_questions_through_the_task(architecture):
    ask = transformers.pipeline("question-answering", model=hf_mrc.pretrained(architecture))
    assert {weight.dtype for weight in ask.model.parameters()} == {torch.float32}
    answers = {question: ask(question=question, context=PASSAGE)["answer"] for question in ANSWERS}
    assert score(answers, ANSWERS)["exact_match"] == 100, answers


@every_architecture
def test_as_people_type_and_paste(architecture):
    ask = reader(architecture)
    assert ask("who built the lighthouse", PASSAGE)["answer"] == "Ingrid Solberg"
    assert ask("WHEN WAS THE LIGHTHOUSE BUILT?", PASSAGE.upper())["answer"] == "1872"
    assert ask("Who built the lighthouse?", F * 150 + PASSAGE + " " + F * 150)["answer"] == "Ingrid Solberg"
    assert ask("Who wrote the opera Carmen?", PASSAGE, handle_impossible_answer=True)["answer"] == ""
    assert ask("When was the lighthouse built?", PASSAGE, handle_impossible_answer=True)["answer"] == "1872"


@pytest.mark.integration
def test_real_questions_in_chinese():
    passage = (
        "故宫位于北京市中心，始建于1406年，于1420年建成。它由明成祖朱棣下令修建，占地约72万平方米。"
        "1987年，故宫被联合国教科文组织列为世界文化遗产。"
    )
    expected = {
        "故宫位于哪里？": ["北京市中心"],
        "故宫是谁下令修建的？": ["明成祖朱棣", "朱棣"],
        "故宫占地多少？": ["约72万平方米", "72万平方米"],
        "故宫哪一年被列为世界文化遗产？": ["1987年"],
    }
    answers = {question: reader("fusionnet-zh")(question, passage)["answer"] for question in expected}
    assert score(answers, expected)["exact_match"] == 100, answers


@pytest.mark.integration
def test_the_task_with_no_model_uses_fusionnet_and_says_so():
    if transformers.QuestionAnsweringPipeline is not hf_mrc.QuestionAnsweringPipeline:
        pytest.skip("this Transformers has a default of its own")
    code = "import sys; sys.stderr = sys.stdout; import hf_mrc, transformers as t; "
    code += "print(t.pipeline('question-answering')(*sys.argv[1:]))"
    printed = python(code, Q, C, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert f"defaulted to {hf_mrc.pretrained('fusionnet')}" in printed
    assert "'answer': 'Tartu'" in printed


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=", ".join(bundled_names())):
        hf_mrc.pretrained("../english")


@pytest.mark.parametrize("name", bundled_names())
def test_the_card_is_in_the_hubs_format(name):
    card = huggingface_hub.ModelCard.load(Path(hf_mrc.pretrained(name)) / "README.md")
    assert (card.data.license, card.data.pipeline_tag) == ("apache-2.0", "question-answering")
    assert f"| {card.data.eval_results[1].metric_value:.1f} |" in card.text


def test_processes_may_unpack_at_once(tmp_path):
    environment = os.environ | {"HF_MRC_CACHE": str(tmp_path)}
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(
            pool.map(lambda _: python("import hf_mrc; print(hf_mrc.pretrained('qanet'))", env=environment), range(4))
        )
    contents = [
        {path.name: path.read_bytes() for path in Path(each).iterdir()}
        for each in (folder.strip(), hf_mrc.pretrained("qanet"))
    ]
    assert contents[0] == contents[1]


def test_a_cache_that_is_damaged_changed_or_unwritable(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path))
    first = Path(hf_mrc.pretrained("rnet"))
    (first / "tokenizer.json").unlink()
    assert hf_mrc.pretrained("rnet") == str(first)
    assert (first / "tokenizer.json").exists()
    (first / "config.json").write_text("someone's own")
    assert read_json(Path(hf_mrc.pretrained("rnet")) / "config.json")["model_type"] == "rnet"
    assert (first / "config.json").read_text() == "someone's own"
    monkeypatch.setenv("HF_MRC_CACHE", str(first / "config.json" / "not a folder"))
    assert read_json(Path(hf_mrc.pretrained("rnet")) / "config.json")["model_type"] == "rnet"


def test_fine_tuning_teaches_a_new_habit(tmp_path):
    towns = ["Lyon", "Porto", "Graz", "Cork", "Split", "Turku", "Ghent", "Bonn"]
    rows = [{"question": Q, "context": f"Mira works in {town}. " + F, "answer": f"works in {town}"} for town in towns]
    files = {"train_file": write_jsonl(tmp_path / "own.jsonl", rows), "output_dir": tmp_path / "out"}
    run_qa(ROOT / "examples" / "recipes" / "fine-tune.json", model_name_or_path="fusionnet", max_steps=80, **files)
    assert reader("fusionnet")(Q, C + " " + F)["answer"] == "Tartu"
    assert reader(tmp_path / "out")(Q, C + " " + F)["answer"] == "works in Tartu"
