"""The readers on each device. `make test-gpu` runs the CUDA cases, and CI runs the same bodies on the CPU."""

import subprocess
import sys
import warnings
from unittest import mock

import pytest
import torch
import transformers
from helpers import (
    FORMS,
    RUN_QA,
    C,
    F,
    Q,
    every_architecture,
    read_json,
    run_qa_flags,
    save,
    tiny_form,
    toy_rows,
)
from torch import nn
from torch.testing import assert_close

import hf_mrc
from hf_mrc.qanet.positions import distance_penalties
from hf_mrc.reader.kernels import additive
from hf_mrc.reader.layers import BiRNN, UnitLength

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, needs_gpu])
every_form = pytest.mark.parametrize("form", FORMS)
half_precisions = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["fp16", "bf16"])


@pytest.fixture(params=["cpu", "cpu-as-gpu", CUDA])
def device(request, monkeypatch):
    """With `cpu-as-gpu`, tensors deny being on the CPU, so the readers take the branches that they take on a GPU."""
    if request.param == "cuda":
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # it keeps only three digits
    elif request.param == "cpu-as-gpu":
        monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    return request.param.partition("-")[0]


def toy_batch(tokenizer, device="cpu"):
    """The inputs and the labels of eight questions, with padding and with a word that is spelled out."""
    rows = toy_rows(8)
    questions, contexts = [row["question"] for row in rows], [row["context"] + " Zyxwell ran." for row in rows]
    inputs = tokenizer(questions, contexts, padding=True, return_tensors="pt")
    starts = [inputs.char_to_token(index, row["answers"]["answer_start"][0], 1) for index, row in enumerate(rows)]
    labels = dict.fromkeys(["start_positions", "end_positions"], torch.tensor(starts, device=device))
    return dict(inputs.to(device)), labels


@torch.no_grad()
def logits(model, inputs):
    output = model(**inputs)
    return torch.stack([output.start_logits, output.end_logits]).float().cpu()


@pytest.fixture(scope="module")
def cpu_logits():
    """Each form's logits on the CPU in float64, from before any test makes the CPU pose as a GPU."""
    readers = {form: tiny_form(form) for form in FORMS}
    return {form: logits(model.double(), toy_batch(tokenizer)[0]) for form, (model, tokenizer) in readers.items()}


@every_form
def test_the_logits_are_those_of_the_cpu(form, cpu_logits, device):
    model, tokenizer = tiny_form(form)
    inputs, _ = toy_batch(tokenizer, device)
    assert_close(logits(model.to(device), inputs), cpu_logits[form], atol=1e-3, rtol=1e-3)


@every_form
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=["fp32", "fp16", "bf16"])
def test_the_loss_falls(form, dtype, device):
    model, tokenizer = tiny_form(form, dropout=0.05)  # the papers' rates would hide what a few steps learn
    model.to(device)
    inputs, labels = toy_batch(tokenizer, device)
    before = model(**inputs, **labels).loss.item()
    optimizer = torch.optim.Adam(model.train().parameters(), lr=0.02)
    scaler = torch.amp.GradScaler(device, init_scale=256, enabled=dtype == torch.float16)
    for _ in range(20):
        optimizer.zero_grad()
        with torch.autocast(device, dtype, enabled=dtype != torch.float32):
            loss = model(**inputs, **labels).loss
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    after = model.eval()(**inputs, **labels).loss.item()
    assert after < 0.7 * before


@every_form
def test_a_model_saved_on_the_device_loads_on_the_cpu(form, cpu_logits, device, tmp_path):
    model, tokenizer = tiny_form(form)
    logits(model.to(device), toy_batch(tokenizer, device)[0])  # cuDNN now keeps each RNN's weights in one block
    loaded = type(model).from_pretrained(save(model, tokenizer, tmp_path))
    assert loaded.device.type == "cpu"
    assert_close(logits(loaded, toy_batch(tokenizer)[0]), cpu_logits[form], atol=1e-3, rtol=1e-3)


@every_architecture
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_pipeline_runs_on_the_device(architecture, device, tiny_folders):
    folder, contexts = tiny_folders[architecture], [C, F * 80 + C]
    expected = hf_mrc.pipeline(folder, backend="torch")([Q, Q], contexts)
    ask = transformers.pipeline("question-answering", model=folder, device=0 if device == "cuda" else -1)
    assert ask.model.device.type == device
    for ours, theirs in zip(ask(question=[Q, Q], context=contexts), expected, strict=True):
        assert ours["score"] == pytest.approx(theirs["score"], rel=0.05)
    assert ask(question=Q, context=C)["answer"] == expected[0]["answer"]


