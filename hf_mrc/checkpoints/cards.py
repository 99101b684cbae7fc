"""Model cards in the Hub's format, for the bundled readers and for those that users train."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.reader.configuration import ReaderConfig

_TEMPLATE = Path(__file__).with_name("card.md")
GLOVE_CREDIT = (
    "The bundled English word vectors are GloVe 840B's (Pennington, Socher and Manning 2014, public domain), by way "
    "of Explosion's `en_core_web_lg` (vectors under CC0)."
)


@dataclass(frozen=True)
class Card:
    """The facts that a card states. `results` gives each data set's `exact_match`, `f1` and `total`."""

    name: str
    config: Any
    weights: int
    training: Mapping[str, object]
    results: Mapping[str, Mapping[str, float]]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    credit: Sequence[str] = ()
    limits: Sequence[str] = ()
    source: str = '"FOLDER_OR_HUB_ID"'
    """The Python expression that names the model in the card's example."""

    def __str__(self) -> str:
        architecture = ARCHITECTURES.get(self.config.model_type)
        paper = architecture.citation if architecture else None
        card = ModelCard.from_template(
            self._metadata(),
            template_str=_TEMPLATE.read_text("utf-8"),
            card=self,
            text=_text,
            paper=paper,
            departures=_departures(self.config, architecture.config()) if architecture and paper else [],
        )
        return f"{str(card).rstrip()}\n"

    def _metadata(self) -> ModelCardData:
        results = [
            EvalResult("question-answering", re.sub(r"\W+", "-", name).lower(), name, metric, round(scores[metric], 2))
            for name, scores in self.results.items()
            for metric in ("exact_match", "f1")
        ]
        return ModelCardData(
            library_name="transformers",
            pipeline_tag="question-answering",
            tags=["hf-mrc", self.config.model_type],
            model_name=self.name,
            eval_results=results or None,
            **self.metadata,
        )


def _departures(config: ReaderConfig, paper: ReaderConfig) -> list[tuple[str, object, object]]:
    names = [name for name in config.rules if name not in ("vocab_size", "num_vectors")]
    rows = [(name, getattr(config, name), getattr(paper, name)) for name in names]
    return [(name, ours, theirs) for name, ours, theirs in rows if ours != theirs]


def _text(value: object) -> str:
    """A value as Markdown that shows it literally."""
    return re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(str(value).split()))
