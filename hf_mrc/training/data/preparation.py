"""From the arguments of a run to its data."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import load_dataset, load_from_disk

from hf_mrc.data.examples import ExampleReader, Purpose
from hf_mrc.data.records import records_of
from hf_mrc.hub.bundle import resolve_model
from hf_mrc.storage import cache_folder
from hf_mrc.text.windows import WindowCutter
from hf_mrc.training.arguments import DataArguments, ModelArguments, RecipeArguments
from hf_mrc.training.data.curriculum import Curriculum
from hf_mrc.training.data.questions import QuestionSet
from hf_mrc.training.data.tables import Table, example_table, input_names, window_table, with_lessons
from hf_mrc.training.summary import public_name
from hf_mrc.training.teacher import Teacher


@dataclass(frozen=True)
class Collator:
    """Pads a batch on the right, to its longest window unless given a `length`."""

    cutter: WindowCutter
    length: int | None = None

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array) for name, array in self.cutter.pad(rows, self.length).items()}


@dataclass(frozen=True)
class PreparedData:
    collator: Collator
    train: Any
    validation: QuestionSet | None
    test: QuestionSet | None
    train_questions: int
    sources: dict[str, str]
    """What to call the data and the starting model in a model card."""


def prepare_data(
    model: Any, tokenizer: Any, model_args: ModelArguments, args: DataArguments, recipe: RecipeArguments
) -> PreparedData:
    """Read and check every file, then consult the teacher, then cut the windows."""
    cutter = WindowCutter.for_model(model, tokenizer)
    args.max_seq_length = cutter.window_length(args.max_seq_length)
    preparer = _Preparer(model_args, args, recipe, cutter)
    train = validation = test = None
    with recipe.main_process_first(desc="reading the data"):
        if recipe.do_train or (recipe.do_eval and args.holdout):
            train = preparer.read("train", "distil" if recipe.teacher else "train")
        if train and args.holdout:
            train, validation = _hold_out(train, args.holdout)
        elif recipe.do_eval:
            validation = preparer.read("validation", "score")
        if recipe.do_predict:
            test = preparer.read("test", "predict")

    train = train.head(args.max_train_samples) if train and recipe.do_train else None
    teacher = preparer.consult_teacher(train) if train and recipe.teacher else None
    with recipe.main_process_first(desc="cutting windows"):
        return PreparedData(
            Collator(cutter, args.max_seq_length if args.pad_to_max_length else None),
            preparer.training_set(train, teacher) if train else None,
            preparer.question_set(validation.head(args.max_eval_samples)) if validation else None,
            preparer.question_set(test.head(args.max_predict_samples)) if test else None,
            len(train.rows) if train else 0,
            preparer.names(),
        )


@dataclass
class _Preparer:
    model_args: ModelArguments
    args: DataArguments
    recipe: RecipeArguments
    cutter: WindowCutter

    @property
    def cache(self) -> Path:
        return Path(self.model_args.cache_dir) / "hf_mrc" if self.model_args.cache_dir else cache_folder()

    @cached_property
    def dataset(self) -> Any:
        name, hub = self.args.dataset_name or "", self.model_args
        if (Path(name) / "dataset_dict.json").is_file():
            return load_from_disk(name)
        return load_dataset(name, self.args.dataset_config_name, cache_dir=hub.cache_dir, token=hub.token)

    def names(self) -> dict[str, str]:
        args = self.args
        names = {
            "Data": args.train_file or args.dataset_name,
            "Evaluation": "articles held out of training"
            if args.holdout
            else args.validation_file or args.dataset_name,
            "Started from": self.model_args.model_name_or_path,
        }
        return {label: public_name(name) for label, name in names.items() if name}

    def read(self, split: str, purpose: Purpose) -> Table:
        source = getattr(self.args, f"{split}_file")
        if source is None:
            if self.args.dataset_name is None:
                raise ValueError(f"There is no {split} data. Give --{split}_file FILE, or --dataset_name NAME.")
            if split not in self.dataset:
                raise ValueError(f"{self.args.dataset_name} has no {split} split. Give --{split}_file FILE.")
            source = records_of(self.dataset[split], f"{self.args.dataset_name}, {split}")
        return example_table(
            ExampleReader(source, purpose, skip_bad_rows=self.args.skip_bad_rows), self.cache / "tables"
        )

    def consult_teacher(self, examples: Table) -> Teacher:
        """Fill the teacher's cache. The processes of a machine share the work."""
        recipe = self.recipe
        name = resolve_model(recipe.teacher or "")
        teacher = Teacher(name, int8=recipe.teacher_int8, folder=self.cache, device=recipe.device)
        parts = min(int(os.environ.get("LOCAL_WORLD_SIZE", "1")), len(examples.rows))
        own = examples.rows.shard(parts, recipe.local_process_index % parts, keep_in_memory=True)
        teacher.prepare(((row["question"], row["context"]) for row in own), len(own))
        if recipe.world_size > 1:
            torch.distributed.barrier()
        return teacher

    def training_set(self, examples: Table, teacher: Teacher | None) -> Any:
        if teacher:
            examples = with_lessons(examples, teacher, may_abstain=self.args.version_2_with_negative)
        windows = self._windows(examples)
        if self.recipe.draws_views:
            return Curriculum(windows, self.cutter, self.recipe, self.args.max_seq_length)
        return windows.select_columns([*input_names(self.cutter), "start_positions", "end_positions"])

    def question_set(self, examples: Table) -> QuestionSet:
        return QuestionSet(examples.rows, self._windows(examples), self.cutter, self.args)

    def _windows(self, examples: Table) -> Any:
        args = self.args
        options = {"num_proc": args.preprocessing_num_workers, "load_from_cache_file": not args.overwrite_cache}
        return window_table(examples, self.cutter, args.max_seq_length, args.doc_stride, **options).rows


def _hold_out(examples: Table, share: float) -> tuple[Table, Table]:
    """Split by article, or by context where there are no titles, the same way whatever the seed."""
    for column in ("title", "context"):
        keys = np.array([hashlib.sha256(text.encode()).hexdigest()[:16] for text in examples.rows[column]])
        if len(groups := np.unique(keys)) > 1:
            held = np.isin(keys, groups[: min(max(1, round(share * len(groups))), len(groups) - 1)])
            return examples.select(np.flatnonzero(~held)), examples.select(np.flatnonzero(held))
    raise ValueError("--holdout needs at least two different contexts. Give a --validation_file instead.")
