"""From token ids to question words and context words, and back, in tensor operations that export to ONNX."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_mrc.reader.kernels.devices import send
from hf_mrc.reader.lexicon import Lexicon
from hf_mrc.text.layout import FIRST_BYTE, FIRST_WORD, NEXT_BYTE, SEP, SPELLING_BYTES, UNKNOWN_ROW

# A spelling's key is a sum of its bytes times these 40-bit numbers, which is exact even where a runtime adds doubles.
_MULTIPLIERS = [int(hashlib.sha256(bytes([place])).hexdigest()[:10], 16) for place in range(SPELLING_BYTES)]
_STEM_BYTES = 4


@dataclass
class Text:
    """The questions or the contexts of a batch, a word a position, padded on the right.

    An empty text gets one blank word, so that no softmax is ever over nothing.
    """

    words: Tensor
    """[batch, words] Each word's place among the batch's distinct words."""
    mask: Tensor
    """[batch, words] True on words, false on padding."""
    first_tokens: Tensor
    """[batch, words] Where in its row of `input_ids` each word begins."""

    def to(self, device: torch.device) -> Text:
        return Text(send(self.words, device), send(self.mask, device), send(self.first_tokens, device))


@dataclass
class Words:
    """A batch as words. Whatever depends on a word alone is held once for each distinct word."""

    question: Text
    context: Text
    rows: Tensor
    """[distinct] The row of the word's vector."""
    spellings: Tensor
    """[distinct, SPELLING_BYTES] Its bytes plus one, then zeros."""
    keys: Tensor
    """[3, distinct] Numbers that are equal for words that agree as written, in lower case, and in their stem."""
    initials: Tensor
    """[distinct] Its first byte."""
    token_words: Tensor
    """[batch, tokens] The context word that each token belongs to, where `in_context`."""
    in_context: Tensor
    begins_word: Tensor
    ends_word: Tensor
    is_null: Tensor
    """[batch, tokens] True on the first token after any padding, which stands for "no answer"."""
    vectors: Tensor | None = None
    """[distinct, width] The words' vectors, if the caller gave them. No two words then count as the same."""

    def to(self, device: torch.device) -> Words:
        """The same words, with all their tensors on this device."""
        tensors = {name: send(value, device) for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, question=self.question.to(device), context=self.context.to(device), **tensors)

    def spread(self, states: Tensor) -> Tensor:
        """Each context word's state, [batch, words, width], on all of its tokens, and zeros on other tokens."""
        places = self.token_words[..., None].expand(-1, -1, states.size(2))
        return states.gather(1, places) * self.in_context[..., None]

    def collect(self, states: Tensor) -> Tensor:
        """The reverse of `spread`: the state on each context word's first token."""
        return states.gather(1, self.context.first_tokens[..., None].expand(-1, -1, states.size(2)))


class WordTokens(NamedTuple):
    """All of a batch's words in one row, and then the blank word."""

    ids: Tensor
    """[batch * tokens + 1]"""
    first: Tensor
    """[words] Where in `ids` each word begins."""
    last: Tensor


class Descriptions(NamedTuple):
    """What `Words` holds for each distinct word, and which of those each word of the batch is."""

    places: Tensor
    rows: Tensor
    spellings: Tensor
    keys: Tensor
    initials: Tensor
    vectors: Tensor | None = None


