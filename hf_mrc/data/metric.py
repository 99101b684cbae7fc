"""The SQuAD metrics as an `evaluate.Metric` that needs no network."""

from __future__ import annotations

from typing import Any

import evaluate
from datasets import Features, Sequence, Value

from hf_mrc.data.scoring import score


class SquadMetric(evaluate.Metric):
    """Takes the inputs of the Hub's `squad` and `squad_v2` metrics, and tells which is meant from the references.

    A prediction is `{"id", "prediction_text"}`, and may have `"no_answer_probability"`. A reference is
    `{"id", "answers": {"text": [...], "answer_start": [...]}}`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"keep_in_memory": True, **kwargs})

    def _info(self) -> evaluate.MetricInfo:
        prediction = {"id": Value("string"), "prediction_text": Value("string")}
        answers = {"text": Sequence(Value("string")), "answer_start": Sequence(Value("int64"))}
        reference = {"id": Value("string"), "answers": answers}
        return evaluate.MetricInfo(
            description="Exact match and F1 for extractive question answering.",
            citation="Rajpurkar et al. 2016; Rajpurkar, Jia and Liang 2018",
            features=Features(
                {"predictions": prediction | {"no_answer_probability": Value("float64")}, "references": reference}
            ),
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one prediction and its reference."""
        self.add_batch(predictions=[prediction], references=[reference], **kwargs)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add predictions and references. A reference without a prediction scores 0."""
        predictions = [{"no_answer_probability": None, **each, "id": str(each["id"])} for each in predictions]
        references = [{"id": str(each["id"]), "answers": _by_column(each["answers"])} for each in references]
        # The base class stores the two side by side, so the shorter list gets blank rows.
        blank = {"id": None, "prediction_text": "", "no_answer_probability": None}
        predictions += [blank] * (len(references) - len(predictions))
        references += [{"id": None, "answers": _by_column([])}] * (len(predictions) - len(references))
        super().add_batch(predictions=predictions, references=references, **kwargs)

    def _compute(
        self,
        predictions: list[dict[str, Any]],
        references: list[dict[str, Any]],
        no_answer_threshold: float = 1.0,
        by_character: bool | None = None,
    ) -> dict[str, float]:
        odds = {each["id"]: value for each in predictions if (value := each["no_answer_probability"]) is not None}
        return score(
            {each["id"]: each["prediction_text"] for each in predictions},
            {each["id"]: each["answers"]["text"] for each in references if each["id"] is not None},
            null_odds=odds,
            null_threshold=no_answer_threshold,
            version_2=True if odds else None,
            by_character=by_character,
        )


def _by_column(answers: Any) -> dict[str, list[Any]]:
    texts = list(answers["text"]) if isinstance(answers, dict) else [answer["text"] for answer in answers]
    return {"text": texts, "answer_start": []}
