"""Each layer against a slow, literal transcription of its equations, one word at a time, in float64."""

import math

import pytest
import torch
from helpers import tiny_reader
from torch import cat, nn, relu, sigmoid, stack, tanh
from torch.testing import assert_close
from transcriptions import birnn, fusion_score, gru_step, layer_norm, mean, qanet_sublayer, same, softmax

from hf_mrc import FusionNetConfig, QANetConfig, RNetConfig
from hf_mrc.fusionnet import modeling_fusionnet as fusionnet
from hf_mrc.fusionnet.configuration_fusionnet import SCORE_FUNCTIONS
from hf_mrc.qanet import modeling_qanet as qanet
from hf_mrc.reader import layers
from hf_mrc.reader.kernels import additive
from hf_mrc.reader.modeling import Reading
from hf_mrc.reader.tracing import Recorder
from hf_mrc.rnet import modeling_rnet as rnet

LENGTHS, QUESTION_LENGTHS = (5, 3), (2, 4)


def ready(module):
    torch.manual_seed(1)
    for weight in module.parameters():
        nn.init.normal_(weight, std=0.5)
    return module.double().eval()


def texts(lengths, width):
    """A batch whose padding holds large values, and its mask."""
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return torch.randn(*mask.shape, width, dtype=torch.float64) + 9 * ~mask[..., None], mask


def rows():
    return list(enumerate(zip(LENGTHS, QUESTION_LENGTHS, strict=True)))


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_birnn_and_its_gradients_match_pytorch_on_unpadded_texts(kind):
    layer = ready(layers.BiRNN(kind, 3, 4))
    x, mask = texts(LENGTHS, 3)
    inputs = [x.requires_grad_(), *layer.parameters()]
    ours, theirs = layer(x, mask)[mask], cat([birnn(layer, x[b, :n]) for b, n in enumerate(LENGTHS)])
    same(ours, theirs)
    direction = torch.randn_like(ours)
    same(torch.autograd.grad(ours, inputs, direction), torch.autograd.grad(theirs, inputs, direction))


def test_the_lstm_of_mixed_precision_and_its_gradients_match_the_fused_one():
    layer = ready(layers.BiRNN(torch.nn.LSTM, 3, 4))
    x, mask = texts(LENGTHS, 3)
    inputs = [x.requires_grad_(), *layer.parameters()]
    with torch.autocast("cpu", dtype=torch.bfloat16):  # which leaves float64 as it is
        ours = layer(x, mask)[mask]
    theirs = layer(x, mask)[mask]
    same(ours, theirs)
    direction = torch.randn_like(ours)
    same(torch.autograd.grad(ours, inputs, direction), torch.autograd.grad(theirs, inputs, direction))


@pytest.mark.parametrize("floats", [7, 50, 10_000])
def test_additive_scores_in_pieces(floats, monkeypatch):
    monkeypatch.setattr(additive, "_FLOATS", floats)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 5, 4), (3, 2, 4), (4,))]
    ours, theirs = additive.additive_scores(*inputs), tanh(inputs[0][:, :, None] + inputs[1][:, None]) @ inputs[2]
    same(ours, theirs)
    same(torch.autograd.grad(ours.square().sum(), inputs), torch.autograd.grad(theirs.square().sum(), inputs))


@pytest.mark.parametrize("variational", [False, True])
def test_dropout_keeps_the_mean_and_drops_at_its_rate(variational):
    torch.manual_seed(0)
    dropped = layers.Dropout(0.3, variational=variational)(torch.ones(201, 3, 101))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert torch.equal(dropped[:, 0], dropped[:, 1]) == variational


