"""The formats that anydoc reads for us: Excel, with numbers as their cells show them, RTF, and Office before 2007."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import anydoc

from hf_mrc import limits
from hf_mrc.parsing.blocks import Block, Content, Kind
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import BOLD, CODE, LINK, STRUCK
from hf_mrc.parsing.excel_fonts import with_plain_text
from hf_mrc.parsing.extracted import extracted
from hf_mrc.parsing.grid import GridCell, table_blocks
from hf_mrc.parsing.inline import visible_parts
from hf_mrc.parsing.office import Package
from hf_mrc.parsing.source_map import Segment

_RTF_TOKEN = re.compile(rb"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_EXCEL_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")  # such as _x000D_, a carriage return
_RAISE, _LOWER = "\ue000", "\ue001"  # characters for private use, which `_marked_rtf` puts in


def read_converted(data: bytes, name: str) -> Content:
    """Read a file of any of these formats. Only `to_document` is used, which never reaches the network."""
    try:
        form = anydoc.format_from_bytes(data)
        document = anydoc.to_document(_marked_rtf(data) if form == "rtf" else data, form)
    except anydoc.ResourceLimitError as error:
        raise limits.TooLargeError(f"the converter ({error})") from None
    except (anydoc.EncryptedError, anydoc.UnsupportedError):
        raise ValueError(
            f"{name} is locked with a password, or is an Office file of a kind that cannot be read. "
            "Save it without one, as DOCX, XLSX, PPTX or PDF."
        ) from None
    except anydoc.ConvertError as error:
        raise ValueError(f"{name} is damaged or incomplete ({error}). Open it and save it again.") from None
    if form == "xlsx":
        return extracted(_sheets(document.blocks, data))
    builder = BlockBuilder()
    _read_blocks(builder, document.blocks)
    for note in document.notes:
        _read_blocks(builder, note.blocks)
    return extracted([builder.finish()])


def read_workbook(package: Package, raw: IO[bytes], name: str) -> Content:
    """Read an Excel file, once its cells have been counted."""
    sheets = [part for part in package.parts if part.startswith("xl/worksheets/")]
    if sum(package.unpack(part).count(b"<c ") for part in sheets) > limits.SHEET_CELLS:
        raise ValueError(f"{name} is larger than the limit of {limits.SHEET_CELLS:,} cells. Save it as CSV.")
    rewritten = with_plain_text(package, sheets)
    raw.seek(0)
    return read_converted(rewritten or raw.read(), name)


def _sheets(blocks: list[Any], data: bytes) -> Iterator[Iterable[Block]]:
    """Each sheet's name as a heading, and its rows. anydoc gives no name if there is only one sheet."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if blocks and blocks[0].kind != "heading":
        sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)).sheets_metadata
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        yield [Block([Segment(name, 0, len(name))], Kind.HEADING, 1) for name in names[:1]]
    for block in blocks:
        if block.kind == "table":
            yield table_blocks(map(_sheet_row, block.table.grid), usually_has_header=True)
        else:
            yield [Block(_plain([block]), Kind.HEADING, 1)]


def _sheet_row(slots: list[Any]) -> list[GridCell]:
    cells = [slot.cell for slot in slots if slot.kind == "origin"]
    return [GridCell(_plain(cell.blocks), cell.col_span, cell.row_span) for cell in cells]


def _plain(blocks: list[Any]) -> list[Segment]:
    text = "\n".join("".join(inline.text or "\n" for inline in block.content or []) for block in blocks)
    text = _EXCEL_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    text = re.sub(r"[\r ]+", " ", text).strip()
    return visible_parts(Segment(text, 0, len(text)))


def _read_blocks(builder: BlockBuilder, blocks: list[Any]) -> None:
    for block in blocks:
        kind = block.kind
        if kind in ("heading", "paragraph"):
            with builder.element("h" if kind == "heading" else "p", level=block.level or 0):
                _read_inlines(builder, block.content)
        elif kind == "list":
            with builder.element("ul"):
                for item in block.list.items:
                    with builder.element("li"):
                        _read_blocks(builder, item.blocks)
        elif kind == "table":
            _read_table(builder, block.table)
        elif kind == "block_quote":
            _read_blocks(builder, block.blocks)
        elif block.text:
            with builder.element("pre"):
                builder.write(block.text)


def _read_table(builder: BlockBuilder, table: Any) -> None:
    with builder.element("table"):
        for number, row in enumerate(table.grid):
            tag = "th" if number < table.header_rows else "td"
            with builder.element("tr"):
                for cell in (slot.cell for slot in row if slot.kind == "origin"):
                    with builder.element(tag, span=(cell.col_span, cell.row_span)):
                        _read_blocks(builder, cell.blocks)


def _read_inlines(builder: BlockBuilder, inlines: list[Any], outer: int = 0) -> None:
    for inline in inlines:
        if inline.kind == "link":
            _read_inlines(builder, inline.content, LINK if inline.target.kind == "anchor" else 0)
        elif inline.kind == "line_break":
            builder.line_break()
        elif inline.text:
            own = inline.style
            style = outer | (BOLD * own.bold | STRUCK * own.strike | CODE * own.code if own else 0)
            for text in re.split(f"([{_RAISE}{_LOWER}])", inline.text):
                if text in (_RAISE, _LOWER):
                    builder.set_raised(text == _RAISE)
                else:
                    builder.write(text, style)


def _marked_rtf(rtf: bytes) -> bytes:
    """Take out hidden text and put marks round raised text, since anydoc reads both as if they were ordinary."""
    if not re.search(rb"\\(?:super|up\d|v\b)", rtf):
        return rtf
    groups = [(False, False)]  # for each open brace, whether its text is hidden and whether it is raised

    def rewrite(token: re.Match[bytes]) -> bytes:
        is_hidden, is_raised = groups[-1]
        word, is_on = token[1], token[2] != b"0"
        if token[0] == b"{":
            groups.append(groups[-1])
        elif token[0] == b"}":
            del groups[max(len(groups) - 1, 1) :]
        elif word == b"v":
            groups[-1] = (is_on, is_raised)
        elif word in (b"super", b"up", b"nosupersub", b"sub"):
            groups[-1] = (is_hidden, is_on and word in (b"super", b"up"))
        elif word in (b"plain", b"stylesheet", b"fldinst", b"pict"):
            groups[-1] = (False, False)
        elif is_hidden and word in (None, b"u") and token[0] != b"\\*":
            return b"{}"
        elif is_raised and not token[0].startswith(b"\\") and token[0].strip():
            return b"{\\uc0\\u57344 " + token[0] + b"\\u57345 }"
        return token[0]

    return _RTF_TOKEN.sub(rewrite, rtf)
