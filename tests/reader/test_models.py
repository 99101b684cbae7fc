"""What every architecture promises, with every switch."""

import pytest
import torch
from helpers import C, F, Q, every_architecture, every_switch, tiny_reader, tiny_vocabulary
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoModelForQuestionAnswering

import hf_mrc
from hf_mrc.reader.modeling import MASKED_LOGIT

WORDS = st.sampled_from(
    ["Mira", "works", "in", "TARTU", "the", ".", "Zyxwell", "zyxwell", "北", "😀", "1990s", "x" * 30]
)
PAIRS = st.tuples(*(st.lists(WORDS, min_size=least, max_size=most).map(" ".join) for least, most in ((0, 5), (1, 14))))


def encode(tokenizer, pairs, **options):
    return tokenizer(*map(list, zip(*pairs, strict=True)), padding=True, return_tensors="pt", **options)


@torch.no_grad()
def probabilities(model, inputs):
    output = model(**inputs)
    both = torch.stack([output.start_logits, output.end_logits], dim=2).softmax(1)
    return [row[mask == 1] for row, mask in zip(both, inputs["attention_mask"], strict=True)]


@every_switch
def test_padding_neighbours_and_order_change_no_probability(architecture, fields):
    model, tokenizer = tiny_reader(architecture, **fields)

    @settings(max_examples=12)
    @given(st.lists(PAIRS, min_size=1, max_size=4), st.sampled_from(["left", "right"]), st.sampled_from([1, 16]))
    def check(pairs, side, multiple):
        pairs = [*pairs, (Q, pairs[0][1])]  # one passage is asked twice
        together = probabilities(model, encode(tokenizer, pairs, padding_side=side, pad_to_multiple_of=multiple))
        for pair, found in zip(pairs, together, strict=True):
            assert_close(found, probabilities(model, encode(tokenizer, [pair]))[0], atol=1e-5, rtol=0)

    check()


@every_architecture
def test_ids_under_the_mask_are_ignored(architecture):
    model, tokenizer = tiny_reader(architecture)
    inputs = encode(tokenizer, [(Q, C), (Q, F + C)])
    noisy = {**inputs, "input_ids": inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, 300)}
    assert_close(probabilities(model, noisy), probabilities(model, inputs))


@every_switch
def test_odd_inputs_give_finite_logits(architecture, fields):
    model, tokenizer = tiny_reader(architecture, **fields)
    for texts in ((Q, "Tartu"), ("", C), (C,), ("",), (Q, " ")):
        output = model(**tokenizer(*texts, return_tensors="pt"))
        assert output.start_logits.isfinite().all()
        assert output.end_logits.isfinite().all()
        assert output.start_logits[0, 0] > MASKED_LOGIT


@every_switch
def test_every_parameter_gets_a_gradient(architecture, fields):
    model, tokenizer = tiny_reader(
        architecture, **fields, **({"layer_dropout": 0.0} if architecture == "qanet" else {})
    )
    inputs = encode(tokenizer, [(Q, C + " Zyxwell ran."), ("Who ran in Tartu?", F + C)])
    model.train()(**inputs, start_positions=torch.tensor([10, 0]), end_positions=torch.tensor([11, 0])).loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []


def test_a_large_qanet_batch_keeps_less_and_gets_the_same_gradients(monkeypatch):
    model, tokenizer = tiny_reader("qanet", dropout=0.2, layer_dropout=0.3, num_model_blocks=4)
    inputs = encode(tokenizer, [(Q, C), (Q, F * 5 + C)])
    labels = dict.fromkeys(["start_positions", "end_positions"], torch.tensor([10, 0]))

    def step():
        sizes = []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(lambda kept: sizes.append(kept.numel()) or kept, lambda x: x):
            loss = model.train()(**inputs, **labels).loss
        return sum(sizes), torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)

    usual, expected = step()
    monkeypatch.setattr("hf_mrc.qanet.modeling_qanet._VALUES_KEPT", 0)
    kept, gradients = step()
    assert kept < 0.7 * usual
    assert_close(gradients, expected)


