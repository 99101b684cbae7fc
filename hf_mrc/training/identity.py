"""A record of a run's data, model and recipe. Each checkpoint holds it, so that no other run can resume there."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path

from transformers import PreTrainedModel, TrainingArguments

from hf_mrc.checkpoints.fingerprint import fingerprint, parameters_by_name
from hf_mrc.text.windows import DEFAULT_SEQ_LEN
from hf_mrc.training.arguments import DataArguments, ModelArguments, RecipeArguments
from hf_mrc.training.summary import public_name

IDENTITY_FILE = "run.json"
Identity = dict[str, object]
"""JSON values, each under the words that a message calls it by."""

_LENGTH = ("max_steps", "num_train_epochs")
_OF_OPTIMIZER = ("learning_rate", "weight_decay", "adam_beta1", "adam_beta2", "adam_epsilon", "max_grad_norm", "optim")
_STOCK = (*_OF_OPTIMIZER, "lr_scheduler_type", "warmup_steps", "warmup_ratio", "group_by_length", "seed", "data_seed")
_OF_DATA = ("holdout", "max_train_samples", "doc_stride", "version_2_with_negative")
_HASHED = ("the starting weights", "the training data")


def settings_identity(
    model: PreTrainedModel, model_args: ModelArguments, data: DataArguments, args: RecipeArguments
) -> Identity:
    """Record the model and the recipe. Precision, devices, logging and saving are left out, since they may change."""
    stock = {each.name for each in fields(TrainingArguments)} | {"overwrite_output_dir"}
    ours = [each.name for each in fields(args) if each.name not in stock]
    identity: Identity = {f"--{name}": getattr(args, name) for name in (*_LENGTH, *_STOCK, *ours)}
    identity |= {f"--{name}": getattr(data, name) for name in _OF_DATA}
    identity["--max_seq_length"] = data.max_seq_length or DEFAULT_SEQ_LEN
    identity["--teacher"] = args.teacher and public_name(args.teacher)
    identity["the batch size"] = args.train_batch_size * args.world_size * args.gradient_accumulation_steps
    identity["the architecture"] = model.config.model_type
    start = model_args.model_name_or_path
    if not (start and Path(start).resolve().is_relative_to(Path(args.output_dir or ".").resolve())):
        identity["--reader_config"] = json.loads(model_args.reader_config or "{}")
        encoder = parameters_by_name(model.base_model)  # without the head, which may be new and random
        identity["the starting weights"] = start and fingerprint(encoder)[:16]
    return dict(json.loads(json.dumps(identity, default=str)))


def check_same_run(checkpoint: Path, identity: Identity, *, may_change_length: bool) -> None:
    recorded = _recorded(checkpoint)
    free = [f"--{name}" for name in _LENGTH if may_change_length]
    changed = [name for name in identity if name in recorded and name not in free and recorded[name] != identity[name]]
    if not changed:
        return
    differences = [name if name in _HASHED else f"{name} ({recorded[name]}, now {identity[name]})" for name in changed]
    only_length = all(name.removeprefix("--") in _LENGTH for name in changed)
    going_on = "pass --resume_from_checkpoint true" if only_length else "give what it was started with"
    raise ValueError(
        f"{checkpoint} is of a run that differs in {', '.join(differences)}. To go on with it, {going_on}. "
        "To start afresh, choose another --output_dir or pass --overwrite_output_dir."
    )


def _recorded(checkpoint: Path) -> Identity:
    """Read a checkpoint's record. One of release 0.1 has none, and tells only its architecture."""
    if (checkpoint / IDENTITY_FILE).exists():
        return dict(json.loads((checkpoint / IDENTITY_FILE).read_bytes()))
    return {"the architecture": json.loads((checkpoint / "config.json").read_bytes()).get("model_type")}
