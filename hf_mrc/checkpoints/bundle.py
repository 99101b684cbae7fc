"""The vocabulary and the trained readers that ship inside the package.

bundled/english/   tokenizer.json and lexicon.safetensors, stored once for all English readers
bundled/NAME/      config.json, tokenizer_config.json, README.md and weights.safetensors in half precision;
                   and the two files above, if the reader has a vocabulary of its own
"""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer

from hf_mrc.cache_layout import PRETRAINED
from hf_mrc.storage import in_cache, leftover_of, write_bytes
from hf_mrc.stub import STUB, STUB_MODULE
from hf_mrc.vocabulary.building import Vocabulary
from hf_mrc.vocabulary.english import ENGLISH, english_tables

BUNDLED = Path(__file__).parent.parent / "bundled"
DEFAULT_READER, CHINESE_READER = "fusionnet", "fusionnet-zh"
LEXICON_PREFIX = "reader.embedding.lexicon."
_COPIED = ("config.json", "tokenizer_config.json", "README.md")
# The name of an unpacked folder has a hash of its files, in this order.
_UNPACKED = (*_COPIED, "tokenizer.json", "model.safetensors", f"{STUB_MODULE}.py")


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob("*/weights.safetensors"))


def pretrained(name: str) -> str:
    """The folder of a bundled reader, as an ordinary checkpoint for any `from_pretrained` or `pipeline(model=...)`.

    Nothing is downloaded. The folder is put together in the cache on first use, or in a temporary place if the cache
    cannot be written.
    """
    if name not in bundled_names():
        raise ValueError(f"There is no bundled reader {name!r}. Choose one of {', '.join(bundled_names())}.")
    files = _checkpoint_files(BUNDLED / name)
    label = f"{name}-{_digest(files[file] for file in _UNPACKED)}"
    return str(in_cache(lambda root: _unpack(files, root / PRETRAINED.folder, label)))


def is_as_unpacked(folder: Path) -> bool:
    """Whether a folder that `pretrained` made, in any release, holds just what it did then."""
    label = re.fullmatch(PRETRAINED.pattern, folder.name)
    try:
        names = {path.name for path in folder.iterdir() if leftover_of(path) not in _UNPACKED}
        digest = _digest((folder / name).read_bytes() for name in _UNPACKED)
    except OSError:
        return False
    return label is not None and label["digest"] == digest and names == set(_UNPACKED)


def resolve_model(name: str) -> str:
    """The folder of a bundled name; anything else as it is."""
    return pretrained(name) if is_bundled(name) else name


def is_bundled(name: str) -> bool:
    """A checkpoint of the same name in the working directory comes first."""
    return name in bundled_names() and not any(Path(name).glob("*.json"))


def bundled_files(name: str) -> list[Path]:
    """The files that decide a bundled reader's answers."""
    source = BUNDLED / name
    words = _words_of(source)
    return [
        source / "config.json",
        source / "weights.safetensors",
        words / "tokenizer.json",
        words / "lexicon.safetensors",
    ]


def english_vocabulary() -> Vocabulary:
    tokenizer = Tokenizer.from_file(str(ENGLISH / "tokenizer.json"))
    return Vocabulary(tokenizer, english_tables())


def save_vocabulary(vocabulary: Vocabulary, folder: Path) -> None:
    vocabulary.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_bytes(folder / "lexicon.safetensors", save(vocabulary.tables))


def _words_of(source: Path) -> Path:
    return source if (source / "tokenizer.json").exists() else ENGLISH


def _checkpoint_files(source: Path) -> dict[str, bytes]:
    words = _words_of(source)
    tensors = {name: weight.astype(np.float32) for name, weight in load_file(source / "weights.safetensors").items()}
    tensors |= {LEXICON_PREFIX + name: table for name, table in load_file(words / "lexicon.safetensors").items()}
    return {name: (source / name).read_bytes() for name in _COPIED} | {
        "tokenizer.json": (words / "tokenizer.json").read_bytes(),
        "model.safetensors": save(tensors, metadata={"format": "pt"}),
        f"{STUB_MODULE}.py": STUB.encode(),
    }


def _digest(contents: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:12]


def _unpack(files: dict[str, bytes], parent: Path, label: str) -> Path:
    """Processes that race write the same bytes. A folder that someone has changed is left alone for a new one."""
    candidates = (parent / (f"{label}-{number}" if number else label) for number in itertools.count())
    folder = next(
        candidate
        for candidate in candidates
        if all(not (path := candidate / name).exists() or path.read_bytes() == data for name, data in files.items())
    )
    for name, data in files.items():
        if not (folder / name).exists():
            write_bytes(folder / name, data)
    return folder
