"""R-Net, in the order of its paper. Shapes: B texts, n passage words, m question words, H a direction, A attention."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_mrc.reader.embeddings import CharacterGRU, WordEmbedding, WordFeatures
from hf_mrc.reader.kernels.additive import additive_scores
from hf_mrc.reader.kernels.birnn import reverse_texts
from hf_mrc.reader.kernels.plain import matrix_of
from hf_mrc.reader.kernels.sharing import encode_distinct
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
from hf_mrc.reader.words import Words
from hf_mrc.rnet.configuration_rnet import RNetConfig
from hf_mrc.rnet.recurrence import Steps, can_run_together, run_together


class Matched(NamedTuple):
    states: Tensor
    """[B, n, 2H]"""
    weights: Tensor
    """[B, 1 or 2 directions, n, words attended to]"""
    gate: Tensor | None
    """[B, n, some], whose mean over the last dimension is the gate's."""


class Encoder(nn.Module):
    """The BiGRU layers that give uQ and uP."""

    def __init__(self, config: RNetConfig, input_size: int) -> None:
        super().__init__()
        sizes = [input_size] + [2 * config.hidden_size] * (config.num_encoder_layers - 1)
        self.layers = nn.ModuleList(BiRNN(nn.GRU, size, config.hidden_size) for size in sizes)
        self.dropout = Dropout(config.dropout, variational=True)
        self.residual = config.residual

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            states = layer(self.dropout(x), mask)
            x = x + states if self.residual and depth else states
        return x


class RecurrenceDirection(nn.Module):
    """One direction of the gated attention-based recurrence: `vP_t = GRU(vP_{t-1}, g_t * [uP_t, c_t])`."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        size, attention = config.hidden_size, config.attention_size
        self.WQ, self.WP = nn.Linear(2 * size, attention, bias=False), nn.Linear(2 * size, attention, bias=False)
        self.Wv, self.v = nn.Linear(size, attention, bias=False), nn.Linear(attention, 1, bias=False)
        self.Wg = nn.Linear(4 * size, 4 * size, bias=False) if config.use_gates else None
        self.cell = nn.GRUCell(4 * size, size)

    def forward(self, uP: Tensor, uQ: Tensor, question_mask: Tensor, attention: Tensor | None = None) -> Steps:
        """`attention`, [B, n, m], stands in for the weights that would be computed."""
        vP, keys = uP.new_zeros(len(uP), uP.size(2) // 2), self.WQ(uQ)
        steps = []
        for t, uP_t in enumerate(uP.unbind(1)):
            s = self.v(torch.tanh(keys + (self.WP(uP_t) + self.Wv(vP))[:, None]))[..., 0]
            a = masked_softmax(s, question_mask) if attention is None else attention[:, t]
            x = torch.cat([uP_t, pool(a, uQ)], dim=1)
            g = torch.ones_like(x) if self.Wg is None else torch.sigmoid(self.Wg(x))
            vP = self.cell(g * x, vP)
            steps.append((vP, a, g.mean(1, keepdim=True)))
        return Steps(*(torch.stack(values, dim=1) for values in zip(*steps, strict=True)))


class GatedAttentionRecurrence(GradientCheckpointingLayer):
    """The recurrence in both directions. `recurrence.py` has a faster form of the same, for weights that are plain."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        self.ahead, self.back = RecurrenceDirection(config), RecurrenceDirection(config)

    def forward(self, uP: Tensor, mask: Tensor, uQ: Tensor, question_mask: Tensor, watched: bool = False) -> Matched:
        backwards = reverse_texts(uP, mask)
        if can_run_together(self.ahead, self.back):
            ahead, back = run_together(self.ahead, self.back, uP, backwards, uQ, question_mask)
        else:
            ahead, back = self.ahead(uP, uQ, question_mask), self.back(backwards, uQ, question_mask)
        weights = torch.stack([ahead.weights, reverse_texts(back.weights, mask)], dim=1)
        if watched and weights.requires_grad:  # once more from the stacked weights, so that they get a gradient
            ahead = self.ahead(uP, uQ, question_mask, weights[:, 0])
            back = self.back(backwards, uQ, question_mask, reverse_texts(weights[:, 1], mask))
        states = torch.cat([ahead.states, reverse_texts(back.states, mask)], dim=2)
        gate = None if self.ahead.Wg is None else torch.cat([ahead.gate, reverse_texts(back.gate, mask)], dim=2)
        return Matched(states, weights, gate)


