"""Part-of-speech and named-entity tags from spaCy, for FusionNet's full input."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hf_mrc.text.tokens import Ints

if TYPE_CHECKING:
    from transformers import PretrainedConfig

# A tag's id is its place here plus one; 0 is no tag, or a tag from another scheme. Checkpoints depend on the order.
POS_TAGS = tuple(
    "$ '' , -LRB- -RRB- . : ADD AFX CC CD DT EX FW HYPH IN JJ JJR JJS LS MD NFP NN NNP NNPS NNS PDT POS PRP PRP$ RB "  # noqa: SIM905
    "RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX `` "
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ VERB X".split()
)
NER_TAGS = tuple(
    "CARDINAL DATE EVENT FAC GPE LANGUAGE LAW LOC MONEY NORP ORDINAL ORG PERCENT PERSON PRODUCT QUANTITY TIME "  # noqa: SIM905
    "WORK_OF_ART PER MISC".split()
)
TAG_INPUTS = ("pos_tag_ids", "ner_tag_ids")
_POS_IDS = {tag: place + 1 for place, tag in enumerate(POS_TAGS)}
_NER_IDS = {tag: place + 1 for place, tag in enumerate(NER_TAGS)}


def load_spacy(name: str, exclude: Sequence[str] = ()) -> Any:
    try:
        import spacy
    except ImportError:
        raise ImportError(f"Loading {name} needs spaCy. Install hf-mrc with its `spacy` extra.") from None
    try:
        return spacy.load(name, exclude=list(exclude))
    except OSError:
        raise ValueError(
            f"The spaCy pipeline {name} is not installed. Install it with `python -m spacy download {name}`."
        ) from None


class Tagger:
    """Gives each of our tokens the tags of the spaCy token in which it starts."""

    def __init__(self, pipeline: str) -> None:
        self.name = pipeline
        self._nlp = load_spacy(pipeline, exclude=["parser", "lemmatizer"])
        self._lock = threading.Lock()
        self._tag = lru_cache(maxsize=32_768)(self._tag_uncached)  # many questions share a passage

    def __reduce__(self) -> tuple[type[Tagger], tuple[str]]:
        return Tagger, (self.name,)

    @classmethod
    def for_config(cls, config: PretrainedConfig) -> Tagger | None:
        return cls(config.tagger) if getattr(config, "needs_tags", False) else None

    def __call__(self, text: str, starts: Ints) -> Ints:
        """The part-of-speech and entity ids, [2, tokens], of the tokens that start at these characters of `text`."""
        token_starts, *tags = self._tag(text)
        return np.stack(tags)[:, np.searchsorted(token_starts, starts, side="right") - 1].astype(np.int64)

    def _tag_uncached(self, text: str) -> NDArray[np.int32]:
        with self._lock:
            document = self._nlp(text.encode(errors="replace").decode())
        rows = [
            (token.idx, _POS_IDS.get(token.tag_) or _POS_IDS.get(token.pos_, 0), _NER_IDS.get(token.ent_type_, 0))
            for token in document
        ]
        return np.array([(-1, 0, 0), *rows], dtype=np.int32).T
