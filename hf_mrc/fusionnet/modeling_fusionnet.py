"""FusionNet, in the order of its paper. Shapes: B texts, n context words, m question words."""

from __future__ import annotations

from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_mrc.fusionnet.configuration_fusionnet import FusionNetConfig
from hf_mrc.fusionnet.cove import CoVe
from hf_mrc.reader.embeddings import CharacterConvolution, WordEmbedding, WordFeatures
from hf_mrc.reader.kernels.additive import additive_scores
from hf_mrc.reader.kernels.plain import bilinear
from hf_mrc.reader.layers import (
    COSINE_SCALE,
    BiRNN,
    Dropout,
    UnitLength,
    masked_softmax,
    pool,
    without_self,
)
from hf_mrc.reader.modeling import NoAnswer, ReaderForQuestionAnswering, ReaderModel, Reading, Tags, Trace
from hf_mrc.reader.tracing import Recorder
from hf_mrc.reader.words import Text, Words
from hf_mrc.text.tags import NER_TAGS, POS_TAGS

_LEVELS = ("low level", "high level", "understanding level")


class FullyAwareAttention(GradientCheckpointingLayer):
    """Attention weights from the histories of two texts' words, for several levels that each have their own U and D.

    The paper's score is `relu(U x) . D relu(U y)`. The others are those of its comparison.
    """

    def __init__(self, config: FusionNetConfig, history_size: int, levels: int = 1) -> None:
        super().__init__()
        self.function, self.levels, self.size = config.score_function, levels, config.attention_size
        cosine = config.cosine_attention and self.function != "additive"  # which has no product to scale
        self.unit_length = UnitLength() if cosine else nn.Identity()
        self.scale = COSINE_SCALE if cosine else self.size**-0.5 if "scaled" in self.function else 1.0
        self.attend_to_self = config.attend_to_self
        self.dropout = Dropout(config.dropout, variational=True)
        self.U = nn.Linear(history_size, levels * self.size, bias=False)
        self.V = None if "symmetric" in self.function else nn.Linear(history_size, levels * self.size, bias=False)
        if "symmetric" in self.function or self.function == "additive":
            self.D = nn.Parameter(torch.empty(levels * self.size))  # the diagonal, or the additive form's vector

    def reset_parameters(self) -> None:
        if self.function == "additive":
            nn.init.normal_(self.D, std=self.size**-0.5)
        elif "symmetric" in self.function:
            nn.init.ones_(self.D)

    def forward(self, history: Tensor, other: Tensor | None, other_mask: Tensor) -> Tensor:
        """[B, n, history] and [B, m, history] to weights [B, levels, n, m]. With no other, a text attends to itself."""
        x = self._side(self.U, history)
        if other is None:
            y = x if self.V is None else self._side(self.V, history)
        else:
            y = self._side(self.V or self.U, other)
        if self.function == "additive":
            vectors = self.D.view(self.levels, self.size)
            scores = torch.stack([additive_scores(x[:, i], y[:, i], vectors[i]) for i in range(self.levels)], dim=1)
        elif "symmetric" in self.function:
            scores = x @ (y * (self.scale * self.D).view(self.levels, 1, self.size)).transpose(2, 3)
        else:
            scores = x @ (y * self.scale).transpose(2, 3)
        if other is None and not self.attend_to_self:
            scores = without_self(scores)
        return masked_softmax(scores, other_mask[:, None, None])

    def _side(self, projection: nn.Module, history: Tensor) -> Tensor:
        """[B, levels, words, k]"""
        side = projection(self.dropout(history))
        if self.function.endswith("relu"):
            side = side.relu()
        return self.unit_length(side.view(side.size(0), -1, self.levels, self.size)).transpose(1, 2)


