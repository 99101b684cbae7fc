"""The window cutter that suits a Transformers model and its tokenizer."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer
from torch import nn

from hf_mrc.text.python_tokenizer import PythonTokenizer
from hf_mrc.text.tags import Tagger
from hf_mrc.text.windows import WindowCutter

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


def find_head(model: nn.Module) -> Any:
    """The `ForQuestionAnswering` model itself, inside whatever `torch.compile` or PEFT has put round it."""
    for module in model.modules():
        kinds = [kind.__name__ for kind in type(module).__mro__]
        if "PreTrainedModel" in kinds and any("QuestionAnswering" in kind for kind in kinds):
            return module
    if "QuestionAnswering" in type(model).__name__:
        return model
    raise ValueError(
        f"{type(model).__name__} has no question-answering head. Load the model with AutoModelForQuestionAnswering."
    )


def cutter_for(model: nn.Module, tokenizer: PreTrainedTokenizerBase) -> WindowCutter:
    head = find_head(model)
    config, takes = head.config, inspect.signature(head.forward).parameters
    whole_words = getattr(config, "reads_words", False)
    limits = [size for size in (tokenizer.model_max_length, _positions(head)) if 0 < size < 10**9]
    backend = getattr(tokenizer, "backend_tokenizer", None)
    return WindowCutter(
        backend if isinstance(backend, Tokenizer) else PythonTokenizer(tokenizer),
        whole_words=whole_words,
        # Transformers has always trained models that pad on the left with the context first.
        context_first=tokenizer.padding_side == "left" and not whole_words,
        null_id=tokenizer.cls_token_id,
        pad_id=tokenizer.pad_token_id or 0,
        limit=min(limits, default=None),
        token_types="token_type_ids" in takes.keys() & tokenizer.model_input_names
        and getattr(config, "type_vocab_size", 2) > 1,
        tagger=Tagger.for_config(config),
    )


def _positions(model: PreTrainedModel) -> int:
    """How many tokens the model has positions for, or 0. RoBERTa and its kin count from after the padding id."""
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    tables = (module for name, module in model.named_modules() if name.endswith("embeddings.position_embeddings"))
    padding = getattr(next(tables, None), "padding_idx", None)
    return positions if padding is None else positions - padding - 1
