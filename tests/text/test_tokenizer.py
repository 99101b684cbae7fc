import json
import re

import pytest
from helpers import shared_data, tiny_reader
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from hf_mrc.checkpoints.bundle import english_vocabulary
from hf_mrc.text.layout import FIRST_BYTE, FIRST_WORD, SEP
from hf_mrc.text.splitting import split_words

SPACE = re.compile(r"[^\S\x1c-\x1f]")  # Python counts four separators as space, and Unicode does not
TOKENIZER = tiny_reader("qanet")[1]


@pytest.fixture(scope="module")
def english():
    return english_vocabulary()


def check_words(tokenizer, text):
    """Each word's ids spell the characters that its offsets point at, and the words cover all but the spaces."""
    encoding = tokenizer.encode(text, add_special_tokens=False)
    words = {}
    for word, index, (start, end) in zip(encoding.word_ids, encoding.ids, encoding.offsets, strict=True):
        words.setdefault(word, []).append((index, start, end))
    found = []
    for tokens in words.values():
        ids, written = [token[0] for token in tokens], text[tokens[0][1] : tokens[-1][2]]
        assert min(ids) >= FIRST_BYTE
        spelled = tokenizer.decode(ids) if ids[0] >= FIRST_WORD else bytes((i - FIRST_BYTE) % 256 for i in ids).decode()
        assert spelled == written
        found.append(written)
    assert "".join(found) == SPACE.sub("", text)


@settings(max_examples=300)
@given(st.lists(st.text() | st.sampled_from(["Mira", " ", "café", "[SEP]", "##a", "’s", "\u0301", "1,0"])).map("".join))
def test_offsets_point_at_the_original_characters_and_nothing_is_unknown(text):
    check_words(TOKENIZER.backend_tokenizer, text)


@pytest.mark.parametrize("language", ["de", "hi", "th", "zh"])
def test_xquad(language, english):
    articles = json.loads(shared_data(f"xquad/xquad.{language}.json").read_bytes())["data"]
    for paragraph in (paragraph for article in articles for paragraph in article["paragraphs"]):
        check_words(english.tokenizer, paragraph["context"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Mira's co-op, 1,200.50 in the 1990s", "Mira 's co - op , 1,200.50 in the 1990s"),
        ("'simple' isn’t 19th", "' simple ' isn ’t 19th"),
        ("北京是abc首都。", "北 京 是 abc 首 都 。"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("a" * 70, "a" * 64 + " " + "a" * 6),
    ],
)
def test_what_a_word_is(text, words):
    assert split_words(text) == words.split()


@pytest.mark.integration
def test_the_template_and_text_that_looks_like_a_special_token():
    encoded = TOKENIZER("Who [SEP]", "Tom")
    assert encoded["input_ids"].count(SEP) == 2
    assert encoded["token_type_ids"] == [0] * (len(encoded["input_ids"]) - 2) + [1, 1]
    assert TOKENIZER.decode(TOKENIZER("Zyxwell café 北")["input_ids"], skip_special_tokens=True) == "Zyxwell café 北"


def test_the_saved_file_needs_no_python_of_ours(tmp_path):
    TOKENIZER.save_pretrained(tmp_path)
    plain = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert plain.encode("Who ran?", "Zyxwell ran.").ids == TOKENIZER("Who ran?", "Zyxwell ran.")["input_ids"]


@pytest.mark.parametrize("spellings", [("river", "River", "RIVER"), ("'s", "’s", "'S", "’S")])
def test_capitals_and_curly_apostrophes_find_their_vectors(spellings, english):
    ids = [english.tokenizer.encode(word, add_special_tokens=False).ids for word in spellings]
    assert {len(each) for each in ids} == {1}
    (row,) = {english.tables["rows"][each[0]] for each in ids}
    assert row > 0


@pytest.mark.integration
def test_added_tokens_survive_saving(tmp_path):
    tokenizer = tiny_reader("rnet")[1]
    tokenizer.add_tokens(["<cell>"])
    tokenizer.save_pretrained(tmp_path)
    loaded = type(tokenizer).from_pretrained(tmp_path)
    assert loaded.added_tokens_decoder == tokenizer.added_tokens_decoder
    assert loaded("a <cell>")["input_ids"] == tokenizer("a <cell>")["input_ids"]


@pytest.mark.integration
@pytest.mark.parametrize(
    "text",
    ["the U.S. Army", "北京市中心", "Mira's café (in Tartu), at 6:30.", "$5 or 10%", "a well-known name", "1406年"],
)
def test_decoding_puts_spaces_where_they_usually_stand(text):
    tokenizer = tiny_reader("rnet")[1]
    ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    assert tokenizer.decode(ids) == tokenizer.batch_decode([ids])[0] == text
