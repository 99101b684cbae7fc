"""The maintainers' scripts, on tiny models."""

import json
import os
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
from helpers import ROOT, TINY, C, Q, load_script, read_json, run_qa, toy_rows
from safetensors.numpy import load_file, save_file

import hf_mrc
from hf_mrc.checkpoints import bundle
from hf_mrc.training import parse_arguments

SCRIPTS = ROOT / "scripts"


@pytest.fixture(scope="module")
def run(toy_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundling")
    fields = TINY["fusionnet"] | {"null_score_diff_threshold": -4}
    recipe = {"architecture": "fusionnet", "reader_config": fields, "do_train": True}
    recipe |= {"max_steps": 4, "eval_steps": 2, "learning_rate": 0.01}
    (folder / "recipe.json").write_text(json.dumps(recipe))
    run_qa(folder / "recipe.json", train_file=toy_file, holdout=0.2, eval_strategy="steps", output_dir=folder / "out")
    return folder


@pytest.fixture
def bundle_as_tiny(run, toy_file, tmp_path, monkeypatch):
    """Runs the script with a recipe, on a package folder of the test's own."""
    monkeypatch.syspath_prepend(SCRIPTS)
    (tmp_path / "bundled").mkdir()
    monkeypatch.setattr(bundle, "BUNDLED", tmp_path / "bundled")
    script = load_script(SCRIPTS / "bundle_reader.py")
    script.ROUNDS = tmp_path / "rounds.json"

    def call(recipe, *more):
        flags = [run / "out", "tiny", recipe, f"Toy={toy_file}", "--processor", "abacus", *more]
        monkeypatch.setattr(sys, "argv", ["bundle_reader.py", *map(str, flags)])
        script.main()

    return call


def test_the_bundled_reader_answers_as_the_run_does(bundle_as_tiny, run, tmp_path):
    bundle_as_tiny(run / "recipe.json")
    folder = tmp_path / "bundled" / "tiny"
    assert {each.dtype for each in load_file(folder / "weights.safetensors").values()} == {np.dtype("float16")}
    assert not (folder / "lexicon.safetensors").exists()
    ours, original = (hf_mrc.pipeline(name, backend="torch")(Q, C) for name in ("tiny", str(run / "out")))
    assert ours == original | {"score": pytest.approx(original["score"], abs=1e-2)}

    card = huggingface_hub.ModelCard.load(folder / "README.md")
    assert f"| Toy | {len(toy_rows())} |" in card.text
    assert all(words in card.text for words in ("Quoref", "tinyroberta", "recipe.json", "abacus"))
    assert [len(each["curve"]) for each in read_json(tmp_path / "rounds.json")["tiny"]] == [2]


def test_bundling_can_set_the_default_window(bundle_as_tiny, run):
    bundle_as_tiny(run / "recipe.json", "--max-seq-len", 2048)
    assert hf_mrc.pipeline("tiny", backend="torch").model.config.max_seq_len == 2048


def test_a_bundled_reader_says_no_answer_only_when_that_is_likelier(bundle_as_tiny, run, tmp_path):
    assert read_json(run / "out" / "config.json")["null_score_diff_threshold"] == -4
    bundle_as_tiny(run / "recipe.json")
    configs = [tmp_path / "bundled" / "tiny" / "config.json", *(ROOT / "hf_mrc" / "bundled").glob("*/config.json")]
    assert {read_json(path)["null_score_diff_threshold"] for path in configs} == {0}


def test_each_blend_starts_from_the_rounds_own_weights(run, tmp_path):
    own = load_file(run / "out" / "model.safetensors")
    learned = {name for name in own if not name.startswith(bundle.LEXICON_PREFIX)}
    for folder, tensors in (("round", own), ("start", {name: own[name] + 1 for name in learned})):
        (tmp_path / folder).mkdir()
        save_file(tensors, tmp_path / folder / "model.safetensors")
    for share in (0.5, 0.2):
        load_script(SCRIPTS / "blend_rounds.py").blend(tmp_path / "round", tmp_path / "start", share)
        blended = load_file(tmp_path / "round" / "model.safetensors")
        assert all(np.allclose(blended[name], own[name] + share, atol=1e-5) for name in learned)
        assert all(np.array_equal(blended[name], own[name]) for name in own.keys() - learned)


def test_a_new_round_in_the_same_folder_is_never_replaced_by_the_last_rounds_weights(tmp_path):
    blend = load_script(SCRIPTS / "blend_rounds.py").blend
    (tmp_path / "start").mkdir()
    save_file({"weight": np.float32([0])}, tmp_path / "start" / "model.safetensors")
    for trained in (10, 20):
        save_file({"weight": np.float32([trained])}, tmp_path / "model.safetensors", {"format": "pt"})
        blend(tmp_path, tmp_path / "start", 0.5)
        assert load_file(tmp_path / "model.safetensors")["weight"] == trained / 2


def test_the_card_counts_the_earlier_rounds_once(bundle_as_tiny, run, tmp_path):
    with pytest.raises(SystemExit, match="lacks round 1 of tiny"):
        bundle_as_tiny(run / "recipe.json", "--round", 2)
    first = {"steps": 1500, "minutes": 90, "processor": "orrery", "curve": []}
    (tmp_path / "rounds.json").write_text(json.dumps({"tiny": [first, first | {"steps": 7}]}))
    bundle_as_tiny(run / "recipe.json", "--round", 2)
    card = (tmp_path / "bundled" / "tiny" / "README.md").read_text()
    assert all(words in card for words in ("in 2 rounds", "| 1,500 + 4 of ", "1.5 core-hours on an orrery + "))
    assert [each["steps"] for each in read_json(tmp_path / "rounds.json")["tiny"]] == [1500, 4]


@pytest.mark.parametrize("flags", [[], ["--generated"]])
def test_the_card_credits_generated_questions_only_where_there_were_some(flags, bundle_as_tiny, run, tmp_path):
    bundle_as_tiny(run / "recipe.json", *flags)
    card = huggingface_hub.ModelCard.load(tmp_path / "bundled" / "tiny" / "README.md")
    assert [words in card.text for words in ("model-labelled", "flan-t5-small")] == [bool(flags)] * 2


@pytest.mark.parametrize(("name", "message"), [("max_steps", "took 4 steps"), ("learning_rate", "in learning_rate")])
def test_another_recipe_is_refused(name, message, bundle_as_tiny, run, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps(read_json(run / "recipe.json") | {name: 5}))
    with pytest.raises(SystemExit, match=message):
        bundle_as_tiny(tmp_path / "other.json")
    assert not list((tmp_path / "bundled").iterdir())


@pytest.fixture
def last_python_arguments(tmp_path):
    """Run a step of train_bundled.sh, in a folder that has generated questions, with a Python that only listens."""
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    (tmp_path / "python").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/arguments"\n')
    (tmp_path / "python").chmod(0o755)
    (tmp_path / "generated" / "other").mkdir(parents=True)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    def run_step(*step):
        subprocess.run([SCRIPTS / "train_bundled.sh", "my data", tmp_path, *step], env=environment, check=True)
        return (tmp_path / "arguments").read_text().splitlines()

    return run_step


@pytest.mark.parametrize(("second", "credited"), [("nq.json.gz (weight 2)", False), ("other", True)])
def test_bundling_asks_the_run_whether_it_had_generated_questions(second, credited, last_python_arguments, tmp_path):
    (tmp_path / "rnet").mkdir()
    (tmp_path / "rnet" / "README.md").write_text(f"| Data | train-v1.1.json (weight 3), {second} |\n")
    assert ("--generated" in last_python_arguments("bundle", "rnet")) == credited


def test_averaged_weights_are_scored_again_on_the_held_out_questions(last_python_arguments, tmp_path):
    (tmp_path / "rnet").mkdir()
    model, _, args = parse_arguments(last_python_arguments("blend", "rnet")[3:])
    assert model.model_name_or_path == args.output_dir == str(tmp_path / "rnet")
    assert (args.do_train, args.do_eval) == (False, True)


@pytest.mark.parametrize("name", ["fusionnet", "qanet", "rnet", "rnet-additive"])
def test_the_bundled_readers_command_is_one_that_training_takes(name, last_python_arguments, tmp_path):
    model, data, args = parse_arguments(last_python_arguments(name, "--use_cpu")[3:])
    assert (model.architecture, args.use_cpu, args.do_eval) == (name.partition("-")[0], True, True)
    assert data.train_files[0].path == "my data/squad/train-v1.1.json"
    assert [each.path for each in data.train_files if "my data" not in each.path] == [f"{tmp_path}/generated/other"]
    assert not [each.path for each in data.train_files if "dev" in each.path.removeprefix(str(tmp_path))]
