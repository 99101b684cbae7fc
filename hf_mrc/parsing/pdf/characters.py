"""The characters that a page shows, as runs of one font. Hidden and struck-out text is left out.

A call to PDFium costs far more than a step of NumPy. So only the characters at the edges of words are measured,
and fonts and colours are asked for once a run.
"""

from __future__ import annotations

import ctypes
import math
import re
from collections import Counter, deque
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from hf_mrc.parsing.pdf.glyphs import compose_accents, restore_underscores, spelled
from hf_mrc.parsing.pdf.graphics import Graphics
from hf_mrc.parsing.pdf.layout import WIDE_GAP, Direction, Run

_BOLD = re.compile(rb"bold|black|heavy|demi|medi(?!um)|(?:cm|sf|ec)(?:ss)?bx|cmb\d|[-,]bd?$", re.IGNORECASE)
_MONO = re.compile(rb"mono(?!type)|courier|consol|menlo|monl|typewriter|code|(?:cm|sf|ec|tx)(?:sl|i)?tt", re.IGNORECASE)
_SMALLEST = 2.0  # points
_MOST_STROKES = 2000


def _taking_addresses(function: Any, *arguments: type) -> Any:
    """The same C function with plain integers for its pointers, so that `map` can call it and NumPy hold the result."""
    return ctypes.CFUNCTYPE(ctypes.c_size_t, *arguments)(ctypes.cast(function, ctypes.c_void_p).value or 0)


