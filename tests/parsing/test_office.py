"""Word, PowerPoint, Excel, OpenDocument, EPUB and RTF files, and those that are refused."""

import gzip
import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from helpers import ROOT
from outlines import outline

from hf_mrc import limits
from hf_mrc.parsing.reading import read_bytes, read_file

pytestmark = pytest.mark.integration


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read(data):
    content = read_bytes(io.BytesIO(data), "file")
    for segment in (segment for block in content.blocks for segment in block.segments if segment.start >= 0):
        assert content.text[segment.start : segment.end] == segment.text
    return content


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def test_word_styles_and_margins():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Harbour Lettings"
    document.add_heading("Lease", 0)
    document.add_heading("Rules")
    document.add_paragraph("No dogs", "List Bullet")
    document.add_paragraph("Not even small ones", "List Bullet 2")
    document.add_paragraph().add_run("Money").bold = True
    document.add_paragraph("Pay", "List Number")
    assert outline(read(saved(document))) == [
        "Harbour Lettings",
        "# Lease",
        "## Rules",
        "ITEM No dogs",
        "  ITEM Not even small ones",
        "### Money",
        "ITEM 1. Pay",
    ]


def test_word_numbers_changes_and_notes():
    def clause(level, text, more=""):
        return f'<p><pPr><numPr><ilvl val="{level}"/><numId val="1"/></numPr></pPr><r><t>{text}</t></r>{more}</p>'

    changes = '<del><r><delText> 30</delText></r></del><ins><r><t> 60</t></r></ins><r><footnoteReference id="2"/></r>'
    contents = '<p><pPr><pStyle val="TOC1"/></pPr><r><t>Notice 1</t></r></p>'
    body = contents + clause(0, "Notice", changes) + clause(1, "a") + clause(1, "b") + clause(0, "c") + clause(1, "d")
    levels = '<lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>'
    levels += '<lvl ilvl="1"><numFmt val="lowerLetter"/><lvlText val="%1(%2)"/></lvl>'
    links = "".join(f'<R Id="{kind}" Type="x/{kind}" Target="{kind}.xml"/>' for kind in ("numbering", "footnotes"))
    parts = {
        "word/document.xml": f"<document><body>{body}</body></document>",
        "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
        "word/numbering.xml": f'<n><abstractNum abstractNumId="0">{levels}</abstractNum>'
        '<num numId="1"><abstractNumId val="0"/></num></n>',
        "word/footnotes.xml": '<n><footnote id="2"><p><r><t>In days.</t></r></p></footnote></n>',
    }
    assert outline(read(zipped(parts))) == [
        "ITEM IV. Notice 60",
        "  ITEM IV(a) a",
        "  ITEM IV(b) b",
        "ITEM V. c",
        "  ITEM V(a) d",
        "In days.",
    ]


