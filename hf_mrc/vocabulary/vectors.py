"""Reading word vectors: GloVe, word2vec and fastText text, a spaCy pipeline, or a Transformers model."""

from __future__ import annotations

import codecs
import importlib.util
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hf_mrc.files import as_text, open_bytes, starts_with
from hf_mrc.text.tags import load_spacy


@dataclass(frozen=True)
class WordVectors:
    """`index` gives each spelling's row of `table`, most frequent first. Spellings may share a row."""

    index: dict[str, int]
    table: NDArray[np.float32]


def read_vectors(
    source: str, *, wanted: Collection[str] = (), limit: int | None = None, width: int | None = None
) -> WordVectors:
    """Read the vectors that `source` names.

    Args:
        source: A text file (plain, gzip or zip; `archive.zip:member` picks one of several), a spaCy pipeline's name
            or folder, or a Transformers model's name or folder.
        wanted: Words that are read wherever in a file they stand. A model makes a vector for each from its pieces.
        limit: How many other entries of a file to read, from its top.
        width: The width to reduce to. By default files and pipelines keep theirs, and a model's becomes 300.
    """
    path = Path(source)
    archive, _, member = source.rpartition(":")
    if path.is_file():
        vectors = _from_file(path, None, wanted, limit)
    elif Path(archive).is_file():
        vectors = _from_file(Path(archive), member, wanted, limit)
    elif (path / "config.cfg").is_file() or (source.isidentifier() and importlib.util.find_spec(source)):
        vectors = _from_spacy(source)
    elif path.suffix in (".txt", ".vec", ".zip", ".gz", ".bin"):
        raise FileNotFoundError(f"There is no file {source}. Check the path of the word vectors.")
    else:
        vectors = _from_model(source, wanted)
        return _reduce(vectors, width or min(300, vectors.table.shape[1]))
    return vectors if width in (None, vectors.table.shape[1]) else _reduce(vectors, width or 0)


def _from_file(path: Path, member: str | None, wanted: Collection[str], limit: int | None) -> WordVectors:
    index: dict[str, int] = {}
    rows: list[NDArray[np.float32]] = []
    lowered = {word.lower() for word in wanted}
    width = 0
    with _open_text(path, member) as lines:
        for number, line in enumerate(lines, 1):
            fields = line.rstrip(" \t\r\n").replace("\t", " ").split(" ")
            if fields == [""]:
                continue
            if not width:
                has_header = len(fields) == 2 and all(field.isdecimal() for field in fields)
                width = int(fields[1]) if has_header else len(fields) - 1
                if has_header:
                    continue
            word = " ".join(fields[:-width])  # GloVe 840B has words that contain spaces
            try:
                if not 0 < width < len(fields) or _ends_in_decimal(fields[1:-width]):
                    raise ValueError
                if word in index or (limit is not None and len(index) >= limit and word.lower() not in lowered):
                    continue
                row = np.array(fields[-width:], dtype=np.float32)
                if not np.isfinite(row).all():
                    raise ValueError
            except ValueError:
                raise ValueError(
                    f"{path}, line {number}: expected a word and {width or 'some'} finite numbers, separated by "
                    "spaces. Use the text form of the vectors (.txt or .vec), not the binary one."
                ) from None
            index[word] = len(rows)
            rows.append(row)
    if not rows:
        raise ValueError(f"{path} holds no word vectors. Each line should be a word followed by its numbers.")
    return WordVectors(index, np.stack(rows))


def _ends_in_decimal(fields: list[str]) -> bool:
    """Whether what would be the end of a word with spaces is more likely one number too many."""
    return bool(fields) and fields[-1].count(".") == 1 and fields[-1].lstrip("-").replace(".", "").isdecimal()


@contextmanager
def _open_text(path: Path, member: str | None) -> Iterator[IO[str]]:
    """Open a file of vectors, or one member of a zip. There is no limit on size, since lines are read one by one."""
    with ExitStack() as stack:
        raw = stack.enter_context(open_bytes(path, limit=None))
        try:
            if starts_with(raw, b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(raw))
                names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
                if member not in names and (member or len(names) != 1):
                    raise ValueError(f"{path} holds {', '.join(names)}. Name one of them, as {path}:NAME.")
                raw = stack.enter_context(archive.open(member or names[0]))
            # word2vec cuts long words in the middle of a character. Such bytes would mislead a guess at the encoding,
            # and are no reason to stop.
            is_utf16 = starts_with(raw, codecs.BOM_UTF16_LE) or starts_with(raw, codecs.BOM_UTF16_BE)
            text: Any = stack.enter_context(as_text(raw, str(path), "utf-16" if is_utf16 else "utf-8"))
            text.reconfigure(errors="replace", newline="\n")
            yield text
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} is damaged or incomplete ({error}). Download it again.") from None


def _from_spacy(name: str) -> WordVectors:
    vocabulary = load_spacy(name).vocab
    if not vocabulary.vectors.key2row:
        raise ValueError(f"The spaCy pipeline {name} has no table of word vectors. Use an _md or _lg pipeline.")
    keys = vocabulary.vectors.key2row.items()
    index = {vocabulary.strings[key]: row for key, row in keys if key in vocabulary.strings}
    return WordVectors(index, np.asarray(vocabulary.vectors.data, dtype=np.float32))


def _from_model(name: str, wanted: Collection[str]) -> WordVectors:
    """The mean input embedding of each wanted word's pieces, and the model's own words in the same scripts."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{name} is not a file of word vectors, an installed spaCy pipeline or a Transformers model that can be "
            "loaded. Check the name."
        ) from error
    embeddings = model.get_input_embeddings().weight.detach().float().numpy()
    own = (str(tokenizer.decode([index])).strip() for index in range(min(len(tokenizer), len(embeddings))))
    scripts = Counter(_script(word[0]) for word in wanted)
    usual = {script for script, count in scripts.items() if 20 * count > len(wanted)}
    related = (word for word in own if word.isalnum() and (not usual or _script(word[0]) in usual))
    words = list(dict.fromkeys([*wanted, *related]))
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    known = {word: ids for word, ids in zip(words, pieces, strict=True) if ids and tokenizer.unk_token_id not in ids}
    table = np.stack([embeddings[ids].mean(0) for ids in known.values()])
    return WordVectors({word: row for row, word in enumerate(known)}, table)


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]  # "LATIN", "CJK", "DIGIT"...


def _reduce(vectors: WordVectors, width: int) -> WordVectors:
    """The leading principal components, scaled to about the size of GloVe's values."""
    if not 0 < width <= vectors.table.shape[1]:
        raise ValueError(
            f"vector_size is {width}, but the source has {vectors.table.shape[1]} values a word. Lower it."
        )
    centred = vectors.table - vectors.table.mean(0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ directions[:, ::-1][:, :width]
    return WordVectors(vectors.index, (reduced * (0.4 / (reduced.std() + 1e-12))).astype(np.float32))
