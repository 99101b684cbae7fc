"""R-Net, in the order of its paper. Shapes: B texts, n passage words, m question words, H a direction, A attention."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_mrc.reader.embeddings import CharacterGRU, WordEmbedding, WordFeatures
from hf_mrc.reader.kernels.sharing import encode_distinct
from hf_mrc.reader.layers import BiRNN, Dropout, additive_scores, masked_softmax, padding_bias, pool, reorder, reversal
from hf_mrc.reader.modeling import NoAnswer, ReaderForQuestionAnswering, ReaderModel, Reading, Trace
from hf_mrc.reader.words import Words
from hf_mrc.rnet.configuration_rnet import RNetConfig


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


def recur(
    passage: Tensor,
    question_terms: Tensor,
    values: Tensor,
    padding: Tensor,
    v: Tensor,
    from_state: Tensor,
    from_input: Tensor,
    state_bias: Tensor,
    input_bias: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The steps of the gated attention-based recurrence, with the two directions side by side.

    TorchScript compiles this for export, so it uses plain tensors only.

    Args:
        passage: [n, 2, B, 2H + A + G], in each direction's order: uP, `WP uP` and the gate's term for uP.
            G is 4H, or 0 without a gate.
        question_terms: [2, B, m, A], `WQ uQ`.
        values: [2, B, m, 2H + G], uQ and the gate's term for it; the attention weights average both at once.
        padding: [B, m], very negative on the question's padding.
        v: [2, 1, 1, A]
        from_state: [2, H, A + 3H], `Wv` and the GRU's weights for its state.
        from_input: [2, 4H, 3H], the GRU's weights for its input.
        state_bias: [2, 1, A + 3H]
        input_bias: [2, 1, 3H]
    """
    size, attention = from_state.size(1), v.size(3)
    gate_size = values.size(3) - 2 * size
    state = torch.zeros_like(passage[0, :, :, :size])
    states: list[Tensor] = []
    weights: list[Tensor] = []
    gates: list[Tensor] = []
    # Indexing a tensor in a loop makes the backward pass quadratic, and `unbind` exports with the wrong rank.
    steps = passage.split(1)
    for step in range(passage.size(0)):
        word, from_word, word_gate = steps[step][0].split([2 * size, attention, gate_size], 2)
        from_past, past_rz, past_n = torch.baddbmm(state_bias, state, from_state).split([attention, 2 * size, size], 2)
        scores = (torch.tanh(question_terms + (from_word + from_past).unsqueeze(2)) * v).sum(3)
        weight = torch.softmax(scores + padding, 2)
        c, c_gate = (weight.unsqueeze(2) @ values).squeeze(2).split([2 * size, gate_size], 2)
        x = torch.cat([word, c], 2)
        gate = torch.sigmoid(word_gate + c_gate) if gate_size > 0 else torch.ones_like(x)
        x_rz, x_n = torch.baddbmm(input_bias, gate * x, from_input).split([2 * size, size], 2)
        reset, update = torch.sigmoid(x_rz + past_rz).split([size, size], 2)
        candidate = torch.tanh(x_n + reset * past_n)
        state = candidate + update * (state - candidate)
        states.append(state)
        weights.append(weight)
        gates.append(gate)
    return torch.stack(states), torch.stack(weights), torch.stack(gates)


class RecurrenceDirection(nn.Module):
    """The weights of one direction of the gated attention-based recurrence."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        size, attention = config.hidden_size, config.attention_size
        self.WQ, self.WP = nn.Linear(2 * size, attention, bias=False), nn.Linear(2 * size, attention, bias=False)
        self.Wv, self.v = nn.Linear(size, attention, bias=False), nn.Linear(attention, 1, bias=False)
        self.Wg = nn.Linear(4 * size, 4 * size, bias=False) if config.use_gates else None
        self.cell = nn.GRUCell(4 * size, size)

    def hoisted(self, passage: Tensor, question: Tensor) -> tuple[Tensor, ...]:
        """All that does not depend on the state, in the order of `recur`'s arguments, less the padding."""
        passage_terms, values = [passage, self.WP(passage)], question
        if self.Wg is not None:
            for_passage, for_question = self.Wg.weight.chunk(2, dim=1)
            passage_terms.append(F.linear(passage, for_passage))
            values = torch.cat([question, F.linear(question, for_question)], dim=2)
        return (
            torch.cat(passage_terms, dim=2),
            self.WQ(question),
            values,
            self.v.weight[None],
            torch.cat([self.Wv.weight, self.cell.weight_hh]).t(),
            self.cell.weight_ih.t(),
            torch.cat([torch.zeros_like(self.v.weight[0]), self.cell.bias_hh])[None],
            self.cell.bias_ih[None],
        )


