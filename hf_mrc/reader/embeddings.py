"""What a reader knows of each word before it reads: its vector, its spelling and how it matches the other text."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.reader.layers import BiRNN, Dropout
from hf_mrc.reader.lexicon import Lexicon
from hf_mrc.reader.words import Words
from hf_mrc.text.layout import UNKNOWN_ROW

_BYTE_VALUES = 257


class CharacterConvolution(nn.Module):
    """A convolution over a word's bytes, then the maximum over positions."""

    def __init__(self, config: ReaderConfig, kernel_size: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_BYTE_VALUES, config.char_embedding_size, padding_idx=0)
        self.dropout = Dropout(dropout)
        self.convolution = nn.Linear(kernel_size * config.char_embedding_size, config.char_hidden_size)
        self.kernel_size, self.width = kernel_size, config.char_hidden_size

    def forward(self, spellings: Tensor) -> Tensor:
        # Only positions that hold a byte are computed, which is under half of them.
        length = spellings.size(1)
        padded = F.pad(spellings, (self.kernel_size // 2,) * 2)
        spans = torch.stack([padded[:, shift : shift + length] for shift in range(self.kernel_size)], dim=2)
        present = (spellings > 0).flatten()
        spans = spans.flatten(0, 1).index_select(0, present.nonzero()[:, 0])
        found = self.convolution(self.dropout(self.embedding(spans).flatten(1))).relu()
        places = (present.long().cumsum(0) * present.long()).view(-1, length)
        return F.embedding(places, F.pad(found, (0, 0, 1, 0))).amax(1)


class CharacterGRU(nn.Module):
    """The final states of a BiGRU over a word's bytes."""

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_BYTE_VALUES, config.char_embedding_size, padding_idx=0)
        self.rnn = BiRNN(nn.GRU, config.char_embedding_size, config.char_hidden_size)
        self.width = 2 * config.char_hidden_size

    def forward(self, spellings: Tensor) -> Tensor:
        lengths = (spellings > 0).long().sum(1).clamp(min=1)
        steps = torch.arange(lengths.max(), device=spellings.device)  # type: ignore[call-overload]
        states = self.rnn(self.embedding(spellings.index_select(1, steps)), steps < lengths[:, None])
        ahead, back = states.chunk(2, dim=2)
        last = (lengths - 1)[:, None, None].expand(-1, 1, self.width // 2)
        return torch.cat([ahead.gather(1, last)[:, 0], back[:, 0]], dim=1)


class WordEmbedding(nn.Module):
    """A vector for each distinct word of the batch, joined with the encoding of its spelling."""

    def __init__(
        self,
        config: ReaderConfig,
        characters: CharacterConvolution | CharacterGRU | None,
        *,
        learn_unknown: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.lexicon = Lexicon(config)
        self.characters = characters
        self.unknown = nn.Embedding(2, config.vector_size, padding_idx=0) if learn_unknown else None
        self.dropout = Dropout(dropout)
        self.unknown_word_rate, self.max_word_bytes = config.unknown_word_rate, config.max_word_bytes
        joined = config.vector_size + (characters.width if characters else 0)
        self.width = config.word_projection_size or joined
        self.projection = nn.Linear(joined, self.width) if config.word_projection_size else nn.Identity()

    def forward(self, words: Words) -> Tensor:
        rows = words.rows
        if self.training and self.unknown_word_rate:
            rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < self.unknown_word_rate, UNKNOWN_ROW)
        vectors = self.lexicon(rows)
        if self.unknown is not None:
            vectors = vectors + 0.1 * self.unknown((rows == UNKNOWN_ROW).long())
        vectors = self.dropout(vectors)
        if self.characters is not None:
            vectors = torch.cat([vectors, self.characters(words.spellings[:, : self.max_word_bytes])], dim=1)
        return self.projection(vectors)


class WordFeatures(nn.Module):
    """The few numbers that `match_features` and `extra_features` add to each word. They come from spelling."""

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.match, self.extra = config.match_features, config.extra_features
        self.question_width = 5 * self.extra
        self.context_width = 5 * self.extra + 2 * self.match

    def forward(self, words: Words, dtype: torch.dtype) -> tuple[list[Tensor], list[Tensor]]:
        """Tensors of [batch, words, some] to join to the question's words and to the context's."""
        question, context = words.question, words.context
        for_question: list[Tensor] = []
        for_context: list[Tensor] = []
        if not (self.match or self.extra):
            return for_question, for_context

        keys = words.keys.t()
        question_keys, context_keys = F.embedding(question.words, keys), F.embedding(context.words, keys)
        both = context.mask[:, :, None, None] & question.mask[:, None, :, None]
        same = ((context_keys[:, :, None] == question_keys[:, None]) & both).to(dtype)  # [batch, context, question, 3]
        in_question = same.amax(2)
        if self.match:
            lower, present = context_keys[..., 1], context.mask.to(dtype)[..., None]
            frequency = (lower[:, :, None] == lower[:, None]).to(dtype) @ present / present.sum(1, keepdim=True)
            # One number, as in the paper's 1222: 1 for a match as written, a half for one in another case.
            for_context += [frequency, in_question[..., :2].mean(2, keepdim=True)]
        if self.extra:
            initial = words.spellings[:, 0] - 1
            shape = torch.stack([words.keys[0] != words.keys[1], (initial >= ord("0")) & (initial <= ord("9"))], dim=1)
            for_question += [same.amax(1), F.embedding(question.words, shape.to(dtype))]
            for_context += [in_question, F.embedding(context.words, shape.to(dtype))]
        return for_question, for_context

    def join(self, vectors: Tensor, words: Words) -> tuple[Tensor, Tensor]:
        """The question's and the context's vectors with their features, at one width for a shared encoder."""
        for_question, for_context = self(words, vectors.dtype)
        question, context = F.embedding(words.question.words, vectors), F.embedding(words.context.words, vectors)
        question = F.pad(question, (0, self.context_width - self.question_width))
        return torch.cat([question, *for_question], dim=2), torch.cat([context, *for_context], dim=2)
