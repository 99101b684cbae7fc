"""What a reader knows of each word before it reads: its vector, its spelling and how it matches the other text."""

from __future__ import annotations

from typing import Any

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
        length = spellings.size(1)
        padded = F.pad(spellings, (self.kernel_size // 2,) * 2)
        spans = torch.stack([padded[:, shift : shift + length] for shift in range(self.kernel_size)], dim=2)
        if not spellings.is_cpu:
            found = self._convolve(spans.flatten(0, 1)).view(-1, length, self.width)
            return (found * (spellings > 0)[..., None]).amax(1)
        # A CPU computes only the positions that hold a byte, which is under half. Finding them would stall a GPU.
        present = (spellings > 0).flatten()
        found = self._convolve(spans.flatten(0, 1).index_select(0, present.nonzero()[:, 0]))
        places = (present.long().cumsum(0) * present.long()).view(-1, length)
        return F.embedding(places, F.pad(found, (0, 0, 1, 0))).amax(1)

    def _convolve(self, spans: Tensor) -> Tensor:
        """[positions, kernel size] bytes to [positions, width]."""
        return self.convolution(self.dropout(self.embedding(spans).flatten(1))).relu()


class CharacterGRU(nn.Module):
    """The final states of a BiGRU over a word's bytes."""

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_BYTE_VALUES, config.char_embedding_size, padding_idx=0)
        self.rnn = BiRNN(nn.GRU, config.char_embedding_size, config.char_hidden_size)
        self.width = 2 * config.char_hidden_size

    def forward(self, spellings: Tensor) -> Tensor:
        lengths = (spellings > 0).long().sum(1).clamp(min=1)
        longest: Any = lengths.max() if spellings.is_cpu else spellings.size(1)  # asking a GPU would mean a wait
        steps = torch.arange(longest, device=spellings.device)
        states = self.rnn(self.embedding(spellings.index_select(1, steps)), steps < lengths[:, None])
        ahead, back = states.chunk(2, dim=2)
        last = (lengths - 1)[:, None, None].expand(-1, 1, self.width // 2)
        return torch.cat([ahead.gather(1, last)[:, 0], back[:, 0]], dim=1)


class Offsets(nn.Embedding):
    """What training adds to the commonest words' vectors, which have the first rows."""

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)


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
        self.replacement = nn.Embedding(config.vocab_size, config.vector_size) if config.replaced_vectors else None
        self.characters = characters
        self.unknown = nn.Embedding(2, config.vector_size, padding_idx=0) if learn_unknown else None
        self.dropout = Dropout(dropout)
        self.unknown_word_rate, self.max_word_bytes = config.unknown_word_rate, config.max_word_bytes
        joined = config.vector_size + (characters.width if characters else 0)
        self.width = config.word_projection_size or joined
        self.projection = nn.Linear(joined, self.width) if config.word_projection_size else nn.Identity()
        self.tuned = (
            Offsets(config.tuned_words + 1, self.width, padding_idx=UNKNOWN_ROW) if config.tuned_words else None
        )
        self.tuned_words = config.tuned_words

    def forward(self, words: Words) -> Tensor:
        rows = words.rows
        if self.training and self.unknown_word_rate:
            rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < self.unknown_word_rate, UNKNOWN_ROW)
        vectors = self.word_vectors(words, rows)
        if self.unknown is not None:
            vectors = vectors + 0.1 * self.unknown((rows == UNKNOWN_ROW).long())
        vectors = self.dropout(vectors)
        if self.characters is not None:
            vectors = torch.cat([vectors, self.characters(words.spellings[:, : self.max_word_bytes])], dim=1)
        vectors = self.projection(vectors)
        return vectors if self.tuned is None else vectors + self.tuned(rows * (rows <= self.tuned_words))

    def word_vectors(self, words: Words, rows: Tensor) -> Tensor:
        """The vectors in these rows, unless the caller gave vectors of their own."""
        return self.lexicon.in_rows(rows) if words.vectors is None else words.vectors * (rows == words.rows)[:, None]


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

        question_keys = words.keys[:, question.words]  # [3, batch, question]
        context_keys = words.keys[:, context.words].masked_fill(~context.mask, -1)  # padding matches nothing
        same = (question_keys[..., None] == context_keys[:, :, None]).to(dtype)  # [3, batch, question, context]
        same = same * question.mask[..., None].to(dtype)
        in_question = same.amax(2).permute(1, 2, 0)
        if self.match:
            lower = context_keys[1]
            frequency = (lower[:, :, None] == lower[:, None]).to(dtype).sum(2) / context.mask.to(dtype).sum(
                1, keepdim=True
            )
            # One number, as in the paper's 1222: 1 for a match as written, a half for one in another case.
            for_context += [frequency[..., None], in_question[..., :2].mean(2, keepdim=True)]
        if self.extra:
            is_digit = (words.initials >= ord("0")) & (words.initials <= ord("9"))
            shape = torch.stack([words.keys[0] != words.keys[1], is_digit], dim=1).to(dtype)
            for_question += [same.amax(3).permute(1, 2, 0), F.embedding(question.words, shape)]
            for_context += [in_question, F.embedding(context.words, shape)]
        return for_question, for_context

    def join(self, vectors: Tensor, words: Words) -> tuple[Tensor, Tensor]:
        """The question's and the context's vectors with their features, at one width for a shared encoder."""
        for_question, for_context = self(words, vectors.dtype)
        question, context = F.embedding(words.question.words, vectors), F.embedding(words.context.words, vectors)
        question = F.pad(question, (0, self.context_width - self.question_width))
        return torch.cat([question, *for_question], dim=2), torch.cat([context, *for_context], dim=2)
