"""PDFs give the blocks that a person sees on the page."""

import io
import re
from pathlib import Path

import fpdf
import pytest
from PIL import Image

from hf_mrc import limits
from hf_mrc.parsing.blocks import Kind
from hf_mrc.parsing.pdf import read_pdf

pytestmark = pytest.mark.integration

FIXTURES = Path(__file__).parents[1] / "fixtures" / "documents"
RULES = "The tenant must keep the garden tidy and may not keep dogs or cats without the written consent of the agent. "
PROSE = (RULES * 3).strip()


def parse(data):
    return read_pdf(io.BytesIO(data if isinstance(data, bytes) else data.output()), "a.pdf")


def texts(data):
    return [block.text for block in parse(data).blocks]


def structure(data):
    return [(block.kind.name, block.level or block.depth, block.text) for block in parse(data).blocks]


def new_pdf():
    pdf = fpdf.FPDF(unit="pt")
    pdf.set_font("Helvetica", size=11)
    pdf.add_page()
    return pdf


def write(pdf, text, size=11, style="", font="Helvetica", indent=0, space=8):
    pdf.set_font(font, style, size)
    pdf.set_x(pdf.l_margin + indent)
    pdf.multi_cell(0, size * 1.25, text, new_x="LMARGIN", new_y="NEXT", align="L")
    pdf.ln(space)


def from_html(html):
    pdf = new_pdf()
    pdf.write_html(html)
    return pdf


def drawn(content, trailer="", font=""):
    """A page with exactly these operators. PDFium rebuilds the missing table of objects."""
    return (
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        f"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources"
        f"<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding{font}>> >> >> >> endobj\n"
        f"4 0 obj <</Length {len(content)}>> stream\n{content}\nendstream endobj\n{trailer}\ntrailer <</Root 1 0 R>>"
    ).encode("cp1252")


def at(x, y, text, before=""):
    return f"q BT /F 11 Tf {before} {x} {y} Td ({text}) Tj ET Q "


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("chinese-wrapped", "学校决定今年的秋季运动会改在南京奥林匹克体育中心举行。"),
        ("columns", "will start at Heron Bridge and finish beside the old boat sheds."),
        ("columns", "Willow Lock is closed for repairs until the autumn,"),
        ("form-fields", "Deposit paid: $340"),
        ("landscape", "would be moved to North Walsham before the winter timetable begins."),
        ("note-mark", "The orchard has 460 trees and a small pond."),
        ("own-hyphen", "sent to plot-office@example.org, which"),
        ("page-break", "the entrance hall was cast in Antwerp and weighs"),
        ("radicals", "这家工厂位于长沙，主要生产自行车。"),
        ("table", "Boat: Canoe, Price: $18, Deposit: $50"),
        ("tex-accents", "held in Zürich during the summer."),
    ],
)
def test_a_file_that_other_readers_get_wrong(name, wanted):
    assert any(wanted in text for text in texts((FIXTURES / f"{name}.pdf").read_bytes()))


def test_headings_come_from_fonts():
    pdf = new_pdf()
    for text, size, style in [("Lease", 20, "B"), ("Garden", 15, "B"), (PROSE, 11, ""), ("Pets", 11, "B")]:
        write(pdf, text, size, style)
    write(pdf, PROSE)
    write(pdf, "Pay on time.", style="B")
    write(pdf, PROSE)
    headings = [block[1:] for block in structure(pdf) if block[0] == "HEADING"]
    assert headings == [(1, "Lease"), (2, "Garden"), (3, "Pets")]


def test_the_outline_names_headings_that_no_font_shows():
    pdf = new_pdf()
    for level, title in enumerate(["Garden", "Pets"]):
        pdf.start_section(title, level)
        write(pdf, title, space=0)
        write(pdf, PROSE)
    prose = ("PARAGRAPH", 0, PROSE)
    assert structure(pdf) == [("HEADING", 1, "Garden"), prose, ("HEADING", 2, "Pets"), prose]


