"""The Transformers side of a reader: arguments, outputs, the no-answer logit and the loss.

An architecture implements two methods on words, `ReaderModel.read` and `ReaderForQuestionAnswering.point`.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput, QuestionAnsweringModelOutput

from hf_mrc import compat
from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.reader.embeddings import WordEmbedding
from hf_mrc.reader.kernels.devices import fetch
from hf_mrc.reader.lexicon import Lexicon
from hf_mrc.reader.no_answer import NoAnswer as NoAnswer
from hf_mrc.reader.no_answer import Reading as Reading
from hf_mrc.reader.tracing import Trace as Trace
from hf_mrc.reader.words import Descriptions, Words, WordTokens, describe_distinct, describe_each, group_words

MASKED_LOGIT = -1e4
"""The logit of a token that cannot start or end an answer. It is finite in half precision too."""
Tags = tuple[Tensor | None, Tensor | None]
"""Each token's part of speech and entity type, for a model that reads them."""


class ReaderPreTrainedModel(compat.KeepsItsStub, compat.NeverReentrant, PreTrainedModel):
    base_model_prefix = "reader"
    supports_gradient_checkpointing = True
    _supports_sdpa = True  # a reader picks its own kernels, whichever is asked for
    _no_split_modules = ["WordEmbedding", "BiRNN", "BiLSTM", "Sublayer", "GatedAttentionRecurrence"]  # noqa: RUF012
    config: Any

    def __init__(self, config: ReaderConfig) -> None:
        config.check()
        super().__init__(config)

    def get_input_embeddings(self) -> nn.Module:
        """The module from token ids to word vectors, [batch, tokens, width]."""
        embedding: Any = self.base_model.embedding
        return embedding.lexicon if embedding.replacement is None else embedding.replacement

    def set_input_embeddings(self, value: nn.Module) -> None:
        """Take word vectors from an `nn.Embedding` with a row for each token id. Spellings stay as they are."""
        embedding: Any = self.base_model.embedding
        if isinstance(value, Lexicon):
            embedding.lexicon, embedding.replacement = value, None
        else:
            embedding.replacement = value
        self.config.replaced_vectors = embedding.replacement is not None

    def resize_token_embeddings(self, new_num_tokens: int | None = None, *args: Any, **kwargs: Any) -> Any:
        if new_num_tokens not in (None, self.config.vocab_size):
            raise ValueError(
                "A reader's vocabulary cannot be resized, because each id also stands for a spelling. It needs no new "
                "ids, since it spells out any word. For other words, use `hf-mrc init --vectors ... --start-from`."
            )
        return self.get_input_embeddings()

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

    def read(self, words: Words, trace: Trace | None, tags: Tags) -> Reading:
        raise NotImplementedError

    def encode_words(self, words: Words) -> Tensor:
        """[distinct, width]: all that depends on a word alone. An export holds this ready for the commonest words."""
        return self.embedding(words)

    def group(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        token_type_ids: Tensor | None,
        inputs_embeds: Tensor | None = None,
    ) -> Words:
        """Regroup ids as words. The CPU does this, so that a forward pass waits for a GPU only once, for the ids."""
        ids = input_ids
        if input_ids is not None and not input_ids.is_cpu:
            ids, attention_mask, token_type_ids = fetch(input_ids, attention_mask, token_type_ids)
        ids = _checked_ids(ids, self.config.vocab_size)
        lexicon, embeddings = self.embedding.lexicon, self.get_input_embeddings()
        # Looking each distinct word up once is faster, but whoever watches or replaces the embeddings expects a call.
        if inputs_embeds is None and (embeddings is not lexicon or compat.has_hooks(lexicon)):
            inputs_embeds = embeddings(input_ids)
        with compat.tables_at_hand(lexicon):
            words = group_words(
                partial(self.describe, token_vectors=inputs_embeds), ids, attention_mask, token_type_ids
            )
            return words if lexicon.rows.is_cpu else words.to(lexicon.rows.device)

    def describe(self, words: WordTokens, token_vectors: Tensor | None) -> Descriptions:
        if token_vectors is None:
            return describe_distinct(self.embedding.lexicon, words)
        return describe_each(self.embedding.lexicon, words, token_vectors)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        pos_tag_ids: Tensor | None = None,
        ner_tag_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
        inputs_embeds: Tensor | None = None,
    ) -> BaseModelOutput | tuple[Any, ...]:
        """States are [batch, tokens, width]: a context word's on each of its tokens, and zeros elsewhere.

        Attentions are between words: context to question, then question to context, then context to itself.
        `inputs_embeds` stands in for the word vectors. It needs `input_ids` too, which say how words are spelled.
        """
        attentions, hidden_states = self._wanted(output_attentions, output_hidden_states)
        words = self.group(input_ids, attention_mask, token_type_ids, inputs_embeds)
        trace = Trace() if attentions or hidden_states else None
        reading = self.read(words, trace, (pos_tag_ids, ner_tag_ids))
        self.embedding.lexicon.refuse_training_on_placeholders(reading.context)
        inner = _inner_outputs(trace, attentions, hidden_states)
        output: Any = BaseModelOutput
        return self._shaped(output(last_hidden_state=words.spread(reading.context), **inner), return_dict)


