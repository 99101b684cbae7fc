"""The model card of a training run."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, TrainerState, TrainingArguments

from hf_mrc.checkpoints.cards import GLOVE_CREDIT, Card
from hf_mrc.training.arguments import RecipeArguments

_STOCK_SETTINGS = ("learning_rate", "weight_decay", "seed")


def public_name(source: str) -> str:
    """A Hub id as it is, and a path without the folders round it, which are nobody else's business."""
    return Path(source).resolve().name if source and Path(source).exists() else source


def training_facts(args: RecipeArguments, state: TrainerState, sources: dict[str, str]) -> dict[str, Any]:
    minutes = max((entry.get("cpu_minutes", 0.0) for entry in state.log_history), default=0.0)
    batch = args.train_batch_size * args.world_size * args.gradient_accumulation_steps
    facts: dict[str, Any] = {name: source for name, source in sources.items() if name in ("Data", "Started from")}
    facts["Teacher"] = public_name(args.teacher) if args.teacher else "none"
    facts["Steps"] = f"{state.global_step:,} of {batch} windows"
    facts["Cost"] = f"{minutes * args.world_size:,.1f} CPU minutes" + (
        " and a GPU" if args.device.type != "cpu" else ""
    )
    stock = {each.name for each in fields(TrainingArguments)} - {"warmup_ratio", "group_by_length"}
    ours = [each.name for each in fields(args) if each.name not in stock and getattr(args, each.name) != each.default]
    named = [name for name in (*_STOCK_SETTINGS, *ours) if name not in ("teacher", "overwrite_output_dir")]
    return facts | {name: getattr(args, name) for name in named}


def run_card(model: PreTrainedModel, args: RecipeArguments, state: TrainerState, sources: dict[str, str]) -> Card:
    scored = [entry for entry in state.log_history if "eval_f1" in entry][-1:]
    results = {
        sources.get("Evaluation", "evaluation data"): {
            name: entry[f"eval_{name}"] for name in ("exact_match", "f1", "total")
        }
        for entry in scored
    }
    credit = ["The licences of the training data, and of any teacher or starting model, may bind these weights."]
    if getattr(model.config, "reads_words", False) and model.config.vocab_size == type(model.config)().vocab_size:
        credit.append(GLOVE_CREDIT)
    name = (args.hub_model_id or public_name(args.output_dir or ".")).rpartition("/")[2]
    weights = model.num_parameters(only_trainable=True)
    return Card(name, model.config, weights, training_facts(args, state, sources), results, credit=credit)
