"""Checkpoints across processes, releases and versions of Transformers."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from helpers import (
    ARCHITECTURES,
    STORED,
    TINY,
    C,
    Q,
    every_architecture,
    python,
    read_json,
    save,
    tiny_reader,
    tiny_vocabulary,
)
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, pipeline

import hf_mrc
from hf_mrc.format_versions import CHECKPOINT_VERSION

pytestmark = pytest.mark.integration
LABELS = dict.fromkeys(["start_positions", "end_positions"], torch.tensor([4]))


@every_architecture
@pytest.mark.parametrize("writer", ["transformers-4", "transformers-5"])
@pytest.mark.parametrize("version", range(1, CHECKPOINT_VERSION + 1))
def test_each_format_as_each_version_of_transformers_saved_it(version, writer, architecture):
    saved = STORED / f"format-{version}"
    folder, expected = saved / writer / architecture, read_json(saved / "expected.json")
    assert read_json(folder / "config.json")["format_version"] == version
    inputs = AutoTokenizer.from_pretrained(folder)(expected["question"], expected["context"], return_tensors="pt")
    output = AutoModelForQuestionAnswering.from_pretrained(folder)(**inputs)
    assert {name: ids[0].tolist() for name, ids in inputs.items()} == expected["inputs"]
    assert_close(torch.cat(output.to_tuple()), torch.tensor(expected["logits"][architecture]), atol=1e-5, rtol=1e-5)


LOAD = """
import json, sys
from transformers import pipeline
assert "hf_mrc" not in sys.modules
if sys.argv[1] == "import":
    import hf_mrc
options = {} if sys.argv[1] == "import" else {"trust_remote_code": True}
for folder in sys.argv[2:]:
    for name in (folder, folder + "-again"):
        reader = pipeline("question-answering", model=name, **options)
        print(json.dumps(reader(question="Where does Mira work?", context="Mira works in Tartu.")))
        reader.save_pretrained(name + "-again")
