"""The int8 graphs in the package. If one no longer matches, run scripts/bundle_graphs.py."""

import json
import pickle
import shutil

import numpy as np
import onnx
import pytest
from helpers import ROOT, C, Q, load_script, read_json

import hf_mrc
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.export_format import MODEL_FILE, ExportSettings
from hf_mrc.backends.onnx import OnnxRun
from hf_mrc.backends.pytorch import TorchRun
from hf_mrc.checkpoints.bundle import BUNDLED
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.exporting.samples import CHECKED, make_batch

script = load_script(ROOT / "scripts" / "bundle_graphs.py")
every_graph = pytest.mark.parametrize("name", script.SHIPPED)
ASKED = {
    "fusionnet": (Q, C, "Tartu"),
    "fusionnet-zh": ("米拉在哪里工作？", "米拉在北京工作。她的哥哥住在上海。", "北京"),
}


@every_graph
def test_a_graph_was_made_from_the_bundled_weights(name):
    assert onnx.load(BUNDLED / name / "int8" / MODEL_FILE).doc_string == script.fingerprint(name)


@pytest.mark.integration
@every_graph
def test_a_graph_gives_the_logits_of_todays_code(name):
    model, tokenizer = load_checkpoint(name)
    folder, cutter = BUNDLED / name / "int8", cutter_for(model, tokenizer)
    settings = ExportSettings.read(folder)
    assert settings.windows == cutter.settings
    _, inputs = make_batch(cutter, [ASKED[name][:2], *CHECKED[2]])
    found, expected = np.array(OnnxRun(folder, settings)(inputs)), np.array(TorchRun(model.eval())(inputs))
    can_answer = expected > -1000
    np.testing.assert_array_equal(found > -1000, can_answer)
    assert np.abs(found - expected)[can_answer].mean() < 0.1


def test_the_script_makes_a_graph_that_answers_as_the_shipped_one(tmp_path):
    script.bundle_graph("fusionnet-zh", tmp_path / "int8")
    question, context, _ = ASKED["fusionnet-zh"]
    made, shipped = (hf_mrc.OnnxReader(folder / "int8") for folder in (tmp_path, BUNDLED / "fusionnet-zh"))
    assert made(question, context) == pytest.approx(shipped(question, context), abs=0.02)


def test_the_graphs_repeat_no_word_table():
    assert sum(file.stat().st_size for file in BUNDLED.glob("*/int8/*")) <= 6_000_000


@pytest.mark.integration
@every_graph
def test_a_graph_answers_from_a_folder_of_links_with_the_configs_settings(name, tmp_path):
    """Some installers link each file to a store of their own, where its neighbours are other files."""
    for number, file in enumerate(file for file in BUNDLED.rglob("*") if file.is_file()):
        link = tmp_path / "bundled" / file.relative_to(BUNDLED)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copy(file, tmp_path / str(number)))
    config = tmp_path / "bundled" / name / "config.json"
    config.write_text(json.dumps(read_json(config) | {"null_score_diff_threshold": -50.0}))

    question, context, answer = ASKED[name]
    reader = hf_mrc.OnnxReader(config.parent / "int8")
    assert reader(question, context)["answer"] == answer
    assert pickle.loads(pickle.dumps(reader))(question, context) == reader(question, context)
    assert reader(question, context, handle_impossible_answer=True)["answer"] == ""
