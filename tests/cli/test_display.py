"""What `hf-mrc answer` shows of results from files."""

import json
import sys

import pytest
from helpers import C, F, Q

from hf_mrc.answering.quoting import Quote, no_answer
from hf_mrc.cli.display import as_lines
from hf_mrc.cli.main import main


@pytest.fixture
def answer(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_COLOR", "1")
    (tmp_path / "a.txt").write_text(F + "The bridge was closed until March.")
    (tmp_path / "b.md").write_bytes(f"# Staff\r\n\r\n{C}".encode("utf-16"))

    def run(*argv, terminal=False):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        assert main(["answer", *argv]) == 0
        return capsys.readouterr().out.splitlines()

    return run


def test_an_answer_is_shown_with_its_place_its_section_and_its_sentence(answer):
    first, *rest = answer("-q", Q, "a.txt", "b.md", terminal=True)
    assert (first[:7], first[-9:], rest) == ("Tartu  ", ", b.md:3)", ["    Staff", "    Mira works in [Tartu]."])


def test_json_ranks_sentences_across_files(answer):
    found = json.loads(*answer("-q", Q, "a.txt", "b.md", "--top-k", "3", "--json"))
    keys = ("answer", "file", "line", "section", "sentence")
    assert [found[0][key] for key in keys] == ["Tartu", "b.md", 3, "Staff", C]
    assert len({each["sentence"] for each in found}) == 3


def test_no_answer_is_the_default_and_a_terminal_then_shows_the_nearest_passages(answer):
    (piped,) = answer("-q", Q, "a.txt")
    assert piped.startswith("No answer")
    shown = answer("-q", Q, "a.txt", terminal=True)
    assert shown[:3] == [piped, "", "The nearest passages:"]
    assert answer("-q", Q, "a.txt", "--always-answer")[0] == shown[3]


def test_questions_go_on_after_one_that_cannot_be_read(answer, monkeypatch):
    questions = iter(["Где работает Мира?", Q])
    monkeypatch.setattr("hf_mrc.cli.answer._questions", lambda args: questions)
    assert answer("--interactive", "b.md")[0].startswith("Tartu")


def result(text, score, **more):
    answer = no_answer(score).answer | {"answer": text, "sentence": text, "source": "a.pptx", "section": "", "page": 2}
    return Quote(answer | more, (0, len(text)), "slide")


@pytest.mark.parametrize(("score", "on_terminal", "count"), [(0.4, True, 4), (0.4, False, 1), (0.9, True, 1)])
def test_an_unsure_answer_is_followed_by_the_next_two_on_a_terminal(score, on_terminal, count):
    assert len(list(as_lines([result("a", score), result("b", 0.2), result("c", 0.1)], 1, on_terminal))) == count


def test_a_list_is_shown_an_item_a_line_and_control_codes_are_not():
    assert list(as_lines([result("Bring:\n\na torch\n\na\x1b map", 0.9, section="A\x07")], 1, False)) == [
        "Bring:  (score 0.90, a.pptx, slide 2)",
        "  - a torch",
        "  - a\ufffd map",
        "    A\ufffd",
    ]