def test_terms_lists_and_code():
    pdf = new_pdf()
    write(pdf, "--keep", font="Courier", space=0)
    write(pdf, PROSE, indent=30)
    for text, indent in [("Bring these:", 0), ("- a torch", 10), ("- new cells", 30), ("2. a map", 10)]:
        write(pdf, text, indent=indent, space=0)
    write(pdf, "make\nmake install", font="Courier")
    assert structure(pdf) == [
        ("TERM", 0, "--keep"),
        ("PARAGRAPH", 1, PROSE),
        ("PARAGRAPH", 0, "Bring these:"),
        ("ITEM", 0, "a torch"),
        ("ITEM", 1, "new cells"),
        ("ITEM", 0, "2. a map"),
        ("CODE", 0, "make"),
        ("CODE", 0, "make install"),
    ]


def test_short_lines_stay_apart():
    lines = ["Ada Lovelace", "12 Mill Lane", "Ludlow", "Born: 1815", "Died: 1852"]
    pdf = new_pdf()
    write(pdf, "\n".join(lines))
    assert texts(pdf) == lines


def test_a_ruled_table_keeps_its_merged_cell_and_its_signs():
    pdf = new_pdf()
    rows = [["Kind", "Boat", "Gain"], [{"text": "Paddle", "rowspan": 2}, "Canoe", "- 18"], ["Kayak", "22"]]
    with pdf.table(rows):
        pass
    assert texts(pdf) == ["Kind: Paddle, Boat: Canoe, Gain: - 18", "Kind: Paddle, Boat: Kayak, Gain: 22"]


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES", "MINIMAL"])
def test_a_table_with_wrapped_cells_runs_over_pages(borders):
    use = "Shows of pottery and of paintings by members of the club and their friends"
    pdf = new_pdf()
    rows = [["Room", "Use", "Seats"], *([f"Hall {number}", use, str(number + 40)] for number in range(30))]
    with pdf.table(rows, borders_layout=borders, text_align="LEFT", line_height=14, padding=4):
        pass
    assert texts(pdf) == [f"Room: Hall {number}, Use: {use}, Seats: {number + 40}" for number in range(30)]


@pytest.mark.parametrize("width", [110, 150, 220])
def test_justified_prose_is_no_table(width):
    pdf = new_pdf()
    pdf.multi_cell(width, 14, PROSE, align="J")
    assert texts(pdf) == [PROSE]


def test_note_marks_go_and_exponents_stay():
    pdf = from_html("<p>The fee is $250<sup>1</sup> for 10<sup>3</sup> seats on 40 m<sup>2</sup> of floor.</p>")
    assert texts(pdf) == ["The fee is $250 for 10³ seats on 40 m² of floor."]


def test_struck_text_goes_and_underlined_text_stays():
    assert texts(from_html("<p>It costs <s>$90</s> $70 <u>each</u> year.</p>")) == ["It costs $70 each year."]


@pytest.mark.parametrize(
    "hidden",
    [
        at(72, 600, "Old", "1 g"),
        at(72, 600, "Old", "3 Tr"),
        at(72, 600, "Old", "/F 0.5 Tf"),
        at(700, 600, "Old"),
        at(72, 600, "Old") + "70 597 30 13 re f",
        "BT /F 60 Tf .7 .7 -.7 .7 200 300 Tm (Old) Tj ET",
    ],
    ids=["white", "invisible", "tiny", "off the page", "blacked out", "watermark"],
)
def test_hidden_text_goes(hidden):
    assert texts(drawn(at(72, 700, "The fee is due in May.") + hidden)) == ["The fee is due in May."]


def test_an_underscore_that_is_drawn_as_a_rule():
    assert texts(drawn(at(72, 700, "max") + "93.5 700 4 0.4 re f " + at(98, 700, "size"))) == ["max_size"]


