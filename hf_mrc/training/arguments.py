"""The flags of `hf-mrc train`, and reading them from a recipe file and the command line."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Any, Optional

import torch
from transformers import HfArgumentParser, TrainingArguments
from transformers.utils import is_torch_xla_available

from hf_mrc.data.weights import WeightedFile
from hf_mrc.training.recipes import read_recipe, recipe_names

# ruff: noqa: UP045, RUF009
# `Optional` because the argument parser of Transformers 4.57 does not read `X | None` everywhere.
# `_flag` gives a dataclass field, not a default that instances would share.


def _flag(default: Any, text: str, **more: Any) -> Any:
    return field(default=default, metadata={"help": text, **more})


@dataclass
class ModelArguments:
    model_name_or_path: Optional[str] = _flag(None, "A bundled reader's name, a folder or a Hub id.")
    architecture: Optional[str] = _flag(None, "With no model, start a new English rnet, fusionnet or qanet.")
    reader_config: Optional[str] = _flag(None, "Config fields as JSON, for a new reader or to change a loaded one.")
    config_name: Optional[str] = _flag(None, "The config, if it is not the model's.")
    tokenizer_name: Optional[str] = _flag(None, "The tokenizer, if it is not the model's.")
    cache_dir: Optional[str] = _flag(None, "Where downloads, prepared data and the teacher's logits go.")
    model_revision: str = _flag("main", "A branch, tag or commit on the Hub.")
    token: Optional[str] = _flag(None, "A Hub token, for private models and data sets.")
    trust_remote_code: bool = _flag(False, "Run the code that a Hub model brings with it.")


@dataclass
class DataArguments:
    dataset_name: Optional[str] = _flag(None, "A data set on the Hub or in a folder.")
    dataset_config_name: Optional[str] = _flag(None, "Its configuration.")
    train_file: Optional[list[str]] = _flag(
        None, "JSON, CSV, Excel or Parquet to train on. Give several as FILE or FILE:WEIGHT."
    )
    validation_file: Optional[str] = _flag(None, "A file to evaluate on.")
    test_file: Optional[str] = _flag(None, "A file to predict.")
    holdout: float = _flag(0.0, "Keep this share of the training articles out, and evaluate on them.")
    skip_bad_rows: bool = _flag(False, "Leave out rows that cannot be used, rather than stop.")
    max_train_samples: Optional[int] = _flag(None, "Use only the first so many training questions.")
    max_eval_samples: Optional[int] = _flag(None, "Use only the first so many evaluation questions.")
    max_predict_samples: Optional[int] = _flag(None, "Use only the first so many test questions.")
    max_seq_length: Optional[int] = _flag(
        None, "The tokens in a window; 384 by default. A reader in training is evaluated at its own max_seq_len."
    )
    doc_stride: Optional[int] = _flag(None, "The tokens that neighbouring windows share; 128 where they fit.")
    pad_to_max_length: bool = _flag(False, "Pad each batch to max_seq_length rather than to its longest window.")
    overwrite_cache: bool = _flag(False, "Cut the windows again even if they are cached.")
    preprocessing_num_workers: Optional[int] = _flag(None, "The processes that cut windows.")
    version_2_with_negative: bool = _flag(False, "Allow empty answers. On by itself if the data has any.")
    null_score_diff_threshold: Optional[float] = _flag(
        None, "How far no answer must lead; by default the config's. Training saves it there."
    )
    n_best_size: int = _flag(20, "The answers a question in the n-best file.")
    max_answer_length: Optional[int] = _flag(None, "The longest answer: a reader's own limit in words, or 30 tokens.")
    encoding: Optional[str] = _flag(None, "The encoding of the files, such as cp1252. By default it is detected.")
    question_column: Optional[str] = _flag(None, "The column of the question, if it is not found.")
    context_column: Optional[str] = _flag(None, "The column of the context, if it is not found.")
    answer_column: Optional[str] = _flag(None, "The column of the answer, if it is not found.")

    def __post_init__(self) -> None:
        if isinstance(self.train_file, str | os.PathLike):  # a recipe or a program may give one file without a list
            self.train_file = [os.fspath(self.train_file)]
        _check_range(self, ["holdout"], 0, 0.9)
        sizes = ["max_seq_length", "n_best_size", "max_answer_length"]
        _check_range(self, [*sizes, "max_train_samples", "max_eval_samples", "max_predict_samples"], 1)
        _check_range(self, ["doc_stride"], 0)
        if self.holdout and self.validation_file:
            raise ValueError("--holdout and --validation_file both say what to evaluate on. Give one of them.")

    @property
    def train_files(self) -> list[WeightedFile]:
        """Each training file with its weight."""
        return [WeightedFile.parse(os.fspath(file)) for file in self.train_file or []]


@dataclass
class RecipeArguments(TrainingArguments):
    """The Trainer's arguments and ours. All of ours are off by default."""

    # Transformers 5 dropped these three. Here they work on every version.
    overwrite_output_dir: bool = _flag(False, "Start afresh in an output folder that holds a model or checkpoints.")
    warmup_ratio: float = _flag(0.0, "The share of the steps over which the learning rate rises.")
    group_by_length: bool = _flag(False, "Make batches of windows of similar length.")

    optimizer: Optional[str] = _flag(
        None, "Use this instead of --optim.", choices=["muon", "adam", "adamax", "adadelta"]
    )
    decay_ratio: float = _flag(0.0, "Hold the learning rate, then take it to zero over this last share of the steps.")
    ema_decay: float = _flag(0.0, "Evaluate and save a moving average of the weights, with this decay.")
    crop_ratio: float = _flag(0.0, "For this first share of the steps, crop each context round its answer.")
    crop_words: int = _flag(40, "The fewest words that a crop keeps.")
    negative_rate: float = _flag(0.0, "Add this many windows without the answer for each window of the data.")
    distractor_rate: float = _flag(0.0, "Join this share of the uncropped windows to another paragraph.")
    restyle_rate: float = _flag(0.0, "Retype this share of the questions as people do: lower case, no question mark.")
    capitals_rate: float = _flag(0.0, "Put this share of the windows in capitals.")
    teacher: Optional[str] = _flag(None, "A question-answering model to distil from.")
    teacher_int8: bool = _flag(False, "Quantise the teacher, which nearly halves its time on a CPU.")
    teacher_weight: float = _flag(0.7, "The teacher's share of the loss on rows that have an answer.")
    teacher_temperature: float = _flag(2.0, "Softens the teacher's and the student's distributions.")
    drop_wrong_teacher: bool = _flag(False, "Learn from the label alone where the teacher's answer misses it.")
    neighbour_rate: float = _flag(0.0, "Set this share of the uncropped windows among several others of the article.")
    format_rate: float = _flag(0.0, "Give this share of the windows headings, list items or wrapped lines.")
    table_rate: float = _flag(0.0, "Turn this share of the questions into table rows or `Name: value` lines.")

    def __post_init__(self) -> None:
        shares = ["warmup_ratio", "decay_ratio", "crop_ratio", "distractor_rate", "restyle_rate", "capitals_rate"]
        _check_range(self, [*shares, "teacher_weight", "neighbour_rate", "format_rate", "table_rate"], 0, 1)
        _check_range(self, ["ema_decay"], 0, 0.999999)
        _check_range(self, ["negative_rate", "crop_words"], 0)
        _check_range(self, ["teacher_temperature"], 0.01)
        launched = int(os.environ.get("WORLD_SIZE", "1"))
        if launched > 1 and not _has_devices_to_share():
            self.use_cpu = True  # Accelerate joins processes on CPUs only when it is told to
        super().__post_init__()
        if launched > 1 and self.world_size == 1:
            raise ValueError(
                f"{launched} processes were launched, but they did not join, so each would train alone into "
                f"{self.output_dir}. Launch them with `accelerate launch --multi_gpu` or with torchrun."
            )

    def __getstate__(self) -> dict[str, Any]:
        """Keep the Hub token out of `training_args.bin`, which is saved with the model and uploaded with it."""
        return vars(self) | {"hub_token": None}

    @property
    def is_augmented(self) -> bool:
        """Whether training windows are drawn afresh each epoch rather than read as they were cut."""
        rates = (self.crop_ratio, self.negative_rate, self.distractor_rate, self.restyle_rate, self.capitals_rate)
        return bool(
            any((*rates, self.neighbour_rate, self.format_rate, self.table_rate))
            or self.group_by_length
            or self.teacher
        )


