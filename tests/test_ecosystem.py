"""What people do with any Transformers model: adapters, offloading, quantising, attribution and tracing."""

import copy
import warnings

import accelerate
import peft
import pytest
import torch
from helpers import FORMS, C, F, Q, every_architecture, save, tiny_form, tiny_reader
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close
from transformers import AutoModelForQuestionAnswering

import hf_mrc

pytestmark = pytest.mark.integration
LABELS = {"start_positions": torch.tensor([10, 0]), "end_positions": torch.tensor([11, 0])}


@pytest.fixture(params=FORMS)
def parts(request):
    model, tokenizer = tiny_form(request.param)
    inputs = tokenizer([Q, "Who ran in Tartu?"], [C + " Zyxwell ran.", F * 3 + C], padding=True, return_tensors="pt")
    return model, tokenizer, dict(inputs)


def logits(model, inputs):
    with torch.no_grad():
        output = model(**inputs)
    return torch.stack([output.start_logits, output.end_logits])


def test_lora_on_every_linear_layer(parts, tmp_path):
    model, tokenizer, inputs = parts
    base, names = copy.deepcopy(model), [name for name, each in model.named_modules() if isinstance(each, nn.Linear)]
    config = peft.LoraConfig(task_type="QUESTION_ANS", target_modules=names, init_lora_weights=False, r=2)
    adapted = peft.get_peft_model(model, config).eval()
    adapted(**inputs, **LABELS).loss.backward()
    trained = {name: weight.grad for name, weight in adapted.named_parameters() if weight.requires_grad}
    assert len(trained) == 2 * len(names)
    assert [name for name, grad in trained.items() if grad is None or not grad.any()] == []

    expected = logits(adapted, inputs)
    assert not torch.allclose(expected, logits(base, inputs), atol=1e-3)
    adapted.save_pretrained(tmp_path)
    loaded = peft.PeftModel.from_pretrained(base, tmp_path)
    assert_close(logits(loaded, inputs), expected)
    answer = hf_mrc.pipeline(loaded, tokenizer=tokenizer)(Q, C)
    merged = loaded.merge_and_unload()
    assert_close(logits(merged, inputs), expected, atol=1e-4, rtol=1e-4)
    assert hf_mrc.pipeline(merged, tokenizer=tokenizer)(Q, C) == pytest.approx(answer, abs=1e-4)


@pytest.mark.parametrize("buffers", [False, True])
def test_offloading_keeps_the_logits(parts, buffers):
    model, tokenizer, inputs = parts
    expected, answer = logits(model, inputs), hf_mrc.pipeline(model, tokenizer=tokenizer)(Q, C)
    accelerate.cpu_offload(model, torch.device("cpu"), offload_buffers=buffers)
    assert all(weight.is_meta for weight in model.parameters())
    assert_close(logits(model, inputs), expected, atol=1e-5, rtol=1e-5)
    assert hf_mrc.pipeline(model, tokenizer=tokenizer)(Q, C) == pytest.approx(answer, abs=1e-5)


def test_a_device_map_with_little_memory(parts, tmp_path):
    model, tokenizer, inputs = parts
    memory = {"cpu": int(0.8 * model.get_memory_footprint())}
    folder = save(model, tokenizer, tmp_path / "model")
    spread = type(model).from_pretrained(folder, device_map="auto", max_memory=memory, offload_folder=tmp_path / "disk")
    assert any(weight.is_meta for weight in spread.parameters())
    assert_close(logits(spread, inputs), logits(model, inputs), atol=1e-5, rtol=1e-5)


def test_dynamic_quantisation_stays_close(parts):
    model, _, inputs = parts
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch announces that this interface will move
        quantized = torch.ao.quantization.quantize_dynamic(model, {nn.Linear})
    gap = (logits(quantized, inputs).softmax(2) - logits(model, inputs).softmax(2)).abs().max()
    assert 0 < gap < 0.1


def test_gradient_checkpointing_keeps_the_gradients_and_holds_less(parts):
    model, _, inputs = parts

    def step():
        held = {}

        def keep(tensor):
            held[tensor.untyped_storage().data_ptr()] = tensor
            return tensor

        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            loss = model.train()(**inputs, **LABELS).loss
        return sum(each.untyped_storage().nbytes() for each in held.values()), torch.autograd.grad(
            loss, list(model.parameters())
        )

    usual, expected = step()
    model.gradient_checkpointing_enable()
    held, gradients = step()
    assert held < 0.7 * usual
    assert_close(gradients, expected)


def test_hidden_states_and_attentions_have_gradients_and_change_no_other(parts):
    model, _, inputs = parts
    expected = torch.autograd.grad(model(**inputs, **LABELS).loss, list(model.parameters()))
    output = model(**inputs, **LABELS, output_hidden_states=True, output_attentions=True)
    inner = [*output.hidden_states, *output.attentions]
    gradients = torch.autograd.grad(output.loss, [*inner, *model.parameters()])
    assert all(each.any() for each in gradients[: len(inner)])
    assert_close(gradients[len(inner) :], expected, atol=1e-5, rtol=1e-4)


