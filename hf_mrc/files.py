"""Opening a user's file as text, whether or not it is compressed, in the encoding that it was saved in."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from hf_mrc import limits

_SAMPLE_BYTES = 50_000_000


@contextmanager
def open_bytes(path: Path, limit: int | None) -> Iterator[IO[bytes]]:
    """Open a file or a pipe, unpacking it if it is gzipped. It can be read more than once."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    with ExitStack() as stack:
        raw: Any = stack.enter_context(path.open("rb"))
        if not path.is_file():
            raw = io.BytesIO(read_stream(raw, str(path), min(limit or limits.PIPE_BYTES, limits.PIPE_BYTES)))
        elif limit:
            limits.check_size(path, path.stat().st_size, limit)
        try:
            if starts_with(raw, b"\x1f\x8b"):
                raw = stack.enter_context(gzip.open(raw))
                if limit:
                    most = min(limit, limits.UNPACKED_BYTES)
                    limits.check_size(f"{path}, unpacked,", raw.seek(most + 1), most)
                    raw.seek(0)
            yield raw
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{path} is damaged or incomplete ({error}). Save or download it again.") from None


def read_stream(stream: IO[bytes], name: str, limit: int) -> bytes:
    data = stream.read(limit + 1)
    limits.check_size(name, len(data), limit)
    return data


def starts_with(raw: IO[bytes], signature: bytes) -> bool:
    found = raw.read(len(signature)) == signature
    raw.seek(0)
    return found


def zip_members(raw: IO[bytes], name: str) -> list[str]:
    """What a zip file, such as a Word or Excel file, holds. One that would unpack to too much is refused."""
    try:
        members = zipfile.ZipFile(raw).infolist()
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise ValueError(f"{name} is damaged or incomplete ({error}). Save or download it again.") from None
    raw.seek(0)
    limits.check_size(f"{name}, unpacked,", sum(each.file_size for each in members), limits.UNPACKED_BYTES)
    markup = sum(each.file_size for each in members if each.filename.endswith((".xml", ".rels", "html", ".htm")))
    limits.check_size(f"The text of {name}, unpacked,", markup, limits.OFFICE_XML_BYTES)
    return [each.filename for each in members]


@contextmanager
def as_text(raw: IO[bytes], name: str, encoding: str | None = None) -> Iterator[IO[str]]:
    """The text of these bytes, with its line ends as they are."""
    encoding = encoding or _detect(raw.read(_SAMPLE_BYTES), name)
    raw.seek(0)
    try:
        text = io.TextIOWrapper(raw, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding, newline="")
    except LookupError:
        raise ValueError(f"There is no text encoding {encoding!r}. Give one such as utf-8, cp1252 or gbk.") from None
    try:
        yield text
    except UnicodeError as error:
        raise ValueError(
            f"{name} cannot be read as {encoding} ({getattr(error, 'reason', error)}). "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from None
    finally:
        text.detach()


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    with as_text(io.BytesIO(data), name, encoding) as text:
        return text.read()


def read_text(path: Path, encoding: str | None = None, limit: int = limits.DOCUMENT_TEXT_BYTES) -> str:
    with open_bytes(path, limit) as raw, as_text(raw, str(path), encoding) as text:
        return text.read()


def read_json_object(path: Path, example: str, encoding: str | None = None) -> dict[str, Any]:
    return json_object(read_text(path, encoding, limits.JSON_BYTES), str(path), example)


def json_object(text: str, name: str, example: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} is not valid JSON ({error}). It should look like {example}.") from None
    except RecursionError:
        raise ValueError(f"{name} {limits.TOO_DEEP}. It should look like {example}.") from None
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be one JSON object, such as {example}.")
    return value


def _detect(sample: bytes, name: str) -> str:
    import chardet

    encoding = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        prefer_superset=True,  # as browsers do, so that text labelled Latin-1 keeps its euro signs
        exclude_encodings=["hz", "utf-7"],  # text in either is valid UTF-8, and far likelier to be that
    )["encoding"]
    if encoding is None and b"\0" in sample:
        raise ValueError(f"{name} is not a text file: it holds binary data. If it is text, give its --encoding.")
    # chardet gives no encoding for a terminal's output, and calls ASCII by the name of its superset.
    if encoding is None or (encoding == "Windows-1252" and sample.isascii()):
        return "utf-8"
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            f"{name} is not UTF-8, and was read as {codecs.lookup(encoding).name}. "
            "If letters look wrong, give its --encoding.",
            stacklevel=2,
        )
    return encoding
