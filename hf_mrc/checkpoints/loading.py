"""Loading a model by bundled name, folder or Hub id, with errors that say what to do."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, cast

from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_mrc.backends.export_format import is_export
from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.checkpoints.bundle import bundled_names, resolve_model
from hf_mrc.format_versions import NewerFormatError

_NO_REMOTE_CODE = {"trust_remote_code": False}


def model_and_tokenizer(
    model: object, tokenizer: PreTrainedTokenizerBase | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load whichever is given by name. A loaded model's tokenizer is looked for where the model came from."""
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = load_tokenizer(resolve_model(os.fspath(tokenizer)))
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
    """Load a model that has all its weights, and its tokenizer. No code that comes with a checkpoint is run."""
    source = find_checkpoint(name)
    model, missing = load_weights(source, load_config(source))
    if missing:
        raise ValueError(
            f"{name} lacks {len(missing)} of a question-answering model's weights, such as {missing[0]}. "
            "Use a checkpoint that was trained for question answering."
        )
    return model, load_tokenizer(source)


def find_checkpoint(name: str | os.PathLike[str], *, needs_config: bool = True) -> str:
    """The folder or Hub id that a name stands for. A path to anything but a checkpoint is refused."""
    source = resolve_model(os.fspath(name))
    if is_export(source):
        raise ValueError(f"{name} is an ONNX export, and this needs the checkpoint that it was made from.")
    if needs_config and Path(source).exists() and not (Path(source) / "config.json").is_file():
        raise ValueError(f"{name} is not a checkpoint, which is a folder with a config.json. Check the path.")
    return source


def load_config(source: str, **hub: Any) -> PretrainedConfig:
    """Load a checkpoint's config. Here and below, `hub` holds arguments of `from_pretrained`, such as `revision`."""
    try:
        return AutoConfig.from_pretrained(source, **_NO_REMOTE_CODE | hub)
    except NewerFormatError as error:
        raise NewerFormatError(f"{source}: {error}") from None
    except Exception as error:
        if not Path(source).exists():
            raise ValueError(
                f"{source} is not a bundled reader ({', '.join(bundled_names())}), a folder, or a model that can be "
                "fetched from the Hub. Check the name."
            ) from error
        if kind := _unknown_type(Path(source)):
            raise ValueError(
                f"{source} is a {kind} model, which is none of {', '.join(ARCHITECTURES)} and unknown to Transformers. "
                "If it is your own, call hf_mrc.register_architecture first."
            ) from error
        raise _damaged(source, error) from error


def load_weights(source: str, config: PretrainedConfig, **hub: Any) -> tuple[PreTrainedModel, list[str]]:
    """Load a checkpoint as a model of this config. Also gives the names of the weights that the checkpoint lacks."""
    model, report = _from_pretrained(
        AutoModelForQuestionAnswering, source, config=config, output_loading_info=True, **hub
    )
    return model, sorted(report["missing_keys"])


def load_tokenizer(source: str, **hub: Any) -> PreTrainedTokenizerBase:
    return _from_pretrained(AutoTokenizer, source, **hub)


def _from_pretrained(auto_class: Any, source: str, **options: Any) -> Any:
    try:
        return auto_class.from_pretrained(source, **_NO_REMOTE_CODE | options)
    except NewerFormatError as error:
        raise NewerFormatError(f"{source}: {error}") from None
    except Exception as error:  # safetensors and tokenizers raise plain exceptions
        raise _damaged(source, error) from error


def _damaged(source: str, error: Exception) -> ValueError:
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
    return ValueError(f"{source} is damaged or incomplete ({reason}). Copy or save the checkpoint again.")


def _unknown_type(folder: Path) -> str | None:
    try:
        kind = json.loads((folder / "config.json").read_bytes())["model_type"]
        return None if kind in CONFIG_MAPPING else str(kind)
    except (OSError, ValueError, KeyError, TypeError):
        return None