@pytest.mark.integration
@every_switch
def test_saving_and_loading_keeps_the_logits(architecture, fields, tmp_path):
    model, tokenizer = tiny_reader(architecture, **fields)
    model.save_pretrained(tmp_path)
    loaded, report = AutoModelForQuestionAnswering.from_pretrained(tmp_path, output_loading_info=True)
    inputs = encode(tokenizer, [(Q, F + C)])
    assert not any(report.values())
    assert loaded.config == model.config
    assert_close(loaded(**inputs).to_tuple(), model(**inputs).to_tuple(), atol=1e-6, rtol=0)


@every_architecture
def test_a_words_logits_stand_on_its_first_and_last_token(architecture):
    model, tokenizer = tiny_reader(architecture)
    output = model(**tokenizer("Who", "Tom Zyx ran", return_tensors="pt"))  # [CLS] Who [SEP] Tom Z y x ran [SEP]
    assert (output.start_logits[0] > MASKED_LOGIT).nonzero().flatten().tolist() == [0, 3, 4, 7]
    assert (output.end_logits[0] > MASKED_LOGIT).nonzero().flatten().tolist() == [0, 3, 6, 7]


def test_a_window_may_begin_inside_a_word():
    model, tokenizer = tiny_reader("qanet")
    ids = tokenizer("Who", "Zyx ran")["input_ids"]
    output = model(torch.tensor([ids[:3] + ids[4:]]))
    assert (output.start_logits[0] > MASKED_LOGIT).nonzero().flatten().tolist() == [0, 3, 5]


@every_architecture
def test_the_loss_is_the_mean_for_start_and_end_and_labels_name_words(architecture):
    model, tokenizer = tiny_reader(architecture)
    inputs = encode(tokenizer, [("Who", "Tom Zyx ran")] * 2)

    def loss(starts, ends):
        return model(**inputs, start_positions=torch.tensor(starts), end_positions=torch.tensor(ends)).loss

    output = model(**inputs)
    start, end = output.start_logits[0].log_softmax(0), output.end_logits[0].log_softmax(0)
    assert_close(loss([4, 0], [6, 0]), -(start[4] + start[0] + end[6] + end[0]) / 4)
    assert_close(loss([5, 1], [5, 8]), loss([4, 0], [6, 0]))
    assert_close(loss([4, 99], [6, -100]), -(start[4] + end[6]) / 2)


@pytest.mark.integration
@every_architecture
def test_the_usual_outputs(architecture):
    model, tokenizer = tiny_reader(architecture)
    inputs = encode(tokenizer, [(Q, C), ("Who ran?", F + C)])
    plain = model(**inputs)
    full = model(**inputs, output_attentions=True, output_hidden_states=True)
    assert list(plain.keys()) == ["start_logits", "end_logits"]
    assert_close(full.start_logits, plain.start_logits)
    assert_close(model(**inputs, return_dict=False), plain.to_tuple())
    assert_close(model(inputs["input_ids"]).end_logits, plain.end_logits)
    assert {state.shape[:2] for state in full.hidden_states} == {inputs["input_ids"].shape}
    assert_close(model.base_model(**inputs).last_hidden_state, full.hidden_states[-1])
    assert len(full.attentions) >= 2
    for weights in full.attentions:
        assert_close(weights.sum(3), torch.ones(weights.shape[:3]))


@every_architecture
def test_mixed_precision_trains(architecture):
    model, tokenizer = tiny_reader(architecture)
    inputs = {**encode(tokenizer, [(Q, C), (Q, F + C)]), "start_positions": torch.tensor([9, 0])}
    inputs["end_positions"] = inputs["start_positions"]
    with torch.autocast("cpu", dtype=torch.bfloat16):
        loss = model(**inputs).loss
    loss.backward()
    assert loss.item() == pytest.approx(model(**inputs).loss.item(), rel=0.1)