def test_powerpoint_slides():
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 1, 6))
    first.shapes.title.text, hidden.shapes.title.text = "Plans", "Old plans"
    hidden.element.set("show", "0")
    paragraph = first.placeholders[1].text_frame.paragraphs[0]
    paragraph.text = "It costs $250"
    mark = paragraph.add_run()
    mark.text = "1"
    mark.font._element.set("baseline", "30000")
    first.notes_slide.notes_text_frame.text = "Smile."
    table = last.shapes.add_table(3, 2, 0, 0, 9, 9).table
    for cell, text in zip(table.iter_cells(), ["Day", "Class", "Monday", "Yoga", "", "Judo"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    content = read(saved(deck))
    rows = ["ROW Day: Monday, Class: Yoga", "ROW Day: Monday, Class: Judo"]
    assert outline(content) == ["# Plans", "ITEM It costs $250", "Smile.", "# Slide 3", *rows]
    assert (content.page_name, len(content.page_starts)) == ("slide", 3)
    assert content.text[content.page_starts[2] :].startswith("Slide 3")


def test_excel_shows_numbers_as_their_cells_do():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Fees"
    for row in [[], [None, "Item", "Price", "Tax"], [None, "Key", 1234.5, 0.14], [None, "Permit", 85]]:
        sheet.append(row)
    sheet["C3"].number_format, sheet["D3"].number_format = '"$"#,##0.00', "0%"
    sheet.merge_cells("D3:D4")
    expected = ["# Fees", "ROW Item: Key, Price: $1,234.50, Tax: 14%", "ROW Item: Permit, Price: 85, Tax: 14%"]
    assert outline(read(saved(book))) == expected
    book.create_sheet("Old").append(["Key", 9])
    book["Old"].sheet_state = "hidden"
    assert outline(read(saved(book))) == expected


@pytest.mark.parametrize("has_shared_strings", [True, False])
def test_excel_drops_struck_text_and_the_marks_of_notes(has_shared_strings):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": not has_shared_strings}) as book:
        sheet = book.add_worksheet("Fees")
        struck, raised, bold = map(book.add_format, [{"font_strikeout": True}, {"font_script": 1}, {"bold": True}])
        sheet.write_row(0, 0, ["Item", "Price", "Size"])
        sheet.write(1, 0, "Key")
        sheet.write_rich_string(1, 1, struck, "$49 ", "$35")
        sheet.write_rich_string(1, 2, "40 m", raised, "2")
        sheet.write(2, 0, "Permit")
        sheet.write_rich_string(2, 1, "$250", raised, "1")
        sheet.write(2, 2, 12, struck)
        sheet.write_row(3, 0, ["Key", 9, "small"], struck)
        sheet.write(4, 0, "Lamp")
        sheet.write_rich_string(4, 1, "$8 ", bold, "$6", struck)  # the first run has the cell's font
        sheet.insert_image(6, 0, ROOT / "docs" / "images" / "explain.png")
    expected = ["ROW Item: Key, Price: $35, Size: 40 m²", "ROW Item: Permit, Price: $250", "ROW Item: Lamp, Price: $6"]
    assert outline(read(file.getvalue())) == ["# Fees", *expected]


def test_a_struck_cell_does_not_bring_another_sheet_under_the_limit_for_text(monkeypatch):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Fees"
    for row in [["Item", "Price"], ["Key", 25], ["Sauna", 9]]:
        sheet.append(row)
    sheet["A3"].font = sheet["B3"].font = openpyxl.styles.Font(strike=True)
    formulas = book.create_sheet("Sums")
    for _ in range(100):
        formulas.append(["=" + "+".join(["Fees!B2"] * 50)])
    monkeypatch.setattr(limits, "DOCUMENT_TEXT_BYTES", 20_000)
    assert outline(read(saved(book))) == ["# Fees", "ROW Item: Key, Price: 25"]


def test_excels_escapes_are_read_as_their_characters():
    def workbook(line_end):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet("Sites")
            sheet.write_row(0, 0, ["Address", "Field", "Desks"])
            sheet.write_row(1, 0, [f"3 Quay Street{line_end}Oslo", "Site_x0020_name", 7])
        return file.getvalue()

    assert outline(read(workbook("\r\n"))) == outline(read(workbook("\n")))
    assert "Field: Site_x0020_name" in read(workbook("\n")).text


def cells(*texts):
    return "<table-row>" + "".join(f"<table-cell><p>{text}</p></table-cell>" for text in texts) + "</table-row>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<text><table-of-content><p>Fees</p></table-of-content><h outline-level="2">Fees</h><list><list-item>'
            '<p>Pay<s/><span style-name="old">$9 </span>$250<span style-name="up">1</span>'
            "<annotation><p>Why?</p></annotation></p></list-item></list></text>",
            ["## Fees", "ITEM Pay $250"],
        ),
        (
            f'<spreadsheet><table name="Fees">{cells("Item", "Price")}{cells("Key", "£25")}<table-row '
            'number-rows-repeated="1000000"><table-cell number-columns-repeated="16384"/>'
            "</table-row></table></spreadsheet>",
            ["# Fees", "ROW Item: Key, Price: £25"],
        ),
        (
            '<presentation><page><frame><p>In May.</p></frame><frame class="title"><p>Plans</p></frame>'
            "</page></presentation>",
            ["# Plans", "In May."],
        ),
    ],
    ids=["text", "spreadsheet", "presentation"],
)
def test_opendocument(body, expected):
    styles = '<style name="old"><t text-line-through-style="solid"/></style>'
    styles += '<style name="up"><t text-position="super 58%"/></style>'
    assert outline(read(zipped({"content.xml": f"<d>{styles}<body>{body}</body></d>"}))) == expected


