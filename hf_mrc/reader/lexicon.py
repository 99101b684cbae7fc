"""The model's tables from token id to word vector, spelling and lower-case form."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.text.layout import SPELLING_BYTES


class Lexicon(nn.Module):
    """Frozen tables are persistent buffers, so no optimiser or reload can thaw them.

    A new lexicon holds random vectors and arbitrary spellings, until `create_reader` or a checkpoint fills it.
    """

    rows: Tensor
    lowercase: Tensor
    spellings: Tensor
    vectors: Tensor
    codes: Tensor
    codebook: Tensor
    row_scales: Tensor
    column_scales: Tensor
    column_means: Tensor

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.storage, count, self.width = config.vector_storage, config.num_vectors, config.vector_size
        ids = torch.arange(config.vocab_size, dtype=torch.int32)
        tables = {
            "rows": ids % count,
            "lowercase": ids,
            "spellings": torch.randint(1, 256, (config.vocab_size, SPELLING_BYTES), dtype=torch.uint8),
        }
        if self.storage == "learned":
            self.learned = nn.Embedding(count, self.width)
        elif self.storage == "float":
            tables["vectors"] = torch.randn(count, self.width) * 0.4
        else:
            tables["codes"] = torch.randint(256, (count, (self.width + 1) // 2), dtype=torch.uint8)
            tables["codebook"] = torch.randn(256, 2)
            tables["row_scales"] = torch.ones(count, 1)
            tables["column_scales"] = torch.full((self.width,), 0.4)
            tables["column_means"] = torch.zeros(self.width)
        for name, table in tables.items():
            self.register_buffer(name, table)

    def forward(self, rows: Tensor) -> Tensor:
        """The vectors, [words, width], in these rows."""
        if self.storage == "learned":
            return self.learned(rows) * 0.1  # small at first, so that a rare word is nearly an unknown one
        if self.storage == "float":
            return self.vectors.index_select(0, rows)
        codes = self.codes.index_select(0, rows).long()
        values = F.embedding(codes, self.codebook).flatten(1)[:, : self.width]
        return values * self.row_scales.index_select(0, rows) * self.column_scales + self.column_means
