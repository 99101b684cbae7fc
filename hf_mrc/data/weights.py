"""`FILE:WEIGHT`, by which a run is given several files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple


class WeightedFile(NamedTuple):
    path: str
    weight: float
    """How often each of its questions comes up in one pass over the data."""

    @classmethod
    def parse(cls, text: str) -> WeightedFile:
        """A file whose own name ends in a colon and a number is taken as it is."""
        parts = re.fullmatch(r"(.+):(-?\d*\.?\d+)", text)
        if parts is None or Path(text).exists():
            return cls(text, 1.0)
        if not 0 < float(parts[2]) <= 1000:
            raise ValueError(f"The weight in {text} must be above 0 and at most 1000, as in {parts[1]}:0.5.")
        return cls(parts[1], float(parts[2]))
