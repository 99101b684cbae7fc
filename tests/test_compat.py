"""Each private part that `hf_mrc.compat` relies on is still there."""

import inspect

import pytest
import torch
import transformers
from accelerate.hooks import ModelHook, add_hook_to_module
from packaging.version import Version
from transformers import PretrainedConfig, PreTrainedModel, PreTrainedTokenizerFast, Trainer

from hf_mrc import compat

pytestmark = pytest.mark.integration
IS_5 = Version(transformers.__version__).major >= 5
NOT_IN_4 = {"convert_to_native_format", "should_save_on_this_rank"}


def source_of(kind):
    return "".join(inspect.getsource(each) for each in kind.__mro__ if each.__module__.startswith("transformers"))


@pytest.mark.parametrize(
    ("mixin", "base"),
    [
        (compat.KeepsItsStub, PreTrainedModel),
        (compat.KeepsItsStub, PretrainedConfig),
        (compat.KeepsItsStub, PreTrainedTokenizerFast),
        (compat.NeverReentrant, PreTrainedModel),
        (compat.AttentionsUnderAnyImplementation, PretrainedConfig),
        (compat.LoadsTokenizerFileAsItIs, PreTrainedTokenizerFast),
    ],
)
def test_what_a_mixin_overrides_exists(mixin, base):
    names = {name for name in vars(mixin) if not name.startswith("__")} - (set() if IS_5 else NOT_IN_4)
    assert names
    assert [name for name in names if not hasattr(base, name)] == []


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((Trainer, name) for name in ("_get_eval_sampler", "_save_rng_state", "_load_from_checkpoint")),
        *((Trainer, name) for name in ("_train_batch_size", "_created_lr_scheduler")),
        (PretrainedConfig, "_output_attentions"),
        (PretrainedConfig, "_attn_implementation"),
        (PreTrainedModel, "should_save_on_this_rank"),
    ],
)
def test_transformers_still_uses(kind, name):
    if name in NOT_IN_4 and not IS_5:
        pytest.skip("Transformers 4 does not need this patch")
    assert f"self.{name}" in source_of(kind)


@pytest.mark.skipif(not IS_5, reason="Transformers 4 resets a module before it loads, and needs no mark")
def test_loading_marks_what_it_loaded(tiny_folders):
    load = transformers.AutoModelForQuestionAnswering.from_pretrained
    lexicon = load(tiny_folders["qanet"], vector_size=8, ignore_mismatched_sizes=True).get_input_embeddings()
    assert compat.not_loaded([lexicon.rows, lexicon.spellings]) == []
    assert len(compat.not_loaded([torch.zeros(1)])) == 1


@pytest.mark.parametrize("kind", ["forward_hook", "forward_pre_hook", "full_backward_hook", "full_backward_pre_hook"])
def test_every_kind_of_hook_is_seen(kind):
    module = torch.nn.Linear(1, 1)
    assert not compat.has_hooks(module)
    getattr(module, f"register_{kind}")(print)
    assert compat.has_hooks(module)


def test_accelerates_hook_is_seen():
    module = add_hook_to_module(torch.nn.Linear(1, 1), ModelHook())
    assert compat.has_hooks(module)
    assert hasattr(module, "_hf_hook")