class ReaderForQuestionAnswering(ReaderPreTrainedModel):
    """Points at the first and last word of the answer."""

    reader: ReaderModel
    no_answer: NoAnswer

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        """The start and end logits, [batch, context words]. Those on padding are ignored."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        pos_tag_ids: Tensor | None = None,
        ner_tag_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
        inputs_embeds: Tensor | None = None,
    ) -> QuestionAnsweringModelOutput | tuple[Any, ...]:
        """Logits are [batch, tokens]: a word's start is on its first token, its end on its last, "no answer" on [CLS].

        A label on any token of a context word means that word. One elsewhere in the input means "no answer", and
        one outside the input is ignored.
        """
        attentions, hidden_states = self._wanted(output_attentions, output_hidden_states)
        words = self.reader.group(input_ids, attention_mask, token_type_ids, inputs_embeds)
        trace = Trace() if attentions or hidden_states else None
        reading = self.reader.read(words, trace, (pos_tag_ids, ner_tag_ids))
        self.reader.embedding.lexicon.refuse_training_on_placeholders(reading.context)
        start, end = self.point(reading, words)
        null = self.no_answer(reading, words, start, end)
        start_logits = _token_logits(start, null[:, :1], words.begins_word, words)
        end_logits = _token_logits(end, null[:, 1:], words.ends_word, words)

        loss = None
        if start_positions is not None and end_positions is not None:
            start_loss = _loss(start_logits, start_positions, words.begins_word, words)
            loss = (start_loss + _loss(end_logits, end_positions, words.ends_word, words)) / 2
        inner = _inner_outputs(trace, attentions, hidden_states)
        output: Any = QuestionAnsweringModelOutput
        return self._shaped(output(loss=loss, start_logits=start_logits, end_logits=end_logits, **inner), return_dict)


def _checked_ids(input_ids: Tensor | None, vocab_size: int) -> Tensor:
    if input_ids is None:
        raise ValueError(
            "A reader needs input_ids, which say where each word is and how it is spelled. Pass them beside "
            "inputs_embeds. Prompt tuning cannot work for this reason; use LoRA instead."
        )
    if getattr(torch.compiler, "is_exporting", bool)():  # from PyTorch 2.7
        raise ValueError(
            "torch.export cannot capture a reader, whose shapes depend on how many words the ids hold. "
            "Use `hf-mrc export` for ONNX, or torch.jit.trace."
        )
    if torch.jit.is_tracing():
        return input_ids
    if input_ids.dim() != 2 or not input_ids.numel():
        raise ValueError(f"input_ids must be [batch, tokens], and not empty, but is {list(input_ids.shape)}.")
    if input_ids.max() >= vocab_size:
        raise ValueError(
            f"input_ids holds {int(input_ids.max())}, but this model has {vocab_size} ids. "
            "Use the tokenizer that was saved with it."
        )
    return input_ids


def _inner_outputs(trace: Trace | None, attentions: bool, hidden_states: bool) -> dict[str, Any]:
    return {
        "hidden_states": trace.hidden_states if trace and hidden_states else None,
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
