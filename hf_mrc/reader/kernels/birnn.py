"""Running two one-way RNNs as a bidirectional layer over padded texts.

Reversing each text within its length keeps the fused kernels, and is twice as fast on a CPU as packing.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.reader.kernels.devices import full_precision, is_mixed_precision
from hf_mrc.reader.kernels.gru import PairedGRU
from hf_mrc.reader.kernels.lstm import PairedLSTM
from hf_mrc.reader.kernels.plain import is_plain

# oneDNN builds an LSTM kernel for each new shape, which takes as long as running it on one text. So a lone text is
# padded to a multiple of this.
_LSTM_STEPS = 8


def both_directions(ahead: nn.RNNBase, back: nn.RNNBase, x: Tensor, mask: Tensor) -> Tensor:
    """[batch, words, input] to [batch, words, 2 * hidden]."""
    may_tune = x.is_cpu and is_plain(ahead, back) and not torch.jit.is_tracing()
    is_lstm, is_mixed = isinstance(ahead, nn.LSTM), is_mixed_precision(x)
    if may_tune and is_lstm and len(x) == 1 and (extra := -x.size(1) % _LSTM_STEPS):
        return both_directions(ahead, back, F.pad(x, (0, 0, 0, extra)), F.pad(mask, (0, extra)))[:, :-extra]
    if is_mixed and may_tune and x.dtype == torch.float32:
        x = x.to(torch.get_autocast_dtype("cpu"))  # once, rather than for each direction
    x, order = x.transpose(0, 1).contiguous(), reversal(mask)
    # oneDNN would also keep the kernel of every batch's shape, which a server would see as a leak.
    is_answering_a_batch = x.size(1) > 1 and not torch.is_grad_enabled() and x.dtype == torch.float32
    if may_tune and (not is_lstm or is_mixed or is_answering_a_batch):
        forwards, backwards = _paired([ahead, back], x, order)
    else:
        forwards, backwards = _one_direction(ahead, x), _one_direction(back, reorder(x, order))
    return torch.cat([forwards.transpose(0, 1), reorder(backwards, order).transpose(0, 1)], dim=2)


def reversal(mask: Tensor) -> Tensor:
    """The order for `reorder` that reverses each text and leaves its padding at the end. It undoes itself."""
    steps = torch.arange(mask.size(1), device=mask.device)[:, None]
    mirrored = torch.where(mask.t(), mask.long().sum(1) - 1 - steps, steps)
    return (mirrored * mask.size(0) + torch.arange(mask.size(0), device=mask.device)).flatten()


def reorder(x: Tensor, order: Tensor) -> Tensor:
    """Rearrange the words of `x`, which is [words, batch, width]."""
    return x.flatten(0, 1).index_select(0, order).view_as(x)


def reverse_texts(x: Tensor, mask: Tensor) -> Tensor:
    """[batch, words, width] with each text's words in the opposite order."""
    return reorder(x.transpose(0, 1), reversal(mask)).transpose(0, 1)


def _one_direction(rnn: nn.RNNBase, x: Tensor) -> Tensor:
    """The states that PyTorch's own RNN gives, which on a GPU is cuDNN's."""
    # Autocast would run cuDNN in float16 even under bfloat16, which has no loss scaler to save small gradients.
    if is_mixed_precision(x):
        x = x.to(next((weight.dtype for weight in rnn.parameters()), torch.float32))
    # cuDNN has a backward pass only in training mode. An RNN of one layer has no dropout, so its states are the same.
    needs_training_mode = torch.is_grad_enabled() and not rnn.training
    if needs_training_mode:
        rnn.train()
    try:
        with full_precision(x):
            return rnn(x)[0]
    finally:
        if needs_training_mode:
            rnn.eval()


def _paired(rnns: list[Any], x: Tensor, order: Tensor) -> tuple[Tensor, ...]:
    ahead, back = (F.linear(x, rnn.weight_ih_l0, rnn.bias_ih_l0) for rnn in rnns)
    weight, bias = torch.stack([rnn.weight_hh_l0 for rnn in rnns]), torch.stack([rnn.bias_hh_l0 for rnn in rnns])
    inputs = torch.stack([ahead, reorder(back, order)], dim=1)
    with full_precision(x):  # the state keeps the weights' precision
        if rnns[0].mode == "LSTM":
            return PairedLSTM.apply(inputs, weight, bias[:, None]).unbind(1)
        return PairedGRU.apply(inputs.to(weight.dtype), weight, bias[:, None]).unbind(1)
