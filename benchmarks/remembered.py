"""Answers to a whole data set, kept in a folder, so that a benchmark can be stopped and need only time when run again.

They are kept by the setting, the bundled weights and the questions. Empty the folder after a change to the code.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hf_mrc.answering.calls import Context
from hf_mrc.checkpoints.bundle import bundled_files, is_bundled
from hf_mrc.storage import checksum, write_text

_QUESTIONS_A_PART = 250


def remembered_answers(
    setting: Sequence[object], load: Callable[[], Any], questions: Sequence[tuple[str, Context]], work: Path
) -> list[str]:
    """One question at a time, as latency is measured. `setting` holds the models' names and all else that matters."""
    setting = list(filter(None, setting))  # so that two benchmarks share the answers of one setting
    weights = [
        checksum(file) for name in setting if isinstance(name, str) and is_bundled(name) for file in bundled_files(name)
    ]
    pipeline, answers = cache(load), []
    for first in range(0, len(questions), _QUESTIONS_A_PART):
        part = questions[first : first + _QUESTIONS_A_PART]
        path = work / f"{hashlib.sha256(repr([setting, weights, part]).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            write_text(path, json.dumps([pipeline()(question, context)["answer"] for question, context in part]))
        answers += json.loads(path.read_bytes())
    return answers
