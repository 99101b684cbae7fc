"""The Transformers side of a reader: arguments, outputs, the no-answer logit and the loss.

An architecture implements two methods on words, `ReaderModel.read` and `ReaderForQuestionAnswering.point`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput, QuestionAnsweringModelOutput

from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.reader.embeddings import WordEmbedding
from hf_mrc.reader.layers import masked_softmax, pool
from hf_mrc.reader.words import Words, group_words
from hf_mrc.stub import KeepsItsStub

MASKED_LOGIT = -1e4
"""The logit of a token that cannot start or end an answer. It is finite in half precision too."""


class Reading(NamedTuple):
    """What a base model hands to its output layer."""

    context: Tensor
    """[batch, context words, width]"""
    question: Tensor
    """[batch, question words, width]"""
    earlier: tuple[Tensor, ...] = ()
    """Earlier states of the context, for an output layer that reads them."""


@dataclass
class Trace:
    """Where a model leaves its inner values by name, in the order in which it computes them."""

    states: dict[str, Tensor] = field(default_factory=dict)
    """[batch, context words, width]"""
    to_question: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, context words, question words], summing to 1 over the question."""
    to_context: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, question words, context words], summing to 1 over the context."""
    to_self: dict[str, Tensor] = field(default_factory=dict)
    """[batch, heads, context words, context words]"""
    gates: dict[str, Tensor] = field(default_factory=dict)
    """[batch, context words], the mean opening of a gate."""

    @property
    def attentions(self) -> tuple[Tensor, ...]:
        return (*self.to_question.values(), *self.to_context.values(), *self.to_self.values())


class ReaderPreTrainedModel(KeepsItsStub, PreTrainedModel):
    base_model_prefix = "reader"
    config: Any

    def __init__(self, config: ReaderConfig) -> None:
        config.check()
        super().__init__(config)

    def _init_weights(self, module: nn.Module) -> None:
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()

    def _wanted(self, attentions: bool | None, hidden_states: bool | None) -> tuple[bool, bool]:
        return (
            self.config.output_attentions if attentions is None else attentions,
            self.config.output_hidden_states if hidden_states is None else hidden_states,
        )

    def _shaped(self, output: Any, return_dict: bool | None) -> Any:
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()


class ReaderModel(ReaderPreTrainedModel):
    """Reads a question and a context, and gives a state for each context word."""

    embedding: WordEmbedding

    def read(self, words: Words, trace: Trace | None, tags: tuple[Tensor | None, Tensor | None]) -> Reading:
        raise NotImplementedError

    def group(self, input_ids: Tensor, attention_mask: Tensor | None, token_type_ids: Tensor | None) -> Words:
        if not torch.jit.is_tracing():
            if input_ids.dim() != 2 or not input_ids.numel():
                raise ValueError(f"input_ids must be [batch, tokens], and not empty, but is {list(input_ids.shape)}.")
            if input_ids.max() >= self.config.vocab_size:
                raise ValueError(
                    f"input_ids holds {int(input_ids.max())}, but this model has {self.config.vocab_size} ids. "
                    "Use the tokenizer that was saved with it."
                )
        return group_words(self.embedding.lexicon, input_ids, attention_mask, token_type_ids)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        pos_tag_ids: Tensor | None = None,
        ner_tag_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> BaseModelOutput | tuple[Any, ...]:
        """States are [batch, tokens, width]: a context word's on each of its tokens, and zeros elsewhere.

        Attentions are between words: context to question, then question to context, then context to itself.
        """
        attentions, hidden_states = self._wanted(output_attentions, output_hidden_states)
        words = self.group(input_ids, attention_mask, token_type_ids)
        trace = Trace() if attentions or hidden_states else None
        reading = self.read(words, trace, (pos_tag_ids, ner_tag_ids))
        inner = _inner_outputs(words, trace, attentions, hidden_states)
        output: Any = BaseModelOutput
        return self._shaped(output(last_hidden_state=words.spread(reading.context), **inner), return_dict)


class NoAnswer(nn.Module):
    """The start and end logits of "no answer", from the question and the context where the model would point."""

    def __init__(self, context_size: int, question_size: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * context_size + question_size, hidden_size)
        self.output = nn.Linear(hidden_size, 2)

    def forward(self, reading: Reading, words: Words, start: Tensor, end: Tensor) -> Tensor:
        pointed = masked_softmax(torch.stack([start, end], dim=1), words.context.mask[:, None]) @ reading.context
        present = words.question.mask.to(pointed.dtype)
        question = pool(present / present.sum(1, keepdim=True), reading.question)
        return self.output(self.hidden(torch.cat([pointed.flatten(1), question], dim=1)).relu())


class ReaderForQuestionAnswering(ReaderPreTrainedModel):
    """Points at the first and last word of the answer."""

    reader: ReaderModel
    no_answer: NoAnswer

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        """The start and end logits, [batch, context words]. Those on padding are ignored."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        pos_tag_ids: Tensor | None = None,
        ner_tag_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> QuestionAnsweringModelOutput | tuple[Any, ...]:
        """Logits are [batch, tokens]: a word's start is on its first token, its end on its last, "no answer" on [CLS].

        A label on any token of a context word means that word. One elsewhere in the input means "no answer", and
        one outside the input is ignored.
        """
        attentions, hidden_states = self._wanted(output_attentions, output_hidden_states)
        words = self.reader.group(input_ids, attention_mask, token_type_ids)
        trace = Trace() if attentions or hidden_states else None
        reading = self.reader.read(words, trace, (pos_tag_ids, ner_tag_ids))
        start, end = self.point(reading, words)
        null = self.no_answer(reading, words, start, end)
        start_logits = _token_logits(start, null[:, :1], words.begins_word, words)
        end_logits = _token_logits(end, null[:, 1:], words.ends_word, words)

        loss = None
        if start_positions is not None and end_positions is not None:
            start_loss = _loss(start_logits, start_positions, words.begins_word, words)
            loss = (start_loss + _loss(end_logits, end_positions, words.ends_word, words)) / 2
        inner = _inner_outputs(words, trace, attentions, hidden_states)
        output: Any = QuestionAnsweringModelOutput
        return self._shaped(output(loss=loss, start_logits=start_logits, end_logits=end_logits, **inner), return_dict)


def _inner_outputs(words: Words, trace: Trace | None, attentions: bool, hidden_states: bool) -> dict[str, Any]:
    return {
        "hidden_states": tuple(map(words.spread, trace.states.values())) if trace and hidden_states else None,
        "attentions": trace.attentions if trace and attentions else None,
    }


def _token_logits(logits: Tensor, null: Tensor, carries: Tensor, words: Words) -> Tensor:
    return torch.where(words.is_null, null, logits.gather(1, words.token_words).masked_fill(~carries, MASKED_LOGIT))


def _loss(logits: Tensor, positions: Tensor, carries: Tensor, words: Words) -> Tensor:
    positions = positions.reshape(-1, 1)
    counted = (positions >= 0) & (positions < logits.size(1))
    positions = positions * counted
    same_word = carries & (words.token_words == words.token_words.gather(1, positions))
    targets = torch.where(words.in_context.gather(1, positions), same_word, words.is_null).long().argmax(1)
    losses = F.cross_entropy(logits, targets, reduction="none")
    return (losses * counted[:, 0]).sum() / counted.sum().clamp(min=1)
