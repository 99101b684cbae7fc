"""examples/run_qa.py from end to end."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import huggingface_hub
import pytest
import torch
from helpers import (
    LOOPBACK,
    RUN_QA,
    C,
    F,
    Q,
    every_architecture,
    read_json,
    run_qa,
    run_qa_flags,
    save,
    tiny_reader,
    tiny_transformer,
    toy_rows,
    two_process_launch,
    write_jsonl,
)
from safetensors.torch import load_file
from torch.testing import assert_close

from hf_mrc import QuestionAnsweringPipeline
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.training import QuestionAnsweringTrainer

pytestmark = pytest.mark.integration

EVERYTHING = {
    "optimizer": "muon",
    "learning_rate": 0.01,
    "warmup_ratio": 0.1,
    "decay_ratio": 0.5,
    "ema_decay": 0.9,
    "group_by_length": True,
    "crop_ratio": 0.5,
    "crop_words": 5,
    "negative_rate": 0.25,
    "distractor_rate": 0.2,
    "restyle_rate": 0.2,
    "capitals_rate": 0.1,
}


@pytest.fixture
def job(tiny_folders, toy_file, tmp_path):
    return {
        "model_name_or_path": tiny_folders["qanet"],
        "train_file": toy_file,
        "do_train": True,
        "output_dir": tmp_path / "out",
    }


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_recipe_learns_and_writes_the_usual_files(job, toy_file, tmp_path):
    out, recipe = job["output_dir"], tmp_path / "recipe.json"
    test = write_jsonl(tmp_path / "test.jsonl", [{"id": "long", "question": Q, "context": F * 60 + C + " " + F * 40}])
    recipe.write_text(
        json.dumps(EVERYTHING | {"max_steps": 1, "reader_config": {"dropout": 0.0, "layer_dropout": 0.0}})
    )
    job["model_name_or_path"] = save(*tiny_reader("qanet", match_features=True), tmp_path / "start")
    run_qa(recipe, **job, max_steps=150, validation_file=toy_file, do_eval=True, test_file=test, do_predict=True)

    results = read_json(out / "all_results.json")
    assert results["eval_f1"] > 60  # one of three towns at random would score 33
    assert {"eval_exact_match", "eval_loss", "eval_samples", "train_loss", "train_samples"} <= results.keys()
    assert read_json(out / "trainer_state.json")["global_step"] == 150
    assert len(read_json(out / "eval_nbest_predictions.json")["q0"]) == 20
    ask = QuestionAnsweringPipeline(*load_checkpoint(out))
    assert read_json(out / "eval_predictions.json") == {row["id"]: ask(row)["answer"] for row in toy_rows()}
    best, expected = read_json(out / "predict_nbest_predictions.json")["long"][0], ask(Q, F * 60 + C + " " + F * 40)
    assert (best["start"], best["probability"]) == (expected["start"], pytest.approx(expected["score"], abs=1e-5))

    card = huggingface_hub.ModelCard.load(out / "README.md")
    assert card.data.eval_results[1].metric_value == round(results["eval_f1"], 2)
    assert "| hidden_size | 16 | 128 |" in card.text
    assert "toy.jsonl" in card.text
    assert str(toy_file.parent) not in str(card)


@every_architecture
def test_bf16_follows_the_run_in_full_precision_and_saves_float32(architecture, job, tiny_folders, tmp_path):
    job |= {"model_name_or_path": tiny_folders[architecture], "optimizer": "muon", "max_steps": 6}
    losses = []
    for bf16 in (False, True):
        run_qa(**job | {"output_dir": tmp_path / str(bf16)}, bf16=bf16, learning_rate=0.005)
        losses.append(read_json(tmp_path / str(bf16) / "train_results.json")["train_loss"])
    assert 0 < abs(losses[1] - losses[0]) < 0.03 * losses[0]
    assert torch.bfloat16 not in {each.dtype for each in weights(tmp_path / "True").values()}


def test_a_transformer_trains_from_a_data_set_with_the_stock_flags(job, tmp_path):
    source = tmp_path / "source"
    for split in ("train", "validation"):
        datasets.Dataset.from_list(toy_rows(16)).to_parquet(source / f"{split}.parquet")
    start = save(*tiny_transformer("roberta"), tmp_path / "roberta")
    job |= {"model_name_or_path": start, "train_file": None, "dataset_name": source, "do_eval": True}
    best = {
        "eval_strategy": "epoch",
        "save_strategy": "epoch",
        "load_best_model_at_end": True,
        "metric_for_best_model": "loss",
    }
    run_qa(
        **job,
        **best,
        max_seq_length=48,
        doc_stride=8,
        pad_to_max_length=True,
        learning_rate=0.01,
        preprocessing_num_workers=2,
    )
    state = read_json(job["output_dir"] / "trainer_state.json")
    losses = [entry["eval_loss"] for entry in state["log_history"] if "eval_loss" in entry]
    assert losses[-1] == pytest.approx(state["best_metric"])
    assert losses[-1] < losses[0]
    assert len(read_json(job["output_dir"] / "eval_predictions.json")) == 16


def test_unanswerable_questions_need_no_flag_and_a_threshold_is_saved_only_if_given(job, tmp_path):
    rows = toy_rows(16) + [
        {"id": f"n{count}", "question": Q, "context": F * count, "answers": []} for count in range(1, 7)
    ]
    file = write_jsonl(tmp_path / "v2.jsonl", rows)
    run_qa(**job | {"train_file": file}, validation_file=file, do_eval=True, max_steps=20, learning_rate=0.01)
    results = read_json(job["output_dir"] / "eval_results.json")
    assert results["eval_NoAns_total"] == 6
    assert len(read_json(job["output_dir"] / "eval_null_odds.json")) == 22
    assert read_json(job["output_dir"] / "config.json")["null_score_diff_threshold"] == 0

    best, again = results["eval_best_f1_thresh"], tmp_path / "again"
    job |= {"model_name_or_path": job["output_dir"], "output_dir": again, "max_steps": 1, "learning_rate": 0}
    run_qa(**job, validation_file=file, do_eval=True, null_score_diff_threshold=best)
    assert read_json(again / "config.json")["null_score_diff_threshold"] == best != 0
    assert read_json(again / "eval_results.json")["eval_f1"] == pytest.approx(results["eval_best_f1"])


def test_a_reader_is_evaluated_in_the_window_that_it_will_answer_in(job, tmp_path):
    rows = [row | {"context": row["context"] + " " + F * 90} for row in toy_rows(4)]
    file, out = write_jsonl(tmp_path / "long.jsonl", rows), job["output_dir"]
    job |= {"model_name_or_path": save(*tiny_reader("qanet", max_seq_len=1024), tmp_path / "start"), "max_steps": 1}
    run_qa(**job, validation_file=file, do_eval=True, max_seq_length=64, doc_stride=8, pad_to_max_length=True)
    alone = {"model_name_or_path": out, "validation_file": file, "do_eval": True}
    run_qa(**alone, output_dir=tmp_path / "own")
    run_qa(**alone, output_dir=tmp_path / "asked", max_seq_length=300)

    ask = QuestionAnsweringPipeline(*load_checkpoint(out))
    for folder, window in ((out, None), (tmp_path / "own", None), (tmp_path / "asked", 300)):
        evaluated = [found[0]["probability"] for found in read_json(folder / "eval_nbest_predictions.json").values()]
        assert evaluated == pytest.approx([ask(row, max_seq_len=window)["score"] for row in rows], rel=1e-3)


def test_reader_config_changes_a_loaded_model_but_a_recipes_new_reader_does_not(job, tmp_path):
    job |= {"max_steps": 1, "overwrite_output_dir": True}
    run_qa("qanet-quick", **job)
    config = read_json(job["output_dir"] / "config.json")
    assert (config["hidden_size"], config["dropout"]) == (16, 0.1)
    run_qa("qanet-quick", **job, reader_config='{"dropout": 0.3}')
    assert read_json(job["output_dir"] / "config.json") == config | {"dropout": 0.3}
    with pytest.raises(ValueError, match="change a weight's size"):
        run_qa("qanet-quick", **job, reader_config='{"hidden_size": 32}')


def test_rows_without_answers_are_taught_by_the_teacher_alone(job, tiny_folders, tmp_path):
    rows = [{name: row[name] for name in ("question", "context")} for row in toy_rows(8)]
    job |= {"train_file": write_jsonl(tmp_path / "bare.jsonl", rows), "teacher": tiny_folders["rnet"]}
    run_qa(
        **job, max_steps=80, optimizer="muon", learning_rate=0.01, reader_config='{"dropout": 0, "layer_dropout": 0}'
    )

    def starts(folder):
        model, tokenizer = load_checkpoint(folder)
        return [model(**tokenizer(*row.values(), return_tensors="pt")).start_logits[0, 1:].softmax(0) for row in rows]

    def gap(folder):
        return sum(
            (ours - theirs).abs().sum() for ours, theirs in zip(starts(folder), starts(job["teacher"]), strict=True)
        )

    assert gap(job["output_dir"]) < 0.3 * gap(job["model_name_or_path"])


KILLED_WHILE_SAVING = """
import os, runpy, signal, sys, torch
whole_save = torch.save
def half_save(value, path, **options):
    whole_save(value, path, **options)
    if str(path).endswith("checkpoint-9/optimizer.pt"):
        os.truncate(path, 100)
        os.kill(os.getpid(), signal.SIGKILL)
