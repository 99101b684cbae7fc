"""The exports of tools that save an answer as offsets into the text."""

import json
from pathlib import Path

import pytest

from hf_mrc.data.examples import ExampleReader

FOLDER = Path(__file__).parents[1] / "fixtures" / "question-files"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_an_export_gives_its_answers(name):
    examples = list(ExampleReader(FOLDER / name, "train"))
    assert [{"question": example.question, "answers": example.answers} for example in examples] == EXPECTED[name]
    assert [example.start for example in examples] == [22, 21]


def test_a_span_that_was_rejected_is_no_answer(tmp_path):
    (tmp_path / "a.jsonl").write_text((FOLDER / "prodigy.jsonl").read_text().replace("accept", "reject", 1))
    with pytest.raises(ValueError, match="line 1: it was not accepted in Prodigy"):
        list(ExampleReader(tmp_path / "a.jsonl", "train"))
