"""Exports that are made and checked on first use, and kept in the cache."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from hf_mrc.backends.export_format import is_export
from hf_mrc.checkpoints.bundle import BUNDLED, bundled_files, is_bundled
from hf_mrc.storage import cache_entry, cache_folder, checksum, temporary_folder

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_PACKAGE = Path(__file__).parent.parent
_CODE_OF_GRAPHS = ("exporting", "reader", "fusionnet", "qanet", "rnet")
_Load = Callable[[], tuple["PreTrainedModel", "PreTrainedTokenizerBase"]]


def export_by_name(name: str, *, int8: bool) -> Path:
    if is_bundled(name):
        return bundled_export(name, int8=int8)
    from hf_mrc.checkpoints.loading import load_checkpoint

    return cached_export(*load_checkpoint(name), int8=int8)


def bundled_export(name: str, *, int8: bool) -> Path:
    """Once this is in the cache, it needs neither PyTorch nor Transformers."""
    if int8 and is_export(shipped := BUNDLED / name / "int8"):
        return shipped

    def load() -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        from hf_mrc.checkpoints.loading import load_checkpoint

        return load_checkpoint(name)

    return _entry(name, [str(checksum(file)).encode() for file in bundled_files(name)], load, int8, None)


def cached_export(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, int8: bool, cache: Path | None = None
) -> Path:
    return _entry(model.config.model_type, _contents(model, tokenizer), lambda: (model, tokenizer), int8, cache)


def _contents(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Iterator[bytes]:
    """All that decides a model's answers."""
    import torch

    from hf_mrc.backends.cutters import cutter_for

    yield f"{[type(each) for each in model.modules()]} {getattr(model, 'peft_config', '')}".encode()
    yield cutter_for(model, tokenizer).identity.encode()
    yield model.config.to_json_string().encode()
    for name, tensor in model.state_dict().items():
        if not isinstance(tensor, torch.Tensor) or tensor.is_meta or tensor.is_quantized:
            raise ValueError('An offloaded or quantised model cannot be exported. Load it plainly, or use "torch".')
        yield name.encode()
        yield tensor.detach().cpu().flatten().view(torch.uint8).numpy().tobytes()


def _entry(label: str, contents: Iterable[bytes], load: _Load, int8: bool, cache: Path | None) -> Path:
    code = [checksum(file) for folder in _CODE_OF_GRAPHS for file in sorted((_PACKAGE / folder).rglob("*.py"))]
    digest = hashlib.sha256(f"{code} {version('onnxruntime')}".encode())
    for content in contents:
        digest.update(content)
    name = f"{label}-{'int8' if int8 else 'onnx'}-{digest.hexdigest()[:16]}"
    try:
        return _sound_entry((cache or cache_folder()) / "exports" / name, load, int8)
    except OSError:
        return _sound_entry(temporary_folder() / name, load, int8)


def _sound_entry(folder: Path, load: _Load, int8: bool) -> Path:
    def make() -> None:
        from hf_mrc.exporting.export import export

        export(*load(), folder, int8=int8)

    return cache_entry(folder, make)
