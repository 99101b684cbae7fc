"""From the arguments of a run to its data."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import datasets
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.options import Options
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.cache_layout import TABLES
from hf_mrc.data.columns import ColumnNames
from hf_mrc.data.examples import ExampleReader, Purpose
from hf_mrc.data.weights import WeightedFile
from hf_mrc.storage import cache_folder
from hf_mrc.text.windows import Inputs, WindowCutter
from hf_mrc.training.arguments import DataArguments, ModelArguments, RecipeArguments
from hf_mrc.training.data.curriculum import Curriculum
from hf_mrc.training.data.questions import QuestionSet, evaluation_options
from hf_mrc.training.data.tables import Table, example_table, input_names, window_table, with_teacher_logits
from hf_mrc.training.summary import public_name
from hf_mrc.training.teacher import Teacher

_ANSWERS_MEASURED = 5000


@dataclass(frozen=True)
class Collator:
    """Pads a batch on the right, to its longest window or to `length`, whichever is more."""

    cutter: WindowCutter
    length: int | None = None

    def __call__(self, rows: list[Inputs]) -> dict[str, torch.Tensor]:
        length = self.length and max(self.length, *(len(row["input_ids"]) for row in rows))
        return {name: torch.from_numpy(array) for name, array in self.cutter.pad(rows, length).items()}


@dataclass(frozen=True)
class PreparedData:
    collator: Collator
    train: Curriculum | datasets.Dataset | None
    validation: QuestionSet | None
    test: QuestionSet | None
    train_questions: int
    sources: dict[str, str]
    """What to call the data and the starting model in a model card."""
    fingerprint: list[tuple[str, float]] = field(default_factory=list)
    """A hash of each training file's questions, and its weight."""
    answer_words: list[int] = field(default_factory=list)
    """The lengths of a sample of the training answers."""


class _Source(NamedTuple):
    examples: Table
    weight: float


def prepare_data(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    model_args: ModelArguments,
    args: DataArguments,
    recipe: RecipeArguments,
) -> PreparedData:
    """Read and check every file, then consult the teacher, then cut the windows."""
    cutter = cutter_for(model, tokenizer)
    length = cutter.window_length(args.max_seq_length)
    preparer = _Preparer(model_args, args, recipe, cutter, length)
    options = evaluation_options(args, model.config, cutter, is_training=recipe.do_train)
    train: list[_Source] = []
    validation = test = None
    with _writing_to(preparer.cache):
        with recipe.main_process_first(desc="reading the data"):
            if recipe.do_train or (recipe.do_eval and args.holdout):
                train = preparer.read_training_files()
            if train and args.holdout:
                train, validation = preparer.hold_out(train)
            elif recipe.do_eval:
                validation = preparer.read("validation", args.validation_file, "score")[0]
            if recipe.do_predict:
                test = preparer.read("test", args.test_file, "predict")[0]

        train = [_Source(each.head(args.max_train_samples), weight) for each, weight in train if recipe.do_train]
        teacher = preparer.consult_teacher(train) if train and recipe.teacher else None
        with recipe.main_process_first(desc="cutting windows"):
            return PreparedData(
                Collator(cutter, length if args.pad_to_max_length else None),
                preparer.training_set(train, teacher) if train else None,
                preparer.question_set(validation.head(args.max_eval_samples), options) if validation else None,
                preparer.question_set(test.head(args.max_predict_samples), options) if test else None,
                sum(len(each.examples.rows) for each in train),
                preparer.names(),
                preparer.fingerprint,
                [length for each in train for length in _answer_words(each.examples, cutter)],
            )