torch.save = half_save
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("recipe", [{}, EVERYTHING], ids=["stock", "everything"])
def test_a_run_killed_while_saving_ends_with_the_same_weights(recipe, job, tmp_path):
    job |= recipe | {"max_steps": 14, "save_steps": 3, "save_total_limit": 1, "per_device_train_batch_size": 6}
    job |= {"gradient_accumulation_steps": 2}
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_SAVING, RUN_QA, *run_qa_flags(**job)], capture_output=True
    )
    assert killed.returncode == -9, killed.stderr
    assert sorted(path.name for path in job["output_dir"].glob("checkpoint-*")) == ["checkpoint-6", "checkpoint-9"]
    steps = []
    with pytest.MonkeyPatch.context() as patch:
        step = QuestionAnsweringTrainer.training_step
        patch.setattr(QuestionAnsweringTrainer, "training_step", lambda *a, **k: steps.append(1) or step(*a, **k))
        run_qa(**job)
    assert len(steps) == 2 * (14 - 6)
    run_qa(**job | {"output_dir": tmp_path / "unbroken"})
    assert_close(weights(job["output_dir"]), weights(tmp_path / "unbroken"), atol=0, rtol=0)

    for name in ("model.safetensors", "trainer_state.json"):  # as if killed between the last checkpoint and the end
        (job["output_dir"] / name).unlink()
    run_qa(**job)
    assert_close(weights(job["output_dir"]), weights(tmp_path / "unbroken"), atol=0, rtol=0)