_get_box = _taking_addresses(pdfium.FPDFText_GetLooseCharBox, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
_get_object = _taking_addresses(pdfium.FPDFText_GetTextObject, ctypes.c_void_p, ctypes.c_int)
_get_font = _taking_addresses(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)
_get_render_mode = _taking_addresses(pdfium.FPDFTextObj_GetTextRenderMode, ctypes.c_void_p)


class Characters:
    def __init__(self, text_page: pypdfium2.PdfTextPage) -> None:
        self._page = text_page.raw
        self._address = ctypes.addressof(self._page.contents)
        codes = _codes(text_page)
        self._text = codes.tobytes().decode("utf-32-le", "surrogatepass")
        self._is_inner = _are_inner_letters(codes)
        self._indices = np.flatnonzero(~self._is_inner & ~_are_spaces(codes))
        self._matrix = pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._colour = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
        self._fonts: dict[int, tuple[bool, bool]] = {}
        self.direction = self._usual_direction()

    def runs(self, graphics: Graphics) -> list[Run]:
        """The visible text, in the order in which it is drawn."""
        if not len(self._indices):
            return []
        boxes = self._boxes()
        text, accents = compose_accents(self._text, self._indices, boxes)
        indices = self._indices
        if accents:
            indices, boxes = np.delete(indices, accents), np.delete(boxes, accents, axis=0)
        objects = np.fromiter(map(_get_object, repeat(self._address), indices.tolist()), np.uintp, len(indices))
        is_struck = _struck(boxes, graphics)
        before_inner = np.flatnonzero(self._is_inner[indices[:-1] + 1])  # these reach to their word's last letter
        boxes[before_inner, 2] = np.maximum(boxes[before_inner, 2], boxes[before_inner + 1, 0])
        breaks = _are_apart(boxes, graphics)
        breaks[before_inner] = False
        breaks |= (objects[1:] != objects[:-1]) | (is_struck[1:] != is_struck[:-1])
        firsts = np.flatnonzero(np.concatenate([[True], breaks]))
        starts = indices[firsts].tolist()
        found = zip(
            starts,
            [*starts[1:], len(text)],
            objects[firsts].tolist(),
            np.minimum.reduceat(boxes[:, 0], firsts).tolist(),
            np.maximum.reduceat(boxes[:, 2], firsts).tolist(),
            (boxes[firsts, 3] - boxes[firsts, 1]).tolist(),
            is_struck[firsts].tolist(),
            strict=True,
        )
        shown: list[Run] = []
        invisible: list[Run] = []
        for start, end, text_object, left, right, height, struck in found:
            if struck or not text_object or not (words := spelled(text[start:end].rstrip())):
                continue
            run = self._run(words, start, text_object, left, right, height)
            if run and not self._is_hidden(run, start, graphics):
                run.follows_space = " " in text[max(0, start - 1) : start] or text[start - 3 : start] == " \r\n"
                mode = _get_render_mode(text_object) & 7
                run.is_bold = run.is_bold or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE
                (invisible if mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE else shown).append(run)
        if self.direction != (1, 0) and _run_upward(shown):  # PDFium may take turned lines for one, and sort them
            shown.sort(key=lambda run: (round(run.baseline), run.left))
        restore_underscores(shown, graphics.horizontal)
        # OCR lays invisible text over the picture that shows it.
        return shown + [run for run in invisible if graphics.picture_area and _has_background(run, graphics)]

    def _usual_direction(self) -> Direction:
        votes: Counter[Direction] = Counter()
        for index in self._indices[:: len(self._indices) // 9 + 1].tolist():
            pdfium.FPDFText_GetMatrix(self._page, index, self._matrix)
            angle = round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) * math.pi / 2
            votes[Direction(round(math.cos(angle)), round(math.sin(angle)))] += 1
        return max(votes, key=votes.__getitem__, default=Direction(1, 0))

    def _boxes(self) -> NDArray[np.float32]:
        """The left, top, right and bottom of each measured character, at its font's full height."""
        raw = np.zeros((len(self._indices), 4), np.float32)
        addresses = range(raw.ctypes.data, raw.ctypes.data + raw.nbytes, raw.strides[0])
        deque(map(_get_box, repeat(self._address), self._indices.tolist(), addresses), maxlen=0)
        cos, sin = self.direction
        corners = (raw.reshape(-1, 2) @ np.array([[cos, sin], [sin, -cos]], np.float32)).reshape(-1, 4)
        return np.hstack([np.minimum(corners[:, :2], corners[:, 2:]), np.maximum(corners[:, :2], corners[:, 2:])])

    def _run(self, text: str, index: int, text_object: int, left: float, right: float, height: float) -> Run | None:
        """The run that starts at this character, or None if it slants across the page as a watermark does."""
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        along, across = self.direction.point(matrix.a, matrix.b)
        if 0.3 * abs(along) < abs(across) < 3 * abs(along):
            return None
        is_turned = abs(across) > abs(along)
        size = abs(pdfium.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        if size < height / 4 and not is_turned:  # a bitmap font has a scale of its own
            size = height
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        _, baseline = self.direction.point(self._x.value, self._y.value)
        font = _get_font(text_object)
        if font not in self._fonts:
            name = ctypes.create_string_buffer(256)
            pdfium.FPDFText_GetFontInfo(self._page, index, name, len(name), None)
            self._fonts[font] = bool(_BOLD.search(name.value)), bool(_MONO.search(name.value))
        is_bold, is_mono = self._fonts[font]
        return Run(text, left, right, baseline, size, is_bold, is_mono, is_mono, is_turned=is_turned)

    def _is_hidden(self, run: Run, index: int, graphics: Graphics) -> bool:
        """Whether the run is tiny, off the page, transparent, white on white, or blacked out."""
        page = graphics.page
        if run.size < _SMALLEST or run.right < page.left or run.left > page.right:
            return True
        if not page.top < run.baseline < page.bottom + run.size:
            return True
        red, green, blue, opacity = self._colour
        if not pdfium.FPDFText_GetFillColor(self._page, index, red, green, blue, opacity):
            return False
        brightness = red.value + green.value + blue.value
        if not opacity.value or brightness > 750:
            return not _has_background(run, graphics)
        return brightness < 30 and any(
            bar.holds(run.left + 1, run.baseline) and bar.bottom - bar.top < 2 * run.size and run.right < bar.right + 1
            for bar in graphics.black_bars
        )


def _codes(text_page: pypdfium2.PdfTextPage) -> NDArray[np.uint32]:
    """One code for each of PDFium's characters, so that an index into the text is an index for PDFium."""
    count = max(0, text_page.count_chars())
    units = (ctypes.c_ushort * (2 * count + 1))()
    if pdfium.FPDFText_GetText(text_page.raw, 0, count, units) == count + 1:
        return np.frombuffer(bytes(units), np.uint16, count).astype("<u4")
    codes = np.fromiter(map(pdfium.FPDFText_GetUnicode, repeat(text_page.raw), range(count)), "<u4", count)
    return np.where(codes > 0x10FFFF, 0xFFFD, codes).astype("<u4")


def _are_inner_letters(codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Whether each character is a small letter between two others."""
    is_small = np.concatenate([[False], (codes >= ord("a")) & (codes <= ord("z")), [False]])
    return is_small[:-2] & is_small[1:-1] & is_small[2:]


def _are_spaces(codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return ((codes <= ord(" ")) & (codes != 2)) | (codes == 0xA0) | (codes == 0x3000)  # 2 is a line's last hyphen


def _are_apart(boxes: NDArray[np.float32], graphics: Graphics) -> NDArray[np.bool_]:
    """Whether a wide gap, or the edge of a shape, may lie after each character."""
    left, top, right, bottom = boxes.T
    gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
    are_apart = gaps > 0.6 * WIDE_GAP * (bottom - top)[1:]  # `lines` decides, since it knows the font's size
    if graphics.vertical or graphics.black_bars:
        rules = [rule.left for rule in graphics.vertical]
        rules += [edge for bar in graphics.black_bars for edge in (bar.left, bar.right)]
        are_apart |= np.diff(np.sort(rules).searchsorted((left + right) / 2)) != 0
    return are_apart


def _struck(boxes: NDArray[np.float32], graphics: Graphics) -> NDArray[np.bool_]:
    """Whether each character is crossed by a stroke that starts and ends with the text."""
    is_struck = np.zeros(len(boxes), bool)
    left, top, right, bottom = boxes.T
    middle, height, centre = (top + bottom) / 2, bottom - top, (left + right) / 2
    for stroke in graphics.horizontal[-_MOST_STROKES:]:
        at_height = np.flatnonzero(abs((stroke.top + stroke.bottom) / 2 - middle - 0.04 * height) < 0.17 * height)
        if not len(at_height):
            continue
        crossed = at_height[(stroke.left < centre[at_height]) & (centre[at_height] < stroke.right)]
        if len(crossed):
            overhang = max(left[crossed].min() - stroke.left, stroke.right - right[crossed].max())
            is_struck[crossed] |= overhang < 0.7 * height[crossed[0]]
    return is_struck


def _run_upward(runs: list[Run]) -> bool:
    steps = np.diff([run.baseline for run in runs])
    return bool((steps < -1).sum() > (steps > 1).sum())


def _has_background(run: Run, graphics: Graphics) -> bool:
    return any(box.holds((run.left + run.right) / 2, run.baseline - run.size / 3) for box in graphics.backgrounds)