class GatedAttentionRecurrence(nn.Module):
    """`vP_t = GRU(vP_{t-1}, gate([uP_t, c_t]))`, where the attention that gives `c_t` reads `vP_{t-1}`."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        self.ahead, self.back = RecurrenceDirection(config), RecurrenceDirection(config)
        self.recur: Callable[..., tuple[Tensor, Tensor, Tensor]] = recur

    def forward(self, passage: Tensor, mask: Tensor, question: Tensor, question_mask: Tensor) -> Matched:
        passage, order = passage.transpose(0, 1), reversal(mask)
        ahead, back = self.ahead.hoisted(passage, question), self.back.hoisted(reorder(passage, order), question)
        terms = [torch.stack(pair, dim=0 if place else 1) for place, pair in enumerate(zip(ahead, back, strict=True))]
        padding = padding_bias(question_mask, question)
        states, weights, gates = self.recur(*terms[:3], padding, *terms[3:])

        def in_order(steps: Tensor) -> list[Tensor]:
            return [steps[:, 0].transpose(0, 1), reorder(steps[:, 1], order).transpose(0, 1)]

        gate = None if self.ahead.Wg is None else torch.cat(in_order(gates.mean(3, keepdim=True)), dim=2)
        return Matched(torch.cat(in_order(states), dim=2), torch.stack(in_order(weights), dim=1), gate)


class GatedMatching(nn.Module):
    """Attention that reads no state, a gate on `[word, attended]`, then a BiGRU.

    With the passage as its own memory this is self-matching. In the dot-product form it also matches the question.
    """

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        state, attention = 2 * config.hidden_size, config.attention_size
        self.W1, self.W2 = nn.Linear(state, attention, bias=False), nn.Linear(state, attention, bias=False)
        self.v = nn.Linear(attention, 1, bias=False) if config.attention == "additive" else None
        self.Wg = nn.Linear(2 * state, 2 * state, bias=False) if config.use_gates else None
        self.rnn = BiRNN(nn.GRU, 2 * state, config.hidden_size)
        self.scale = attention**-0.5

    def forward(self, passage: Tensor, mask: Tensor, memory: Tensor, memory_mask: Tensor) -> Matched:
        keys, queries = self.W1(memory), self.W2(passage)
        if self.v is None:
            scores = queries.relu() @ (keys.relu() * self.scale).transpose(1, 2)
        else:
            scores = additive_scores(queries, keys, self.v.weight[0])
        weights = masked_softmax(scores, memory_mask[:, None])
        x = torch.cat([passage, weights @ memory], dim=2)
        gate = None if self.Wg is None else self.Wg(x).sigmoid()
        return Matched(self.rnn(x if gate is None else gate * x, mask), weights[:, None], gate)


class RNetModel(ReaderModel):
    """R-Net without its pointer network."""

    config_class = RNetConfig

    def __init__(self, config: RNetConfig) -> None:
        super().__init__(config)
        self.embedding = WordEmbedding(config, CharacterGRU(config) if config.use_characters else None)
        self.features = WordFeatures(config)
        self.encoder = Encoder(config, self.embedding.width + self.features.context_width)
        self.matching = GatedAttentionRecurrence(config) if config.attention == "additive" else GatedMatching(config)
        self.self_matching = GatedMatching(config) if config.use_self_matching else None
        self.extra = BiRNN(nn.GRU, 2 * config.hidden_size, config.hidden_size) if config.extra_bigru else None
        self.dropout = Dropout(config.dropout, variational=True)
        self.post_init()

    def read(self, words: Words, trace: Trace | None, tags: tuple[Tensor | None, Tensor | None]) -> Reading:
        mask, question_mask = words.context.mask, words.question.mask
        question, embedded = self.features.join(self.embedding(words), words)
        uQ = self.encoder(question, question_mask)
        if self.training or self.features.context_width:
            uP = self.encoder(embedded, mask)
        else:
            uP = encode_distinct(self.encoder, embedded, words.context)

        matched = self.matching(self.dropout(uP), mask, self.dropout(uQ), question_mask)
        hP = vP = self._follow(uP, matched.states)
        if trace:
            trace.states = {"word": embedded, "encoded": uP, "question-aware": vP}
            _record(trace, trace.to_question, "question matching", matched)
        if self.self_matching is not None:
            dropped = self.dropout(vP)
            matched = self.self_matching(dropped, mask, dropped, mask)
            hP = self._follow(vP, matched.states)
            if trace:
                trace.states["self-matched"] = hP
                _record(trace, trace.to_self, "self-matching", matched)
        if self.extra is not None:
            hP = self._follow(hP, self.extra(self.dropout(hP), mask))
            if trace:
                trace.states["extra"] = hP
        return Reading(hP, uQ)

    def _follow(self, before: Tensor, states: Tensor) -> Tensor:
        return before + states if self.config.residual else states


def _record(trace: Trace, attentions: dict[str, Tensor], name: str, matched: Matched) -> None:
    attentions[name] = matched.weights
    if matched.gate is not None:
        trace.gates[name] = matched.gate.mean(2)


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
        self.no_answer = NoAnswer(2 * config.hidden_size, 2 * config.hidden_size, config.hidden_size)
        self.post_init()

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        return self.pointer(reading.context, words.context.mask, reading.question, words.question.mask)
