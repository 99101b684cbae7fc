"""Markdown, as the text that its rendering would show."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hf_mrc.parsing.blocks import Block, Content, table_row
from hf_mrc.parsing.html import HtmlReader
from hf_mrc.parsing.plain import plain_blocks
from hf_mrc.parsing.source_map import Segment

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=\w+:)(?s:.{0,10000}?)\n---[ \t]*\r?\n")
_MARKER = re.compile(r"\[![A-Za-z]+\]$|\[[ xX]\] ")  # as in "> [!TIP]" and "- [x] Done"
_LINK_TARGET = re.compile(r"[^\]]{0,16}\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?")


class _Finder:
    """Finds where the parser's tokens stand in the source. It gives their lines, but not their columns."""

    def __init__(self, source: str, begin: int) -> None:
        self.source = source
        self._lines = [begin, *(begin + end.end() for end in re.finditer(r"\r\n?|\n", source[begin:])), len(source)]
        self.cursor = self.end = begin

    def move_to(self, token: Token) -> None:
        if token.map:
            self.cursor = max(self.cursor, self._lines[token.map[0]])
            self.end = self._lines[min(token.map[1], len(self._lines) - 1)]

    def piece(self, text: str, written: str) -> Segment:
        start = self.source.find(written, self.cursor, self.end)
        if start < 0:  # the parser changed it, as it does a line break within backticks
            return Segment(text, self.cursor, self.cursor)
        self.cursor = start + len(written)
        return Segment(text, start, self.cursor)

    def pieces(self, inline: Token) -> Iterator[Segment]:
        for token in inline.children or []:
            if token.type == "text" and (marker := _MARKER.match(token.content)):
                self.piece("", marker[0])
                yield self.piece(rest := token.content[marker.end() :], rest)
            elif token.type in ("text", "code_inline"):
                yield self.piece(token.content, token.content)
            elif token.type == "text_special":
                yield self.piece(token.content, token.markup)
            elif token.type in ("softbreak", "hardbreak"):
                yield self.piece("\n", "\n")
            elif token.type == "html_inline":
                yield self.piece(" " if token.content.startswith("<br") else "", token.content)
            elif token.type == "image" or (token.type == "link_close" and token.markup != "autolink"):
                self.piece("", token.content)
                if target := _LINK_TARGET.match(self.source, self.cursor, self.end):
                    self.cursor = target.end()


def read_markdown(source: str) -> Content:
    front = _FRONT_MATTER.match(source)
    body = front.end() if front else 0
    blocks, finder = list(plain_blocks(source, 0, body)), _Finder(source, body)
    level = 0
    header: list[list[Segment]] = []
    cells: list[list[Segment]] | None = None
    for token in _PARSER.parse(source[body:]):
        finder.move_to(token)
        if token.type == "inline" and cells is not None:
            cells.append(list(finder.pieces(token)))
        elif token.type == "inline":
            blocks.append(Block(list(finder.pieces(token)), level=level))
        elif token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.type == "heading_open" else 0
        elif token.type in ("fence", "code_block"):
            finder.piece("", token.markup + token.info)
            lines = [line.strip() for line in token.content.splitlines()]
            blocks += [Block([finder.piece(line, line)]) for line in lines if line]
        elif token.type == "html_block":
            blocks += HtmlReader(source, finder.cursor, finder.end).blocks
        elif token.type == "table_open":
            header = []
        elif token.type == "tr_open":
            cells = []
        elif token.type == "tr_close" and cells is not None:
            if header:
                blocks.append(table_row(cells, header))
            header, cells = header or cells, None
    return Content(source, blocks)
