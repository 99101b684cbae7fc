"""A teacher's logits for one question, and the cache that keeps them on disk."""

from __future__ import annotations

import hashlib
import json
import logging
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

POINT = np.dtype([("character", "<i4"), ("logit", "<f4")])
Points = NDArray[np.void]
"""An array of `POINT`, highest logit first."""
Pair = tuple[str, str]
CACHE_VERSION = 2
_HEADER = struct.Struct("<fiiii")  # the null logit, the span, whether it abstains, and the number of starts
_T = TypeVar("_T")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TeacherLogits:
    """The teacher's likeliest first and last characters of the answer, which suit a student with any tokenizer."""

    starts: Points
    ends: Points
    null_logit: float
    """The sum of the start and end logits for "no answer"."""
    span: tuple[int, int]
    """The characters of the best span, as the pipeline decodes it. It is empty only if the context has no word."""
    abstains: bool
    """Whether "no answer" is likelier than that span."""

    def answer(self, *, may_abstain: bool) -> tuple[int, int] | None:
        """The start and end of the teacher's own answer, or None for "no answer"."""
        start, end = self.span
        return None if start == end or (may_abstain and self.abstains) else self.span


class LogitCache:
    """One SQLite file, which processes may share. A damaged row counts as missing, and a damaged file as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, pairs: Sequence[Pair]) -> list[TeacherLogits | None]:
        query = "SELECT content, checksum FROM logits WHERE key = ?"
        keys = list(map(_key, pairs))
        rows = self._use(lambda database: [database.execute(query, [key]).fetchone() for key in keys])
        return [_unpack(row[0]) if row and _is_valid(key, *row) else None for key, row in zip(keys, rows, strict=True)]

    def write(self, entries: Iterable[tuple[Pair, TeacherLogits]]) -> None:
        packed = [(_key(pair), _pack(logits)) for pair, logits in entries]
        rows = [(key, content, zlib.crc32(key + content)) for key, content in packed]
        self._use(lambda database: database.executemany("INSERT OR REPLACE INTO logits VALUES (?, ?, ?)", rows))

    def _use(self, action: Callable[[sqlite3.Connection], _T], *, may_heal: bool = True) -> _T:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(0o600)  # SQLite gives its journal the same permissions
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS logits (key BLOB PRIMARY KEY, content, checksum)")
                return action(database)
        except sqlite3.DatabaseError as error:
            is_the_disk = any(
                cause in str(error) for cause in ("is full", "I/O", "readonly", "unable to open", "locked")
            )
            if is_the_disk or not may_heal:
                raise OSError(
                    f"{self.path} cannot be written ({error}). Free some space, or choose another --cache_dir."
                ) from None
            logger.warning("%s is damaged (%s), so the teacher starts again.", self.path, error)
            self.path.unlink(missing_ok=True)
            return self._use(action, may_heal=False)


def _key(pair: Pair) -> bytes:
    return hashlib.sha256(json.dumps([pair[0].strip(), pair[1]]).encode()).digest()[:16]


def _is_valid(key: bytes, content: object, checksum: object) -> bool:
    return isinstance(content, bytes) and zlib.crc32(key + content) == checksum


def _pack(logits: TeacherLogits) -> bytes:
    header = _HEADER.pack(logits.null_logit, *logits.span, logits.abstains, len(logits.starts))
    return header + logits.starts.tobytes() + logits.ends.tobytes()


def _unpack(content: bytes) -> TeacherLogits:
    null_logit, start, end, abstains, count = _HEADER.unpack_from(content)
    points = np.frombuffer(content, POINT, offset=_HEADER.size)
    return TeacherLogits(points[:count], points[count:], null_logit, (start, end), bool(abstains))
