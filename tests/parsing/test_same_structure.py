"""One random document, saved as Markdown, HTML, Word and PDF, is read back with the same structure from each."""

import random
from typing import NamedTuple

import docx
import fpdf
import pytest
from outlines import outline

from hf_mrc.parsing.reading import read_file

WORDS = ["harbour", "tenant", "garden", "ferry", "deposit", "kiln", "orchard", "bridge", "winter", "permit", "lantern"]
HEADER = ["Day", "Class", "Fee"]


class Section(NamedTuple):
    level: int
    heading: str
    paragraphs: list
    items: list
    rows: list
    """The first cell of the first row is merged with the one below it."""


def random_document(rng):
    def words(least, most):
        return " ".join(rng.choices(WORDS, k=rng.randint(least, most))).capitalize()

    def section(level):
        paragraphs = [" ".join(f"{words(8, 16)}." for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2))]
        items = [words(2, 6) for _ in range(rng.choice([0, 2, 4]))]
        rows = [[day, words(1, 2), f"${rng.randint(1, 99)}"] for day in ("Monday", "Monday", "Friday")]
        return Section(level, words(2, 4), paragraphs, items, rows if rng.random() < 0.6 else [])

    return [section(level) for level in (1, 2, rng.choice([1, 2]))]


def expected_outline(sections):
    for section in sections:
        yield f"{'#' * section.level} {section.heading}"
        yield from section.paragraphs
        yield from (f"ITEM {item}" for item in section.items)
        yield from ("ROW Day: {}, Class: {}, Fee: {}".format(*row) for row in section.rows)


def html_table(rows):
    if not rows:
        return ""
    lines = [[f"<th>{name}</th>" for name in HEADER], *([f"<td>{cell}</td>" for cell in row] for row in rows)]
    lines[1][0], lines[2][0] = f'<td rowspan="2">{rows[0][0]}</td>', ""
    return "<table>" + "".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"


def write_markdown(sections, path):
    """Markdown's own tables cannot merge cells, so people write such a table in HTML."""
    parts = []
    for level, heading, paragraphs, items, rows in sections:
        parts += [f"{'#' * level} {heading}", *paragraphs, "\n".join(f"- {item}" for item in items), html_table(rows)]
    path.write_text("\n\n".join(parts))


def write_html(sections, path):
    parts = []
    for level, heading, paragraphs, items, rows in sections:
        parts += [f"<h{level}>{heading}</h{level}>", *(f"<p>{paragraph}</p>" for paragraph in paragraphs)]
        parts += ["<ul>", *(f"<li>{item}</li>" for item in items), "</ul>", html_table(rows)]
    path.write_text("\n".join(parts))


def write_word(sections, path):
    document = docx.Document()
    for level, heading, paragraphs, items, rows in sections:
        document.add_heading(heading, level)
        for paragraph in paragraphs:
            document.add_paragraph(paragraph)
        for item in items:
            document.add_paragraph(item, "List Bullet")
        if rows:
            table = document.add_table(len(rows) + 1, len(HEADER))
            table.cell(1, 0).merge(table.cell(2, 0))
            for row, texts in zip(table.rows, [HEADER, *rows], strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
    document.save(path)


def write_pdf(sections, path):
    pdf = fpdf.FPDF()
    pdf.core_fonts_encoding = "windows-1252"
    pdf.add_page()

    def write(text, size=11, style="", gap=4):
        pdf.set_font("Helvetica", style, size)
        pdf.multi_cell(0, size / 2, text, new_x="LMARGIN", new_y="NEXT", align="L")
        pdf.ln(gap)

    for level, heading, paragraphs, items, rows in sections:
        write(heading, 22 - 4 * level, "B")
        for paragraph in paragraphs:
            write(paragraph)
        for item in items:
            write(f"•  {item}", gap=1)
        if rows:
            pdf.ln(3)
            with pdf.table(text_align="LEFT", line_height=7) as table:
                table.row(HEADER)
                table.row([{"text": rows[0][0], "rowspan": 2}, *rows[0][1:]])
                table.row(rows[1][1:])
                table.row(rows[2])
        pdf.ln(5)
    pdf.output(path)


WRITERS = {"md": write_markdown, "html": write_html, "docx": write_word, "pdf": write_pdf}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("seed", range(8))
def test_each_format_gives_the_same_structure(seed, suffix, tmp_path):
    sections = random_document(random.Random(seed))
    path = tmp_path / f"document.{suffix}"
    WRITERS[suffix](sections, path)
    assert [" ".join(line.split()) for line in outline(read_file(path))] == list(expected_outline(sections))
