"""Answers to a whole data set, kept in a folder, so that a benchmark can be stopped and need only time when run again.

They are kept by the setting, the questions, and the package's code and weights.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import hf_mrc
from hf_mrc.answering.calls import Context
from hf_mrc.storage import checksum, write_text

_QUESTIONS_A_PART = 250


def remembered_answers(
    setting: Sequence[object], load: Callable[[], Any], questions: Sequence[tuple[str, Context]], work: Path
) -> list[str]:
    """One question at a time, as latency is measured. `setting` holds the models' names and all else that matters."""
    setting = list(filter(None, setting))  # so that two benchmarks share the answers of one setting
    pipeline, answers = cache(load), []
    for first in range(0, len(questions), _QUESTIONS_A_PART):
        part = questions[first : first + _QUESTIONS_A_PART]
        path = work / f"{hashlib.sha256(repr([setting, _package(), part]).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            write_text(path, json.dumps([pipeline()(question, context)["answer"] for question, context in part]))
        answers += json.loads(path.read_bytes())
    return answers


@cache
def _package() -> list[int]:
    files = sorted(Path(hf_mrc.__file__).parent.rglob("*"))
    return [checksum(file) for file in files if file.suffix in (".py", ".json", ".safetensors", ".onnx")]