class TestRNet:
    @pytest.mark.parametrize("gates", [True, False])
    def test_gated_attention_recurrence(self, gates):
        layer = ready(rnet.GatedAttentionRecurrence(RNetConfig(hidden_size=3, attention_size=4, use_gates=gates)))
        (uP, mask), (uQ, question_mask) = texts(LENGTHS, 6), texts(QUESTION_LENGTHS, 6)
        matched = layer(uP, mask, uQ, question_mask)
        for b, (n, m) in rows():
            for side, (p, steps) in enumerate([(layer.ahead, range(n)), (layer.back, reversed(range(n)))]):
                vP = torch.zeros(3, dtype=torch.float64)
                for t in steps:
                    past = p.WP.weight @ uP[b, t] + p.Wv.weight @ vP
                    a = softmax(p.v.weight[0] @ tanh(p.WQ.weight @ uQ[b, j] + past) for j in range(m))
                    x = cat([uP[b, t], mean(a, uQ[b, :m])])
                    gate = sigmoid(p.Wg.weight @ x) if gates else 1
                    vP = gru_step(p.cell.parameters(), vP, gate * x)
                    same(matched.states[b, t].chunk(2)[side], vP)
                    same(matched.weights[b, side, t, :m], a)
                    if gates:
                        same(matched.gate[b, t, side], gate.mean())

    @pytest.mark.parametrize("gates", [True, False])
    @pytest.mark.parametrize("attention", ["additive", "dot_product"])
    def test_gated_matching(self, attention, gates):
        p = ready(rnet.GatedMatching(RNetConfig(hidden_size=3, attention_size=4, attention=attention, use_gates=gates)))
        (vP, mask), (memory, memory_mask) = texts(LENGTHS, 6), texts(QUESTION_LENGTHS, 6)

        def score(word, other):
            if attention == "additive":
                return p.v.weight[0] @ tanh(p.W1.weight @ other + p.W2.weight @ word)
            return relu(p.W1.weight @ other) @ relu(p.W2.weight @ word) / math.sqrt(4)

        for b, (n, m) in rows():
            xs = [cat([w, mean(softmax(score(w, other) for other in memory[b, :m]), memory[b, :m])]) for w in vP[b, :n]]
            expected = birnn(p.rnn, (sigmoid(p.Wg.weight @ x) * x if gates else x for x in xs))
            same(p(vP, mask, memory, memory_mask).states[b, :n], expected)

    def test_pointer_network(self):
        p = ready(rnet.PointerNetwork(RNetConfig(hidden_size=3, attention_size=4)))
        (hP, mask), (uQ, question_mask) = texts(LENGTHS, 6), texts(QUESTION_LENGTHS, 6)
        logits = p(hP, mask, uQ, question_mask)
        for b, (n, m) in rows():
            state = mean(
                softmax(p.v_question.weight[0] @ tanh(p.Wu.weight @ u + p.Wu.bias) for u in uQ[b, :m]), uQ[b, :m]
            )
            for side in logits:
                scores = [p.v.weight[0] @ tanh(p.Wh.weight @ h + p.Wa.weight @ state) for h in hP[b, :n]]
                same(side[b, :n], stack(scores))
                state = gru_step(p.cell.parameters(), state, mean(softmax(scores), hP[b, :n]))

    def test_a_word_is_the_final_states_of_a_bigru_over_its_bytes(self):
        p = ready(tiny_reader("rnet")[0].reader.embedding.characters)
        for word, found in zip([[5, 6, 7], [9]], p(torch.tensor([[5, 6, 7, 0], [9, 0, 0, 0]])), strict=True):
            states = birnn(p.rnn, p.embedding.weight[word])
            same(found, cat([states[-1, :5], states[0, 5:]]))


class TestFusionNet:
    @pytest.mark.parametrize("function", SCORE_FUNCTIONS)
    def test_fully_aware_attention(self, function):
        layer = ready(fusionnet.FullyAwareAttention(FusionNetConfig(attention_size=4, score_function=function), 6, 3))
        (c, mask), (q, question_mask) = texts(LENGTHS, 6), texts(QUESTION_LENGTHS, 6)
        for other, other_mask in ((q, question_mask), (c, mask)):
            weights = layer(c, other, other_mask)
            for b, level, i in ((0, 0, 4), (1, 1, 2), (1, 2, 0)):
                expected = softmax(fusion_score(layer, level, c[b, i], y) for y in other[b, other_mask[b]])
                same(weights[b, level, i, other_mask[b]], expected)

    def test_output_layer(self):
        p = ready(fusionnet.FusionNetOutput(6, 0.4))
        (u, mask), (uq, question_mask) = texts(LENGTHS, 6), texts(QUESTION_LENGTHS, 6)
        start, end = p(u, mask, uq, question_mask)
        for b, (n, m) in rows():
            q = mean(softmax(p.w.weight[0] @ word for word in uq[b, :m]), uq[b, :m])
            starts = [q @ p.Ws.weight @ word for word in u[b, :n]]
            state = gru_step(p.cell.parameters(), q, mean(softmax(starts), u[b, :n]))
            same(start[b, :n], stack(starts))
            same(end[b, :n], stack([state @ p.We.weight @ word for word in u[b, :n]]))


