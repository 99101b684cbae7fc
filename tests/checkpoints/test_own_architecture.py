"""The manual's fourth model, defined outside the package, in everything that the three bundled ones work in."""

import re

import pytest
from helpers import ROOT, C, Q, read_json, run_qa, save, tiny_vocabulary
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

import hf_mrc
from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.cli.main import main

pytestmark = pytest.mark.integration


@pytest.fixture
def plain():
    """The names that the manual's sample defines."""
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "readers.md").read_text("utf-8"), re.DOTALL)
    names = {"__name__": __name__}
    exec(next(sample for sample in samples if "register_architecture" in sample), names)
    yield names
    del ARCHITECTURES["plain"]


def test_it_trains_saves_loads_and_exports(plain, toy_file, tmp_path):
    start = save(*hf_mrc.create_reader("plain", tiny_vocabulary(), match_features=True), tmp_path / "start")
    files = {"train_file": toy_file, "validation_file": toy_file, "output_dir": tmp_path / "out"}
    run_qa(model_name_or_path=start, **files, do_train=True, do_eval=True, max_steps=120, learning_rate=0.02)
    assert read_json(tmp_path / "out" / "eval_results.json")["eval_f1"] > 60  # one of three towns would score 33

    model = AutoModelForQuestionAnswering.from_pretrained(tmp_path / "out")
    assert type(model) is plain["PlainForQuestionAnswering"]
    assert type(AutoModel.from_pretrained(tmp_path / "out")) is plain["PlainModel"]
    expected = hf_mrc.pipeline(model, tokenizer=AutoTokenizer.from_pretrained(tmp_path / "out"))(Q, C)
    assert expected["answer"] == "Tartu"
    assert main(["export", str(tmp_path / "out"), str(tmp_path / "export")]) == 0
    assert hf_mrc.pipeline(tmp_path / "export")(Q, C) == pytest.approx(expected, abs=1e-4)


def test_a_wrong_registration_is_named(plain):
    config, model, head = (plain[f"Plain{name}"] for name in ("Config", "Model", "ForQuestionAnswering"))
    with pytest.raises(TypeError, match="subclass of ReaderModel"):
        hf_mrc.register_architecture(config, head, model)
    with pytest.raises(ValueError, match="config_class = PlainConfig"):
        hf_mrc.register_architecture(config, hf_mrc.QANetModel, head)
    for taken in ("qanet", "bert"):
        with pytest.raises(ValueError, match="not free"):
            hf_mrc.register_architecture(type("Taken", (config,), {"model_type": taken}), model, head)
