"""Loading a model by bundled name, folder or Hub id, with errors that say what to do."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import cast

from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_mrc.backends.onnx import is_export
from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.checkpoints.bundle import bundled_names, resolve_model
from hf_mrc.format_versions import NewerFormatError


def model_and_tokenizer(
    model: object, tokenizer: PreTrainedTokenizerBase | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load whichever is given by name. A loaded model's tokenizer is looked for where the model came from."""
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = AutoTokenizer.from_pretrained(resolve_model(os.fspath(tokenizer)), trust_remote_code=False)
    if isinstance(model, str | os.PathLike):
        loaded, own_tokenizer = load_checkpoint(model)
        return loaded, own_tokenizer if tokenizer is None else tokenizer
    if not hasattr(model, "config"):
        raise ValueError(f"A model must be a bundled name, a folder, a Hub id or a loaded model, not {model!r:.60}.")
    loaded = cast(PreTrainedModel, model)  # or what PEFT or `torch.compile` has put round one
    if tokenizer is not None:
        return loaded, tokenizer
    try:
        return loaded, AutoTokenizer.from_pretrained(loaded.config.name_or_path or None, trust_remote_code=False)
    except Exception as error:  # each kind of tokenizer fails in its own way
        raise ValueError("The model does not say where its tokenizer is. Pass tokenizer=... as well.") from error


def load_checkpoint(name: str | os.PathLike[str]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A model that has all its weights, and its tokenizer. No code that comes with a checkpoint is run."""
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
        if local and (kind := _unknown_type(Path(source))):
            raise ValueError(
                f"{name} is a {kind} model, which is none of {', '.join(ARCHITECTURES)} and unknown to Transformers. "
                "If it is your own, call hf_mrc.register_architecture first."
            ) from error
        if not local and config is None:
            raise not_found(name) from error
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise ValueError(f"{name} is damaged or incomplete ({reason}). Copy or save the checkpoint again.") from error
    if missing := sorted(report["missing_keys"]):
        raise ValueError(
            f"{name} lacks {len(missing)} of a question-answering model's weights, such as {missing[0]}. "
            "Use a checkpoint that was trained for question answering."
        )
    return model, tokenizer


def not_found(name: str | os.PathLike[str]) -> ValueError:
    return ValueError(
        f"{name} is not a bundled reader ({', '.join(bundled_names())}), a folder, or a model that can be fetched "
        "from the Hub. Check the name."
    )


def _unknown_type(folder: Path) -> str | None:
    try:
        kind = json.loads((folder / "config.json").read_bytes())["model_type"]
        return None if kind in CONFIG_MAPPING else str(kind)
    except (OSError, ValueError, KeyError, TypeError):
        return None