def _has_devices_to_share() -> bool:
    """Whether there are GPUs or the like on which processes can train together. On Apple's MPS they cannot."""
    has_gpus = torch.accelerator.is_available() and not torch.backends.mps.is_available()
    return has_gpus or is_torch_xla_available()


def _check_range(arguments: object, names: list[str], low: float, high: float = float("inf")) -> None:
    for name in names:
        value = getattr(arguments, name)
        if value is not None and not (isinstance(value, int | float) and low <= value <= high):
            bounds = f"at least {low}" if high == float("inf") else f"from {low} to {high}"
            raise ValueError(f"--{name} must be {bounds}, not {value!r}.")


def parse_arguments(argv: list[str], prog: str | None = None) -> tuple[ModelArguments, DataArguments, RecipeArguments]:
    """Read flags, after a recipe's name or JSON file if that comes first. Flags override the recipe."""
    groups: Any = (ModelArguments, DataArguments, RecipeArguments)
    usage, epilog = (
        "%(prog)s [RECIPE] [--flag value ...]",
        f"RECIPE is a JSON file of flags, or {', '.join(recipe_names())}.",
    )
    parser = HfArgumentParser(groups, prog=prog, usage=usage, epilog=epilog)
    recipe = {}
    if argv and not argv[0].startswith("-"):
        recipe = read_recipe(argv[0], known=[each.name for group in groups for each in fields(group)])
        argv = argv[1:]
        if any(flag.startswith("--architecture") for flag in argv):
            recipe.pop("model_name_or_path", None)
        parser.set_defaults(**recipe)
    if parser.parse_known_args(argv)[0].holdout and "do_eval" not in recipe:
        parser.set_defaults(do_eval=True)
    model, data, training, unknown = parser.parse_args_into_dataclasses(
        argv, return_remaining_strings=True, look_for_args_file=False
    )
    if unknown:
        raise ValueError(f"There is no flag {unknown[0]}. See --help for the flags; a recipe comes before them.")
    # A recipe's config for a new reader does not suit a loaded model. Any other --reader_config is meant for it.
    is_for_a_new_reader = "model_name_or_path" not in recipe and model.reader_config == recipe.get("reader_config")
    if model.model_name_or_path and not is_for_a_new_reader:
        model.architecture = None
    return model, data, training
