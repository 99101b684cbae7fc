"""HTML, as the text that a browser would show."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html import unescape
from html.parser import HTMLParser

from hf_mrc.parsing.blocks import Block, Content, table_row
from hf_mrc.parsing.source_map import Segment

_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "select"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div", "dl", "dt"}
_BLOCKS |= {"figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section"}
_BLOCKS |= {"summary", "title", "ul", *_HEADINGS}
_RUNS = re.compile(r"&(?:#\w{1,8}|\w{2,32});?|\s+|[^&\s]+(?: [^&\s]+)*|&")
_LONGEST_CELL = 500  # characters. A table with longer cells lays out a page, and holds no data.


@dataclass
class _Table:
    header: list[list[Segment]] = field(default_factory=list)
    cells: list[list[Block]] = field(default_factory=list)
    only_header_cells: bool = True


class HtmlReader(HTMLParser):
    """Reads `source[begin:finish]`, keeping each piece's place in `source`."""

    def __init__(self, source: str, begin: int, finish: int) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.title = ""
        self._source, self._finish = source, finish
        self._line_starts = [begin, *(begin + end.end() for end in re.finditer("\n", source[begin:finish]))]
        self._pieces: list[Segment] = []
        self._tables: list[_Table] = []
        self._text_start: int | None = None
        self._unseen: list[str] = []
        self._block_tag, self._preformatted = "", False
        # A tag that never closes makes the parser's time quadratic.
        self.feed(re.sub(r"<(?![^<>]*>|!--)", "\0", source[begin:finish]))
        self.close()
        self._end_text(finish)
        while self._tables:
            self._end_row()
            self._tables.pop()
        self._end_block()

    def handle_data(self, data: str) -> None:
        if self._text_start is None and not self._unseen:
            self._text_start = self._position()

    def handle_comment(self, data: str) -> None:
        self._end_text(self._position())

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._end_text(self._position())
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif self._unseen:
            return
        elif tag == "table":
            self._end_block()
            self._tables.append(_Table())
        elif tag == "tr" and self._tables:
            self._end_row()
        elif tag in ("td", "th") and self._tables:
            self._end_block()
            self._tables[-1].cells.append([])
            self._tables[-1].only_header_cells &= tag == "th"
        elif tag in _BLOCKS:
            self._end_block()
            self._block_tag = tag
            self._preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        self._end_text(self._position())
        if self._unseen:
            if tag in self._unseen:
                del self._unseen[self._unseen.index(tag) :]
        elif tag == "table" and self._tables:
            self._end_row()
            self._tables.pop()
        elif tag in _BLOCKS:
            self._end_block()
            self._block_tag = ""
            self._preformatted &= tag != "pre"

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _end_text(self, end: int) -> None:
        """Take the text since the last tag from the source, since the parser hands over no offsets within it."""
        if self._text_start is None:
            return
        for run in _RUNS.finditer(self._source, self._text_start, end):
            collapses = run[0].isspace() and not self._preformatted
            if not (collapses and (not self._pieces or self._pieces[-1].text == " ")):
                self._pieces.append(Segment(" " if collapses else unescape(run[0]), *run.span()))
        self._text_start = None

    def _end_block(self) -> None:
        block = Block([piece for piece in self._pieces if piece.text != "¶"], level=_HEADINGS.get(self._block_tag, 0))
        self._pieces = []
        if self._block_tag == "title":
            self.title = self.title or block.text.strip()
        elif block.text.strip():
            self._destination(self._tables).append(block)

    def _end_row(self) -> None:
        self._end_block()
        table, blocks = self._tables[-1], self._destination(self._tables[:-1])
        cells = [
            [piece for block in cell for piece in (Segment.inserted(" "), *block.segments)][1:] for cell in table.cells
        ]
        if any(len(Block(cell).text) > _LONGEST_CELL for cell in cells):
            blocks += [block for cell in table.cells for block in cell]
        elif len(cells) > 1 and table.only_header_cells:
            table.header = cells
        elif cells:
            blocks.append(table_row(cells, table.header))
        table.cells, table.only_header_cells = [], True

    def _destination(self, tables: list[_Table]) -> list[Block]:
        return tables[-1].cells[-1] if tables and tables[-1].cells else self.blocks


def read_html(source: str) -> Content:
    reader = HtmlReader(source, 0, len(source))
    return Content(source, reader.blocks, reader.title)
