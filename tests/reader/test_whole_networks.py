"""Each network, from ids to logits, against a plain transcription of its paper and of its switches, in float64."""

import math

import pytest
import torch
from helpers import tiny_reader
from torch import cat, relu, sigmoid, stack, tanh
from transcriptions import birnn, fusion_score, gru_step, layer_norm, mean, qanet_sublayer, same, softmax, unit

from hf_mrc.fusionnet.configuration_fusionnet import FUSIONS

QUESTION, CONTEXT = ["where", "Mira", "works"], ["Where", "Mira", "ran", "Mira", "works"]
# A context word's frequency, and 1 if the question has it as written, or a half if in another case.
MATCHES = torch.tensor([[0.2, 0.5], [0.4, 1], [0.2, 0], [0.4, 1], [0.2, 1]], dtype=torch.float64)


def check(architecture, transcription, **fields):
    """The pair is the shorter of a batch of two, so padding must change nothing either."""
    model, tokenizer = tiny_reader(architecture, **fields)
    embedding = model.double().reader.embedding
    if embedding.tuned is not None:
        torch.nn.init.normal_(embedding.tuned.weight[1:])
    questions, contexts = [" ".join(QUESTION), "Who ran in Tartu ?"], [" ".join(CONTEXT), "Tom ran. " * 3]
    output = model(**tokenizer(questions, contexts, padding=True, return_tensors="pt"))

    def embed(word):
        row = embedding.lexicon.rows[tokenizer.convert_tokens_to_ids(word)]
        parts = [embedding.lexicon.vectors[row]]
        if embedding.characters is not None:
            parts.append(embedding.characters(torch.tensor([[byte + 1 for byte in word.encode()]]))[0])
        offset = embedding.tuned.weight[row] if row <= model.config.tuned_words else 0
        return embedding.projection(cat(parts)) + offset

    start, end = transcription(model, stack([embed(word) for word in QUESTION]), stack([embed(w) for w in CONTEXT]))
    places = slice(len(QUESTION) + 2, len(QUESTION) + 2 + len(CONTEXT))
    same(output.start_logits[0, places], stack(list(start)))
    same(output.end_logits[0, places], stack(list(end)))


def attend(score, words, others, values, skip_self=False):
    """For each word, the mean of the values under the softmax of `score(word, other, how much later the other is)`."""

    def attended(i):
        places = [j for j in range(len(others)) if not (skip_self and j == i)]
        return mean(softmax(score(words[i], others[j], j - i) for j in places), values[places])

    return stack([attended(i) for i in range(len(words))])


def fusionnet(model, gq, gc):
    p, config = model.reader, model.config

    def word_score(c, q, _):
        c, q = relu(p.word_fusion.W.weight @ c), relu(p.word_fusion.W.weight @ q)
        return 10 * unit(c) @ unit(q) if config.cosine_attention else c @ q

    def fuse(layer, level, *texts, **options):
        return attend(lambda x, y, _: fusion_score(layer, level, x, y, config.cosine_attention), *texts, **options)

    fused_words = [attend(word_score, gc, gq, gq)] if config.fusion == "fully_aware_multi_level" else []
    c_low, q_low = birnn(p.context_low, cat([gc, MATCHES, *fused_words], 1)), birnn(p.question_low, gq)
    c_high, q_high = birnn(p.context_high, c_low), birnn(p.question_high, q_low)
    uq = birnn(p.question_understanding, cat([q_low, q_high], 1))
    how_c, how_q = cat([gc, c_low, c_high], 1), cat([gq, q_low, q_high], 1)
    fused = {
        "high_level": lambda: [fuse(p.fusion, 0, c_high, q_high, q_high)],
        "fully_aware_high_level": lambda: [fuse(p.fusion, 0, how_c, how_q, q_high)],
        "fully_aware_all_level": lambda: [fuse(p.fusion, 0, how_c, how_q, cat([q_low, q_high, uq], 1))],
        "fully_aware_multi_level": lambda: [
            fuse(p.fusion, i, how_c, how_q, q) for i, q in enumerate([q_low, q_high, uq])
        ],
    }[config.fusion]()
    v = birnn(p.fused_context, cat([c_low, c_high, *fused], 1))
    if config.self_fusion != "none":
        how = cat([how_c, *fused, v], 1) if config.self_fusion == "fully_aware" else v
        v = cat([v, fuse(p.self_fusion, 0, how, how, v, skip_self=not config.attend_to_self)], 1)
    u, out = birnn(p.context_understanding, v), model.output

    q = mean(softmax(out.w.weight[0] @ word for word in uq), uq)
    start = [q @ out.Ws.weight @ word for word in u]
    state = gru_step(out.cell.parameters(), q, mean(softmax(start), u))
    return start, [state @ out.We.weight @ word for word in u]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        *({"fusion": name, "self_fusion": "none"} for name in FUSIONS),
        {"self_fusion": "ordinary"},
        {"cosine_attention": True, "attend_to_self": False, "use_characters": True, "word_projection_size": 7},
        {"cosine_attention": True, "score_function": "additive"},
        {"tuned_words": 1000},
    ],
    ids=str,
)
def test_fusionnet(fields):
    check("fusionnet", fusionnet, **fields)