def test_white_text_on_a_dark_ground_stays():
    assert texts(drawn("70 597 90 14 re f " + at(72, 600, "Fees", "1 g"))) == ["Fees"]


@pytest.mark.parametrize(
    ("above", "below", "wanted"),
    [
        ("The agent keeps the agreement, and an agree-", "ment is binding.", "an agreement is"),
        ("The garden is looked after by a well-", "known firm.", "well-known firm"),
        ("The forms are at https://example.org/forms/", "lease.pdf for all.", "forms/lease.pdf for"),
        ("The rooms are let for both the short-", "and long term.", "short- and long"),
    ],
)
def test_a_word_that_is_cut_at_the_end_of_a_line(above, below, wanted):
    [text] = texts(drawn(at(72, 700, above) + at(72, 686, below)))
    assert wanted in text


@pytest.mark.parametrize("matrix", ["0 1 -1 0 600 0", "-1 0 0 -1 600 800", "0 -1 1 0 0 800"])
def test_turned_text(matrix):
    lines = at(72, 500, "The buses will be moved to the depot in") + at(72, 486, "the spring.") + at(72, 450, "Sign.")
    assert texts(drawn(f"{matrix} cm {lines}")) == ["The buses will be moved to the depot in the spring.", "Sign."]


def with_tilde_as(code, page):
    mapping = f"begincmap 1 beginbfchar <7E> <{code}> endbfchar endcmap"
    stream = f"5 0 obj <</Length {len(mapping)}>> stream\n{mapping}\nendstream endobj"
    return drawn(page, trailer=stream, font="/ToUnicode 5 0 R")


def test_a_soft_hyphen_goes():
    assert texts(with_tilde_as("00AD", at(72, 700, "The de~posit is due."))) == ["The deposit is due."]


def test_an_emoji_moves_nothing_after_it():
    page = at(72, 700, "Welcome ~~~~ all.") + at(72, 660, "Pay.") + at(72, 620, "Sign.")
    assert texts(with_tilde_as("D83DDE00", page)) == ["Welcome 😀😀😀😀 all.", "Pay.", "Sign."]


def test_a_malformed_title_is_passed_over():
    data = drawn(at(72, 700, "Pay."), trailer="5 0 obj <</Title <FEFFD83D0041>>> endobj")
    assert texts(data.replace(b"/Root 1 0 R", b"/Root 1 0 R/Info 5 0 R")) == ["Pay."]


def test_values_that_are_drawn_after_their_labels():
    page = at(72, 700, "Event:") + at(72, 670, "Deposit:") + at(160, 700, "Fair") + at(160, 670, "$340")
    assert texts(drawn(page)) == ["Event: Fair", "Deposit: $340"]


def test_ticks_are_read_and_passwords_are_not():
    fields = [
        "/FT/Btn/T(a)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>> >>/Rect[150 698 162 710]",
        "/FT/Btn/T(b)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>> >>/Rect[150 668 162 680]",
        "/FT/Tx/T(c)/Ff 8192/V(1234)/Rect[150 638 250 650]",
    ]
    objects = "".join(f"{n} 0 obj <</Subtype/Widget{field}>> endobj\n" for n, field in enumerate(fields, 5))
    data = drawn(at(72, 700, "Member:") + at(72, 670, "Guest:") + at(72, 640, "PIN:"), trailer=objects)
    data = data.replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[5 0 R 6 0 R 7 0 R]>>")
    data = data.replace(b"/Contents", b"/Annots[5 0 R 6 0 R 7 0 R]/Contents")
    assert texts(data) == ["Member: ☒", "Guest: ☐", "PIN:"]