def test_a_finished_model_is_not_replaced_unasked(job):
    run_qa(**job, max_steps=4, save_steps=2)
    before = weights(job["output_dir"])
    with pytest.raises(FileExistsError, match="--overwrite_output_dir"):
        run_qa(**job, max_steps=6)
    with pytest.raises(FileExistsError):
        run_qa(**job | {"output_dir": job["model_name_or_path"]}, max_steps=1)
    assert_close(weights(job["output_dir"]), before)
    run_qa(**job, max_steps=1, overwrite_output_dir=True)
    assert [path.name for path in job["output_dir"].glob("checkpoint-*")] == ["checkpoint-1"]


def test_a_loss_that_is_not_finite_stops_the_run_and_spoils_nothing(job, monkeypatch):
    loss = QuestionAnsweringTrainer.compute_loss

    def failing(trainer, *args, **kwargs):
        return loss(trainer, *args, **kwargs) * (torch.nan if trainer.state.global_step == 3 else 1)

    monkeypatch.setattr(QuestionAnsweringTrainer, "compute_loss", failing)
    with pytest.raises(FloatingPointError, match="not finite after step 3"):
        run_qa(**job, max_steps=9, save_steps=1, save_total_limit=1)
    assert [path.name for path in job["output_dir"].iterdir()] == ["checkpoint-3"]
    assert all(tensor.isfinite().all() for tensor in weights(job["output_dir"] / "checkpoint-3").values())


def test_a_bad_row_stops_the_run_before_training_with_one_line(job, tmp_path):
    job["validation_file"] = write_jsonl(tmp_path / "bad.jsonl", [*toy_rows(2), {"question": Q, "answer": "x"}])
    done = subprocess.run([sys.executable, RUN_QA, "--do_eval", *run_qa_flags(**job)], capture_output=True, text=True)
    assert done.returncode == 1
    assert "bad.jsonl, line 3: its context is missing" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not list(job["output_dir"].glob("*"))


