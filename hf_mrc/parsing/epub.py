"""EPUB books: their chapters, which are HTML, in reading order."""

from __future__ import annotations

from hf_mrc.files import decode
from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.html import HtmlReader, style_rules
from hf_mrc.parsing.office import Package, attribute, resolve


def read_epub(package: Package, name: str) -> Content:
    main = attribute(package.xml("META-INF/container.xml"), ".//rootfile", "full-path") or ""
    book = package.xml(main)
    parts = {item.get("id"): resolve(main, item.get("href", "")) for item in book.iter("item")}
    contents = {item.get("id") for item in book.iter("item") if "nav" in item.get("properties", "").split()}
    chapters = dict.fromkeys(
        parts[entry.get("idref")] for entry in book.iter("itemref") if entry.get("idref") not in contents
    )
    if any(cipher.get("URI") in chapters for cipher in package.xml("META-INF/encryption.xml").iter("CipherReference")):
        raise ValueError(f"{name} is locked against copying (DRM). Use a copy that is not.")
    sheets = [part for part in parts.values() if part.endswith(".css") and part in package.parts]
    rules = style_rules("".join(package.read(sheet).decode(errors="replace") for sheet in sheets))

    def read_chapter(part: str) -> list[Block]:
        builder = BlockBuilder()
        HtmlReader(builder, rules).read(decode(package.read(part), name))
        return builder.finish()

    return extracted(map(read_chapter, chapters), book.findtext("metadata/title", "").strip())
