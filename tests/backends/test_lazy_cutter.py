"""The lazy cutter gives the tokenizer's own tokens, before it parses the vocabulary and after."""

import pickle

import pytest
from helpers import C, Q
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from hf_mrc.backends.lazy_cutter import LazyCutter, load_cutter
from hf_mrc.text.windows import WindowCutter
from hf_mrc.vocabulary.english import ENGLISH

FILE = ENGLISH / "tokenizer.json"
PIECES = [*"\"\\,:{}[] \n'’£é船α", "the", "merges", "vocab", "type", "PAD", "Zyxwell", "1,200", "514", "málaga", "’LL"]


@pytest.fixture(scope="module")
def ordinary():
    return WindowCutter(Tokenizer.from_file(str(FILE)), whole_words=True)


def inputs(cutter, text):
    return [(window.input_ids.tolist(), window.context.starts.tolist()) for window in cutter.cut(Q, text)]


@given(st.lists(st.sampled_from(PIECES) | st.text("abeinst", max_size=6), max_size=20).map("".join))
@example(" ".join(PIECES))
def test_a_short_text_needs_no_parsing(ordinary, text):
    lazy = load_cutter(FILE, whole_words=True)
    assert inputs(lazy, text) == inputs(ordinary, text)
    assert lazy.vocabulary is None


def test_many_rare_words_have_the_file_parsed(ordinary):
    text = C + " 船很快。" + " ".join(f"{number}th word{number}" for number in range(9000, 9300))
    lazy = pickle.loads(pickle.dumps(load_cutter(FILE, whole_words=True)))
    assert inputs(lazy, text) == inputs(ordinary, text)
    assert lazy.vocabulary
    assert len(pickle.dumps(lazy)) < 1.01 * FILE.stat().st_size
    assert inputs(lazy, C) == inputs(ordinary, C)


def test_a_file_laid_out_otherwise_is_parsed_at_once_and_a_cut_one_is_refused(tmp_path):
    Tokenizer.from_file(str(ENGLISH.parent / "fusionnet-zh" / FILE.name)).save(str(tmp_path / "pretty"), pretty=True)
    assert not isinstance(load_cutter(tmp_path / "pretty", whole_words=True), LazyCutter)
    (tmp_path / "cut").write_bytes(FILE.read_bytes()[:100_000])
    with pytest.raises(Exception, match="EOF"):
        load_cutter(tmp_path / "cut", whole_words=True)
