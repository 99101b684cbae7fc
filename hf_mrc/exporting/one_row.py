"""A reader for one row at a time.

At these sizes a batch's larger products gain less than its padding costs, and the graph for one row is much smaller.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hf_mrc.exporting.common_words import CommonWords
from hf_mrc.reader.modeling import ReaderModel
from hf_mrc.reader.words import Text, Words, group_words


@dataclass
class EncodedWords(Words):
    encodings: Tensor | None = None
    """[words, width] What `encode_words` gives, if it is known already."""


class OneRowReader(ReaderModel):
    """Mixed into a reader's class for export. It reads one row without masks, and looks up common words."""

    common_words: CommonWords | None

    @classmethod
    def convert(cls, reader: ReaderModel, common_ids: int) -> None:
        """Make this reader an instance of a subclass that inherits from both."""
        has_own_vectors = reader.embedding.replacement is not None
        reader.add_module("common_words", None if has_own_vectors else CommonWords(reader, common_ids))
        reader.__class__ = type(f"OneRow{type(reader).__name__}", (cls, type(reader)), {})

    def group(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        token_type_ids: Tensor | None,
        inputs_embeds: Tensor | None = None,
    ) -> EncodedWords:
        if self.common_words is None or input_ids is None:
            words, encodings = super().group(input_ids, attention_mask, token_type_ids, inputs_embeds), None
        else:
            found = group_words(self.common_words.describe, input_ids, attention_mask, token_type_ids)
            words, encodings = replace(found, vectors=None), found.vectors
        return EncodedWords(**vars(_without_padding(words)), encodings=encodings)

    def encode_words(self, words: Words) -> Tensor:
        if isinstance(words, EncodedWords) and words.encodings is not None:
            return words.encodings
        return super().encode_words(words)


def _without_padding(words: Words) -> Words:
    """Number a lone row's words directly, with masks that the graph can see are all true.

    Its words are the question's, then the context's, then the blank word, which stands in for an empty text.
    """
    blank = words.keys.size(1) - 1
    context_start = blank - words.begins_word.long().sum()
    context_end = torch.maximum(context_start + 1, torch.as_tensor(blank))
    question = torch.arange(context_start.clamp(min=1)).where(context_start > 0, blank)  # type: ignore[call-overload]
    context = torch.arange(context_start, context_end)  # type: ignore[call-overload]
    return replace(words, question=_text(question, words.question), context=_text(context, words.context))


def _text(indices: Tensor, padded: Text) -> Text:
    row = indices.view(1, -1)
    return Text(row, torch.ones_like(row, dtype=torch.bool), padded.first_tokens.view(1, -1))
