"""The units of a window that answers are made of: its words, less markup, with each address or amount as one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_mrc.text.structure import boundaries, markup_spans, whole_spans
from hf_mrc.text.tokens import Ints, Tokens


class Units(NamedTuple):
    visible: Ints
    """The tokens that are not blank."""
    firsts: Ints
    """Each unit's first token, as a place in `visible`."""
    lasts: Ints
    starts: Ints
    """Each unit's first character. An address at the window's edge reaches beyond the window."""
    ends: Ints
    blocks: Ints | None
    """Which paragraph, item or cell each unit is in, if there are several."""
    usable: NDArray[np.bool_] | None
    """False on markup, if there is any."""


def find_units(context: str, tokens: Tokens, *, align_to_words: bool) -> Units | None:
    """Without `align_to_words`, a unit is a token, or the tokens that share a character. None if all are blank."""
    visible = (tokens.ends > tokens.starts).nonzero()[0]
    if not len(visible):
        return None
    starts, ends = tokens.starts[visible], tokens.ends[visible]
    begin, finish = int(starts[0]), int(ends[-1])
    edges = np.ones(len(visible) + 1, dtype=bool)
    if align_to_words:
        edges[1:-1] = (
            tokens.begins_word[1:] if len(visible) == len(tokens) else np.diff(tokens.begins_word.cumsum()[visible]) > 0
        )
        for start, end in whole_spans(context, begin, finish):
            first, after = ends.searchsorted(start, "right"), starts.searchsorted(end)
            if first < after:
                edges[first + 1 : after] = False
                starts[first], ends[after - 1] = min(starts[first], start), max(ends[after - 1], end)
    else:
        edges[1:-1] = starts[1:] >= ends[:-1]
    places = edges.nonzero()[0]
    firsts, lasts = places[:-1], places[1:] - 1
    starts, ends = starts[firsts], ends[lasts]

    cuts = boundaries(context, begin, finish)
    blocks = np.searchsorted(cuts, starts, "right") if cuts else None
    usable = None
    if markup := markup_spans(context, begin, finish):
        usable = np.ones(len(starts), dtype=bool)
        for start, end in markup:
            usable[starts.searchsorted(start) : ends.searchsorted(end, "right")] = False
    return Units(visible, firsts, lasts, starts, ends, blocks, usable)
