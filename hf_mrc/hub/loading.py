"""Loading a model by bundled name, folder or Hub id, with errors that say what to do."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoTokenizer

from hf_mrc.answering.onnx_reader import is_export
from hf_mrc.hub.architectures import register_auto_classes
from hf_mrc.hub.bundle import bundled_names, resolve_model
from hf_mrc.text.layout import NewerFormatError


def load_checkpoint(name: str | os.PathLike[str]) -> tuple[Any, Any]:
    """A model that has all its weights, and its tokenizer. No code that comes with a checkpoint is run."""
    register_auto_classes()
    source = resolve_model(os.fspath(name))
    local = Path(source).exists()
    if is_export(source):
        raise ValueError(f"{name} is an ONNX export, and this needs the checkpoint that it was made from.")
    if local and not (Path(source) / "config.json").is_file():
        raise ValueError(f"{name} is not a checkpoint, which is a folder with a config.json. Check the path.")
    config = None
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        model, report = AutoModelForQuestionAnswering.from_pretrained(
            source, config=config, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except NewerFormatError as error:
        raise NewerFormatError(f"{name}: {error}") from None
    except Exception as error:  # safetensors and tokenizers raise plain exceptions
        if not local and config is None:
            raise ValueError(
                f"{name} is not a bundled reader ({', '.join(bundled_names())}), a folder, or a model that can be "
                "fetched from the Hub. Check the name."
            ) from error
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise ValueError(f"{name} is damaged or incomplete ({reason}). Copy or save the checkpoint again.") from error
    if missing := sorted(report["missing_keys"]):
        raise ValueError(
            f"{name} lacks {len(missing)} of a question-answering model's weights, such as {missing[0]}. "
            "Use a checkpoint that was trained for question answering."
        )
    return model, tokenizer
