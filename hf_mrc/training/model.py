"""The model that a run starts from."""

from __future__ import annotations

import logging
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.checkpoints.architectures import create_reader, find_architecture
from hf_mrc.checkpoints.loading import find_checkpoint, load_config, load_tokenizer, load_weights
from hf_mrc.files import json_object
from hf_mrc.training.arguments import ModelArguments

logger = logging.getLogger(__name__)


def starting_model(args: ModelArguments) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load the model and the tokenizer that the arguments name, or make a new reader if they name an architecture."""
    fields = json_object(args.reader_config or "{}", "--reader_config", example='{"dropout": 0.2}')
    if args.model_name_or_path is None:
        if args.architecture is None:
            raise ValueError(
                "Say what to train: --model_name_or_path FOLDER, or --architecture fusionnet for a new one."
            )
        return create_reader(args.architecture, **fields)
    if args.architecture:
        logger.warning(
            "Training %s as it is, rather than the recipe's new %s.", args.model_name_or_path, args.architecture
        )
        fields = {}

    hub: dict[str, Any] = {"cache_dir": args.cache_dir, "revision": args.model_revision, "token": args.token}
    hub["trust_remote_code"] = args.trust_remote_code
    source = find_checkpoint(args.model_name_or_path, needs_config=args.config_name is None)
    config = load_config(args.config_name or source, **hub)
    if fields:
        find_architecture(config.model_type, fields)
        config.update(fields)
        config.check()
    try:
        model, _ = load_weights(source, config, **hub)  # a missing head starts at random
    except ValueError as error:
        if not fields:
            raise
        raise ValueError(
            f"The weights of {args.model_name_or_path} do not load with this --reader_config. Leave out the fields "
            "that change a weight's size, or start a new reader with --architecture."
        ) from error
    return model, load_tokenizer(args.tokenizer_name or source, **hub)
