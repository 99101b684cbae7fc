"""What was written against release 0.1, or left unfinished with it, still works. Its fixtures never change."""

import importlib
import re
import shutil

import pytest
from helpers import ROOT, read_json, run_qa
from safetensors.torch import load_file
from torch.testing import assert_close

from hf_mrc.cli.main import main

RELEASE = ROOT / "tests" / "fixtures" / "release-0.1"
INTERFACE = read_json(RELEASE / "interface.json")


@pytest.mark.parametrize("module", INTERFACE["names"])
def test_every_name_is_still_there(module):
    assert [name for name in INTERFACE["names"][module] if not hasattr(importlib.import_module(module), name)] == []


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_every_flag_is_still_taken(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(INTERFACE["flags"][command]) <= set(re.findall(r"--?[a-z][\w-]*", capsys.readouterr().out))


@pytest.mark.parametrize("code", INTERFACE["samples"], ids=range(len(INTERFACE["samples"])))
def test_every_sample_of_its_manual_prints_the_same(code, capsys):
    exec(code, {"__name__": __name__})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)


def test_an_unfinished_run_ends_with_the_weights_that_the_release_gave(toy_file, tmp_path):
    out = shutil.copytree(RELEASE / "run", tmp_path / "run")
    job = {"model_name_or_path": RELEASE / "start", "train_file": toy_file, "output_dir": out}
    with pytest.raises(ValueError, match="--learning_rate"):
        run_qa(RELEASE / "recipe.json", **job, learning_rate=0.5)
    run_qa(RELEASE / "recipe.json", **job)
    assert_close(load_file(out / "model.safetensors"), load_file(RELEASE / "finished.safetensors"), atol=1e-3, rtol=0)


def test_a_saved_copy_of_a_staged_recipe_runs(toy_file, tmp_path):
    start = RELEASE / "start"
    job = {"model_name_or_path": start, "teacher": start, "train_file": toy_file, "output_dir": tmp_path}
    run_qa(RELEASE / "staged-recipe.json", **job, max_steps=2)
    assert read_json(tmp_path / "trainer_state.json")["global_step"] == 2
    assert read_json(tmp_path / "config.json")["dropout"] == 0.18