def test_features_come_from_spelling_so_they_work_for_unknown_words():
    model, tokenizer = tiny_reader("fusionnet", extra_features=True)
    ids = tokenizer("Zyxwell CAFÉ worked", "zyxwell Zyxwell café works 12", return_tensors="pt")["input_ids"]
    _, context = model.reader.features(model.reader.group(ids, None, None), torch.float32)
    # frequency, match; as written, in any case, by stem; capital, digit
    expected = [
        [0.4, 0.5, 0, 1, 1, 0, 0],
        [0.4, 1.0, 1, 1, 1, 1, 0],
        [0.2, 0.5, 0, 1, 1, 0, 0],
        [0.2, 0.0, 0, 0, 1, 0, 0],
        [0.2, 0.0, 0, 0, 0, 0, 1],
    ]
    assert_close(torch.cat(context, dim=2)[0], torch.tensor(expected))


@pytest.mark.parametrize(("architecture", "encoder"), [("rnet", "encoder"), ("qanet", "embedding_encoder")])
def test_a_passage_asked_twice_is_encoded_once_and_so_is_a_words_spelling(architecture, encoder):
    model, tokenizer = tiny_reader(architecture)
    sizes = []
    for module in (model.reader.embedding.characters, getattr(model.reader, encoder)):
        module.register_forward_hook(lambda module, inputs, output: sizes.append(len(output)))
    model(**encode(tokenizer, [("Who ran", "Tom ran"), ("Who", "Tom ran"), ("Who", "Tom")]))
    assert sizes == [4, 3, 2]  # three words and the blank; three questions; two passages


def test_the_wrong_tokenizer_is_named():
    with pytest.raises(ValueError, match="tokenizer that was saved with it"):
        tiny_reader("rnet")[0](torch.tensor([[1, 30_000, 2]]))


@pytest.mark.integration
class TestConfigs:
    @pytest.mark.parametrize(
        ("kind", "fields", "message"),
        [
            (hf_mrc.RNetConfig, {"hidden_size": 0}, "hidden_size must be an integer of at least 1, not 0"),
            (hf_mrc.RNetConfig, {"attention": "dot"}, "attention must be one of 'additive', 'dot_product'"),
            (hf_mrc.RNetConfig, {"use_gates": "no"}, "use_gates must be true or false"),
            (hf_mrc.FusionNetConfig, {"dropout": 1.0}, "dropout must be a number from 0"),
            (hf_mrc.FusionNetConfig, {"use_cove": True, "vector_size": 50}, "300-d GloVe"),
            (hf_mrc.QANetConfig, {"hidden_size": 100}, "multiple of num_attention_heads"),
            (hf_mrc.QANetConfig, {"model_kernel_size": 4}, "odd"),
            (hf_mrc.QANetConfig, {"format_version": 99}, "Upgrade hf-mrc"),
        ],
    )
    def test_bad_values_are_named(self, kind, fields, message):
        with pytest.raises(ValueError, match=message):
            kind(**fields)

    def test_an_override_at_loading_is_checked_too(self, tiny_folders):
        with pytest.raises(ValueError, match="hidden_size must be"):
            AutoModelForQuestionAnswering.from_pretrained(tiny_folders["rnet"], hidden_size=-1)

    @pytest.mark.parametrize("kind", [hf_mrc.RNetConfig, hf_mrc.FusionNetConfig, hf_mrc.QANetConfig])
    def test_equality_follows_the_fields(self, kind):
        assert kind(hidden_size=8) == kind(hidden_size=8)
        assert kind(hidden_size=8) != kind(hidden_size=16)

    def test_a_misspelt_field_gets_a_suggestion(self):
        with pytest.raises(ValueError, match="Did you mean hidden_size"):
            hf_mrc.create_reader("rnet", tiny_vocabulary(), hiden_size=4)