def group_words(
    describe: Callable[[WordTokens], Descriptions],
    input_ids: Tensor,
    attention_mask: Tensor | None = None,
    token_type_ids: Tensor | None = None,
) -> Words:
    """Regroup `[CLS] question [SEP] context [SEP]`, padded on either side. The context may begin inside a word."""
    ids = input_ids.long() if attention_mask is None else input_ids * (attention_mask != 0).long()
    is_text = ids >= FIRST_BYTE
    starts_context = ids == SEP if token_type_ids is None else (ids == SEP) | (is_text & (token_type_ids == 1))
    in_context = (starts_context.long().cumsum(1) > 0) & is_text
    continues = (ids >= NEXT_BYTE) & (ids < FIRST_WORD) & (F.pad(ids[:, :-1], (1, 0)) >= FIRST_BYTE)
    begins = is_text & ~continues
    ends = is_text & (F.pad(continues.long()[:, 1:], (0, 1)) == 0)

    first = F.pad(begins.long().flatten(), (0, 1), value=1).nonzero()[:, 0]
    last = F.pad(ends.long().flatten(), (0, 1), value=1).nonzero()[:, 0]
    found = describe(WordTokens(F.pad(ids.flatten(), (0, 1)), first, last))

    begins_context_word = (begins & in_context).long()
    counts, context_counts = begins.long().sum(1), begins_context_word.sum(1)
    row_ends = counts.cumsum(0)
    positions = first % ids.size(1)
    return Words(
        question=_text(row_ends - counts, counts - context_counts, found.places, positions),
        context=_text(row_ends - context_counts, context_counts, found.places, positions),
        rows=found.rows,
        spellings=found.spellings,
        keys=found.keys,
        initials=found.initials,
        token_words=(begins_context_word.cumsum(1) - 1).clamp(min=0),
        in_context=in_context,
        begins_word=begins & in_context,
        ends_word=ends & in_context,
        is_null=((ids > 0).long().cumsum(1) == 1) & (ids > 0),
        vectors=found.vectors,
    )


def describe_each(lexicon: Lexicon, words: WordTokens, token_vectors: Tensor | None = None) -> Descriptions:
    """Every word as a distinct one, with the vector that `token_vectors` has on its first token, if that is given.

    `places` stays on the device of `words`. The rest is on the lexicon's.
    """
    ids, first, last = (send(tensor, lexicon.rows.device) for tensor in words)
    word_ids, known = ids[first], first == last
    tokens, inside = _first_tokens(ids, first, last)
    spelled = ((tokens - FIRST_BYTE) % 256 + 1) * inside

    written = torch.where(known[:, None], lexicon.spellings.index_select(0, word_ids).long(), spelled)
    lower_ids = lexicon.lowercase[word_ids].long()
    lower = torch.where(known[:, None], lexicon.spellings.index_select(0, lower_ids).long(), spelled)
    lower = lower + 32 * ((lower > ord("A")) & (lower <= ord("Z") + 1)).long()

    multipliers = send(torch.tensor(_MULTIPLIERS, device="cpu"), ids.device)
    lower = lower * multipliers
    return Descriptions(
        places=torch.arange(first.size(0), device=words.ids.device),
        rows=torch.where(known, lexicon.rows[word_ids].long(), UNKNOWN_ROW),
        spellings=written,
        keys=torch.stack([(written * multipliers).sum(1), lower.sum(1), lower[:, :_STEM_BYTES].sum(1)]),
        initials=written[:, 0] - 1,
        vectors=None if token_vectors is None else F.pad(token_vectors.flatten(0, 1), (0, 0, 0, 1))[first],
    )


def describe_distinct(lexicon: Lexicon, words: WordTokens) -> Descriptions:
    """Describe each distinct word once. Words are told apart by their ids, so a GPU need not be asked."""
    ids, first, last = words
    tokens, inside = _first_tokens(ids, first, last)
    keys = (tokens * inside * torch.tensor(_MULTIPLIERS, device=ids.device)).sum(1)
    distinct, places = torch.unique(keys, return_inverse=True)
    samples = torch.zeros_like(distinct).scatter(0, places, torch.arange(places.size(0), device=ids.device))
    return describe_each(lexicon, WordTokens(ids, first[samples], last[samples]))._replace(places=places)


def _first_tokens(ids: Tensor, first: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
    """[words, SPELLING_BYTES] twice: the ids from each word's first on, and 1 where they are still inside the word."""
    positions = first[:, None] + torch.arange(SPELLING_BYTES, device=ids.device)
    inside = (positions <= last[:, None]).long()
    return ids[positions * inside], inside


def _text(offsets: Tensor, counts: Tensor, places: Tensor, positions: Tensor) -> Text:
    lengths = counts.clamp(min=1)
    steps = torch.arange(lengths.max(), device=counts.device)  # type: ignore[call-overload]
    index = torch.where(steps < counts[:, None], offsets[:, None] + steps, places.size(0) - 1)
    return Text(places[index], steps < lengths[:, None], positions[index])
