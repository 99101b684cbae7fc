"""What a page draws besides text: the rules of tables, strokes through words, bullets, backgrounds and pictures."""

from __future__ import annotations

from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from hf_mrc.parsing.pdf.layout import Box, Direction

_THIN, _LARGEST_DOT = 3.0, 9.0  # points
_MOST_SHAPES, _MOST_SEGMENTS, _DEEPEST_FORM = 20_000, 1000, 8  # more are a drawing's, not a table's


@dataclass
class Graphics:
    page: Box
    horizontal: list[Box] = field(default_factory=list)
    vertical: list[Box] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)
    backgrounds: list[Box] = field(default_factory=list)
    """Whatever would make white text visible."""
    black_bars: list[Box] = field(default_factory=list)
    picture_area: float = 0.0

    @property
    def picture_share(self) -> float:
        return self.picture_area / max(1.0, _area(self.page))


def read_graphics(page: pypdfium2.PdfPage, direction: Direction) -> Graphics:
    graphics = Graphics(direction.box(*page.get_bbox()))
    edges = c_float(), c_float(), c_float(), c_float()
    objects = (pdfium.FPDFPage_GetObject(page.raw, index) for index in range(pdfium.FPDFPage_CountObjects(page.raw)))
    for count, (shape, kind, matrix) in enumerate(_shapes(objects, None, 0)):
        if count == _MOST_SHAPES:
            graphics.backgrounds.append(graphics.page)
            break
        pdfium.FPDFPageObj_GetBounds(shape, *edges)
        bounds = [edge.value for edge in edges]
        box = direction.box(*(matrix.on_rect(*bounds) if matrix else bounds))
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            _add_path(graphics, shape, box, matrix, direction)
        else:
            graphics.backgrounds.append(box)
            graphics.picture_area += _area(box) if kind == pdfium.FPDF_PAGEOBJ_IMAGE else 0
    for annotation in annotations_of(page, pdfium.FPDF_ANNOT_STRIKEOUT):
        corners = pdfium.FS_QUADPOINTSF()
        for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
            pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, corners)
            xs, ys = (corners.x1, corners.x2, corners.x3), (corners.y1, corners.y2, corners.y3)
            graphics.horizontal.append(direction.box(min(xs), min(ys), max(xs), max(ys)))
    return graphics


def annotations_of(page: pypdfium2.PdfPage, *subtypes: int) -> Iterator[Any]:
    """The page's annotations of these subtypes. Each is valid until the next is asked for."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        try:
            if pdfium.FPDFAnnot_GetSubtype(annotation) in subtypes:
                yield annotation
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _shapes(objects: Iterator[Any], outer: PdfMatrix | None, depth: int) -> Iterator[tuple[Any, int, PdfMatrix | None]]:
    """Each object that is not text, with its type and the matrix of the forms that it lies in."""
    for shape in objects:
        kind = pdfium.FPDFPageObj_GetType(shape)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            continue
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            yield shape, kind, outer
        elif depth < _DEEPEST_FORM:
            inner = [pdfium.FPDFFormObj_GetObject(shape, at) for at in range(pdfium.FPDFFormObj_CountObjects(shape))]
            yield from _shapes(iter(inner), _matrix(shape, outer), depth + 1)


def _matrix(shape: Any, outer: PdfMatrix | None) -> PdfMatrix:
    raw = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(shape, raw)
    return PdfMatrix.from_raw(raw).multiply(outer) if outer else PdfMatrix.from_raw(raw)


def _add_path(graphics: Graphics, path: Any, box: Box, outer: PdfMatrix | None, direction: Direction) -> None:
    width, height = box.right - box.left, box.bottom - box.top
    if 2 < width < _LARGEST_DOT and abs(width - height) < 0.5:
        graphics.dots.append(box)
        return
    if min(width, height) <= _THIN:
        _add_rule(graphics, box)
        return
    is_filled, is_stroked = c_int(), c_int()
    pdfium.FPDFPath_GetDrawMode(path, is_filled, is_stroked)
    segments = pdfium.FPDFPath_CountSegments(path)
    if is_filled:
        colour = c_uint(), c_uint(), c_uint(), c_uint()
        is_known = pdfium.FPDFPageObj_GetFillColor(path, *colour)
        red, green, blue, opacity = (channel.value for channel in colour)
        if not is_known or min(red, green, blue) < 250:
            graphics.backgrounds.append(box)
        if is_known and max(red, green, blue) < 10 and opacity == 255 and segments <= 5:
            graphics.black_bars.append(box)
    if is_stroked and segments <= _MOST_SEGMENTS:
        for edge in _straight_edges(path, segments, _matrix(path, outer), direction):
            _add_rule(graphics, edge)


def _straight_edges(path: Any, count: int, matrix: PdfMatrix, direction: Direction) -> Iterator[Box]:
    x, y = c_float(), c_float()
    previous = (0.0, 0.0)
    for index in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO:
            yield direction.box(*previous, *point)
        previous = point


def _add_rule(graphics: Graphics, box: Box) -> None:
    width, height = box.right - box.left, box.bottom - box.top
    if height <= _THIN < width:
        graphics.horizontal.append(box)
    elif width <= _THIN < height:
        graphics.vertical.append(box)


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
