"""A table of what depends on a word alone, worked out in advance for the commonest words."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor, nn

from hf_mrc.reader.modeling import ReaderModel
from hf_mrc.reader.words import Descriptions, WordTokens, describe_each, group_words
from hf_mrc.text.layout import CLS, PAD, SEP

COMMON_IDS = 16_384  # ids are in order of frequency, and these are over nine words in ten


class CommonWords(nn.Module):
    """Describes and encodes words. Common ones are looked up, and only rare ones go through the reader's layers."""

    encodings: Tensor
    """[common ids, width]"""
    keys_and_initials: Tensor
    """[common ids, 4]"""

    def __init__(self, reader: ReaderModel, count: int) -> None:
        super().__init__()
        self.lexicon, self._encode_words = reader.embedding.lexicon, reader.encode_words
        self._count = min(count, reader.config.vocab_size)
        self._no_words = group_words(lambda words: describe_each(self.lexicon, words), torch.tensor([[CLS, SEP]]))
        ids = torch.arange(self._count)
        with torch.no_grad():
            encodings, keys_and_initials = self._compute(WordTokens(ids, first=ids, last=ids))
        self.register_buffer("encodings", encodings)
        self.register_buffer("keys_and_initials", keys_and_initials)

    def describe(self, words: WordTokens) -> Descriptions:
        """Describe each word. Its `vectors` are its finished encoding, as the reader's `encode_words` would give it."""
        ids, first, last = words
        word_ids = ids[first]
        common_ids = word_ids * ((first == last) & (word_ids < self._count)).long()
        rare = (common_ids == PAD).nonzero()[:, 0]  # never empty, because the blank word has this id
        rare_encodings, rare_keys = self._compute(WordTokens(ids, first[rare], last[rare]))
        encodings = self.encodings.index_select(0, common_ids).index_put((rare,), rare_encodings)
        keys_and_initials = self.keys_and_initials.index_select(0, common_ids).index_put((rare,), rare_keys).t()
        # What no layer reads of the full description is dropped from the graph.
        full = describe_each(self.lexicon, words)
        return full._replace(keys=keys_and_initials[:3], initials=keys_and_initials[3], vectors=encodings)

    def _compute(self, words: WordTokens) -> tuple[Tensor, Tensor]:
        """Compute the two tables' rows for these words."""
        found = describe_each(self.lexicon, words)
        alone = replace(
            self._no_words, rows=found.rows, spellings=found.spellings, keys=found.keys, initials=found.initials
        )
        return self._encode_words(alone), torch.cat([found.keys, found.initials[None]]).t()