class TestQANet:
    @pytest.mark.parametrize("maps", [False, True])
    @pytest.mark.parametrize(
        ("off", "kinds"),
        [(None, "CCSF"), ("use_convolutions", "SF"), ("use_self_attention", "CCF"), ("separable_convolutions", "CCSF")],
    )
    def test_encoder(self, off, kinds, maps):
        config = QANetConfig(hidden_size=6, num_attention_heads=2, intermediate_size=5, **({off: False} if off else {}))
        encoder = ready(qanet.Encoder(config, blocks=2, convolutions=2, kernel_size=3))
        assert "".join(type(each.f).__name__[0] for each in encoder.sublayers) == kinds * 2
        x, mask = texts(LENGTHS, 6)
        for b, (n, _) in rows():
            angles = [[t / 10_000 ** (2 * i / 6) for i in range(3)] for t in range(n)]
            positions = torch.tensor(
                [[f(a) for a in row for f in (math.sin, math.cos)] for row in angles], dtype=x.dtype
            )
            words = x[b, :n]
            for depth, sublayer in enumerate(encoder.sublayers):
                words = words + positions * (depth % len(kinds) == 0)
                words = words + stack(qanet_sublayer(sublayer.f, [layer_norm(sublayer.norm, word) for word in words]))
            same(
                encoder(x, qanet.Layout.of(config, x, mask), (lambda *_: None) if maps else None)[b, :n],
                stack([layer_norm(encoder.norm, word) for word in words]),
            )

    def test_stochastic_depth_rises_to_the_last_sublayer_and_keeps_the_mean(self):
        encoder = ready(qanet.Encoder(QANetConfig(hidden_size=8, dropout=0.0, layer_dropout=0.4), 1, 2, 3))
        assert [each.skip_rate for each in encoder.sublayers] == pytest.approx([0.1, 0.2, 0.3, 0.4])
        last, x = encoder.sublayers[-1], texts((1,), 8)[0]
        change = last(x, None, None) - x
        changes = stack([last.train()(x, None, None) - x for _ in range(2000)])
        assert (changes == 0).double().mean() == pytest.approx(0.4, abs=0.04)
        assert_close(changes.mean(0), change, rtol=0.07, atol=0)

    def test_context_query_attention(self):
        p = ready(qanet.ContextQueryAttention(4))
        (cs, mask), (qs, question_mask) = texts(LENGTHS, 4), texts(QUESTION_LENGTHS, 4)
        for b, (n, m) in rows():
            context, question = cs[b, :n], qs[b, :m]
            S = stack([stack([cat([p.w_c, p.w_q, p.w_cq]) @ cat([c, q, c * q]) for q in question]) for c in context])
            Sr, Sc = stack([softmax(row) for row in S]), stack([softmax(column) for column in S.t()]).t()
            A, B = Sr @ question, Sr @ Sc.t() @ context
            same(
                p(cs, mask, qs, question_mask, Recorder(None, None))[b, :n],
                p.projection(cat([context, A, context * A, context * B], 1)),
            )

    def test_highway(self):
        p, x = ready(qanet.Highway(4, 1)), torch.randn(4, dtype=torch.float64)
        (Wg, W), (bg, b) = p[0].weight.chunk(2), p[0].bias.chunk(2)
        gate = sigmoid(Wg @ x + bg - 2)
        same(p(x), gate * relu(W @ x + b) + (1 - gate) * x)

    def test_character_convolution(self):
        p = ready(tiny_reader("qanet")[0].reader.embedding.characters)
        for word, found in zip([[5, 6, 7], [9]], p(torch.tensor([[5, 6, 7, 0], [9, 0, 0, 0]])), strict=True):
            padded = p.embedding.weight[[0, 0, *word, 0, 0]]
            same(found, stack([relu(p.convolution(padded[i : i + 5].flatten())) for i in range(len(word))]).amax(0))


def test_no_answer_reads_the_question_and_where_the_model_points():
    model, tokenizer = tiny_reader("rnet")
    p = ready(model.no_answer)
    ids = tokenizer(
        ["Who ran", "Who ran in Tartu"], ["Tom ran in Tartu.", "Tom ran."], padding=True, return_tensors="pt"
    )
    words = model.reader.group(ids["input_ids"], ids["attention_mask"], None)
    (c, _), (q, _), (logits, _) = texts(LENGTHS, 16), texts(QUESTION_LENGTHS, 16), texts(LENGTHS, 2)
    found = p(Reading(c, q), words, *logits.unbind(2))
    for b, (n, m) in rows():
        summary = cat([*(mean(softmax(logits[b, :n, side]), c[b, :n]) for side in range(2)), q[b, :m].mean(0)])
        same(found[b], p.output(relu(p.hidden(summary))))