class GatedMatching(GradientCheckpointingLayer):
    """Attention that reads no state, a gate on `[word, attended]`, then a BiGRU.

    With the passage as its own memory this is self-matching. In the dot-product form it also matches the question.
    """

    def __init__(self, config: RNetConfig, *, is_self_matching: bool = False) -> None:
        super().__init__()
        state, attention = 2 * config.hidden_size, config.attention_size
        self.W1, self.W2 = nn.Linear(state, attention, bias=False), nn.Linear(state, attention, bias=False)
        self.v = nn.Linear(attention, 1, bias=False) if config.attention == "additive" else None
        self.Wg = nn.Linear(2 * state, 2 * state, bias=False) if config.use_gates else None
        self.rnn = BiRNN(nn.GRU, 2 * state, config.hidden_size)
        self.unit_length = UnitLength() if config.cosine_attention else nn.Identity()
        self.scale = COSINE_SCALE if config.cosine_attention else attention**-0.5
        self.skips_self = is_self_matching and not config.attend_to_self

    def forward(
        self, passage: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor, watched: bool = False
    ) -> Matched:
        s = self._scores(self.W2(passage), self.W1(memory))
        if self.skips_self:
            s = without_self(s)
        a = masked_softmax(s, memory_mask[:, None])[:, None]
        x = torch.cat([passage, a[:, 0] @ memory], dim=2)
        g = None if self.Wg is None else torch.sigmoid(self.Wg(x))
        return Matched(self.rnn(x if g is None else g * x, mask), a, g)

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        if self.v is not None:  # v . tanh(W1 memory_j + W2 passage_t)
            return additive_scores(queries, keys, matrix_of(self.v, keys)[0])
        return self.unit_length(queries.relu()) @ (self.unit_length(keys.relu()) * self.scale).transpose(1, 2)


class RNetModel(ReaderModel):
    """R-Net without its pointer network."""

    config_class = RNetConfig

    def __init__(self, config: RNetConfig) -> None:
        super().__init__(config)
        self.embedding = WordEmbedding(config, CharacterGRU(config) if config.use_characters else None)
        self.features = WordFeatures(config)
        width = self.embedding.width + self.features.context_width
        self.encoder = Encoder(config, width)
        self.question_encoder = None if config.shared_encoder else Encoder(config, width)
        self.matching = GatedAttentionRecurrence(config) if config.attention == "additive" else GatedMatching(config)
        self.self_matching = GatedMatching(config, is_self_matching=True) if config.use_self_matching else None
        self.extra = BiRNN(nn.GRU, 2 * config.hidden_size, config.hidden_size) if config.extra_bigru else None
        self.dropout = Dropout(config.dropout, variational=True)
        self.post_init()

    def read(self, words: Words, trace: Trace | None, tags: Tags) -> Reading:
        mask, question_mask, record = words.context.mask, words.question.mask, Recorder(trace, words)

        # Question and passage encoder
        question, passage = self.features.join(self.encode_words(words), words)
        uQ = (self.question_encoder or self.encoder)(question, question_mask)
        if self.training or self.features.context_width or record:
            uP = record.state("encoded", self.encoder(record.state("word", passage), mask))
        else:
            uP = encode_distinct(self.encoder, passage, words.context)

        # Gated attention-based recurrent network
        matched = self.matching(self.dropout(uP), mask, self.dropout(uQ), question_mask, bool(record))
        record.to_question("question matching", matched.weights)
        record.gate("question matching", matched.gate)
        hP = vP = record.state("question-aware", self._follow(uP, matched.states))

        # Self-matching attention
        if self.self_matching is not None:
            dropped = self.dropout(vP)
            matched = self.self_matching(dropped, mask, dropped, mask)
            record.to_self("self-matching", matched.weights)
            record.gate("self-matching", matched.gate)
            hP = record.state("self-matched", self._follow(vP, matched.states))
        if self.extra is not None:
            hP = record.state("extra", self._follow(hP, self.extra(self.dropout(hP), mask)))
        return Reading(hP, uQ)

    def _follow(self, before: Tensor, states: Tensor) -> Tensor:
        return before + states if self.config.residual else states


class PointerNetwork(nn.Module):
    """Logits `v . tanh(Wh hP_j + Wa state)`. The first state pools the question; a GRU cell gives the second."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        state, attention = 2 * config.hidden_size, config.attention_size
        self.Wu = nn.Linear(state, attention)  # its bias is the paper's `Wr V`, a product of two learned constants
        self.Wh, self.Wa = nn.Linear(state, attention, bias=False), nn.Linear(state, attention, bias=False)
        self.v_question, self.v = nn.Linear(attention, 1, bias=False), nn.Linear(attention, 1, bias=False)
        self.cell = nn.GRUCell(state, state)
        self.dropout = Dropout(config.dropout, variational=True)

    def forward(self, hP: Tensor, mask: Tensor, uQ: Tensor, question_mask: Tensor) -> tuple[Tensor, Tensor]:
        state = pool(masked_softmax(self.v_question(self.Wu(self.dropout(uQ)).tanh())[..., 0], question_mask), uQ)
        keys = self.Wh(self.dropout(hP))
        start = self.v((keys + self.Wa(state)[:, None]).tanh())[..., 0]
        state = self.cell(pool(masked_softmax(start, mask), hP), state)
        return start, self.v((keys + self.Wa(state)[:, None]).tanh())[..., 0]


class RNetForQuestionAnswering(ReaderForQuestionAnswering):
    """R-Net with its pointer network."""

    config_class = RNetConfig

    def __init__(self, config: RNetConfig) -> None:
        super().__init__(config)
        self.reader = RNetModel(config)
        self.pointer = PointerNetwork(config)
        state = 2 * config.hidden_size
        self.no_answer = NoAnswer(state, state, config.hidden_size)
        self.post_init()

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        return self.pointer(reading.context, words.context.mask, reading.question, words.question.mask)
