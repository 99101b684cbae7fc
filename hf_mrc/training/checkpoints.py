"""Deciding whether a run starts afresh or resumes, without harming what is in its folder."""

from __future__ import annotations

import json
import logging
import re
import shutil
import zipfile
from pathlib import Path

from safetensors import SafetensorError, safe_open

from hf_mrc.training.arguments import RecipeArguments

STATE = "trainer_state.json"
# What a run writes under names that people use too, and what our own file of that name holds.
_WRITTEN = {"README.md": b"- hf-mrc", "config.json": b'"transformers_version"'}
_WRITTEN |= dict.fromkeys(["tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json", "merges.txt"], b"")
logger = logging.getLogger(__name__)


def choose_checkpoint(args: RecipeArguments) -> str | None:
    """The checkpoint to resume from, if any. Raises rather than let a run replace a finished model unasked."""
    folder = Path(args.output_dir or ".")
    asked = str(args.resume_from_checkpoint or "false")
    if asked.lower() not in ("true", "false"):
        if not is_complete(Path(asked)):
            raise ValueError(
                f"{asked} is not a complete checkpoint. Leave out --resume_from_checkpoint to use the last."
            )
        _refuse_to_replace(folder, is_resuming=True, is_allowed=args.overwrite_output_dir)
        return asked
    if asked.lower() == "false" and args.overwrite_output_dir:
        return None

    last = None
    for checkpoint in _checkpoints(folder):
        if is_complete(checkpoint):
            last = checkpoint
            break
        logger.warning("%s was not saved completely, so it is passed over.", checkpoint)
    has_model = any(folder.glob("*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
    finished = has_model and (last is None or (asked.lower() == "false" and (folder / STATE).exists()))
    if finished:
        raise FileExistsError(
            f"{folder} already holds a model. Choose another --output_dir, or pass --overwrite_output_dir."
        )
    _refuse_to_replace(folder, is_resuming=last is not None, is_allowed=args.overwrite_output_dir)
    return str(last) if last else None


def _refuse_to_replace(folder: Path, *, is_resuming: bool, is_allowed: bool) -> None:
    """A run that resumes may find its own files, from when it was saving for the last time."""
    for name, own_mark in _WRITTEN.items():
        path = folder / name
        if path.exists() and not is_allowed and not (is_resuming and own_mark in path.read_bytes()):
            raise FileExistsError(
                f"{path} would be replaced. Choose another --output_dir, move the file, or pass --overwrite_output_dir."
            )


def remove_old_run(folder: Path) -> None:
    """Clear what a later resume would mistake for the new run's own."""
    for checkpoint in _checkpoints(folder):
        shutil.rmtree(checkpoint)
    (folder / STATE).unlink(missing_ok=True)


def is_complete(checkpoint: Path) -> bool:
    """The Trainer writes its state last, so a checkpoint is complete if that is there and every file opens."""
    try:
        json.loads((checkpoint / STATE).read_bytes())
        for path in checkpoint.glob("*.safetensors"):
            with safe_open(path, "pt"):
                pass
    except (OSError, ValueError, SafetensorError):
        return False
    has_weights = any(checkpoint.glob("*model*.safetensors")) or any(checkpoint.glob("pytorch_model*.bin"))
    return has_weights and all(zipfile.is_zipfile(path) for path in checkpoint.glob("*.pt*"))


def _checkpoints(folder: Path) -> list[Path]:
    """Newest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: -int(path.name.split("-")[1]))
