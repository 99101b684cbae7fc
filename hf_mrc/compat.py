"""Each use of a private part of Transformers, Accelerate or PyTorch, with its reason.

`tests/test_compat.py` fails when something that one of these relies on is gone.
"""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial, wraps
from typing import Any, TypeVar

import torch
import transformers
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

_Function = TypeVar("_Function", bound=Callable[..., Any])


class KeepsItsStub:
    """Stops Transformers from copying our source files into a checkpoint that was loaded through its stub."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        pass


class ClassicConfig:
    """Transformers 5 makes each config a dataclass, whose `__init__` and `__eq__` would see none of our fields."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        own = {name: inspect.getattr_static(cls, name) for name in ("__init__", "__eq__")}
        super().__init_subclass__(**kwargs)
        for name, method in own.items():
            setattr(cls, name, method)


class AttentionsUnderAnyImplementation:
    """A config refuses `output_attentions = True` once its model has chosen sdpa. A reader gives them under either."""

    _output_attentions: Any

    @property
    def output_attentions(self) -> bool:
        return self._output_attentions

    @output_attentions.setter
    def output_attentions(self, value: bool) -> None:
        if value:
            self._attn_implementation = "eager"
        self._output_attentions = value


class NeverReentrant:
    """Reentrant gradient checkpointing would lose the gradients of a layer that reads only frozen word vectors."""

    def _set_gradient_checkpointing(
        self,
        enable: bool = True,
        gradient_checkpointing_func: Callable[..., Any] = checkpoint,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        function = partial(gradient_checkpointing_func, use_reentrant=False)
        super()._set_gradient_checkpointing(enable, function, *args, **kwargs)  # type: ignore[misc]

    def enable_input_require_grads(self) -> None:
        """Only the reentrant kind needs this. Its hook would have each repeated word looked up again."""

    def disable_input_require_grads(self) -> None:
        pass


class LoadsTokenizerFileAsItIs:
    """All of our tokenizer is in `tokenizer.json`, which Transformers would otherwise read twice and rebuild."""

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """The file brings its added tokens with it. Transformers would parse it a second time to list them."""
        kwargs.setdefault("added_tokens_decoder", {})
        return super().from_pretrained(*args, **kwargs)  # type: ignore[misc]

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        """Transformers 5 would make a plain BPE of it."""
        return kwargs

    @classmethod
    def _patch_mistral_regex(cls, tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Transformers suspects any large vocabulary of being Mistral's, and warns or asks the Hub."""
        return tokenizer


class TrainerHooks:
    """Public names for the Trainer's private steps that `QuestionAnsweringTrainer` changes."""

    def evaluation_sampler(self, dataset: Any) -> Any:
        """The order of an evaluation, or None for the Trainer's own."""

    def after_saving_random_state(self) -> None:
        """Each process has now written its part of a checkpoint, and `trainer_state.json` comes next."""

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        sampler = self.evaluation_sampler(eval_dataset)
        return super()._get_eval_sampler(eval_dataset) if sampler is None else sampler  # type: ignore[misc]

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)  # type: ignore[misc]
        self.after_saving_random_state()


def current_batch_size(trainer: Any) -> int:
    """`auto_find_batch_size` lowers this, and not the one in the arguments."""
    return int(trainer._train_batch_size)


def load_checkpoint_weights(trainer: Any, checkpoint: str) -> None:
    """The Trainer has no public way to load a checkpoint without taking a step."""
    trainer._load_from_checkpoint(checkpoint)


def mark_scheduler_as_the_trainers_own(trainer: Any) -> None:
    """Otherwise a second `train()`, as after running out of memory, would go on with the spent schedule."""
    trainer._created_lr_scheduler = True


def save_on_every_node(model: nn.Module) -> None:
    """Recent Transformers saves weights on the first machine alone, whatever the Trainer asks."""
    vars(model)["should_save_on_this_rank"] = bool


def restore_task(task: str, pipeline_class: type, **registration: Any) -> None:
    """Register a task that Transformers has removed, as if it were one of its own."""
    pipelines = transformers.pipelines
    getattr(pipelines, "REMOVED_TASKS", {}).pop(task, None)  # those are refused before the registry is asked
    pipelines.PIPELINE_REGISTRY.register_pipeline(task, pipeline_class, **registration)
    delattr(pipeline_class, "_registered_impl")  # with this mark, a saved pipeline would demand `trust_remote_code`
    for module in (sys.modules["transformers"], pipelines):  # programs also import the class by name
        vars(module).setdefault(pipeline_class.__name__, pipeline_class)


def not_loaded(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Those that did not come from a checkpoint. Transformers asks a module to reset itself even if some did."""
    return [tensor for tensor in tensors if not getattr(tensor, "_is_hf_initialized", False)]


def has_hooks(module: nn.Module) -> bool:
    """Whether something watches this module's calls or, as Accelerate does, has replaced its `forward`."""
    watchers = (module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks)
    return any(watchers) or "forward" in vars(module)


def tables_at_hand(module: nn.Module) -> AbstractContextManager[object]:
    """Brings an offloaded module's own tensors into memory, as Accelerate does for the length of its `forward`."""
    if not hasattr(module, "_hf_hook"):
        return nullcontext()
    from accelerate.utils import align_module_device

    return align_module_device(module)


def loop_kept_in_traces(function: _Function) -> _Function:
    """Tracing would freeze a loop at one length. TorchScript keeps it, and is deprecated with no successor for that."""

    @cache
    def scripted() -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.jit.script(function)

    @wraps(function)
    def either(*args: Any) -> Any:
        return (scripted() if torch.jit.is_tracing() else function)(*args)

    return either  # type: ignore[return-value]