class WordLevelFusion(nn.Module):
    """Attention weights `relu(W g_c) . relu(W g_q)` between word vectors."""

    def __init__(self, config: FusionNetConfig, size: int) -> None:
        super().__init__()
        self.dropout = Dropout(config.dropout)
        self.unit_length = UnitLength() if config.cosine_attention else nn.Identity()
        self.scale = COSINE_SCALE if config.cosine_attention else 1.0
        self.W = nn.Linear(size, size, bias=False)

    def forward(self, vectors: Tensor, words: Words) -> Tensor:
        """The distinct words' vectors to weights [B, 1, n, m]."""
        projected = self.unit_length(self.W(self.dropout(vectors)).relu())
        context, question = F.embedding(words.context.words, projected), F.embedding(words.question.words, projected)
        return masked_softmax(context @ (question * self.scale).transpose(1, 2), words.question.mask[:, None])[:, None]


class BiLSTM(BiRNN):
    """A BiLSTM after dropout."""

    def __init__(self, config: FusionNetConfig, input_size: int) -> None:
        super().__init__(nn.LSTM, input_size, config.hidden_size)
        self.dropout = Dropout(config.dropout, variational=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return super().forward(self.dropout(x), mask)


def join(*parts: Tensor) -> Tensor:
    """The paper's `[a; b]`, for each word."""
    return torch.cat(parts, dim=2)


class FusionNetModel(ReaderModel):
    """FusionNet without its output layer."""

    config_class = FusionNetConfig

    def __init__(self, config: FusionNetConfig) -> None:
        super().__init__(config)
        characters = CharacterConvolution(config, 3, 0.0) if config.use_characters else None
        self.embedding = WordEmbedding(config, characters)
        self.features = WordFeatures(config)
        self.cove = CoVe() if config.use_cove else None
        self.pos = nn.Embedding(len(POS_TAGS) + 1, config.pos_embedding_size) if config.use_pos else None
        self.ner = nn.Embedding(len(NER_TAGS) + 1, config.ner_embedding_size) if config.use_ner else None

        vector, state = self.embedding.width, 2 * config.hidden_size
        word = vector + CoVe.width * config.use_cove
        tags = config.pos_embedding_size * config.use_pos + config.ner_embedding_size * config.use_ner
        history = word + 2 * state
        multi_level = config.fusion == "fully_aware_multi_level"
        self.fused_levels = 1 if config.fusion.endswith("high_level") else 3

        self.word_fusion = WordLevelFusion(config, vector) if multi_level else None
        self.context_low = BiLSTM(config, word + tags + self.features.context_width + vector * multi_level)
        self.context_high = BiLSTM(config, state)
        self.question_low = BiLSTM(config, word + self.features.question_width)
        self.question_high = BiLSTM(config, state)
        self.question_understanding = BiLSTM(config, 2 * state)

        scored = state if config.fusion == "high_level" else history
        self.fusion = FullyAwareAttention(config, scored, levels=3 if multi_level else 1)
        self.fused_context = BiLSTM(config, (2 + self.fused_levels) * state)

        scored = state if config.self_fusion == "ordinary" else history + (self.fused_levels + 1) * state
        self.self_fusion = None if config.self_fusion == "none" else FullyAwareAttention(config, scored)
        self.context_understanding = BiLSTM(config, 2 * state if self.self_fusion else state)
        self.post_init()

    def read(self, words: Words, trace: Trace | None, tags: Tags) -> Reading:
        context, question, record = words.context, words.question, Recorder(trace, words)

        # Input vectors: GloVe, CoVe and, for the context, tags and match features
        vectors = self.encode_words(words)
        c_glove, q_glove = (
            record.state("word", F.embedding(context.words, vectors)),
            F.embedding(question.words, vectors),
        )
        c_word, q_word = [c_glove, *self._cove(words, context)], [q_glove, *self._cove(words, question)]
        q_features, c_features = self.features(words, vectors.dtype)
        c_input = [*c_word, *self._tag_inputs(tags, context), *c_features]

        # Word-level fusion
        if self.word_fusion is not None:
            weights = record.to_question("word level", self.word_fusion(vectors, words))
            c_input.append(weights[:, 0] @ q_glove)

        # Reading
        c_low = record.state("low", self.context_low(join(*c_input), context.mask))
        c_high = record.state("high", self.context_high(c_low, context.mask))
        q_low = self.question_low(join(*q_word, *q_features), question.mask)
        q_high = self.question_high(q_low, question.mask)

        # Question understanding
        q_understanding = self.question_understanding(join(q_low, q_high), question.mask)

        # Fully-aware multi-level fusion
        if self.config.fusion == "high_level":
            weights = self.fusion(c_high, q_high, question.mask)
        else:
            weights = self.fusion(join(*c_word, c_low, c_high), join(*q_word, q_low, q_high), question.mask)
        names = _LEVELS if self.fusion.levels == 3 else ["fusion"]
        by_level = [record.to_question(name, weights[:, i : i + 1]) for i, name in enumerate(names)]
        values = [q_high] if self.fused_levels == 1 else [q_low, q_high, q_understanding]
        fused = [level[:, 0] @ value for level, value in zip(cycle(by_level), values)]
        v = record.state("fused", self.fused_context(join(c_low, c_high, *fused), context.mask))

        # Fully-aware self-boosted fusion
        understood = [v]
        if self.self_fusion is not None:
            history = v if self.config.self_fusion == "ordinary" else join(*c_word, c_low, c_high, *fused, v)
            to_self = record.to_self("self-boosted fusion", self.self_fusion(history, None, context.mask))
            understood.append(to_self[:, 0] @ v)
        u = record.state("understanding", self.context_understanding(join(*understood), context.mask))
        return Reading(u, q_understanding)

    def _cove(self, words: Words, text: Text) -> list[Tensor]:
        if self.cove is None:
            return []
        return [self.cove(F.embedding(text.words, self.embedding.word_vectors(words, words.rows)), text.mask)]

    def _tag_inputs(self, tags: Tags, context: Text) -> list[Tensor]:
        inputs = []
        for name, embedding, ids in zip(("pos_tag_ids", "ner_tag_ids"), (self.pos, self.ner), tags, strict=True):
            if embedding is not None:
                if ids is None:
                    raise ValueError(
                        f"This FusionNet reads tags, but got no {name}. Use hf_mrc.QuestionAnsweringPipeline or "
                        "`hf-mrc train`, which add them with spaCy."
                    )
                inputs.append(embedding(ids.gather(1, context.first_tokens)))
        return inputs


class FusionNetOutput(nn.Module):
    """Start logits `q . Ws u_i` from the pooled question; a GRU cell reads the start and gives the end's query."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout, variational=True)
        self.w = nn.Linear(size, 1, bias=False)
        self.Ws, self.We = nn.Linear(size, size, bias=False), nn.Linear(size, size, bias=False)
        self.cell = nn.GRUCell(size, size)

    def forward(self, u: Tensor, mask: Tensor, question: Tensor, question_mask: Tensor) -> tuple[Tensor, Tensor]:
        q = pool(masked_softmax(self.w(self.dropout(question))[..., 0], question_mask), question)
        start = bilinear(self.dropout(u), self.Ws, self.dropout(q))
        state = self.cell(self.dropout(pool(masked_softmax(start, mask), u)), q)
        return start, bilinear(self.dropout(u), self.We, self.dropout(state))


class FusionNetForQuestionAnswering(ReaderForQuestionAnswering):
    """FusionNet with its output layer."""

    config_class = FusionNetConfig

    def __init__(self, config: FusionNetConfig) -> None:
        super().__init__(config)
        state = 2 * config.hidden_size
        self.reader = FusionNetModel(config)
        self.output = FusionNetOutput(state, config.dropout)
        self.no_answer = NoAnswer(state, state, config.hidden_size)
        self.post_init()

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        return self.output(reading.context, words.context.mask, reading.question, words.question.mask)
