"""Exports that are made and checked on first use, and kept in the cache.

exports/TYPE-BACKEND-CODE-WEIGHTS/   an export, named by hashes of the code and the model that made it
exports/link-NAME.json               which export a model's name led to, so that its weights need not be loaded again
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hf_mrc.backends.export_format import is_export
from hf_mrc.cache_layout import EXPORTS, is_long_unused
from hf_mrc.checkpoints.bundle import BUNDLED, bundled_files, is_bundled
from hf_mrc.checkpoints.code_version import code_checksum, code_version, users_code
from hf_mrc.checkpoints.fingerprint import fingerprint
from hf_mrc.storage import cache_entry, cache_folder, in_cache, is_valid_entry, remove_entry, write_text

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_EXPORT_NAME = re.compile(EXPORTS.pattern)


class Link(NamedTuple):
    """From a model's name to its export. It holds while the model's files and our code stay the same."""

    source: str
    """A folder's absolute path, or a Hub id."""
    stamp: str
    """What changes when the model does."""
    export: str
    code_checksum: str


def export_by_name(name: str, *, int8: bool) -> Path:
    """The export of a bundled name, a folder or a Hub id. Once it exists, this imports no PyTorch."""
    if int8 and is_bundled(name) and is_export(shipped := BUNDLED / name / "int8"):
        return shipped
    source = _source(name)
    exports, stamp = cache_folder() / EXPORTS.folder, _stamp(source)
    link_file = exports / f"link-{_hash([source, int8])}.json"
    link = read_link(link_file)
    if link and link.stamp == stamp and _has_current_code(link) and is_valid_entry(exports / link.export):
        return exports / link.export

    from hf_mrc.checkpoints.loading import load_checkpoint

    model, tokenizer = load_checkpoint(name)
    folder = cached_export(model, tokenizer, int8=int8)
    # A change to a user's own classes would go unnoticed, since only loading the model shows which they are.
    if stamp and stamp == _stamp(source) and folder.parent == exports and not users_code(map(type, model.modules())):
        with suppress(OSError):  # a cache that is only readable still has the export
            write_text(link_file, json.dumps(Link(source, stamp, folder.name, code_checksum())._asdict()))
            _remove_unusable(exports, keep=folder, replaced=link)
    return folder


def cached_export(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, int8: bool, cache: Path | None = None
) -> Path:
    """The export of a loaded model."""
    backend = "int8" if int8 else "onnx"
    name = f"{model.config.model_type}-{backend}-{code_version()}-{_identity(model, tokenizer)[:16]}"

    def find_or_make(root: Path) -> Path:
        folder = root / EXPORTS.folder / name

        def make() -> None:
            from hf_mrc.exporting.export import export

            export(model, tokenizer, folder, int8=int8)
            _remove_unusable(folder.parent, keep=folder)

        cache_entry(folder, make)
        with suppress(OSError):
            os.utime(folder)  # its time of last use
        return folder

    return in_cache(find_or_make, cache)


def read_links(exports: Path) -> dict[Path, Link]:
    """Each undamaged link in the folder of exports, by its file."""
    return {path: link for path in exports.glob("link-*.json") if (link := read_link(path))}


def read_link(path: Path) -> Link | None:
    """None if the file is missing or damaged."""
    try:
        link = Link(**json.loads(path.read_bytes()))
        return link if _EXPORT_NAME.fullmatch(link.export) else None
    except (OSError, ValueError, TypeError):
        return None


def _identity(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> str:
    """A hash of all that decides a model's answers."""
    import torch

    from hf_mrc.backends.cutters import cutter_for

    weights, classes = model.state_dict(), [type(module) for module in model.modules()]
    if any(not isinstance(each, torch.Tensor) or each.is_meta or each.is_quantized for each in weights.values()):
        raise ValueError('An offloaded or quantised model cannot be exported. Load it plainly, or use "torch".')
    settings = [
        classes,
        users_code(classes),
        getattr(model, "peft_config", None),
        cutter_for(model, tokenizer).identity,
        model.config.to_json_string(),
        {name: tensor.dtype for name, tensor in weights.items()},
    ]
    return fingerprint(weights.values(), repr(settings))


def _source(name: str) -> str:
    """The absolute path of a model's folder, or else its Hub id."""
    if is_bundled(name):
        return str(BUNDLED / name)
    return os.path.realpath(name) if os.path.exists(name) else name


def _stamp(source: str) -> str | None:
    """What changes when a model does: its files' sizes and times, or its commit on the Hub. None if that is unknown."""
    if not os.path.isabs(source):
        from huggingface_hub import hf_hub_download

        try:  # this asks for the newest commit, or uses the last one when offline, as `from_pretrained` does
            return Path(hf_hub_download(source, "config.json")).parent.name
        except Exception:  # loading the model will say what is wrong
            return None
    folder = Path(source)
    try:
        if (folder / "adapter_config.json").exists():  # most of its weights are somewhere else
            return None
        files = bundled_files(folder.name) if folder.parent == BUNDLED else sorted(folder.iterdir())
        states = {file.name: file.stat() for file in files if file.is_file()}
    except OSError:
        return None
    return _hash({name: (state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states.items()})


def _has_current_code(link: Link) -> bool:
    return link.code_checksum == code_checksum() or f"-{code_version()}-" in link.export


def _remove_unusable(exports: Path, keep: Path, replaced: Link | None = None) -> None:
    """Remove the exports of other code, those whose checkpoint has changed or gone, and those long unused."""
    from filelock import FileLock

    wanted, outdated = {keep.name}, {replaced.export} if replaced else set()
    for path, link in read_links(exports).items():
        if _has_current_code(link) and (not os.path.isabs(link.source) or link.stamp == _stamp(link.source)):
            wanted.add(link.export)
        else:
            outdated.add(link.export)
            path.unlink(missing_ok=True)
    code = code_version()
    for folder in EXPORTS.entries(exports.parent):
        if (parts := _EXPORT_NAME.fullmatch(folder.name)) and folder.name not in wanted:
            with suppress(OSError):  # another process may be removing it too, or hold its lock to make it
                if parts["code"] != code or folder.name in outdated or is_long_unused(folder):
                    with FileLock(f"{folder}.lock", timeout=0):
                        remove_entry(folder)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
