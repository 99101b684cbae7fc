"""Working out, once and for all, what depends on a common word alone."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor, nn

from hf_mrc.reader.modeling import ReaderModel
from hf_mrc.reader.words import Descriptions, Words, WordTokens, describe_each, group_words
from hf_mrc.text.layout import CLS, SEP

_COMMON_IDS = 16_384  # ids are in order of frequency, and these are over nine words in ten


class CommonWords(nn.Module):
    """Takes the place of a reader's `describe` and `encode_words`. Only the rarer words go through the originals."""

    encoded: Tensor
    keys_and_initials: Tensor

    def __init__(self, reader: ReaderModel) -> None:
        super().__init__()
        self._encode, self._lexicon = reader.encode_words, [reader.embedding.lexicon]  # a list is no submodule
        self._count = min(_COMMON_IDS, reader.config.vocab_size)
        self._blank = group_words(lambda words: describe_each(self._lexicon[0], words), torch.tensor([[CLS, SEP]]))
        ids = torch.arange(self._count)
        with torch.no_grad():
            encoded, keys_and_initials = self._compute(WordTokens(ids, ids, ids))
        self.register_buffer("encoded", encoded)
        self.register_buffer("keys_and_initials", keys_and_initials)
        self._latest = encoded

    def describe(self, words: WordTokens, token_vectors: None) -> Descriptions:
        ids, first, last = words
        word_ids = ids[first]
        # The blank word, with id 0, counts as rare, so that there always is one.
        is_rare = (first != last) | (word_ids >= self._count) | (word_ids == 0)
        rare, common_ids = is_rare.nonzero()[:, 0], word_ids.masked_fill(is_rare, 0)
        encoded, facts = self._compute(WordTokens(ids, first[rare], last[rare]))
        self._latest = self.encoded.index_select(0, common_ids).index_put((rare,), encoded)
        facts = self.keys_and_initials.index_select(0, common_ids).index_put((rare,), facts).t()
        # What no layer reads of the full description is dropped from the graph.
        return describe_each(self._lexicon[0], words)._replace(keys=facts[:3], initials=facts[3])

    def encode_words(self, words: Words) -> Tensor:
        return self._latest

    def _compute(self, words: WordTokens) -> tuple[Tensor, Tensor]:
        found = describe_each(self._lexicon[0], words)
        alone = replace(
            self._blank, rows=found.rows, spellings=found.spellings, keys=found.keys, initials=found.initials
        )
        return self._encode(alone), torch.cat([found.keys, found.initials[None]]).t()


def look_up_common_words(reader: ReaderModel) -> None:
    if reader.embedding.replacement is None:
        reader.common_words = tables = CommonWords(reader)
        vars(reader).update(describe=tables.describe, encode_words=tables.encode_words)
