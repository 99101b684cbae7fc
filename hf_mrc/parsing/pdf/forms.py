"""What was typed or ticked in a form, which a PDF keeps apart from its pages' text."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from hf_mrc.parsing.pdf.graphics import annotations_of
from hf_mrc.parsing.pdf.layout import Box, Direction, Run

_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (pdfium.FPDF_FORMFIELD_TEXTFIELD, pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_HIDDEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_SIZE = 10.0  # points, for a value with no label


def add_form_values(page: pypdfium2.PdfPage, runs: list[Run], direction: Direction) -> list[Run]:
    """The runs with each field's value beside its label."""
    rectangle = pdfium.FS_RECTF()
    for annotation in annotations_of(page, pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT):
        if value := " ".join(_value(page, annotation).split()):
            pdfium.FPDFAnnot_GetRect(annotation, rectangle)
            _insert(runs, value, direction.box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top))
    return runs


def _value(page: pypdfium2.PdfPage, annotation: Any) -> str:
    if pdfium.FPDFAnnot_GetFlags(annotation) & _HIDDEN:
        return ""
    if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    if not (form := page.formenv):
        return ""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _TICKED:
        return "☒" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "☐"
    if kind not in _TYPED or pdfium.FPDFAnnot_GetFormFieldFlags(form, annotation) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _string(partial(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation))


def _string(fill: Callable[[Any, int], int]) -> str:
    """The text from a PDFium function that fills a buffer with UTF-16 and returns its size in bytes."""
    size = fill(None, 0)
    units = (ctypes.c_ushort * (size // 2))()
    fill(units, size)
    return bytes(units)[:-2].decode("utf-16-le", "replace")


def _insert(runs: list[Run], value: str, field: Box) -> None:
    """Put the value into the line that its field stands in, or else after the nearest text above it."""
    beside = [index for index, run in enumerate(runs) if field.top < run.baseline - run.size / 3 < field.bottom]
    before = [index for index in beside if runs[index].left < field.left]
    if before or (beside and value in "☒☐"):
        index = max(before, key=lambda at: runs[at].left) if before else min(beside, key=lambda at: runs[at].left)
        label = runs[index]
        label.text = label.text.rstrip("_ ") or label.text  # the line to write on
        right = min(field.right, field.left + len(value) * label.size / 2)
        runs.insert(index + bool(before), Run(value, field.left, right, label.baseline, label.size, follows_space=True))
        return
    above = [index for index, run in enumerate(runs) if run.baseline < field.bottom and run.left < field.right]
    index = max(above, key=lambda at: (round(runs[at].baseline), runs[at].left), default=-1)
    size = runs[index].size if above else _SIZE
    runs.insert(index + 1, Run(value, field.left, field.right, field.top + size, size, follows_space=True))
