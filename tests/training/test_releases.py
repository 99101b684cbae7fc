"""A run that an earlier release left unfinished opens and resumes. Its fixtures never change."""

import shutil

import pytest
from helpers import STORED, read_json, run_qa
from safetensors.torch import load_file

# These are not run on the lowest versions: NumPy 1 cannot load the random state that NumPy 2 saved in the fixtures.


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_an_unfinished_run_resumes(release, toy_file, tmp_path, caplog):
    stored = STORED / f"run-{release}"
    out = shutil.copytree(stored / "run", tmp_path / "run")
    start = STORED / "run-0.1" / "start"
    run_qa(stored / "recipe.json", model_name_or_path=start, train_file=toy_file, output_dir=out)
    assert f"Resuming from {out / 'checkpoint-4'}" in caplog.text
    assert read_json(out / "trainer_state.json")["global_step"] == 10

    weights = [load_file(folder / "model.safetensors") for folder in (start, stored / "run" / "checkpoint-4", out)]
    first, stopped, last = (each["no_answer.hidden.weight"] for each in weights)
    assert 0 < (last - stopped).norm() < (last - first).norm()
