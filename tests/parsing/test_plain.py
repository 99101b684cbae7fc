"""Plain text and man pages give the structure that their layout shows."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_mrc import limits
from hf_mrc.parsing.plain import read_plain

PROSE = "The tenant must keep the garden tidy and may not keep dogs or cats without the written consent of the agent."
PIECES = [*"\n\n\r \t|#*-=:\f\xad\xa0", "    ", "Tom", "ran.", "1. ", "-v", "北"]
MAN_PAGE = """\
PACK(1)                          User Commands                         PACK(1)

NAME
       pack - make files smaller

OPTIONS
   Output
       -k
       --keep
              Keep  the  files  that are given.  Without this option, the pro‐
              gram  deletes  each  one of them, as it also does with --remove-
              files.

              Example:
               pack -k notes

       -q     Say nothing.

       EDITOR The editor to start.

       Report bugs to the authors.

pack 1.2                           July 2020                           PACK(1)
"""


def structure(text):
    return [(block.kind.name, block.level or block.depth, block.text) for block in read_plain(text).blocks]


def texts(text):
    return [block.text for block in read_plain(text).blocks]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_man_page(line_end):
    keep = "Keep the files that are given. Without this option, the program deletes each one of them, as it also does"
    assert structure(MAN_PAGE.replace("\n", line_end)) == [
        ("HEADING", 1, "NAME"),
        ("PARAGRAPH", 0, "pack - make files smaller"),
        ("HEADING", 1, "OPTIONS"),
        ("HEADING", 2, "Output"),
        ("TERM", 0, "-k, --keep"),
        ("PARAGRAPH", 1, f"{keep} with --remove-files."),
        ("PARAGRAPH", 1, "Example:"),
        ("CODE", 1, "pack -k notes"),
        ("TERM", 0, "-q"),
        ("PARAGRAPH", 1, "Say nothing."),
        ("TERM", 0, "EDITOR"),
        ("PARAGRAPH", 1, "The editor to start."),
        ("PARAGRAPH", 0, "Report bugs to the authors."),
    ]


@pytest.mark.parametrize(
    "styled",
    [lambda text: f"\x1b[1;32m{text}\x1b[0m\x1b[K", lambda text: "".join(f"{letter}\b{letter}" for letter in text)],
    ids=["colour", "overprinting"],
)
def test_a_terminals_styling_is_not_read(styled):
    text = MAN_PAGE.replace("OPTIONS", styled("OPTIONS")).replace("Without", styled("Without"))
    assert structure(text) == structure(MAN_PAGE)


def test_a_programs_help():
    text = "  -a, --all     show every file, even\n                a hidden one\n  -l            use a long format\n"
    assert structure(text) == [
        ("TERM", 0, "-a, --all"),
        ("PARAGRAPH", 1, "show every file, even a hidden one"),
        ("TERM", 0, "-l"),
        ("PARAGRAPH", 1, "use a long format"),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_headings(line_end):
    parts = ["Lease\n=====", "Rules\n-----", "1. Garden", PROSE, "1.1 Pets", PROSE, "Noise", PROSE]
    found = structure("\n\n".join(parts).replace("\n", line_end))
    assert [block[1:] for block in found if block[0] == "HEADING"] == [
        (1, "Lease"),
        (2, "Rules"),
        (3, "1. Garden"),
        (4, "1.1 Pets"),
        (6, "Noise"),
    ]


def test_lists():
    text = f"Bring these:\n- a torch\n  * new cells\n{textwrap.fill('(a) ' + PROSE, 60, subsequent_indent='    ')}"
    assert structure(text) == [
        ("PARAGRAPH", 0, "Bring these:"),
        ("ITEM", 0, "a torch"),
        ("ITEM", 1, "new cells"),
        ("ITEM", 0, f"(a) {PROSE}"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "Item             Price\nParking permit     £85\nKey                £25",
        "Item\tPrice\nParking permit\t£85\nKey\t£25",
        "+------+\n| Item | Price |\n+------+\n| Parking permit | £85 |\n| Key | £25 |\n+------+",
    ],
)
def test_tables(table):
    assert structure(table) == [("ROW", 0, "Item: Parking permit, Price: £85"), ("ROW", 0, "Item: Key, Price: £25")]


@pytest.mark.parametrize(
    "parts",
    [
        ["Mira lives in Tartu"],
        ["Dear Tom", "", PROSE],
        ["Name: Ada Lovelace", "Born: 1815"],
        ["Milk", "Eggs", "Brown bread"],
        ["Tea ........ 2", "Cake ....... 3"],
    ],
    ids=lambda parts: parts[0],
)
def test_notes_stay_plain_paragraphs(parts):
    assert structure("\n".join(parts)) == [("PARAGRAPH", 0, part) for part in parts if part]


@pytest.mark.parametrize("width", range(40, 101, 6))
def test_wrapped_lines_are_one_block(width):
    text = f"The licence was written by the lawyers of the Mozilla Foundation in the first days of 2012. {PROSE}"
    assert texts(textwrap.fill(text, width)) == [text]


def test_contents_and_soft_hyphens_go():
    assert texts("Contents\nRules ........ 2\nMoney ........ 3\n\nThe de\xadposit is due.")[1:] == [
        "The deposit is due."
    ]


def test_too_many_lines_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_ELEMENTS", 10)
    assert len(texts(f"{PROSE}\n\n" * 10)) == 10
    with pytest.raises(limits.TooLargeError):
        read_plain("Milk\n" * 11)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
@pytest.mark.parametrize("beginning", ["", MAN_PAGE])
def test_every_segment_leads_back_to_the_source(beginning, parts):
    source = beginning + "".join(parts)
    for block in read_plain(source).blocks:
        for text, start, end in block.segments:
            assert start < 0 or source[start:end].split() == text.split()


def test_a_short_line_directly_above_a_list_is_its_heading():
    text = "Garden club - 4 March 2026\nPresent: Ana, Bo\nAbsent: Dee\n\nDecisions\n- Plant roses\n\n"
    found = structure(text + "Action items\nAna: buy seeds\nBo: dig")
    headings = [text for kind, _, text in found if kind == "HEADING"]
    assert headings == ["Garden club - 4 March 2026", "Decisions", "Action items"]
    assert texts("Garden club - 4 March 2026\nPresent: Ana") == ["Garden club - 4 March 2026", "Present: Ana"]


def test_a_danda_ends_a_sentence_as_a_full_stop_does():
    lines = "The rent is due on the first day{}\nPets are not allowed in any of the rooms here"
    assert len(texts(lines.format("।"))) == len(texts(lines.format("."))) == 2
