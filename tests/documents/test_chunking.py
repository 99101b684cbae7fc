"""Passages: their headings, their sentences, and the way back to the source."""

import pytest
from helpers import F
from hypothesis import given
from hypothesis import strategies as st

from hf_mrc.documents.chunking import cut_passages
from hf_mrc.documents.passage import Passage
from hf_mrc.parsing.reading import read_string


def passages(text, name="a.md"):
    return list(cut_passages(read_string(text, name), name))


def sentences(text, name="a.md"):
    return [each.text[sentence.start : sentence.end] for each in passages(text, name) for sentence in each.sentences]


def test_a_passage_has_the_path_of_its_headings():
    found = passages("Intro.\n\n# A\n\n## B\n\nOne.\n\n### C\n\nTwo.\n\n## D\n\nThree.\n\n# E\n\nFour.")
    assert [(each.section, each.text.split()[-1]) for each in found] == [
        ("", "Intro."),
        ("A › B", "One."),
        ("A › B › C", "Two."),
        ("A › D", "Three."),
        ("E", "Four."),
    ]


def test_a_term_heads_its_definition_and_nothing_after_it():
    html = "<h1>Settings</h1><dl><dt>retries<dd>The default is 5.<dt>delay<dd>The default is 2.</dl><p>Then restart."
    assert [(each.section, each.text.split()[-1]) for each in passages(html, "a.html")] == [
        ("Settings › retries", "5."),
        ("Settings › delay", "2."),
        ("Settings", "restart."),
    ]


def test_a_short_list_is_one_sentence_with_its_introduction():
    assert sentences("It gets cold at night. Bring these:\n\n- a torch\n- a map\n\nWe leave at six.") == [
        "It gets cold at night.",
        "Bring these:\n\na torch\n\na map",
        "We leave at six.",
    ]


def test_a_long_lists_items_are_sentences_that_know_their_introduction_in_any_passage():
    first, *later = passages("The rules are these:\n\n" + f"- {F * 4}\n" * 30)
    introduction, *items = first.sentences
    assert (introduction.list_end, {item.introduction for item in items}) == (len(first.text), {0})
    assert {each.context for each in later} == {"The rules are these:"}


def test_abbreviations_end_no_sentence_and_a_bare_yes_joins_the_next():
    text = "Ask Dr. J. Smith, e.g. By post, about the API. Yes. It costs nothing."
    assert sentences(text) == ["Ask Dr. J. Smith, e.g. By post, about the API.", "Yes. It costs nothing."]


def test_the_cells_of_a_row_are_boundaries():
    (passage,) = passages("Item,Price\nKey,£25\n", "a.csv")
    assert [(cell.column, passage.text[cell.start : cell.end]) for cell in passage.cells] == [
        ("Item", "Key"),
        ("Price", "£25"),
    ]
    assert set(passage.boundaries) == {edge for cell in passage.cells for edge in (cell.start, cell.end)}


@pytest.mark.parametrize("text", [F * 400, "word " * 4000, "x" * 20_000, "北京很大" * 3000], ids=lambda text: text[:4])
def test_a_long_paragraph_is_cut_and_nothing_is_lost(text):
    found = passages(text, "a.txt")
    assert max(len(each.text.encode()) for each in found) < 2300
    assert "".join("".join(sentences(text, "a.txt")).split()) == "".join(text.split())


PARTS = [*'\n\n \t|#*-`[]()<>&\r,:"', "Tom", "ran.", "<p>", "<td>", "<table>", "<li>", "&amp;", "北", F * 30]


@given(st.lists(st.sampled_from(PARTS), max_size=40))
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html", "a.csv"])
def test_sentences_are_in_order_and_words_lead_back_to_the_source(name, parts):
    source = "Mira\n\n" + "".join(parts)
    for passage in passages(source, name):
        edges = [edge for sentence in passage.sentences for edge in sentence[:2]]
        assert edges == sorted(edges)
        assert all(sentence.start < sentence.end <= len(passage.text) for sentence in passage.sentences)
        assert Passage.from_bytes(passage.to_bytes(), name) == passage
        for word in ("Tom", "Mira", "北"):
            start = passage.text.rfind(word)
            is_a_value = not passage.cells or any(cell.start <= start < cell.end for cell in passage.cells)
            if start >= 0 and is_a_value:
                found = passage.locate(start, start + len(word))
                assert source[found.start : found.end] == word
                assert found.number == len((source[: found.start] + "x").splitlines())