def qanet(model, question, context):
    p, config = model.reader, model.config
    d = config.hidden_size

    def project(x):
        for layer in p.highway:
            gate, transformed = (layer.weight @ x + layer.bias).chunk(2)
            x = sigmoid(gate - 2) * relu(transformed) + (1 - sigmoid(gate - 2)) * x
        return 4 * p.projection(x)

    def penalty(head, later):
        by_head = 0.12 * abs(later) + 4 * (later >= 0), 0.12 * abs(later) + 4 * (later <= 0), 0.05 * abs(later), 0
        return by_head[head] if config.distance_penalty else 0

    def encode(encoder, words):
        angles = [[t / 10_000 ** (2 * i / d) for i in range(d // 2)] for t in range(len(words))]
        positions = words.new_tensor([[f(a) for a in row for f in (math.sin, math.cos)] for row in angles])
        for depth, sublayer in enumerate(encoder.sublayers):
            if depth % encoder.block_length == 0 and not config.distance_penalty:
                words = words + positions
            words = words + stack(qanet_sublayer(sublayer.f, [layer_norm(sublayer.norm, x) for x in words], penalty))
        return stack([layer_norm(encoder.norm, word) for word in words])

    Q, C = (encode(p.embedding_encoder, stack([project(word) for word in text])) for text in (question, context))
    w = cat([p.attention.w_c, p.attention.w_q, p.attention.w_cq])
    S = stack([stack([w @ cat([c, q, c * q]) for q in Q]) for c in C])
    Sr, Sc = stack([softmax(row) for row in S]), stack([softmax(column) for column in S.t()]).t()
    A, B = Sr @ Q, Sr @ Sc.t() @ C
    m0 = encode(p.model_encoder, p.attention.projection(cat([C, A, C * A, C * B], 1)))
    m1 = encode(p.model_encoder, m0)
    m2 = encode(p.model_encoder, m1)
    return cat([m0, m1], 1) @ model.start.weight[0], cat([m0, m2], 1) @ model.end.weight[0]


@pytest.mark.parametrize(
    "fields", [{"num_model_blocks": 2}, {"distance_penalty": True, "num_attention_heads": 4}], ids=str
)
def test_qanet(fields):
    check("qanet", qanet, **fields)


def rnet(model, question, passage):
    p, config = model.reader, model.config

    def follow(before, states):
        return before + states if config.residual else states

    def encode(encoder, words):
        words = birnn(encoder.layers[0], words)
        for layer in encoder.layers[1:]:
            words = follow(words, birnn(layer, words))
        return words

    def recur(w, words):
        states = [words.new_zeros(config.hidden_size)]
        for word in words:
            a = softmax(
                w.v.weight[0] @ tanh(w.WQ.weight @ u + w.WP.weight @ word + w.Wv.weight @ states[-1]) for u in uQ
            )
            x = cat([word, mean(a, uQ)])
            states.append(gru_step(w.cell.parameters(), states[-1], sigmoid(w.Wg.weight @ x) * x))
        return stack(states[1:])

    def match(w, words, memory):
        def score(word, other, _):
            word, other = w.W2.weight @ word, w.W1.weight @ other
            if config.attention == "additive":
                return w.v.weight[0] @ tanh(word + other)
            if config.cosine_attention:
                return 10 * unit(relu(word)) @ unit(relu(other))
            return relu(word) @ relu(other) / math.sqrt(config.attention_size)

        skip_self = words is memory and not config.attend_to_self
        joined = cat([words, attend(score, words, memory, memory, skip_self)], 1)
        return birnn(w.rnn, (sigmoid(w.Wg.weight @ x) * x for x in joined))

    uQ, uP = encode(p.encoder if config.shared_encoder else p.question_encoder, question), encode(p.encoder, passage)
    if config.attention == "additive":
        vP = follow(uP, cat([recur(p.matching.ahead, uP), recur(p.matching.back, uP.flip(0)).flip(0)], 1))
    else:
        vP = follow(uP, match(p.matching, uP, uQ))
    hP, w = follow(vP, match(p.self_matching, vP, vP)), model.pointer

    rQ = mean(softmax(w.v_question.weight[0] @ tanh(w.Wu.weight @ u + w.Wu.bias) for u in uQ), uQ)
    start = [w.v.weight[0] @ tanh(w.Wh.weight @ h + w.Wa.weight @ rQ) for h in hP]
    state = gru_step(w.cell.parameters(), rQ, mean(softmax(start), hP))
    return start, [w.v.weight[0] @ tanh(w.Wh.weight @ h + w.Wa.weight @ state) for h in hP]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"shared_encoder": False},
        {"cosine_attention": True, "attend_to_self": False},
        {"attention": "dot_product", "residual": True},
        {"attention": "dot_product", "cosine_attention": True, "attend_to_self": False},
    ],
    ids=str,
)
def test_rnet(fields):
    check("rnet", rnet, **fields)
