"""The stock Trainer, taught to score spans and to follow a recipe."""

from __future__ import annotations

import json
import math
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, SequentialSampler
from transformers import PreTrainedModel, Trainer, TrainerState, get_scheduler, get_wsd_schedule
from transformers.trainer_utils import TrainOutput

from hf_mrc import compat
from hf_mrc.storage import move_files, write_text
from hf_mrc.training.arguments import RecipeArguments
from hf_mrc.training.averaging import MovingAverageCallback
from hf_mrc.training.checkpoints import STATE, remove_old_run
from hf_mrc.training.data.curriculum import Curriculum
from hf_mrc.training.data.questions import QuestionSet
from hf_mrc.training.distillation import TEACHER_INPUTS, distillation_loss
from hf_mrc.training.identity import IDENTITY_FILE, Identity
from hf_mrc.training.muon import Muon
from hf_mrc.training.summary import run_card


class QuestionAnsweringTrainer(compat.TrainerHooks, Trainer):
    """Takes `RecipeArguments` and the data sets of `prepare_data`, and its `sources` for the model card.

    Each evaluation reports exact match and F1, and writes its predictions to the output folder. Each log entry has
    `cpu_minutes`: this process's time in training so far, across resumes and without evaluations.
    """

    args: RecipeArguments

    def __init__(
        self,
        model: PreTrainedModel,
        args: RecipeArguments,
        *,
        sources: dict[str, str] | None = None,
        identity: Identity | None = None,
        **kwargs: Any,
    ) -> None:
        self.sources, self.identity, self.model_config = sources or {}, identity or {}, model.config
        if "compute_metrics" not in kwargs:
            args.batch_eval_metrics = False  # an answer is chosen from all of its question's windows
        args.remove_unused_columns = args.eval_do_concat_batches = False
        if args.ddp_broadcast_buffers is None and getattr(model.config, "reads_words", False):
            args.ddp_broadcast_buffers = False  # a reader's buffers are large and never change
        if args.device.type == "cpu":
            args.dataloader_pin_memory = False
        if args.save_on_each_node:
            compat.save_on_every_node(model)
        super().__init__(model, args, **kwargs)
        self.model_accepts_loss_kwargs = False
        self._average = MovingAverageCallback(args.ema_decay) if args.ema_decay else None
        for callback in (self._average, self.train_dataset):
            if isinstance(callback, MovingAverageCallback | Curriculum):
                self.add_callback(callback)
        self._clock_start: float | None = None

    def train(self, resume_from_checkpoint: str | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        minutes = 0.0
        if resume_from_checkpoint:
            if (record := Path(resume_from_checkpoint) / IDENTITY_FILE).exists():
                self.identity = json.loads(record.read_bytes()) | self.identity
            state = TrainerState.load_from_json(str(Path(resume_from_checkpoint) / STATE))
            minutes = max((entry.get("cpu_minutes", 0.0) for entry in state.log_history), default=0.0)
            if state.global_step >= max(state.max_steps, self._planned_steps()):  # the Trainer would take one more step
                self.state = state
                best = self.args.load_best_model_at_end and state.best_model_checkpoint
                compat.load_checkpoint_weights(self, best or resume_from_checkpoint)
                return TrainOutput(state.global_step, math.nan, {"cpu_minutes": minutes})
        elif self.args.overwrite_output_dir and self.args.should_save:
            remove_old_run(Path(self.args.output_dir or "."))
        if self._average:
            self._average.resume_from = Path(resume_from_checkpoint) if resume_from_checkpoint else None
        self._clock_start = time.process_time() - 60 * minutes
        try:
            return super().train(resume_from_checkpoint, **kwargs)
        finally:
            self._clock_start = None

    def _planned_steps(self) -> int:
        steps_an_epoch = math.ceil(len(self.get_train_dataloader()) / self.args.gradient_accumulation_steps)
        return (
            self.args.max_steps if self.args.max_steps > 0 else math.ceil(self.args.num_train_epochs * steps_an_epoch)
        )

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Curriculum):
            return super().get_train_dataloader()
        batch_size = compat.current_batch_size(self)
        self.train_dataset.batch_size = batch_size * self.args.world_size
        loader = DataLoader(
            self.train_dataset,
            batch_size=batch_size,
            collate_fn=self.data_collator,
            num_workers=self.args.dataloader_num_workers,
            pin_memory=self.args.dataloader_pin_memory,
        )
        return self.accelerator.prepare(loader)

    def evaluation_sampler(self, dataset: Any) -> SequentialSampler | None:
        """Logits are matched to windows by their order, which the Trainer's grouping by length would shuffle."""
        return SequentialSampler(dataset) if isinstance(dataset, QuestionSet) else None

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        recipe, model = self.args, self.model
        if self.optimizer is None and recipe.optimizer and model is not None:
            common: dict[str, Any] = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay}
            common["eps"], betas = recipe.adam_epsilon, (recipe.adam_beta1, recipe.adam_beta2)
            if recipe.optimizer == "muon":
                dtype = torch.bfloat16 if recipe.bf16 else torch.float32
                self.optimizer = Muon(model, betas=betas, dtype=dtype, **common)
            elif recipe.optimizer == "adadelta":
                self.optimizer = torch.optim.Adadelta(model.parameters(), rho=0.95, **common)
            else:  # for these two, weight decay is the papers' L2 penalty
                kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.Adamax
                self.optimizer = kind(model.parameters(), betas=betas, **common)
        return super().create_optimizer(*args, **kwargs)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        recipe, steps = self.args, num_training_steps
        if self.lr_scheduler is None and (recipe.decay_ratio or recipe.warmup_ratio):
            optimizer = optimizer or self.optimizer
            warmup = recipe.get_warmup_steps(steps) or math.ceil(recipe.warmup_ratio * steps)
            if recipe.decay_ratio:
                decay = min(round(recipe.decay_ratio * steps), steps - warmup)
                self.lr_scheduler = get_wsd_schedule(optimizer, warmup, decay, steps, decay_type="linear")
            else:
                options: Any = recipe.lr_scheduler_kwargs
                self.lr_scheduler = get_scheduler(recipe.lr_scheduler_type, optimizer, warmup, steps, options)
            compat.mark_scheduler_as_the_trainers_own(self)
        return super().create_scheduler(steps, optimizer)

    def compute_loss(  # type: ignore[override]
        self, model: torch.nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **kwargs: Any
    ) -> Any:
        if "teacher_share" not in inputs:
            return super().compute_loss(model, inputs, return_outputs)
        targets = (*TEACHER_INPUTS, "start_positions", "end_positions")
        outputs = model(**{name: value for name, value in inputs.items() if name not in targets})
        loss = distillation_loss(outputs, inputs, self.args.teacher_temperature)
        return (loss, outputs) if return_outputs else loss

    def training_step(self, *args: Any, **kwargs: Any) -> Tensor:
        loss = super().training_step(*args, **kwargs)
        if not self.accelerator.reduce(loss.detach()).isfinite():  # summed, so that every process stops
            raise self._diverged("The loss is")
        return loss

    def evaluation_loop(self, dataloader: Any, description: str, *args: Any, **kwargs: Any) -> Any:
        questions, started = dataloader.dataset, time.process_time()
        if not isinstance(questions, QuestionSet):
            return super().evaluation_loop(dataloader, description, *args, **kwargs)
        kwargs["prediction_loss_only"] = False
        output: Any = super().evaluation_loop(dataloader, description, *args, **kwargs)
        logits = [pair for batch in output.predictions for pair in zip(*batch[:2], strict=True)]
        predictions = questions.decode(logits, self.accelerator.unwrap_model(self.model))
        prefix = kwargs.get("metric_key_prefix", "eval")
        output.metrics.update({f"{prefix}_{name}": value for name, value in predictions.metrics.items()})
        if self.args.should_save:
            folder = Path(self.args.output_dir or ".")
            # Predictions quote the user's text, and the Trainer uploads all that does not start with an underscore.
            predictions.save(folder / "_predictions" if self.args.push_to_hub else folder, prefix)
        if self._clock_start is not None:
            self._clock_start += time.process_time() - started
        return output

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if self._clock_start is not None:
            logs["cpu_minutes"] = round((time.process_time() - self._clock_start) / 60, 2)
        super().log(logs, *args, **kwargs)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if not all(weight.isfinite().all() for weight in self.accelerator.unwrap_model(self.model).parameters()):
            raise self._diverged("The weights are")
        folder = Path(output_dir or self.args.output_dir or ".")
        if _internal_call and output_dir:  # a checkpoint, which counts only once its state has been written
            if self._average and self.args.should_save:
                self._average.save(folder)
            if self.identity and self.args.should_save:
                write_text(folder / IDENTITY_FILE, json.dumps(self.identity, indent=2) + "\n")
            super().save_model(output_dir, _internal_call=True)
            return
        temporary = folder / "_saving"
        super().save_model(str(temporary), _internal_call=True)
        if self.args.should_save:
            move_files(temporary, folder)
            temporary.rmdir()

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.is_world_process_zero():
            card = run_card(self.accelerator.unwrap_model(self.model), self.args, self.state, self.sources)
            write_text(Path(self.args.output_dir or ".") / "README.md", str(card))

    def after_saving_random_state(self) -> None:
        self.accelerator.wait_for_everyone()  # the file that marks a checkpoint as complete must come after everyone's

    def _diverged(self, what: str) -> FloatingPointError:
        return FloatingPointError(
            f"{what} not finite after step {self.state.global_step}, so training has stopped. The checkpoints that "
            "were saved are valid. Lower --learning_rate, or turn off --fp16."
        )
