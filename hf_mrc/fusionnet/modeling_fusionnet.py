"""FusionNet, in the order of its paper. Shapes: B texts, n context words, m question words."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.fusionnet.configuration_fusionnet import FusionNetConfig
from hf_mrc.fusionnet.cove import CoVe
from hf_mrc.reader.embeddings import CharacterConvolution, WordEmbedding, WordFeatures
from hf_mrc.reader.layers import BiRNN, Dropout, additive_scores, masked_softmax, pool
from hf_mrc.reader.modeling import NoAnswer, ReaderForQuestionAnswering, ReaderModel, Reading, Trace
from hf_mrc.reader.words import Text, Words
from hf_mrc.text.tags import NER_TAGS, POS_TAGS


class FullyAwareAttention(nn.Module):
    """Attention weights from the histories of two texts' words, for several levels that each have their own U and D.

    The paper's score is `relu(U x) . D relu(U y)`. The others are those of its comparison.
    """

    def __init__(self, config: FusionNetConfig, history_size: int, levels: int = 1) -> None:
        super().__init__()
        self.function, self.levels, self.size = config.score_function, levels, config.attention_size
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

    def forward(self, history: Tensor, other: Tensor, other_mask: Tensor) -> Tensor:
        """[B, n, history] and [B, m, history] to weights [B, levels, n, m]."""
        x = self.U(self.dropout(history))
        y = x if other is history and self.V is None else (self.V or self.U)(self.dropout(other))
        if self.function.endswith("relu"):
            x, y = x.relu(), y.relu()
        if "symmetric" in self.function:
            y = y * self.D
        elif "scaled" in self.function:
            y = y * self.size**-0.5
        x, y = (side.view(side.size(0), -1, self.levels, self.size).transpose(1, 2) for side in (x, y))
        if self.function == "additive":
            vectors = self.D.view(self.levels, self.size)
            scores = torch.stack([additive_scores(x[:, i], y[:, i], vectors[i]) for i in range(self.levels)], dim=1)
        else:
            scores = x @ y.transpose(2, 3)
        return masked_softmax(scores, other_mask[:, None, None])


class WordLevelFusion(nn.Module):
    """Attention weights `relu(W g_c) . relu(W g_q)` between word vectors."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.W = nn.Linear(size, size, bias=False)

    def forward(self, vectors: Tensor, words: Words) -> Tensor:
        """The distinct words' vectors to weights [B, n, m]."""
        projected = self.W(self.dropout(vectors)).relu()
        context, question = F.embedding(words.context.words, projected), F.embedding(words.question.words, projected)
        return masked_softmax(context @ question.transpose(1, 2), words.question.mask[:, None])


class BiLSTM(BiRNN):
    """A BiLSTM over the joined inputs, after dropout."""

    def __init__(self, config: FusionNetConfig, input_size: int) -> None:
        super().__init__(nn.LSTM, input_size, config.hidden_size)
        self.dropout = Dropout(config.dropout, variational=True)

    def read(self, inputs: list[Tensor], text: Text) -> Tensor:
        return self(self.dropout(torch.cat(inputs, dim=2)), text.mask)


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

        self.word_fusion = WordLevelFusion(vector, config.dropout) if multi_level else None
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

    def read(self, words: Words, trace: Trace | None, tags: tuple[Tensor | None, Tensor | None]) -> Reading:
        context, question = words.context, words.question
        vectors = self.embedding(words)
        c_word, q_word = self._word_inputs(vectors, words, context), self._word_inputs(vectors, words, question)
        q_features, c_features = self.features(words, vectors.dtype)
        c_input = [*c_word, *self._tag_inputs(tags, context), *c_features]
        if self.word_fusion is not None:
            word_weights = self.word_fusion(vectors, words)
            c_input.append(word_weights @ q_word[0])
            if trace:
                trace.to_question["word level"] = word_weights[:, None]

        # Reading, and question understanding
        c_low = self.context_low.read(c_input, context)
        c_high = self.context_high.read([c_low], context)
        q_low = self.question_low.read([*q_word, *q_features], question)
        q_high = self.question_high.read([q_low], question)
        q_understanding = self.question_understanding.read([q_low, q_high], question)

        # Fully-aware multi-level fusion: weights [B, levels, n, m] average values [B, levels, m, state]
        if self.config.fusion == "high_level":
            weights = self.fusion(c_high, q_high, question.mask)
        else:
            histories = torch.cat([*c_word, c_low, c_high], dim=2), torch.cat([*q_word, q_low, q_high], dim=2)
            weights = self.fusion(*histories, question.mask)
        values = [q_high] if self.fused_levels == 1 else [q_low, q_high, q_understanding]
        fused = (weights @ torch.stack(values, dim=1)).unbind(1)
        v = self.fused_context.read([c_low, c_high, *fused], context)
        if trace:
            names = ["low level", "high level", "understanding level"] if self.fusion.levels == 3 else ["fusion"]
            trace.to_question |= dict(zip(names, weights.split(1, dim=1), strict=True))

        # Self-boosted fusion: weights [B, 1, n, n]
        understood = [v]
        if self.self_fusion is not None:
            ordinary = self.config.self_fusion == "ordinary"
            history = v if ordinary else torch.cat([*c_word, c_low, c_high, *fused, v], dim=2)
            weights = self.self_fusion(history, history, context.mask)
            understood.append(weights[:, 0] @ v)
            if trace:
                trace.to_self["self-boosted fusion"] = weights
        u = self.context_understanding.read(understood, context)
        if trace:
            trace.states = {"word": c_word[0], "low": c_low, "high": c_high, "fused": v, "understanding": u}
        return Reading(u, q_understanding)

    def _word_inputs(self, vectors: Tensor, words: Words, text: Text) -> list[Tensor]:
        inputs = [F.embedding(text.words, vectors)]
        if self.cove is not None:
            inputs.append(self.cove(F.embedding(text.words, self.embedding.lexicon(words.rows)), text.mask))
        return inputs

    def _tag_inputs(self, tags: tuple[Tensor | None, Tensor | None], context: Text) -> list[Tensor]:
        inputs = []
        for name, embedding, ids in zip(("pos_tag_ids", "ner_tag_ids"), (self.pos, self.ner), tags, strict=True):
            if embedding is not None:
                if ids is None:
                    raise ValueError(
                        f"This FusionNet reads tags, but got no {name}. Use hf_mrc.QuestionAnsweringPipeline or "
                        "examples/run_qa.py, which add them with spaCy."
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
        start = (self.dropout(u) @ (self.dropout(q) @ self.Ws.weight)[..., None])[..., 0]
        state = self.cell(self.dropout(pool(masked_softmax(start, mask), u)), q)
        return start, (self.dropout(u) @ (self.dropout(state) @ self.We.weight)[..., None])[..., 0]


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