def test_a_footnote_does_not_interrupt_a_sentence_and_offsets_give_the_page():
    pdf = new_pdf()
    pdf.text(72, 680, "The museum opened after a long campaign, and the great bronze bell in the hall of")
    pdf.text(72, 694, "the museum, which weighs as much as a horse and is rung every day, was cast in")
    pdf.set_font_size(8)
    pdf.text(72, 730, "1 See the minutes.")
    pdf.add_page()
    pdf.set_font_size(11)
    pdf.text(72, 100, "Antwerp by two brothers.")
    content = parse(pdf)
    paragraph, note = content.blocks
    assert (paragraph.text[-36:], note.text) == ("was cast in Antwerp by two brothers.", "1 See the minutes.")
    assert paragraph.segments[-1].start == content.page_starts[1]
    assert all(content.text[start:end].strip() == text.strip() for text, start, end in paragraph.segments)


def paged(pages):
    pdf = fpdf.FPDF(unit="pt")
    for lines in pages:
        pdf.add_page()
        for line in lines:
            write(pdf, line)
    return pdf


def test_page_numbers_go_a_running_head_stays_once_and_amounts_stay():
    text = " ".join(texts(paged(["Harbour Lettings", PROSE, str(number)] for number in range(7, 11))))
    assert (text.count("Harbour Lettings"), text.count("tidy"), re.findall(r"\d", text)) == (1, 12, [])
    bills = [[f"Invoice 10{number}", f"Total due {total}"] for number, total in enumerate((85, 25, 40))]
    assert re.findall(r"\d+", " ".join(texts(paged(bills)))) == ["100", "85", "101", "25", "102", "40"]


def test_contents_go_and_a_price_list_stays():
    entries = [f"{name} {'.' * 40} 2" for name in ("Tea", "Coffee", "Cake")]
    assert texts(paged([["Contents", *entries], [PROSE]])) == [PROSE]
    assert texts(paged([["Prices", *entries], [PROSE]])) == ["Prices", *entries, PROSE]


def add_scan(pdf):
    pdf.add_page()
    pdf.image(Image.new("L", (8, 8), 200), 0, 0, pdf.w, pdf.h)


def test_scanned_pages_among_others_are_named():
    pdf = paged([[PROSE]])
    add_scan(pdf)
    add_scan(pdf)
    assert parse(pdf).unread.startswith("Pages 2–3 are pictures")
    assert parse(paged([[PROSE], []])).unread == ""


def test_the_invisible_text_of_ocr_is_read():
    pdf = fpdf.FPDF(unit="pt")
    add_scan(pdf)
    pdf.text_mode = "INVISIBLE"
    write(pdf, PROSE)
    assert [(block.kind, block.text) for block in parse(pdf).blocks] == [(Kind.PARAGRAPH, PROSE)]


def locked():
    pdf = paged([[PROSE]])
    pdf.set_encryption(owner_password="secret", user_password="secret")
    return pdf


@pytest.mark.parametrize(
    ("make", "why"),
    [
        ((FIXTURES / "stamped-scan.pdf").read_bytes, "has no text.*OCR"),
        (new_pdf, "has no text"),
        (locked, "is locked with a password"),
        (lambda: b"%PDF-1.4\n1 0 obj", "is a damaged PDF"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(make, why):
    with pytest.raises(ValueError, match=f"a.pdf {why}"):
        parse(make())


@pytest.mark.parametrize("limit", ["PDF_PAGES", "DOCUMENT_ELEMENTS", "DOCUMENT_TEXT_BYTES"])
def test_a_file_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(ValueError, match=r"a\.pdf .* the limit of"):
        parse(paged([[PROSE], [PROSE]]))


@pytest.mark.parametrize("left", [["Bill to:", "Acme Ltd", "8 Mill Lane"], ["Name: Ann", "Room: 4", "Floor: 2"]])
def test_fields_side_by_side_are_not_paired(left):
    right = ["Order no: A-17", "Date: 3 May", "Due date: 5 June"]
    rows = enumerate(zip(left, right, strict=True))
    found = texts(drawn("".join(at(50, 700 - 16 * row, a) + at(350, 700 - 16 * row, b) for row, (a, b) in rows)))
    assert " ".join(found[:-3]) == " ".join(left)
    assert found[-3:] == right