@dataclass
class _Preparer:
    model_args: ModelArguments
    args: DataArguments
    recipe: RecipeArguments
    cutter: WindowCutter
    length: int
    """The tokens in a training window."""
    fingerprint: list[tuple[str, float]] = field(default_factory=list)
    file_names: list[str] = field(default_factory=list)
    held_out: str = ""

    @property
    def cache(self) -> Path:
        return Path(self.model_args.cache_dir) / "hf_mrc" if self.model_args.cache_dir else cache_folder()

    @cached_property
    def dataset(self) -> Any:
        name, hub = self.args.dataset_name or "", self.model_args
        if (Path(name) / "dataset_dict.json").is_file():
            return datasets.load_from_disk(name)
        return datasets.load_dataset(name, self.args.dataset_config_name, cache_dir=hub.cache_dir, token=hub.token)

    def names(self) -> dict[str, str]:
        args, start = self.args, self.model_args.model_name_or_path
        names = {
            "Data": ", ".join(self.file_names) or public_name(args.dataset_name or ""),
            "Evaluation": self.held_out or public_name(args.validation_file or args.dataset_name or ""),
            "Started from": public_name(start or ""),
        }
        return {label: name for label, name in names.items() if name}

    def read(self, split: str, file: str | None, purpose: Purpose) -> tuple[Table, str]:
        args = self.args
        if not file and args.dataset_name is None:
            raise ValueError(f"There is no {split} data. Give --{split}_file FILE, or --dataset_name NAME.")
        if not file and split not in self.dataset:
            raise ValueError(f"{args.dataset_name} has no {split} split. Give --{split}_file FILE.")
        reader = ExampleReader(
            file or self.dataset[split],
            purpose,
            skip_bad_rows=args.skip_bad_rows,
            encoding=args.encoding,
            columns=ColumnNames(args.question_column, args.context_column, args.answer_column),
            name=f"{args.dataset_name}, {split}",
        )
        TABLES.make_private(self.cache)
        return example_table(reader, self.cache / TABLES.folder)

    def read_training_files(self) -> list[_Source]:
        sources = []
        for path, weight in self.args.train_files or [WeightedFile("", 1.0)]:
            examples, content = self.read("train", path, "distil" if self.recipe.teacher else "train")
            sources.append(_Source(examples, weight))
            self.fingerprint.append((content, weight))
            if path:
                self.file_names.append(_file_name(path, weight, examples))
        return sources

    def hold_out(self, sources: list[_Source]) -> tuple[list[_Source], Table]:
        """Choose a share of the first file's articles, or contexts where it has no titles, whatever the seed.

        They are held out of every file.
        """
        for column, kind in (("title", "articles"), ("context", "contexts")):
            groups = np.unique(_hashes(sources[0].examples, column))
            if len(groups) > 1:
                self.held_out = f"{kind} held out of training"
                break
        else:
            raise ValueError("--holdout needs at least two different contexts. Give a --validation_file instead.")
        chosen = groups[: min(max(1, round(self.args.holdout * len(groups))), len(groups) - 1)]
        kept, held = [], []
        for examples, weight in sources:
            is_held = np.isin(_hashes(examples, column), chosen)
            kept += [_Source(examples.select(np.flatnonzero(~is_held)), weight)] if not is_held.all() else []
            held += [examples.select(np.flatnonzero(is_held))] if is_held.any() else []
        # People's labels are the measure, where there are any.
        return kept, Table.joined([each for each in held if not each.rows[0]["model_labelled"]] or held)

    def consult_teacher(self, sources: list[_Source]) -> Teacher:
        """Fill the teacher's cache. The processes of a machine share the work."""
        recipe = self.recipe
        teacher = Teacher(recipe.teacher or "", int8=recipe.teacher_int8, folder=self.cache, device=recipe.device)
        for examples, _ in sources:
            parts = min(int(os.environ.get("LOCAL_WORLD_SIZE", "1")), len(examples.rows))
            own = examples.rows.shard(parts, recipe.local_process_index % parts, keep_in_memory=True)
            batches = own.select_columns(["question", "context"]).iter(1000)
            teacher.prepare(
                (pair for each in batches for pair in zip(each["question"], each["context"], strict=True)), len(own)
            )
        if recipe.world_size > 1:
            torch.distributed.barrier()
        return teacher

    def training_set(self, sources: list[_Source], teacher: Teacher | None) -> Curriculum | datasets.Dataset:
        if teacher:
            may_abstain = self.args.version_2_with_negative or any(_has_unanswerable(each) for each, _ in sources)
            sources = [
                _Source(with_teacher_logits(each, teacher, may_abstain=may_abstain), weight) for each, weight in sources
            ]
        windows = [(self._windows(examples, self.length, self.args.doc_stride), weight) for examples, weight in sources]
        if self.recipe.is_augmented or [weight for _, weight in sources] != [1]:
            return Curriculum(windows, self.cutter, self.recipe, self.length)
        return windows[0][0].select_columns([*input_names(self.cutter), "start_positions", "end_positions"])

    def question_set(self, examples: Table, options: Options) -> QuestionSet:
        windows = self._windows(examples, self.cutter.window_length(options.max_seq_len), options.doc_stride)
        return QuestionSet(examples.rows, windows, self.cutter, options)

    def _windows(self, examples: Table, length: int, stride: int | None) -> datasets.Dataset:
        args = self.args
        afresh = args.overwrite_cache and self.recipe.local_process_index == 0
        options = {"processes": args.preprocessing_num_workers, "afresh": afresh}
        return window_table(examples, self.cutter, length, stride, **options).rows


@contextmanager
def _writing_to(cache: Path) -> Iterator[None]:
    """Says which folder is at fault where an error names a file deep inside the cache, or none."""
    try:
        yield
    except OSError as error:
        is_elsewhere = (
            error.filename and not cache.is_relative_to(error.filename) and cache not in Path(error.filename).parents
        )
        if is_elsewhere or not error.errno:
            raise
        raise OSError(
            f"The cache {cache} cannot be written ({os.strerror(error.errno)}). Choose another place with --cache_dir."
        ) from None


def _file_name(path: str, weight: float, examples: Table) -> str:
    notes = ["model-labelled"] if examples.rows[0]["model_labelled"] else []
    if weight != 1:
        notes.append(f"weight {weight:g}")
    return public_name(path) + (f" ({', '.join(notes)})" if notes else "")


def _column(examples: Table, name: str) -> list[Any]:
    return list(examples.rows.select_columns([name])[:][name])


def _hashes(examples: Table, column: str) -> NDArray[np.str_]:
    return np.array([hashlib.sha256(text.encode()).hexdigest()[:16] for text in _column(examples, column)])


def _has_unanswerable(examples: Table) -> bool:
    pairs = zip(_column(examples, "labelled"), _column(examples, "start"), strict=True)
    return any(labelled and start < 0 for labelled, start in pairs)


def _answer_words(examples: Table, cutter: WindowCutter) -> list[int]:
    step = max(1, len(examples.rows) // _ANSWERS_MEASURED)
    sample = examples.rows.select_columns(["answers"])[::step]["answers"]
    return [int(cutter.tokenize(answers[0]).begins_word.sum()) for answers in sample if answers]
