import numpy as np
import pytest
from helpers import tiny_reader
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import normalizers, pre_tokenizers

from hf_mrc.backends.cutters import cutter_for
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.text.lookup import is_latin, look_up_words
from hf_mrc.text.splitting import build_tokenizer, has_standard_rules
from hf_mrc.text.tokens import tokenize

pytestmark = pytest.mark.integration

ALPHABET = [chr(point) for point in range(0x3000) if is_latin(chr(point))]
PARTS = ["Mira", "café", "é", "’s", "'LL", "1,000.5", "19", "st", "TH", " ", "##a", "[SEP]", "a" * 63, "7" * 31, ".5"]
TOKENIZER = build_tokenizer(["Mira", "café", "é", "’s", "19", "–", "船", "Мира"])
TOKENIZER.encode_special_tokens = True


def check(text):
    found = look_up_words(TOKENIZER.token_to_id, text)
    np.testing.assert_equal(vars(found), vars(tokenize(TOKENIZER, text, whole_words=True)))


@settings(max_examples=500)
@given(st.lists(st.sampled_from(ALPHABET) | st.sampled_from(PARTS)).map("".join))
def test_the_shortcut_gives_the_tokenizers_own_tokens(text):
    check(text)


@settings(max_examples=500)
@given(st.lists(st.characters() | st.sampled_from([*PARTS, "船", "Мира", "\u0301", "\u3000", "\ud800"])).map("".join))
def test_it_does_so_in_any_script(text):
    check(text)


@pytest.mark.parametrize("form", ["{}", "a{}a", "1{}1", "1{}t", "1s{}", "'{}", "'r{}", "’s{}"])
def test_each_character_in_each_place(form):
    check(" ".join(form.format(character) for character in ALPHABET))


def test_a_bundled_readers_tokenizer_may_take_the_shortcut():
    assert has_standard_rules(load_checkpoint("rnet")[1].backend_tokenizer)


@pytest.mark.parametrize(
    "change",
    [
        lambda backend: setattr(backend, "normalizer", normalizers.Lowercase()),
        lambda backend: setattr(backend, "pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
        lambda backend: backend.add_tokens(["<cell>"]),
    ],
)
def test_a_changed_tokenizer_is_obeyed(change):
    model, tokenizer = tiny_reader("rnet")
    text, backend = "Zyxwell's <cell>", tokenizer.backend_tokenizer
    before = backend.encode(text, add_special_tokens=False).ids
    change(backend)
    after = backend.encode(text, add_special_tokens=False).ids
    assert cutter_for(model, tokenizer).tokenize(text).ids.tolist() == after != before
