"""A folder of generated questions, written a part at a time so that work can stop, resume and be shared out."""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_mrc.generating.generator import Generator
from hf_mrc.generating.sources import Excerpt
from hf_mrc.storage import write_text
from hf_mrc.training.teacher import Teacher

SETTINGS_FILE = "generation.json"
_EXCERPTS_A_PART = 256


@dataclass
class Generation:
    """A part depends on nothing but the excerpts, the two models, these settings and its own number."""

    folder: Path
    excerpts: Sequence[Excerpt]
    generator: Generator
    teacher: Teacher
    teacher_name: str
    questions_an_excerpt: int
    seed: int

    def __post_init__(self) -> None:
        self.excerpts = random.Random(self.seed).sample(self.excerpts, len(self.excerpts))

    def open(self) -> None:
        """Record the settings or, where the folder has been begun, check that they are the same."""
        settings = {
            "documents": hashlib.sha256(json.dumps(self.excerpts).encode()).hexdigest()[:20],
            "--generator": self.generator.identity,
            "--teacher": self.teacher.identity,
            "--per-excerpt": self.questions_an_excerpt,
            "--seed": self.seed,
        }
        path = self.folder / SETTINGS_FILE
        if not path.exists():
            write_text(path, json.dumps(settings, indent=2) + "\n")
        begun = json.loads(path.read_bytes())
        if changed := [name for name in reversed(settings) if begun.get(name) != settings[name]]:
            raise ValueError(
                f"{self.folder} was begun with other {changed[0]}. Use the same to go on, or choose another --output."
            )

    def missing_parts(self, questions: int | None, shard: int, shards: int) -> list[int]:
        """The parts that this shard, counted from 1, has yet to write for there to be about so many questions."""
        wanted = len(self.excerpts)
        if questions is not None:
            wanted = min(wanted, -(-questions // self.questions_an_excerpt))
        numbers = range(shard - 1, -(-wanted // _EXCERPTS_A_PART), shards)
        return [number for number in numbers if not self._path(number).exists()]

    def write_part(self, number: int) -> int:
        """Ask, have the teacher answer, and give the number of questions. The teacher's logits stay in its cache."""
        excerpts = self.excerpts[number * _EXCERPTS_A_PART : (number + 1) * _EXCERPTS_A_PART]
        seed = random.Random(f"{self.seed} {number}").getrandbits(31)
        written = self.generator.write([each.text for each in excerpts], self.questions_an_excerpt, seed)
        asked = [(question, each) for each, questions in zip(excerpts, written, strict=True) for question in questions]
        lines = []
        taught = self.teacher.logits([(question, each.text) for question, each in asked])
        for place, ((question, excerpt), logits) in enumerate(zip(asked, taught, strict=True)):
            span = logits.answer(may_abstain=True)
            row = {"id": f"{number}-{place}", "title": excerpt.title, "question": question, "context": excerpt.text}
            answers = [{"text": excerpt.text[slice(*span)], "answer_start": span[0]}] if span else []
            lines.append(json.dumps({**row, "answers": answers, "labelled_by": self.teacher_name}) + "\n")
        write_text(self._path(number), "".join(lines))
        return len(lines)

    def _path(self, number: int) -> Path:
        return self.folder / f"part-{number:05}.jsonl"
