"""A run loses no work, replaces nothing unasked, and is the run that it says it is."""

import errno
import os
import shutil
import stat

import pytest
import torch
from helpers import C, F, Q, read_json, run_qa, run_qa_flags, toy_rows, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close

from hf_mrc.cli.main import main
from hf_mrc.training import DataArguments, QuestionAnsweringTrainer
from hf_mrc.training.teacher import Teacher

pytestmark = pytest.mark.integration


@pytest.fixture
def job(tiny_folders, toy_file, tmp_path):
    start = {"model_name_or_path": tiny_folders["qanet"], "train_file": toy_file, "do_train": True}
    return start | {"output_dir": tmp_path / "out", "max_steps": 4, "save_steps": 2, "cache_dir": tmp_path / "cache"}


@pytest.fixture
def killed(job):
    """The job, as if it had been killed after its first checkpoint."""
    run_qa(**job)
    for path in job["output_dir"].iterdir():
        if path.name != "checkpoint-2":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return job


def test_a_killed_run_goes_on_only_as_itself(killed, tiny_folders, tmp_path):
    changes = [
        ({"learning_rate": 0.5}, r"--learning_rate \(5e-05, now 0.5\)"),
        ({"optimizer": "muon"}, "--optimizer"),
        ({"train_file": write_jsonl(tmp_path / "other.jsonl", toy_rows(47))}, "the training data"),
        ({"model_name_or_path": tiny_folders["rnet"]}, "the architecture"),
        ({"max_steps": 9}, "--max_steps.*--resume_from_checkpoint true"),
    ]
    for change, message in changes:
        with pytest.raises(ValueError, match=f"{message}.*--overwrite_output_dir"):
            run_qa(**killed | change)
    assert [path.name for path in killed["output_dir"].iterdir()] == ["checkpoint-2"]
    run_qa(**killed | {"train_file": shutil.copy(killed["train_file"], tmp_path / "moved"), "logging_steps": 1})
    assert read_json(killed["output_dir"] / "trainer_state.json")["global_step"] == 4


def test_a_finished_run_may_be_lengthened_but_not_given_new_data(job, tmp_path):
    run_qa(**job)
    card, other = (job["output_dir"] / "README.md").read_text(), write_jsonl(tmp_path / "new.jsonl", toy_rows(9))
    with pytest.raises(ValueError, match="the training data"):
        run_qa(**job | {"train_file": other}, resume_from_checkpoint="true")
    assert (job["output_dir"] / "README.md").read_text() == card
    run_qa(**job | {"max_steps": 6}, resume_from_checkpoint="true")
    assert read_json(job["output_dir"] / "trainer_state.json")["global_step"] == 6


@pytest.mark.parametrize("name", ["README.md", "config.json"])
def test_someones_own_file_is_not_replaced(name, killed, tmp_path):
    (tmp_path / "fresh").mkdir()
    for folder in (killed["output_dir"], tmp_path / "fresh"):
        (folder / name).write_text("mine")
        with pytest.raises(FileExistsError, match=f"{name} would be replaced"):
            run_qa(**killed | {"output_dir": folder})
        assert (folder / name).read_text() == "mine"


def test_predict_keeps_its_input_and_an_outputs_mode(toy_file, tiny_folders, tmp_path, capsys):
    source, output = shutil.copy(toy_file, tmp_path / "in.csv"), tmp_path / "answers.json"
    command = ["predict", str(source), "--model", tiny_folders["qanet"], "--output"]
    assert main([*command, str(tmp_path / "nope" / ".." / "in.csv")]) == 1
    assert "also the input" in capsys.readouterr().err
    output.touch(mode=0o600)
    assert main([*command, str(output)]) == 0
    assert (len(read_json(output)), stat.S_IMODE(output.stat().st_mode)) == (48, 0o600)


def zero_a_block(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(600))


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("damage", [zero_a_block, truncate])
def test_a_damaged_cache_heals_itself(damage, job, tiny_folders, tmp_path):
    job |= {"teacher": tiny_folders["rnet"]}
    run_qa(**job)
    files = [*job["cache_dir"].rglob("*.arrow"), *job["cache_dir"].rglob("*.sqlite")]
    assert len(files) == 4
    for path in files:
        damage(path)
    run_qa(**job | {"output_dir": tmp_path / "again"})
    weights = [load_file(folder / "model.safetensors") for folder in (job["output_dir"], tmp_path / "again")]
    assert_close(*weights, atol=1e-6, rtol=0)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_their_owner_can_read_cached_tables_and_logits(job, tiny_folders):
    cache = job["cache_dir"] / "hf_mrc"
    earlier = [cache / "tables" / ("a" * 24) / "checksums.json", cache / "teachers" / f"{'a' * 22}.sqlite"]
    for path in earlier:
        path.parent.mkdir(parents=True)
        path.touch()
    run_qa(**job, teacher=tiny_folders["rnet"])
    entries = [path for path in cache.glob("*/*") if path.suffix != ".lock"]
    assert len(entries) == 6
    assert [path for path in entries if path.stat().st_mode & 0o077] == []


