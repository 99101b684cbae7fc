"""Model cards in the Hub's format, for the bundled readers and for those that users train."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from hf_mrc.hub.architectures import ARCHITECTURES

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
    training: Mapping[str, Any]
    results: Mapping[str, Mapping[str, float]]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    credit: Sequence[str] = ()
    limits: Sequence[str] = ()
    source: str = '"FOLDER_OR_HUB_ID"'
    """The Python expression that names the model in the card's example."""

    def __str__(self) -> str:
        paper = ARCHITECTURES.get(self.config.model_type)
        kind = paper.citation if paper else f"A `{self.config.model_type}` model"
        sections = [
            f"---\n{self._front_matter()}\n---\n\n# {_text(self.name)}",
            f"{kind} with {self.weights:,} trained weights. It answers a question with a span of the text it is given.",
            f"```python\nimport hf_mrc\nfrom transformers import pipeline\n\n"
            f'reader = pipeline("question-answering", model={self.source})\n```',
        ]
        if self.results:
            rows = [
                (name, f"{scores['total']:,}", f"{scores['exact_match']:.1f}", f"{scores['f1']:.1f}")
                for name, scores in self.results.items()
            ]
            sections += ["## Results", _table(("Data", "Questions", "Exact match", "F1"), rows)]
        sections += ["## Training", _table(("Setting", "Value"), list(self.training.items()))]
        if paper:
            sections += ["## How it differs from the paper", _departures(self.config, paper.config())]
        if self.credit:
            sections += ["## Licences and credit", _bullets(self.credit)]
        return "\n\n".join([*sections, "## Limits", _bullets([*self.limits, *_LIMITS])]) + "\n"

    def _front_matter(self) -> str:
        results = [
            EvalResult("question-answering", re.sub(r"\W+", "-", name).lower(), name, metric, round(scores[metric], 2))
            for name, scores in self.results.items()
            for metric in ("exact_match", "f1")
        ]
        fixed: dict[str, Any] = {"library_name": "transformers", "pipeline_tag": "question-answering"}
        fixed |= {"tags": ["hf-mrc", self.config.model_type], "model_name": self.name, "eval_results": results or None}
        return str(ModelCardData(**fixed, **self.metadata).to_yaml())


_LIMITS = (
    "It is weaker on text and questions that are unlike its training data, and knows no other language.",
    "A sentence that repeats the question's words can fool it, even if that sentence says something else.",
    "It only copies spans. It cannot count, compare, say yes or no, or tell whether the text is true.",
)


def _departures(config: Any, paper: Any) -> str:
    names = [name for name in config.rules if name not in ("vocab_size", "num_vectors")]
    rows = [(name, getattr(config, name), getattr(paper, name)) for name in names]
    changed = [row for row in rows if row[1] != row[2]]
    always = f'It has a "no answer" output, and word vectors for {config.num_vectors - 1:,} words.'
    return f"{always}\n\n{_table(('Config field', 'Here', 'Default (the paper)'), changed)}" if changed else always


def _text(value: Any) -> str:
    """A value as Markdown that shows it literally."""
    return re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(str(value).split()))


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in (header, ["---"] * len(header), *rows))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