def test_input_embeddings(parts, tmp_path):
    model, tokenizer, inputs = parts
    expected, embeddings = logits(model, inputs), model.get_input_embeddings()
    vectors = embeddings(inputs["input_ids"])
    assert_close(logits(model, inputs | {"inputs_embeds": vectors}), expected, atol=1e-5, rtol=1e-5)
    assert not torch.allclose(logits(model, inputs | {"inputs_embeds": -vectors}), expected, atol=1e-3)
    assert model.resize_token_embeddings(len(tokenizer)) is embeddings
    with pytest.raises(ValueError, match="spells out any word"):
        model.resize_token_embeddings(len(tokenizer) + 1)
    with pytest.raises(ValueError, match="needs input_ids"):
        model(inputs_embeds=vectors)

    model.set_input_embeddings(nn.Embedding.from_pretrained(-embeddings.weight, freeze=False))
    assert not torch.allclose(logits(model, inputs), expected, atol=1e-3)
    loaded = AutoModelForQuestionAnswering.from_pretrained(save(model, tokenizer, tmp_path))
    assert_close(logits(loaded, inputs), logits(model, inputs))


def test_captums_attributions_add_up(parts):
    attr = pytest.importorskip("captum.attr")
    model, tokenizer, _ = parts
    ids = tokenizer(Q, C, return_tensors="pt")["input_ids"]
    method = attr.LayerIntegratedGradients(lambda ids: model(ids).start_logits[:, 10], model.get_input_embeddings())
    shares = method.attribute(ids, torch.zeros_like(ids), n_steps=200)
    blank = model.get_input_embeddings()(torch.zeros_like(ids))
    change = model(ids).start_logits[0, 10] - model(ids, inputs_embeds=blank).start_logits[0, 10]
    assert shares.shape[:2] == ids.shape
    assert shares.sum().item() == pytest.approx(change.item(), rel=0.1, abs=0.01)


@every_architecture
def test_a_table_of_another_size_is_made_afresh_and_the_others_are_kept(architecture, tiny_folders):
    load = AutoModelForQuestionAnswering.from_pretrained
    model, original = (
        load(tiny_folders[architecture], vector_size=8, ignore_mismatched_sizes=True),
        load(tiny_folders[architecture]),
    )
    new, old = model.get_input_embeddings(), original.get_input_embeddings()
    assert_close((new.rows, new.spellings), (old.rows, old.spellings))
    assert 0.3 < new.vectors.std() < 0.5
    assert model(torch.tensor([[1, 520, 2, 521, 522, 2]])).start_logits.isfinite().all()


@every_architecture
def test_sdpa_is_accepted_and_attentions_can_still_be_turned_on(architecture, tiny_folders):
    model = AutoModelForQuestionAnswering.from_pretrained(tiny_folders[architecture], attn_implementation="sdpa")
    model.config.output_attentions = True
    assert model(torch.tensor([[1, 520, 2, 521, 522, 2]])).attentions


def test_a_trace_of_one_row_serves_other_shapes_and_torch_export_explains_itself(parts):
    model, tokenizer, inputs = parts

    class Starts(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, ids):
            return self.model(ids).start_logits

    one = tokenizer(Q, C, return_tensors="pt")["input_ids"]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's general cautions
        traced = torch.jit.trace(Starts().eval(), one, check_trace=False)
        assert_close(traced(inputs["input_ids"]), logits(model, inputs)[0], atol=1e-4, rtol=1e-4)
    if hasattr(torch.compiler, "is_exporting"):
        with pytest.raises(ValueError, match="hf-mrc export"):
            torch.export.export(Starts(), (one,), strict=False)


@pytest.mark.parametrize("architecture", ["fusionnet", "rnet"])
def test_accelerate_saves_rnn_weights_that_share_one_block(architecture, tmp_path):
    model = tiny_reader(architecture)[0]
    for rnn in (each for each in model.modules() if isinstance(each, nn.RNNBase)):
        weights = list(rnn.parameters())
        block = torch.cat([each.detach().flatten() for each in weights])
        for weight, part in zip(weights, block.split([each.numel() for each in weights]), strict=True):
            weight.data = part.view_as(weight)
    accelerator = accelerate.Accelerator(cpu=True)
    accelerator.prepare(model)
    accelerator.save_state(tmp_path)
    assert_close(load_file(tmp_path / "model.safetensors"), dict(model.state_dict()))


def test_full_convolutions_start_as_small_as_separable_ones():
    torch.manual_seed(0)
    model = hf_mrc.QANetModel(hf_mrc.QANetConfig(vocab_size=600, num_vectors=9, separable_convolutions=False))
    weight = model.model_encoder.sublayers[0].f.spatial.weight
    assert weight.flatten(1).norm(dim=1).mean().item() == pytest.approx(0.17, rel=0.05)
