import gzip
import zipfile
from collections import Counter
from functools import partial

import numpy as np
import pytest
import torch
from helpers import save, tiny_reader, tiny_transformer

import hf_mrc
from hf_mrc.vocabulary.building import build_vocabulary
from hf_mrc.vocabulary.vectors import WordVectors, read_vectors

GLOVE = "the 0.5 -1 2\n. . . 1 1 1\nat name@domain.com 2 2 2\ncafé 3e-1 0 4\n"


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def vectors_of(model, tokenizer, words):
    lexicon = model.reader.embedding.lexicon
    ids = [tokenizer(word, add_special_tokens=False)["input_ids"] for word in words]
    assert {len(each) for each in ids} == {1}
    return lexicon.in_rows(lexicon.rows[torch.tensor(ids)[:, 0]].long()).detach().numpy()


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text(GLOVE, "utf-8"),
        lambda path: path.write_text("4 3\n" + GLOVE.replace("\n", " \n"), "utf-8"),
        lambda path: path.write_bytes(GLOVE.replace("\n", "\r\n").encode("utf-8-sig")),
        lambda path: path.write_bytes(GLOVE.encode("utf-16")),
        lambda path: path.write_bytes(gzip.compress(GLOVE.encode())),
        lambda path: zipped(path, glove=GLOVE),
    ],
    ids=["glove", "word2vec", "windows", "utf-16", "gzip", "zip"],
)
def test_text_formats(write, tmp_path):
    write(tmp_path / "vectors")
    vectors = read_vectors(str(tmp_path / "vectors"))
    assert list(vectors.index) == ["the", ". . .", "at name@domain.com", "café"]
    np.testing.assert_allclose(vectors.table[[0, 3]], [[0.5, -1, 2], [0.3, 0, 4]])


def test_a_word_cut_inside_a_character_spoils_no_other(tmp_path):
    (tmp_path / "vectors").write_bytes(b"caf\xc3 1 1 1\n" + GLOVE.encode())
    assert "café" in read_vectors(str(tmp_path / "vectors")).index


@pytest.mark.parametrize(
    "pack", [lambda path: path.write_bytes(gzip.compress(GLOVE.encode())), partial(zipped, a=GLOVE)]
)
def test_half_a_download_is_named_as_such(pack, tmp_path):
    pack(path := tmp_path / "vectors")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="damaged or incomplete"):
        read_vectors(str(path))


def test_a_zip_of_several_files_needs_a_name(tmp_path):
    zipped(tmp_path / "glove.zip", small="the 1\n", large="the 1 2\n")
    with pytest.raises(ValueError, match="holds small, large"):
        read_vectors(str(tmp_path / "glove.zip"))
    assert read_vectors(f"{tmp_path / 'glove.zip'}:large").table.tolist() == [[1, 2]]


@pytest.mark.parametrize("line", ["cat 1 2", "cat 1 x 3", "cat 1 nan 3", "cat 0.1 0.2 0.3 0.4"])
def test_a_bad_line_is_named(line, tmp_path):
    (tmp_path / "vectors.txt").write_text(f"the 1 2 3\n{line}\n")
    with pytest.raises(ValueError, match="line 2: expected a word and 3"):
        read_vectors(str(tmp_path / "vectors.txt"))


def test_wanted_words_are_read_past_the_limit(tmp_path):
    (tmp_path / "vectors.txt").write_text(GLOVE, "utf-8")
    assert list(read_vectors(str(tmp_path / "vectors.txt"), wanted=["Café"], limit=1).index) == ["the", "café"]


def test_a_spacy_pipeline(tmp_path):
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.vocab.set_vector("river", np.array([1, 2], dtype=np.float32))
    nlp.to_disk(tmp_path)
    vectors = read_vectors(str(tmp_path))
    assert vectors.table[vectors.index["river"]].tolist() == [1, 2]


@pytest.mark.integration
def test_a_transformers_model_is_reduced_to_the_wanted_width(tmp_path):
    folder = save(*tiny_transformer("bert"), tmp_path)
    vectors = read_vectors(folder, wanted=["北", "Tartu", "☃"], width=6)
    assert {"北", "京", "Tartu"} <= vectors.index.keys()
    assert "☃" not in vectors.index
    assert vectors.table.shape[1] == 6
    assert list(vectors.table.var(0)) == sorted(vectors.table.var(0), reverse=True)


def test_words_of_the_text_come_first_and_cased_vectors_stay_apart():
    source = WordVectors({"the": 0, "essen": 1, "Essen": 2, "rare": 3, "rarer": 4}, np.eye(5, dtype=np.float32))
    vocabulary = build_vocabulary(source, Counter({"RARER": 1, "Essen": 1}), max_words=4)
    found = vectors_of(*tiny_reader("rnet", vocabulary), ["THE", "essen", "Essen", "RARER"])
    assert found.argmax(1).tolist() == [0, 1, 2, 4]
    assert vocabulary.tokenizer.token_to_id("rare") is None


def test_without_a_source_the_vectors_are_learned():
    vocabulary = build_vocabulary(None, Counter({"Река": 1, "река": 1, "北": 3, "once": 1}), max_words=10)
    model, tokenizer = tiny_reader("rnet", vocabulary, vector_size=7)
    first, second, third = vectors_of(model, tokenizer, ["река", "Река", "北"])
    assert first.tolist() == second.tolist() != third.tolist()
    assert dict(model.named_parameters())["reader.embedding.lexicon.learned.weight"].shape == (3, 7)


def test_quantised_vectors_are_close_even_with_one_huge_column():
    table = np.random.default_rng(0).normal(size=(26 * 26, 31)).astype(np.float32)
    table[:, 9] = table[:, 9] * 20 + 50
    words = [chr(97 + row // 26) + chr(97 + row % 26) for row in range(len(table))]
    source = WordVectors({word: row for row, word in enumerate(words)}, table)
    found = vectors_of(*tiny_reader("rnet", build_vocabulary(source, Counter(), 1000).quantized()), words)
    assert ((found - table).std(0) / table.std(0)).max() < 0.12


def test_the_bundled_vectors_are_gloves():
    (the,) = vectors_of(*hf_mrc.create_reader("qanet", num_model_blocks=1), ["the"])
    np.testing.assert_allclose(the[:3], [0.27204, -0.06203, -0.1884], atol=0.05)
