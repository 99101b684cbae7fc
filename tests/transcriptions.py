"""The papers' building blocks, written out a word at a time, for the tests of equations."""

import math

import torch
from torch import cat, relu, sigmoid, stack, tanh
from torch.testing import assert_close

from hf_mrc.qanet import modeling_qanet as qanet


def same(actual, expected):
    assert_close(actual, expected, atol=1e-10, rtol=1e-10)


def softmax(scores):
    powers = stack([score.exp() for score in scores])
    return powers / powers.sum()


def mean(weights, values):
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def unit(x):
    return x / (x @ x + 1e-12).sqrt()


def gru_step(weights, state, x):
    w_ih, w_hh, b_ih, b_hh = weights
    (xr, xz, xn), (hr, hz, hn) = (w_ih @ x + b_ih).chunk(3), (w_hh @ state + b_hh).chunk(3)
    update = sigmoid(xz + hz)
    return (1 - update) * tanh(xn + sigmoid(xr + hr) * hn) + update * state


def birnn(layer, words):
    x = stack(list(words))
    return cat([layer.ahead(x)[0], layer.back(x.flip(0))[0].flip(0)], dim=1)


def fusion_score(layer, level, x, y, cosine=False):
    U, V = (each.weight.chunk(layer.levels)[level] for each in (layer.U, layer.V or layer.U))
    D = layer.D.chunk(layer.levels)[level] if hasattr(layer, "D") else None
    if cosine and layer.function != "additive":
        return 10 * unit(relu(U @ x)) @ torch.diag(D) @ unit(relu(U @ y))
    return {
        "additive": lambda: D @ tanh(U @ x + V @ y),
        "multiplicative": lambda: (U @ x) @ (V @ y),
        "scaled": lambda: (U @ x) @ (V @ y) / math.sqrt(len(U)),
        "scaled_relu": lambda: relu(U @ x) @ relu(V @ y) / math.sqrt(len(U)),
        "symmetric": lambda: (U @ x) @ torch.diag(D) @ (U @ y),
        "symmetric_relu": lambda: relu(U @ x) @ torch.diag(D) @ relu(U @ y),
    }[layer.function]()


def layer_norm(norm, x):
    return (x - x.mean()) / (x.var(unbiased=False) + norm.eps).sqrt() * norm.weight + norm.bias


def qanet_sublayer(f, words, penalty=lambda head, later: 0):
    if isinstance(f, qanet.FeedForward):
        return [f.output(relu(f.hidden(x))) for x in words]
    if isinstance(f, qanet.SelfAttention):
        q, k, v = ([(W @ x).chunk(f.heads) for x in words] for W in f.qkv.weight.chunk(3))

        def head(i, h):
            weights = softmax(q[i][h] @ key[h] / math.sqrt(f.head_size) - penalty(h, j - i) for j, key in enumerate(k))
            return mean(weights, [value[h] for value in v])

        return [f.output(cat([head(i, h) for h in range(f.heads)])) for i in range(len(words))]
    kernel, outputs = f.spatial.weight[:, :, 0], []
    for i in range(len(words)):
        near = [
            (kernel[..., k], words[j])
            for k in range(kernel.size(2))
            if 0 <= (j := i + k - kernel.size(2) // 2) < len(words)
        ]
        if f.spatial.groups > 1:
            outputs.append(relu(f.pointwise(sum(taps[:, 0] * x for taps, x in near))))
        else:
            outputs.append(relu(sum(taps @ x for taps, x in near) + f.spatial.bias))
    return outputs