"""


@pytest.mark.parametrize("way", ["import", "stub"])
def test_a_fresh_process_loads_saves_and_loads_again(way, tiny_folders, tmp_path):
    folders = [shutil.copytree(tiny_folders[name], tmp_path / name) for name in ARCHITECTURES]
    printed = [json.loads(line) for line in python(LOAD, way, *folders, input="").splitlines()]
    for folder, first, second in zip(folders, printed[::2], printed[1::2], strict=True):
        expected = pipeline("question-answering", model=str(folder))(question=Q, context=C)
        assert first == second == pytest.approx(expected)
        twice = tmp_path / f"{folder.name}-again-again"
        assert [path.name for path in twice.glob("*.py")] == ["hf_mrc_classes.py"]
        assert "custom_pipelines" not in read_json(twice / "config.json")
        assert read_json(twice / "config.json")["auto_map"] == read_json(folder / "config.json")["auto_map"]


def test_the_tokenizer_alone_loads_through_the_stub(tiny_folders):
    code = "import sys, transformers as t; "
    code += "print(list(t.AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)('a', 'b')))"
    assert python(code, tiny_folders["qanet"]).strip() == "['input_ids', 'token_type_ids', 'attention_mask']"


def test_importing_needs_nothing_that_only_training_needs():
    modules = python("import sys, hf_mrc, transformers; print(*sys.modules)").split()
    assert "hf_mrc.rnet.modeling_rnet" in modules
    assert not {"datasets", "evaluate", "transformers.trainer", "hf_mrc.training", "onnxruntime", "spacy"} & set(
        modules
    )


@pytest.mark.parametrize("quantized", [False, True])
def test_frozen_vectors_stay_frozen_after_loading(quantized, tmp_path):
    model, tokenizer = tiny_reader("fusionnet", tiny_vocabulary().quantized() if quantized else None)
    loaded = AutoModelForQuestionAnswering.from_pretrained(save(model, tokenizer, tmp_path)).requires_grad_()
    optimizer = torch.optim.AdamW(loaded.parameters(), lr=0.1)
    label = torch.tensor([9])
    loaded(**tokenizer(Q, C, return_tensors="pt"), start_positions=label, end_positions=label).loss.backward()
    optimizer.step()
    assert not torch.equal(loaded.output.Ws.weight, model.output.Ws.weight)
    assert_close(
        loaded.reader.embedding.lexicon.state_dict(), model.reader.embedding.lexicon.state_dict(), atol=0, rtol=0
    )


@every_architecture
def test_a_base_model_gets_a_sound_new_head(architecture, tiny_folders, tmp_path):
    base = AutoModel.from_pretrained(tiny_folders[architecture])
    base.save_pretrained(tmp_path)
    headed = AutoModelForQuestionAnswering.from_pretrained(tmp_path)
    assert_close(headed.reader.state_dict(), base.state_dict())
    for name, weight in headed.named_parameters():
        assert name.startswith("reader.") or 0 < weight.abs().max() <= 1, name


@pytest.mark.parametrize(
    ("file", "loader"), [("config.json", AutoModelForQuestionAnswering), ("tokenizer_config.json", AutoTokenizer)]
)
def test_a_newer_format_is_refused(file, loader, tiny_folders, tmp_path):
    folder = shutil.copytree(tiny_folders["qanet"], tmp_path / "newer")
    assert read_json(folder / file)["format_version"] == (CHECKPOINT_VERSION if file == "config.json" else 1)
    (folder / file).write_text(json.dumps(read_json(folder / file) | {"format_version": 3}))
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade hf-mrc"):
        loader.from_pretrained(folder)


@pytest.mark.parametrize("name", ["RNet", "FusionNet", "QANet"])
def test_a_default_config_gets_the_bundled_english_words(name):
    config = getattr(hf_mrc, f"{name}Config")()
    created, tokenizer = hf_mrc.create_reader(name.lower())
    assert created.config == config
    model = AutoModelForQuestionAnswering.from_config(config)
    assert_close(model.get_input_embeddings().state_dict(), created.get_input_embeddings().state_dict(), atol=0, rtol=0)
    model(**tokenizer(Q, C, return_tensors="pt"), **LABELS).loss.backward()


@pytest.mark.parametrize(
    "fields",
    [
        {"vocab_size": 600, "num_vectors": 40},
        {"vocab_size": 600, "num_vectors": 40, "vector_storage": "learned"},
        {"vector_size": 8},
        {"vector_size": 8, "vector_storage": "float"},
    ],
)
def test_a_config_with_other_words_runs_but_cannot_be_trained(fields, tmp_path):
    new = AutoModelForQuestionAnswering.from_config(hf_mrc.RNetConfig(**TINY["rnet"], **fields))
    new.save_pretrained(tmp_path)
    for model in (new, AutoModelForQuestionAnswering.from_pretrained(tmp_path).train()):
        loss = model(torch.tensor([[1, 520, 2, 521, 522, 2]]), **LABELS).loss
        assert loss.isfinite()
        with pytest.raises(ValueError, match="create_reader"):
            loss.backward()


WITHOUT_THE_PACKAGE = """
import sys, transformers
sys.modules["hf_mrc"] = None
try:
    transformers.AutoConfig.from_pretrained(sys.argv[1], trust_remote_code=True)
except ImportError as error:
    print(error)
"""


def test_without_the_package_a_checkpoint_and_its_card_say_how_to_install_it():
    folder = Path(hf_mrc.pretrained("qanet"))
    for advice in (python(WITHOUT_THE_PACKAGE, folder), (folder / "README.md").read_text(encoding="utf-8")):
        assert "not on PyPI" in advice
        assert "`pip install .`" in advice
        assert "pip install hf" not in advice


def test_an_old_checkpoint_loads_through_its_own_stub_and_is_saved_in_the_newest_format(tmp_path):
    code = "import sys, transformers as t; "
    code += "t.AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True).save_pretrained(sys.argv[2])"
    python(code, STORED / "format-1" / "transformers-5" / "rnet", tmp_path)
    assert read_json(tmp_path / "config.json")["format_version"] == CHECKPOINT_VERSION
