"""The model's tables from token id to word vector, spelling and lower-case form."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.compat import not_loaded
from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.text.layout import FIRST_WORD, NEXT_BYTE, SPELLING_BYTES, UNKNOWN_ROW
from hf_mrc.vocabulary.english import ENGLISH_IDS, ENGLISH_VECTORS, ENGLISH_WIDTH, english_tables

# A placeholder for one of these tables has ones in its first row, which in a real one stands for no word at all.
# The mark is in the values so that it survives saving and loading.
_MARKED = ("spellings", "vectors", "codes")


class Lexicon(nn.Embedding):
    """A reader's input embedding. Frozen tables are persistent buffers, so no optimiser or reload can thaw them.

    A new lexicon of the bundled English vocabulary's sizes holds that vocabulary. Any other holds random placeholders
    until `create_reader` or a checkpoint fills it.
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
        self._is_known_to_be_real = False
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Fill the tables that no checkpoint gave, with the same values every time."""
        tables = dict(self.named_buffers(recurse=False))
        missing = [name for name, table in tables.items() if not table.is_meta and not_loaded([table])]
        english = self._english_tables() if missing else {}
        for name in missing:
            tables[name].copy_(english[name] if name in english else self._placeholder(name, tables[name].shape))

    def _english_tables(self) -> dict[str, Tensor]:
        """The bundled tables that fit this lexicon. The spellings fit whatever the width of the vectors."""
        if (self.num_embeddings, self.num_vectors) != (ENGLISH_IDS, ENGLISH_VECTORS):
            return {}
        tables = {name: torch.from_numpy(table) for name, table in english_tables().items()}
        if self.width != ENGLISH_WIDTH:
            return {name: tables[name] for name in ("rows", "lowercase", "spellings")}
        return tables

    def _placeholder(self, name: str, shape: torch.Size) -> Tensor:
        random = torch.Generator().manual_seed(0)
        if name in ("rows", "lowercase"):
            return torch.arange(shape[0]) % (self.num_vectors if name == "rows" else shape[0])
        if name in ("spellings", "codes"):
            table = torch.randint(1, 256, shape, generator=random, dtype=torch.uint8)
        elif name in ("vectors", "codebook"):
            table = torch.randn(shape, generator=random) * (0.4 if name == "vectors" else 1.0)
        else:
            table = torch.full(shape, {"row_scales": 1.0, "column_scales": 0.4, "column_means": 0.0}[name])
        if name in _MARKED:
            table[0] = 1
        return table

    def has_placeholders(self) -> bool:
        """Whether the spellings or the frozen vectors are random. Real ones are looked at only once."""
        if not self._is_known_to_be_real:
            tables = [table for name, table in self.named_buffers() if name in _MARKED and not table.is_meta]
            self._is_known_to_be_real = not any((table[0] == 1).all() for table in tables)
        return not self._is_known_to_be_real

    def refuse_training_on_placeholders(self, states: Tensor) -> None:
        """Make a training step through these states fail, if it could learn nothing about words."""
        if self.training and states.requires_grad and self.has_placeholders():
            states.register_hook(_refuse_training)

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


def _refuse_training(gradient: Tensor) -> None:
    raise ValueError(
        "This reader has random placeholders for its words, and training cannot change them. Make the reader with "
        "hf_mrc.create_reader or `hf-mrc init`, or leave the config's vocab_size, num_vectors, vector_size and "
        "vector_storage unset to get the bundled English words."
    )
