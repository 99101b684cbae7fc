"""A whole run, from its flags to its model card. `hf-mrc train` and `examples/run_qa.py` are this."""

from __future__ import annotations

import json
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from safetensors import SafetensorError
from transformers import PretrainedConfig, set_seed

from hf_mrc import limits
from hf_mrc.messages import one_line
from hf_mrc.training.arguments import DataArguments, ModelArguments, RecipeArguments, parse_arguments
from hf_mrc.training.checkpoints import choose_checkpoint
from hf_mrc.training.data.preparation import PreparedData, prepare_data
from hf_mrc.training.identity import check_same_run, settings_identity
from hf_mrc.training.model import starting_model
from hf_mrc.training.process import tune_process
from hf_mrc.training.trainer import QuestionAnsweringTrainer

_ANSWERS_THAT_FIT = 0.98
_LONG_WINDOW = 512  # tokens
_DISK_IS_FULL = re.compile(
    r"No space left|quota exceeded|File too large|file write failed|unexpected pos|iostream error"
)
logger = logging.getLogger(__name__)


def run_training(argv: list[str], prog: str | None = None) -> None:
    model_args, data_args, args = parse_arguments(argv, prog)
    if not (args.do_train or args.do_eval or args.do_predict):
        raise ValueError("There is nothing to do. Name a recipe, or pass --do_train, --do_eval or --do_predict.")
    logging.basicConfig(format="%(message)s", level=logging.WARNING if args.should_log else logging.ERROR)
    if args.disable_tqdm:
        datasets.disable_progress_bars()
    checkpoint = choose_checkpoint(args) if args.do_train else None
    tune_process()
    set_seed(args.seed)

    model, tokenizer = starting_model(model_args)
    identity = settings_identity(model, model_args, data_args, args)
    was_asked_to_resume = str(args.resume_from_checkpoint or "false").lower() != "false"
    if checkpoint:
        check_same_run(Path(checkpoint), identity, may_change_length=was_asked_to_resume)
        # A recipe or a bundled reader may have changed with an upgrade, so the checkpoint says what the model is.
        model, tokenizer = starting_model(ModelArguments(checkpoint, trust_remote_code=model_args.trust_remote_code))
    data = prepare_data(model, tokenizer, model_args, data_args, args)
    identity["the training data"] = [list(each) for each in data.fingerprint]
    if checkpoint:
        check_same_run(Path(checkpoint), identity, may_change_length=was_asked_to_resume)

    if data_args.null_score_diff_threshold is not None:  # the saved model answers as it was evaluated
        model.config.null_score_diff_threshold = data_args.null_score_diff_threshold
    _fit_evaluation_batch(args, data)
    trainer = QuestionAnsweringTrainer(
        model,
        args,
        train_dataset=data.train,
        eval_dataset=data.validation,
        data_collator=data.collator,
        processing_class=tokenizer,
        sources=data.sources,
        identity=identity,
    )
    with _naming_a_full_disk(args):
        if args.do_train:
            _train(trainer, data, model_args, data_args, checkpoint)
        if data.validation and args.do_eval:
            _evaluate(
                trainer, len(data.validation.examples), compare=args.do_train and bool(model_args.model_name_or_path)
            )
        if data.test:
            metrics = trainer.predict(data.test, metric_key_prefix="predict").metrics or {}
            _report(trainer, "predict", metrics, len(data.test.examples))
        if args.do_train:
            trainer.create_model_card()
            trainer.save_state()
    if args.push_to_hub:
        trainer.push_to_hub()


def _train(
    trainer: QuestionAnsweringTrainer,
    data: PreparedData,
    model_args: ModelArguments,
    data_args: DataArguments,
    checkpoint: str | None,
) -> None:
    if checkpoint:
        logger.warning("Resuming from %s.", one_line(checkpoint))
    elif model_args.model_name_or_path:
        if data.validation and trainer.args.do_eval:
            scores = data.validation.score(trainer.model, trainer.args.eval_batch_size)
            trainer.identity["scores before"] = {name: scores.get(name) for name in ("exact_match", "f1")}
        elif not data.validation:
            logger.warning("Nothing is held out. Pass --holdout 0.2 to see whether this training helps.")
        _fit_answer_length(trainer.model_config, data.answer_words, model_args, data_args)
    _report(trainer, "train", trainer.train(checkpoint).metrics, data.train_questions)
    trainer.save_model()


def _fit_evaluation_batch(args: RecipeArguments, data: PreparedData) -> None:
    """Keep batches of long windows to the memory that the pipeline allows, since attention's grows by the square."""
    longest = max((questions.longest_window for questions in (data.validation, data.test) if questions), default=0)
    if longest > _LONG_WINDOW:
        most_rows = max(1, limits.WINDOW_TOKENS**2 // longest**2)
        args.per_device_eval_batch_size = min(args.per_device_eval_batch_size, most_rows)


def _fit_answer_length(
    config: PretrainedConfig, lengths: list[int], model_args: ModelArguments, data_args: DataArguments
) -> None:
    """Let a reader give answers as long as those that it is taught, unless the user set the limit."""
    changes = {} if model_args.architecture else json.loads(model_args.reader_config or "{}")
    if not getattr(config, "reads_words", False) or "max_answer_len" in changes:
        return
    if data_args.max_answer_length:
        config.max_answer_len = data_args.max_answer_length
    elif (
        lengths
        and (needed := math.ceil(np.quantile(lengths, _ANSWERS_THAT_FIT, method="higher"))) > config.max_answer_len
    ):
        logger.warning(
            "These answers are long, so max_answer_len rises from %d to %d words.", config.max_answer_len, needed
        )
        config.max_answer_len = needed


def _evaluate(trainer: QuestionAnsweringTrainer, questions: int, *, compare: bool) -> None:
    metrics = trainer.evaluate()
    before: Any = trainer.identity.get("scores before") if compare else None
    if before and "eval_f1" in metrics:
        metrics |= {f"eval_{name}_before": value for name, value in before.items()}
    _report(trainer, "eval", metrics, questions)
    if "eval_f1_before" in metrics and trainer.is_world_process_zero():
        verdict = "" if metrics["eval_f1"] > before["f1"] else " Training did not help; keep the model that you had."
        print(
            f"On {questions:,} held-out questions, F1 was {before['f1']:.1f} before training and is "
            f"{metrics['eval_f1']:.1f} after. Exact match was {before['exact_match']:.1f} and is "
            f"{metrics['eval_exact_match']:.1f}.{verdict}"
        )


def _report(trainer: QuestionAnsweringTrainer, split: str, metrics: dict[str, float], samples: int) -> None:
    metrics[f"{split}_samples"] = samples
    trainer.log_metrics(split, metrics)
    trainer.save_metrics(split, metrics)


@contextmanager
def _naming_a_full_disk(args: RecipeArguments) -> Iterator[None]:
    """PyTorch and safetensors report one in their own ways, without the path."""
    try:
        yield
    except (RuntimeError, SafetensorError, OSError) as error:
        if not _DISK_IS_FULL.search(str(error)):
            raise
        raise OSError(
            f"There is no space left for {args.output_dir}. Free some, then run the same command again to resume."
        ) from error