EACH_RANK = """
import runpy, sys, torch
from hf_mrc.training import QuestionAnsweringTrainer as Trainer
train, load_best, found = Trainer.train, Trainer._load_best_model, {}
def load_and_record(self):
    found["last"] = {name: weight.clone() for name, weight in self.model.state_dict().items()}
    load_best(self)
def train_and_record(self, *args):
    result = train(self, *args)
    found.update(world=torch.distributed.get_world_size(), best=self.model.state_dict(), f1=self.state.best_metric)
    torch.save(found, f"{self.args.output_dir}/rank{self.args.process_index}.pt")
    return result
Trainer.train, Trainer._load_best_model = train_and_record, load_and_record
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_machines_that_share_no_disk_each_save_the_weights(job, tmp_path):
    launch, folders = two_process_launch(), [tmp_path / "first", tmp_path / "second"]
    job |= {"max_steps": 2, "save_steps": 2, "save_on_each_node": True}

    def machine(rank):
        flags = run_qa_flags(**job | {"output_dir": folders[rank]})
        command = [*launch, "--num_machines", "2", "--machine_rank", str(rank), RUN_QA, *flags]
        return subprocess.run(command, env=LOOPBACK, capture_output=True, text=True, timeout=600)

    with ThreadPoolExecutor(2) as pool:
        for done in pool.map(machine, range(2)):
            assert done.returncode == 0, done.stderr[-4000:]
    for inner in (".", "checkpoint-2"):
        assert_close(*(weights(folder / inner) for folder in folders), atol=0, rtol=0)


def test_two_processes_agree_pick_the_best_f1_and_score_each_question_once(job, tiny_folders, tmp_path):
    (tmp_path / "ranks.py").write_text(EACH_RANK)
    job |= EVERYTHING | {"teacher": tiny_folders["rnet"], "max_steps": 9, "do_eval": True, "max_seq_length": 24}
    job |= {
        "validation_file": write_jsonl(tmp_path / "odd.jsonl", toy_rows(37)),
        "eval_strategy": "steps",
        "eval_steps": 3,
    }
    job |= {"reader_config": '{"max_seq_len": 24}'}
    job |= {"save_steps": 3, "load_best_model_at_end": True, "metric_for_best_model": "f1"}
    flags = run_qa_flags(**job, use_cpu=True if torch.cuda.is_available() else None)  # without a GPU, it needs no flag
    command = [*two_process_launch(), tmp_path / "ranks.py", RUN_QA, *flags]
    done = subprocess.run(command, env=LOOPBACK, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]

    out = job["output_dir"]
    first, second = (torch.load(out / f"rank{rank}.pt", weights_only=True) for rank in range(2))
    assert first["world"] == 2
    assert_close(first, second, atol=0, rtol=0)
    assert_close(first["best"], weights(out), atol=0, rtol=0)
    scores = [entry["eval_f1"] for entry in read_json(out / "trainer_state.json")["log_history"] if "eval_f1" in entry]
    assert first["f1"] == max(scores) == scores[-1]
    ask = QuestionAnsweringPipeline(*load_checkpoint(out))
    assert read_json(out / "eval_predictions.json") == {row["id"]: ask(row)["answer"] for row in toy_rows(37)}


def test_two_processes_train_a_qanet_that_skips_layers_with_gradient_checkpointing(job):
    job |= {"max_steps": 4, "gradient_checkpointing": True}
    job["model_name_or_path"] = save(*tiny_reader("qanet", layer_dropout=0.9), job["output_dir"].with_name("start"))
    command = [*two_process_launch(), RUN_QA, "qanet-paper", *run_qa_flags(**job, per_device_train_batch_size=4)]
    done = subprocess.run(command, env=LOOPBACK, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
    assert read_json(job["output_dir"] / "trainer_state.json")["global_step"] == 4


def test_pushing_uploads_a_folder_that_loads_for_someone_else_and_nothing_private(job, tmp_path, monkeypatch):
    remote = tmp_path / "remote"
    remote.mkdir()

    def commit(api, repo_id, operations, **_):
        assert repo_id == "someone/reader"
        for operation in operations:
            with operation.as_file() as file:
                (remote / operation.path_in_repo).write_bytes(file.read())
        return huggingface_hub.CommitInfo(
            commit_url=f"https://huggingface.co/{repo_id}/commit/0", commit_message="", commit_description="", oid="0"
        )

    def create(*args, **kwargs):
        return huggingface_hub.RepoUrl("https://huggingface.co/someone/reader")

    def refuse(*args):
        raise AssertionError("The stand-in for the Hub missed a call.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(huggingface_hub.HfApi, "create_commit", commit)
    monkeypatch.setattr(huggingface_hub.HfApi, "create_repo", create)
    monkeypatch.setattr(huggingface_hub.HfApi, "_validate_yaml", lambda *args, **kwargs: None)
    monkeypatch.setattr("transformers.trainer.create_repo", create, raising=False)
    job |= {"holdout": 0.2}
    run_qa(
        **job, max_steps=2, push_to_hub=True, hub_model_id="someone/reader", hub_strategy="end", hub_token="stand-in"
    )

    assert {"README.md", "hf_mrc_classes.py"} <= {path.name for path in remote.iterdir()}
    assert not [
        path.name for path in remote.rglob("*") if "predictions" in path.name or b"stand-in" in path.read_bytes()
    ]
    assert read_json(job["output_dir"] / "_predictions" / "eval_predictions.json")
    theirs, ours = (QuestionAnsweringPipeline(*load_checkpoint(folder)) for folder in (remote, job["output_dir"]))
    assert theirs(Q, C) == ours(Q, C)
