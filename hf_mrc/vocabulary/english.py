"""The English vocabulary that ships inside the package."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

ENGLISH = Path(__file__).parent.parent / "bundled" / "english"
ENGLISH_IDS, ENGLISH_VECTORS, ENGLISH_WIDTH = 201_839, 100_001, 300


def english_tables() -> dict[str, NDArray[np.generic]]:
    """Each id's spelling, lower-case form and word vector, under the names of the `Lexicon`'s buffers."""
    return load_file(ENGLISH / "lexicon.safetensors")