@every_architecture
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_accelerate_launches_the_example(architecture, device, tiny_folders, toy_file, tmp_path):
    pytest.importorskip("datasets")
    job = {"model_name_or_path": tiny_folders[architecture], "train_file": toy_file, "validation_file": toy_file}
    job |= {"do_train": True, "do_eval": True, "output_dir": tmp_path, "use_cpu": device == "cpu", "bf16": True}
    job |= {"optimizer": "muon", "learning_rate": 0.01, "max_steps": 24, "logging_steps": 6}
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", "1"]
    done = subprocess.run([*launch, RUN_QA, *run_qa_flags(**job)], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
    losses = [entry["loss"] for entry in read_json(tmp_path / "trainer_state.json")["log_history"] if "loss" in entry]
    assert losses[-1] < losses[0]
    assert ("and a GPU" in (tmp_path / "README.md").read_text(encoding="utf-8")) == (device == "cuda")
    assert hf_mrc.pipeline(str(tmp_path))(Q, C)["answer"]


@half_precisions
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_pytorchs_own_rnns_keep_their_precision_under_autocast(kind, dtype, device):
    layer, x = BiRNN(kind, 6, 4).to(device), torch.randn(2, 5, 6, device=device).to(dtype)
    layer.ahead.register_forward_hook(lambda *_: None)  # so that a CPU calls the module too
    mask = torch.ones(2, 5, dtype=torch.bool, device=device)
    with torch.autocast(device, dtype):
        mixed = layer(x, mask)
    assert_close(mixed, layer(x.float(), mask))


@pytest.mark.parametrize("form", ["fusionnet", "rnet"])
def test_a_model_in_eval_mode_has_gradients(form, device):
    model, tokenizer = tiny_form(form)
    inputs, labels = toy_batch(tokenizer, device)
    rnns, modes = [each for each in model.to(device).modules() if isinstance(each, nn.RNNBase)], []
    for rnn in rnns:
        rnn.register_forward_pre_hook(lambda rnn, _: modes.append(rnn.training))
    model(**inputs, **labels).loss.backward()
    assert set(modes) == {True}  # cuDNN refuses a backward pass otherwise
    assert all(rnn.weight_hh_l0.grad.any() and not rnn.training for rnn in rnns)


@half_precisions
def test_a_zero_vector_stays_zero_at_unit_length(dtype, device):
    x = torch.tensor([[0, 0], [3, 4]], dtype=dtype, device=device)
    assert_close(UnitLength()(x), x / 5)


@half_precisions
def test_distance_penalties_are_exact_under_autocast(dtype, device):
    x = torch.zeros(1, 300, 1, device=device)
    with torch.autocast(device, dtype):
        mixed = distance_penalties(x, 4)
    assert_close(mixed, distance_penalties(x, 4))


def test_additive_attention_gives_a_gpu_few_pieces():
    passages, vector = torch.empty(32, 400, 75, device="meta"), torch.empty(75, device="meta")  # the paper's sizes
    with torch.no_grad(), mock.patch.object(additive, "_scores", wraps=additive._scores) as scores:
        assert additive.additive_scores(passages, passages, vector).shape == (32, 400, 400)
    assert scores.call_count <= 4


@every_form
@pytest.mark.parametrize("training", [False, True])
def test_a_forward_pass_reads_nothing_from_the_device_but_the_ids(form, training):
    """The meta device holds no values, so reading one, which is what makes the CPU wait for a GPU, raises."""
    model, tokenizer = tiny_form(form)
    inputs, _ = toy_batch(tokenizer)
    labels = toy_batch(tokenizer, "meta")[1]
    output = model.to("meta").train(training)(**inputs, **labels)
    assert (output.start_logits.shape, output.loss.device.type) == (inputs["input_ids"].shape, "meta")


@every_form
@pytest.mark.gpu
@needs_gpu
def test_a_forward_pass_waits_for_the_gpu_once(form):
    model, tokenizer = tiny_form(form)
    inputs, labels = toy_batch(tokenizer, "cuda")
    model.to("cuda").train()(**inputs, **labels)  # the first also checks the word tables
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model(**inputs, **labels)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert sum("synchronizing CUDA operation" in str(each.message) for each in caught) == 1
