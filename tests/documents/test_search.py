"""Terms, word vectors, and `Documents.search`."""

import numpy as np
import pytest
from helpers import C, F, Q

import hf_mrc
from hf_mrc.documents.terms import find_words, stems_of
from hf_mrc.documents.vectors import VECTORS_FILE, Vocabulary, save_vectors, vocabulary

pytestmark = pytest.mark.integration


def stems(text):
    return [stem for word in find_words(text) for stem in stems_of(word)]


def sources(texts, question, top_k=1):
    return [passage.source for passage in hf_mrc.Documents(texts).search(question, top_k)]


@pytest.mark.parametrize(
    ("one", "other"),
    [("party", "Parties"), ("max_retries", "maxRetries"), ("cafe", "café's"), ("file", "ﬁles"), ("a -r", "á -r")],
)
def test_spellings_that_are_the_same_terms(one, other):
    assert stems(one) == stems(other)


@pytest.mark.parametrize(("one", "other"), [("internet", "international"), ("-r", "-R"), ("-r", "r")])
def test_spellings_that_are_not(one, other):
    assert stems(one) != stems(other)


def test_a_compound_is_found_by_its_parts_and_as_a_whole():
    assert set(stems("e-mail")) == {*stems("e mail"), *stems("email")}
    assert stems("故宫在") == ["故", "宫", "在", "故宫", "宫在"]


def test_saved_vectors_keep_their_directions_and_a_rare_term_has_none(tmp_path):
    table = np.random.default_rng(0).normal(size=(3, 256)).astype(np.float32) * [[1], [2], [4]]
    save_vectors(["cat", "dog", "cow"], table.astype(np.float32), tmp_path / "vectors")
    words = Vocabulary(tmp_path / "vectors")
    terms = np.array(words.terms("cats dogs cows zxqv"), np.uint32)
    directions = words.directions(terms)
    assert min((directions[:3] * table).sum(1) / np.linalg.norm(table, axis=1)) > 0.98  # four bits lose about 0.01
    assert not directions[3].any()
    assert words.lengths(terms) == pytest.approx([0.5, 1, 2, 0], rel=0.2)
    np.testing.assert_allclose(words.project(terms, directions), directions @ directions.T, atol=1e-5)


def test_the_bundled_vectors_are_small_and_know_what_is_related():
    car, vehicle, poem = vocabulary().directions(np.array(vocabulary().terms("car vehicle poem"), np.uint32))
    assert car @ vehicle > 0.3 + car @ poem
    assert VECTORS_FILE.stat().st_size <= 8_000_000


def test_a_passage_is_found_without_a_word_in_common():
    texts = {"a": F, "b": "Employees receive a salary monthly.", "c": "Dogs must be kept on a lead."}
    assert sources(texts, "when do staff get their wages") == ["b"]


def test_question_words_do_not_count_and_words_that_stand_together_do():
    texts = {"a": "What is it? What?", "b": "New maps of York.", "c": "Maps of New York."}
    assert sources(texts, "What is New York?", 3) == ["c", "b", "a"]


def test_the_best_come_first_with_their_sections():
    documents = hf_mrc.Documents({f"{number}": f"{F}{number}." for number in range(40)} | {"b.md": f"# Staff\n\n{C}"})
    found = documents.search(Q, top_k=25)
    assert (len(found), found[0].source, found[0].section) == (25, "b.md", "Staff")


def test_identical_passages_count_once_but_a_files_name_still_tells_them_apart():
    texts = {f"{month}.txt": f"The total due is {due}." for month, due in (("march", 85), ("april", 85), ("may", 40))}
    assert sources(texts, "total due in april", 5) == ["april.txt", "may.txt"]


@pytest.mark.parametrize("question", ["???", "the", "🙂", "\ud800 x", "word " * 50_000], ids=len)
def test_any_text_is_a_question(question):
    assert len(sources({"a": C, "b": F}, question, 2)) == 2


@pytest.mark.parametrize(("question", "top_k", "message"), [(" ", 1, "not blank"), (Q, 0, "at least 1")])
def test_mistakes_are_named(question, top_k, message):
    with pytest.raises(ValueError, match=message):
        sources({"a": C}, question, top_k)
