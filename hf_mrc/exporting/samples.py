"""The questions that a model is traced with, and those that its export is checked with."""

from __future__ import annotations

from hf_mrc.text.windows import Batch, Window, WindowCutter

Pairs = list[tuple[str, str]]

_TEXT = (
    "The ferry to Hiiumaa left Rohuküla at 6:30, and Captain Zyxwell's crew of 14 reached Heltermaa by eight. 船很快。"
)
TRACED: Pairs = [("Who sailed?", _TEXT), ("When did the ferry leave Rohuküla?", _TEXT[:60])]
CHECKED: list[Pairs] = [
    [("Where?", "Tartu")],
    [("How many people were in Zyxwell's crew?", _TEXT * 3)],
    [("Who?", _TEXT[30:]), ("Where did the ferry go on that cold morning?", _TEXT * 2), ("When?", _TEXT[:41])],
]
"""Batches of other shapes than the traced one, which show any size that tracing has frozen."""


def make_batch(cutter: WindowCutter, pairs: Pairs) -> tuple[list[Window], Batch]:
    """Return each pair's first window, and the model's inputs for those windows, with `input_ids` first."""
    windows = [next(cutter.cut(question, context)) for question, context in pairs]
    inputs = cutter.pad([cutter.inputs(window, context) for window, (_, context) in zip(windows, pairs, strict=True)])
    return windows, {"input_ids": inputs["input_ids"]} | inputs