def test_epub_chapters_come_in_reading_order():
    items = '<item id="a" href="a%201.html"/><item id="b" href="b.html"/><item id="n" href="n.html" properties="nav"/>'
    parts = {
        "META-INF/container.xml": '<c><rootfile full-path="book/main.opf"/></c>',
        "book/main.opf": f'<p>{items}<itemref idref="n"/><itemref idref="b"/><itemref idref="a"/></p>',
        "book/a 1.html": "<p>The end.</p>",
        "book/b.html": "<h1>Café</h1>",
        "book/n.html": "<p>Contents</p>",
    }
    assert outline(read(zipped(parts))) == ["# Café", "The end."]


def test_rtf_marks_and_hidden_text():
    rtf = rb"{\rtf1\ansi It is {\v \'a3700 }{\strike $9 }$250{\super 1} for 10\super 3\nosupersub  keys.\par}"
    assert outline(read(rtf)) == ["It is $250 for 10³ keys."]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8, "not a text file"),
        ("half.docx", zipped({"word/document.xml": "<"}), "damaged"),
        ("half.pptx", zipped({"ppt/a.xml": ""}), "damaged"),
        ("half.xlsx", zipped({"xl/a.xml": ""}), "damaged|cannot be read"),
        ("files.zip", zipped({"a.txt": "a"}), "an archive"),
        ("locked.doc", b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
        ("feed.xml", b"<a>b</a>", "XML, which cannot be read"),
        ("feed", b'<?xml version="1.0"?><a>b</a>', "XML, which cannot be read"),
        ("ls.1", b".TH LS 1\n.SH NAME", "source of a man page"),
        ("half.json", b'{"a": ', "not valid JSON"),
        ("deep.json", b"[" * 500 + b"]" * 500, "nested more than 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(name, content, why):
    with pytest.raises(ValueError, match=f"{name} .*({why})"):
        read_bytes(io.BytesIO(content), name)


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("DOCUMENT_TEXT_BYTES", "big", b"a " * 1000),
        ("UNPACKED_BYTES", "big", gzip.compress(b"a " * 1000)),
        ("OFFICE_XML_BYTES", "big", zipped({"word/document.xml": "a " * 1000})),
        ("DOCUMENT_ELEMENTS", "big", zipped({"word/document.xml": "<a>" + "<p/>" * 1000 + "</a>"})),
        ("DOCUMENT_ELEMENTS", "big.md", b"a\n" * 2000),
        ("DOCUMENT_ELEMENTS", "big.html", b"<table>" + b"<td rowspan=0>1" * 100 + b"<tr>" * 100),
        ("SHEET_CELLS", "big", zipped({"xl/worksheets/a.xml": "<c />" * 2000})),
        ("TABLE_CHARACTERS", "big.csv", b"a long name,another\n" + b"1,2\n" * 100),
        ("TABLE_COLUMNS", "big.csv", b"a," * 2000),
        ("RST_MARKS", "big.rst", b"*a " * 2000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused_by_name(limit, name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=r"big.* larger than the limit of"):
        read_file(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "encoding"), [("日本語のテキストです。", "iso2022_jp"), ("The fee is £12 for adults.", "utf-16-le")]
)
@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
def test_encodings_with_no_mark(text, encoding):
    assert outline(read_bytes(io.BytesIO(text.encode(encoding)), "a.md")) == [text]
