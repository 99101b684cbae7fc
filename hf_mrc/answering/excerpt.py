"""Parts of passages joined into one short passage, so that a model reads only what matters."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from hf_mrc.documents.passage import Passage
from hf_mrc.text.sentences import CLOSERS, SENTENCE_MARKS

_OPEN_BLOCK = re.compile(r"(?<=\w)\n\n")
_CLOSED = re.compile(f"[{SENTENCE_MARKS}:;,：；，][{CLOSERS}]*$")


class Excerpt:
    """Each part is a passage with a start and an end. Neighbours stay as they stood; others have a boundary between.

    Attributes:
        passage: What the model reads. Our readers cannot see a line break, so a block ends with a full stop.
        starts: Where each part starts in it.
    """

    def __init__(self, parts: Iterable[tuple[Passage, int, int]]) -> None:
        self._parts = list(parts)
        self.starts: list[int] = []
        text, boundaries = "", []
        last, last_end = None, 0
        for passage, start, end in self._parts:
            if passage is last and last_end <= start and not passage.text[last_end:start].strip():
                start_of_text = last_end
            else:
                start_of_text = start
                if text:
                    text = _closed(text) + " "
                    boundaries.append(len(text))
            shift, own = len(text) - start_of_text, passage.boundaries
            boundaries += [at + shift for at in own[bisect_left(own, start_of_text) : bisect_left(own, end)]]
            self.starts.append(start + shift)
            text += passage.text[start_of_text:end]
            last, last_end = passage, end
        self.passage = Passage(_OPEN_BLOCK.sub(". ", _closed(text)), boundaries)

    def origin(self, start: int, end: int) -> tuple[int, int, int]:
        """The part in which a span of the excerpt starts, and the span's offsets in that part's passage."""
        first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1) - 1
        (_, first_start, first_end), (_, last_start, last_end) = self._parts[first], self._parts[last]
        start, end = start - self.starts[first] + first_start, end - self.starts[last] + last_start
        return first, min(start, first_end), min(end, last_end)


def _closed(text: str) -> str:
    return text if _CLOSED.search(text[-8:]) else text + "."
