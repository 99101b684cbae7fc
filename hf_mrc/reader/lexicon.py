"""The model's tables from token id to word vector, spelling and lower-case form."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.compat import not_loaded
from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.text.layout import FIRST_WORD, NEXT_BYTE, SPELLING_BYTES, UNKNOWN_ROW


class Lexicon(nn.Embedding):
    """A reader's input embedding. Frozen tables are persistent buffers, so no optimiser or reload can thaw them.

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
        nn.Module.__init__(self)  # an Embedding's own table would hold a float for each id and column
        self.storage, self.num_vectors, self.width = config.vector_storage, config.num_vectors, config.vector_size
        self.num_embeddings, self.embedding_dim, self.padding_idx = config.vocab_size, self.width, None
        tables = {
            "rows": torch.empty(config.vocab_size, dtype=torch.int32),
            "lowercase": torch.empty(config.vocab_size, dtype=torch.int32),
            "spellings": torch.empty(config.vocab_size, SPELLING_BYTES, dtype=torch.uint8),
        }
        if self.storage == "learned":
            self.learned = nn.Embedding(self.num_vectors, self.width)
        elif self.storage == "float":
            tables["vectors"] = torch.empty(self.num_vectors, self.width)
        else:
            tables["codes"] = torch.empty(self.num_vectors, (self.width + 1) // 2, dtype=torch.uint8)
            tables["codebook"] = torch.empty(256, 2)
            tables["row_scales"] = torch.empty(self.num_vectors, 1)
            tables["column_scales"], tables["column_means"] = torch.empty(self.width), torch.empty(self.width)
        for name, table in tables.items():
            self.register_buffer(name, table)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """The same values every time, so that a model made on the meta device gets those of any other."""
        for name, table in self.named_buffers(recurse=False):
            if not table.is_meta and not_loaded([table]):
                table.copy_(self._first_values(name, table.shape))

    def _first_values(self, name: str, shape: torch.Size) -> Tensor:
        random = torch.Generator().manual_seed(0)
        if name in ("rows", "lowercase"):
            return torch.arange(shape[0]) % (self.num_vectors if name == "rows" else shape[0])
        if name in ("spellings", "codes"):
            return torch.randint(1, 256, shape, generator=random, dtype=torch.uint8)
        if name in ("vectors", "codebook"):
            return torch.randn(shape, generator=random) * (0.4 if name == "vectors" else 1.0)
        return torch.full(shape, {"row_scales": 1.0, "column_scales": 0.4, "column_means": 0.0}[name])

    def forward(self, input_ids: Tensor) -> Tensor:
        """[..., tokens, width]: a word's vector on each of its tokens. A word that is spelled out has none."""
        continues = (input_ids >= NEXT_BYTE) & (input_ids < FIRST_WORD)
        is_spelled = continues | F.pad(continues[..., 1:], (0, 1))
        rows = self.rows[input_ids].long().masked_fill(is_spelled, UNKNOWN_ROW)
        return self.in_rows(rows.flatten()).unflatten(0, rows.shape)

    def in_rows(self, rows: Tensor) -> Tensor:
        """The vectors, [words, width], in these rows."""
        if self.storage == "learned":
            return self.learned(rows) * 0.1  # small at first, so that a rare word is nearly an unknown one
        if self.storage == "float":
            return self.vectors.index_select(0, rows)
        codes = self.codes.index_select(0, rows).long()
        values = F.embedding(codes, self.codebook).flatten(1)[:, : self.width]
        return values * self.row_scales.index_select(0, rows) * self.column_scales + self.column_means

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        """A copy of each id's vector, made when it is asked for. `set_input_embeddings` changes the vectors."""
        return self.in_rows(torch.arange(self.num_vectors, device=self.rows.device))[self.rows.long()]

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}, storage={self.storage}"
