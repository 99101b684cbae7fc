"""Word vectors at four bits a value: each byte names one of 256 pairs of values.

    vector = codebook[codes] * row_scale * column_scales + column_means

Columns are standardised first, because a few of GloVe's are far larger than the rest.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
_SAMPLE, _ROUNDS, _BLOCK = 200_000, 30, 4096


def quantize(vectors: Floats) -> dict[str, NDArray[np.generic]]:
    """The tables that `Lexicon` turns back into vectors."""
    means, scales = vectors.mean(0), vectors.std(0) + 1e-8
    standard = np.pad((vectors - means) / scales, [(0, 0), (0, vectors.shape[1] % 2)])
    row_scales = np.sqrt(np.square(standard).mean(1, keepdims=True)) + 1e-8
    pairs = (standard / row_scales).reshape(-1, 2)
    codebook = _k_means(pairs)
    return {
        "codes": _nearest(pairs, codebook).reshape(len(vectors), -1),
        "codebook": codebook,
        "row_scales": row_scales,
        "column_scales": scales,
        "column_means": means,
    }


def _k_means(pairs: Floats) -> Floats:
    sample = pairs[np.random.default_rng(0).integers(len(pairs), size=_SAMPLE)]
    # A sunflower spiral with the spread that is best for normal data, which leaves Lloyd's rounds little to do.
    places = np.arange(256) + 0.5
    spiral = np.sqrt(-4 * np.log1p(-places / 258)) * np.exp(1j * np.pi * (1 + 5**0.5) * places)
    centres = np.stack([spiral.real, spiral.imag], axis=1).astype(np.float32)
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres)
        sizes = np.bincount(nearest, minlength=256)
        for axis in range(2):
            centres[sizes > 0, axis] = np.bincount(nearest, sample[:, axis], 256)[sizes > 0] / sizes[sizes > 0]
    return centres


def _nearest(pairs: Floats, centres: Floats) -> NDArray[np.uint8]:
    half_norms = np.square(centres).sum(1) / 2
    blocks = (pairs[start : start + _BLOCK] for start in range(0, len(pairs), _BLOCK))
    return np.concatenate([(block @ centres.T - half_norms).argmax(1).astype(np.uint8) for block in blocks])
