"""Opening a user's file as text, whether or not it is compressed, in the encoding that it was saved in."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

_BLOCK = 1 << 20


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """The file's text with its line ends as they are. Anything unreadable raises an error that says what to do."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    if not path.is_file():  # a pipe can be read only once
        yield io.StringIO(decode(path.read_bytes(), str(path)), newline="")
        return
    with path.open("rb") as file:
        opener: Callable[..., IO[bytes]] = gzip.open if file.read(2) == b"\x1f\x8b" else open  # type: ignore[assignment]
    try:
        with opener(path, "rb") as raw, io.TextIOWrapper(raw, _encoding(raw, str(path)), newline="") as text:
            text.seek(0)
            yield text
    except (gzip.BadGzipFile, zlib.error, EOFError, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or incomplete ({error}). Save or download it again.") from None


def read_text(path: Path) -> str:
    with open_text(path) as text:
        return text.read()


def read_json_object(path: Path, example: str) -> dict[str, Any]:
    return json_object(read_text(path), str(path), example)


def json_object(text: str, name: str, example: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} is not valid JSON ({error}). It should look like {example}.") from None
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be one JSON object, such as {example}.")
    return value


def decode(data: bytes, name: str) -> str:
    return data.decode(_encoding(io.BytesIO(data), name), errors="replace")


def _encoding(raw: IO[bytes], name: str) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")()
    while block := raw.read(_BLOCK):
        try:
            if "\0" in decoder.decode(block):
                break
        except UnicodeDecodeError:
            break
    else:
        return "utf-8-sig"

    raw.seek(0)
    guesses = charset_normalizer.from_bytes(raw.read(), preemptive_behaviour=False)
    best = guesses.best()
    if best is None or "\0" in str(best):
        raise ValueError(
            f"{name} is not a text file: it has binary data or NUL bytes. Save it as UTF-8 text (from Excel, as CSV)."
        )
    if best.encoding.startswith(("utf_16", "utf_32")):
        return best.encoding
    # Latin code pages look alike, and Windows' Western one is by far the most common.
    western = any("cp1252" in guess.could_be_from_charset and guess.chaos <= best.chaos + 0.05 for guess in guesses)
    encoding = "cp1252" if western else best.encoding
    warnings.warn(
        f"{name} is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8.", stacklevel=2
    )
    return encoding
