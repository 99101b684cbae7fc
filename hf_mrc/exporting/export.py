"""Exporting a model with its tokenizer."""

from __future__ import annotations

import os

import onnx
from tokenizers import Tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.engine import DEFAULT_ANSWER_LEN
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.backends.export_format import MODEL_FILE, TOKENIZER_FILE, ExportSettings
from hf_mrc.exporting.quantizing import quantize
from hf_mrc.exporting.rows import loop_over_rows
from hf_mrc.exporting.tracing import trace
from hf_mrc.exporting.verifying import verify
from hf_mrc.storage import new_folder
from hf_mrc.text.windows import WindowCutter

SLOW_FUSIONS = ["SkipLayerNormFusion"]  # its kernel is several times slower than the two that it replaces


def export(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: str | os.PathLike[str], *, int8: bool = False
) -> None:
    """Write a model into a new folder as ONNX. If the result does not answer as the model does, write nothing."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError(
            f'{type(tokenizer).__name__} runs only in Python, so it cannot be exported. Use the "torch" backend.'
        )
    cutter = cutter_for(model.eval(), tokenizer)
    is_reader = cutter.whole_words
    with new_folder(folder) as temporary:

        def save_and_verify(graph: onnx.ModelProto, *, is_quantized: bool) -> None:
            onnx.save(loop_over_rows(graph) if is_reader else graph, temporary / MODEL_FILE)
            settings = settings_for(model, cutter, int8=is_quantized)
            settings.write(temporary)
            verify(temporary, model, cutter)

        graph = trace(model, cutter)
        save_and_verify(graph, is_quantized=False)
        if int8:
            save_and_verify(quantize(graph, by_channel=not is_reader), is_quantized=True)
        _plain_tokenizer(tokenizer).save(str(temporary / TOKENIZER_FILE), pretty=False)


def settings_for(model: PreTrainedModel, cutter: WindowCutter, *, int8: bool) -> ExportSettings:
    config, is_reader = model.config, cutter.whole_words
    answers = {
        "max_answer_len": getattr(config, "max_answer_len", DEFAULT_ANSWER_LEN),
        "null_score_diff_threshold": getattr(config, "null_score_diff_threshold", 0.0),
    }
    if is_reader:
        answers["max_seq_len"] = config.max_seq_len
    return ExportSettings(
        model_type=config.model_type,
        int8=int8,
        windows=cutter.settings,
        answers=answers,
        row_by_row=is_reader,
        disabled_optimizers=SLOW_FUSIONS,
    )


def _plain_tokenizer(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    """Copy the tokenizer, without the padding and truncation that its last call may have left on."""
    plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    plain.no_padding()
    plain.no_truncation()
    return plain
