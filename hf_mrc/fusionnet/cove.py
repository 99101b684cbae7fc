"""CoVe (McCann et al. 2017): a translation model's frozen two-layer BiLSTM over GloVe."""

from __future__ import annotations

import os
import pickle

import torch
from torch import Tensor, nn

from hf_mrc.compat import not_loaded
from hf_mrc.reader.kernels.birnn import reorder, reversal
from hf_mrc.reader.kernels.devices import full_precision

_SIZE = 300
_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class CoVe(nn.Module):
    """Its weights are buffers under the names that `nn.LSTM` gives them, so they stay frozen and are saved."""

    width = 2 * _SIZE

    def __init__(self) -> None:
        super().__init__()
        for name, weight in nn.LSTM(_SIZE, _SIZE, num_layers=2, bidirectional=True).named_parameters():
            self.register_buffer(name, weight.detach().clone())

    def reset_parameters(self) -> None:
        for weight in not_loaded(self.buffers()):
            nn.init.uniform_(weight, -(_SIZE**-0.5), _SIZE**-0.5)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Read Salesforce's `wmtlstm-*.pth`."""
        try:
            self.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
        except (RuntimeError, TypeError, KeyError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError(
                f"{path} is not a CoVe file. Give Salesforce's wmtlstm-*.pth: the state dict of a two-layer "
                f"bidirectional LSTM, {_SIZE} wide."
            ) from error

    @torch.no_grad()
    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        x, order = vectors.transpose(0, 1), reversal(mask)
        for layer in ("l0", "l1"):
            back = reorder(self._run(reorder(x, order), f"{layer}_reverse"), order)
            x = torch.cat([self._run(x, layer), back], dim=2)
        return x.transpose(0, 1)

    def _run(self, x: Tensor, layer: str) -> Tensor:
        weights = [self.get_buffer(f"{part}_{layer}") for part in _PARTS]
        zeros = weights[0].new_zeros(1, x.size(1), _SIZE)
        with full_precision(x):
            return torch.lstm(x.to(zeros.dtype), (zeros, zeros), weights, True, 1, 0.0, False, False, False)[0]
