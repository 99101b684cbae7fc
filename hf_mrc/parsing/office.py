"""What the formats that are zipped XML have in common: their parts, and the names of their paragraph styles."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, iterparse

from hf_mrc import limits
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import HIDDEN, PREFORMATTED

_CONTENTS_STYLE = re.compile(r"(?:toc|contents|index) ?(?:\d|heading)|table of (?:figures|authorities)")
_CODE_STYLE = re.compile(r"(?:source )?code(?: block)?|html preformatted|preformatted text")
_ROLES = {"title": "h", "definition term": "dt", "definition": "dd", "definition definition": "dd"}
# What is written before and after each part of an equation
_MATH = {"den": ("/", ""), "sub": ("_", ""), "d": ("(", ")"), "rad": ("√(", ")")}


class Relation(NamedTuple):
    kind: str
    """Such as "footnotes" or "slide"."""
    part: str


class Package:
    """A zip file of XML parts. Tags lose their namespaces, in which the strict and the usual formats differ."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(raw)
        self.parts = set(self._archive.namelist())
        self._elements = 0

    def read(self, part: str) -> bytes:
        if self._archive.getinfo(part).file_size > limits.DOCUMENT_TEXT_BYTES:
            raise limits.TooLargeError(f"{limits.DOCUMENT_TEXT_BYTES // limits.MB} MB of text")
        return self._archive.read(part)

    def unpack(self, part: str) -> bytes:
        """A part of any size, to be searched or copied but not parsed."""
        return self._archive.read(part)

    def xml(self, part: str) -> Element:
        """Parse a part. One that is missing is empty."""
        element = Element("")
        if part not in self.parts:
            return element
        names = _LocalNames()
        for _, element in iterparse(self._archive.open(part)):
            element.tag = names[element.tag]
            if element.keys():
                element.attrib = {names[name]: value for name, value in element.items()}
            self._elements += 1
            limits.check_elements(self._elements)
        return element  # the root ends last

    def relations(self, part: str) -> dict[str, Relation]:
        """The parts that one refers to, by id. The package's own are those of ""."""
        folder, name = posixpath.split(part)
        return {
            link.get("Id", ""): Relation(link.get("Type", "").rpartition("/")[2], resolve(part, link.get("Target", "")))
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            if link.get("TargetMode") != "External"
        }

    def related(self, part: str, kind: str) -> list[str]:
        return [relation.part for relation in self.relations(part).values() if relation.kind == kind]

    def main_part(self, usual: str) -> str:
        part = next(iter(self.related("", "officeDocument")), usual)
        if part not in self.parts:
            raise KeyError(part)
        return part

    def title(self) -> str:
        return self.xml("docProps/core.xml").findtext("title", "").strip()


class _LocalNames(dict[str, str]):
    def __missing__(self, name: str) -> str:
        # A slide has both an `id` and a relationship's `r:id`.
        self[name] = "r:id" if name.endswith("relationships}id") else name.rpartition("}")[2]
        return self[name]


def resolve(part: str, target: str) -> str:
    """The part that a link within `part` points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")


def attribute(parent: Element | None, path: str, name: str = "val") -> str | None:
    """An attribute of the first element at `path`: "" if it has no such attribute, and None if there is no element."""
    element = None if parent is None else parent.find(path)
    return None if element is None else element.get(name, "")


def whole_number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


def equation(element: Element) -> str:
    """Write an equation on one line: `x^2`, `(a+b)/2`."""
    if element.tag == "t":
        return element.text or ""
    text = "".join(equation(child) for child in element if child.tag != "del")
    if element.tag in ("num", "den", "sup") and re.search(r".[-+−×· ]", text):
        text = f"({text})"
    before, after = ("^", "") if element.tag == "sup" else _MATH.get(element.tag, ("", ""))
    return f"{before}{text}{after}" if text else ""


@contextmanager
def styled_paragraph(
    builder: BlockBuilder, style_name: str, level: int = 0, tag: str = "p", indent: int = 0
) -> Iterator[None]:
    """Open the element that a paragraph's style stands for. Paragraphs of code that follow each other are joined."""
    name = style_name.lower().removesuffix(" tight")
    if _CODE_STYLE.fullmatch(name):
        if builder.state.style & PREFORMATTED:
            builder.line_break()
        else:
            builder.open("pre")
        yield
        return
    builder.close("pre")
    tag = "h" if level else _ROLES.get(name, tag)
    with builder.element(tag, HIDDEN if _CONTENTS_STYLE.fullmatch(name) else 0, level or 1, 0 if level else indent):
        yield