def test_one_training_file_needs_no_list():
    assert DataArguments(train_file="a.json:2").train_file == ["a.json:2"]


def test_a_changed_row_of_teacher_logits_is_computed_again(tiny_folders, tmp_path):
    teacher = Teacher(tiny_folders["rnet"], folder=tmp_path)
    (logits,) = teacher.logits([(Q, C)])
    path, row = teacher.cache.path, logits.starts.tobytes()
    path.write_bytes(path.read_bytes().replace(row, bytes(len(row))))
    assert teacher.prepare([(Q, C)]) == 1


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), RuntimeError("unexpected pos 64")])
def test_a_full_disk_gets_one_line(error, job, monkeypatch, capsys):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(torch, "save", fail)
    assert main(["train", *run_qa_flags(**job)]) == 1
    assert f"no space left for {job['output_dir']}. Free some" in capsys.readouterr().err.splitlines()[-1]


def test_a_cache_that_cannot_be_written_gets_one_line(job, capsys):
    job["cache_dir"].touch()
    assert main(["train", *run_qa_flags(**job)]) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert str(job["cache_dir"]) in last
    assert "--cache_dir" in last


def test_an_escape_sequence_in_an_id_stays_text(job, tmp_path, capsys, caplog):
    rows = [*toy_rows(4), {"id": "\x1b[2J", "question": Q, "context": F, "answer": "Tartu"}]
    job["train_file"] = write_jsonl(tmp_path / "odd.jsonl", rows)
    assert main(["train", *run_qa_flags(**job)]) == 1
    assert main(["train", *run_qa_flags(**job, skip_bad_rows=True)]) == 0
    shown = capsys.readouterr().err + "".join(caplog.messages)
    assert shown.count("[2J") >= 2
    assert "\x1b[2J" not in shown


def test_fine_tuning_says_whether_it_helped_and_fits_the_answer_length(job, tmp_path, capsys):
    answer = (F * 6).strip()
    rows = [{"question": Q, "context": f"{C} " * count + answer, "answer": answer} for count in range(1, 11)]
    job |= {"train_file": write_jsonl(tmp_path / "long.jsonl", rows), "holdout": 0.2, "batch_eval_metrics": True}
    run_qa(**job)
    results, out = read_json(job["output_dir"] / "eval_results.json"), job["output_dir"]
    assert (
        f"F1 was {results['eval_f1_before']:.1f} before training and is {results['eval_f1']:.1f}"
        in capsys.readouterr().out
    )
    assert read_json(out / "config.json")["max_answer_len"] == 42
    assert "contexts held out" in (out / "README.md").read_text()

    recipe = tmp_path / "recipe.json"  # its limit is for a new reader, so it does not hold this one back
    recipe.write_text('{"architecture": "qanet", "reader_config": {"max_answer_len": 5}}')
    run_qa(recipe, **job, overwrite_output_dir=True)
    assert read_json(out / "config.json")["max_answer_len"] == 42
    run_qa(**job, overwrite_output_dir=True, reader_config='{"max_answer_len": 5}')
    assert read_json(out / "config.json")["max_answer_len"] == 5
    run_qa(**job | {"output_dir": tmp_path / "unscored"}, do_eval=False)
    assert not list((tmp_path / "unscored").glob("eval_*"))


def test_the_batch_shrinks_until_it_fits(job, monkeypatch):
    loss, sizes = QuestionAnsweringTrainer.compute_loss, []

    def cramped(trainer, model, inputs, *args, **kwargs):
        sizes.append(len(inputs["input_ids"]))
        if sizes[-1] > 5:
            raise RuntimeError("CUDA out of memory.")
        return loss(trainer, model, inputs, *args, **kwargs)

    monkeypatch.setattr(QuestionAnsweringTrainer, "compute_loss", cramped)
    run_qa(**job, auto_find_batch_size=True, group_by_length=True)
    assert sizes[0] == 8
    assert sizes[-1] <= 5
