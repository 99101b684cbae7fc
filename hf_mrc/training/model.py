"""The model that a run starts from."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from hf_mrc.checkpoints.architectures import create_reader, find_architecture
from hf_mrc.checkpoints.bundle import resolve_model
from hf_mrc.checkpoints.loading import not_found
from hf_mrc.files import json_object
from hf_mrc.training.arguments import ModelArguments

logger = logging.getLogger(__name__)


def load_model(args: ModelArguments) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model and the tokenizer that the arguments name, or a new reader if they name an architecture alone."""
    fields = json_object(args.reader_config or "{}", "--reader_config", example='{"dropout": 0.2}')
    if args.model_name_or_path is None:
        if args.architecture is None:
            raise ValueError(
                "Say what to train: --model_name_or_path FOLDER, or --architecture fusionnet for a new one."
            )
        return create_reader(args.architecture, **fields)

    name = resolve_model(args.model_name_or_path)
    hub: dict[str, Any] = {"cache_dir": args.cache_dir, "revision": args.model_revision, "token": args.token}
    hub["trust_remote_code"] = args.trust_remote_code
    source = args.config_name or name
    try:
        config = AutoConfig.from_pretrained(source, **hub)
    except OSError as error:
        if Path(source).exists():
            raise
        raise not_found(source) from error
    if args.architecture:
        logger.warning(
            "Training %s as it is, rather than the recipe's new %s.", args.model_name_or_path, args.architecture
        )
    elif fields:
        find_architecture(config.model_type, fields)
        config.update(fields)
    model = AutoModelForQuestionAnswering.from_pretrained(name, config=config, **hub)
    return model, AutoTokenizer.from_pretrained(args.tokenizer_name or name, **hub)
