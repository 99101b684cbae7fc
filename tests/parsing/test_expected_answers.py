"""Small files that other document readers were reported to misread. `expected.json` says what is wrong with each."""

import json
import re
from pathlib import Path

import pytest

import hf_mrc
from hf_mrc.parsing.reading import read_file

FOLDER = Path(__file__).parents[1] / "fixtures" / "documents"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
ANSWERED = [name for name in EXPECTED if EXPECTED[name]["answer"]]

pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore:.*is not UTF-8")]


@pytest.fixture(scope="module")
def pipelines():
    return {True: hf_mrc.pipeline(), False: hf_mrc.pipeline("fusionnet-zh")}


@pytest.mark.parametrize("name", ANSWERED)
def test_the_blocks_hold_the_answer(name):
    case = EXPECTED[name]
    texts = [block.text for block in read_file(FOLDER / name).blocks]
    holding = [text for text in texts if re.search(case["answer"], text)]
    assert holding
    assert not any(case.get("never", "\0") in text for text in holding)


@pytest.mark.parametrize("name", ANSWERED)
def test_the_question_is_answered(name, pipelines):
    case = EXPECTED[name]
    ask = pipelines[case["question"].isascii()]
    found = ask(case["question"], hf_mrc.Documents(FOLDER / name), handle_impossible_answer=False)
    assert re.fullmatch(case["answer"], found["answer"])
    assert case.get("never", "\0") not in found["sentence"]


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - ANSWERED))
def test_a_file_with_no_answer_is_refused(name):
    with pytest.raises(ValueError, match=f"{name}.*scan"):
        hf_mrc.Documents(FOLDER / name)
