"""Answering from files and folders."""

import gzip
import io
import json
import os
import re
import zipfile

import docx
import fpdf
import pytest
from helpers import C, F, Q
from hypothesis import given
from hypothesis import strategies as st

import hf_mrc
from hf_mrc import limits
from hf_mrc.cli.main import main

pytestmark = pytest.mark.integration

RULES = (
    "The tenant must keep the garden tidy and may not keep dogs or cats without the written consent of the landlord. "
)
DEPOSIT = "The deposit is £1,200, which is held by the agent."


@pytest.fixture(scope="module")
def ask():
    return hf_mrc.pipeline(backend="onnx")


def texts(documents):
    return list(documents._texts())


def write_pdf(path, pages, password=None):
    pdf = fpdf.FPDF()
    if password:
        pdf.set_encryption(owner_password=password, user_password=password)
    for blocks in pages:
        pdf.add_page()
        for size, text in blocks:
            pdf.set_font("Helvetica", size=size)
            pdf.multi_cell(0, size / 2, text, new_x="LMARGIN", new_y="NEXT", align="L")
            pdf.ln(3)
    pdf.output(path)
    return path


def write_word(path):
    document = docx.Document()
    document.add_heading("Rules")
    document.add_paragraph(RULES)
    document.add_heading("Money")
    document.add_paragraph(DEPOSIT)
    rows = [("Item", "Price", "Due"), ("Parking permit", "£85", "in May"), ("Key replacement", "£25", "at once")]
    for row, cells in zip(document.add_table(3, 3).rows, rows, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text
    document.save(path)
    return path


SOURCES = {
    "lease.txt": f"Rules\n\n{RULES}\n\nMoney\n\n{DEPOSIT}\n",
    "lease.md": f"# Rules\n\n{RULES}\n\n## Money\n\n{DEPOSIT.replace('£1,200', '**£1,200**')}\n",
    "lease.html": "<html><style>p {}</style>\n<h1>Rules</h1>\n"
    f"<p>{RULES}\n<script>var deposit = 9</script>\n<h2>Money</h2>\n\n"
    f"<p>{DEPOSIT.replace('£1,200', '<b>&pound;1,200</b>')}",
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_a_text_format_gives_the_answer_with_its_place(ask, name, encoding, line_end, tmp_path):
    source = SOURCES[name].replace("\n", line_end)
    (tmp_path / name).write_bytes(source.encode(encoding))
    found = ask(question="How much is the deposit?", context=hf_mrc.Documents([tmp_path]))
    assert source[found["start"] : found["end"]] == ("&pound;1,200" if "html" in name else "£1,200")
    assert [found[key] for key in ("answer", "source", "sentence", "line", "page")] == [
        "£1,200",
        str(tmp_path / name),
        DEPOSIT,
        7,
        None,
    ]


def test_a_pdf_gives_the_page(ask, tmp_path, capsys):
    pages = [[(18, "Rules"), (11, RULES * 3)], [(18, "Money"), (11, "The rent is £950 a month."), (11, DEPOSIT)]]
    path = write_pdf(tmp_path / "no extension", pages)
    found = ask("How much is the rent?", hf_mrc.Documents(path))
    assert (found["answer"].split()[0], found["page"], found["line"]) == ("£950", 2, None)
    assert " ".join(texts(hf_mrc.Documents(path))[0].split()) == "Rules. " + (RULES * 3).strip()
    assert main(["answer", "-q", "How much is the rent?", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["page"] == 2


def test_page_numbers_go_a_running_head_stays_once_and_amounts_stay(tmp_path):
    numbered = [[(9, "Harbour Lettings"), (11, RULES), (9, str(number))] for number in range(7, 11)]
    text = " ".join(texts(hf_mrc.Documents(write_pdf(tmp_path / "a.pdf", numbered))))
    assert (text.count("Harbour Lettings"), text.count("tidy"), re.findall(r"\d", text)) == (1, 4, [])
    bills = [[(11, f"Invoice 10{number}"), (11, f"Total due {total}")] for number, total in enumerate((85, 25, 40))]
    text = " ".join(texts(hf_mrc.Documents(write_pdf(tmp_path / "b.pdf", bills))))
    assert re.findall(r"\d+", text) == ["100", "85", "101", "25", "102", "40"]


def test_a_word_file_and_its_table(ask, tmp_path):
    documents = hf_mrc.Documents(write_word(tmp_path / "lease.docx"))
    assert "Item: Parking permit,\tPrice: £85,\tDue: in May." in texts(documents)[-1]
    assert ask("How much is the deposit?", documents)["answer"] == "£1,200"
    assert ask("What is the price of a key replacement?", documents)["answer"] == "£25"


@pytest.mark.parametrize(
    "source",
    [
        'Item,Price\n"Permit, ""A""",£85\nKey,£25',
        'Fees;\r\n;\r\nItem;Price\r\n"Permit, ""A""";£85\r\n;\r\nKey;£25\r\n',
        'Item\tPrice\t\rPermit, "A"\t£85\t\rKey\t£25\t\r',
        '"Item", "Price"\n"Permit, ""A""", "£85"\n\n"Key", "£25"\n',
    ],
)
def test_a_csv_file_is_read_row_by_row(ask, source):
    documents = hf_mrc.Documents({"fees.csv": source})
    assert texts(documents)[0].endswith('Item: Permit, "A",\tPrice: £85.\n\nItem: Key,\tPrice: £25.')
    found = ask("What is the price of a key?", documents)
    assert source[found["start"] : found["end"]] == "£25"


def test_markup_is_left_out():
    markdown = (
        "---\ntitle: Tool\n---\n[![Build](https://example.com/b.svg)](https://example.com)\n\n### Use\n\n"
        "Run `tool --all`, see [the guide](guide.md) &amp; <kbd>F1</kbd>.\n\n- one\n- two\n\n"
        "| Flag | Default |\n|---|---|\n| `-n` | 4 |\n\n```sh\nmake test\n```\n"
    )
    assert texts(hf_mrc.Documents({"a.md": markdown})) == [
        "title: Tool.",
        "Use.\n\nRun tool --all, see the guide & F1.\n\none.\n\ntwo.\n\nFlag: -n,\tDefault: 4.\n\nmake test.",
    ]
    assert texts(hf_mrc.Documents({"a.md": "> [!TIP]\n> Save often."})) == ["Save often."]
    assert texts(hf_mrc.Documents({"a.md": "- [x] Pay\n- [ ] Sign"})) == ["Pay.\n\nSign."]
    html = "<title>T</title><nav>Home</nav><p>It is <code>f64</code>,\n  a &lt; b<br>Next<!-- no -->"
    html += "<table><tr><td>A<td>1</table>"
    assert texts(hf_mrc.Documents({"a.html": html})) == ["It is f64, a < b.\n\nNext.\n\nA:\t1."]


@given(
    st.lists(
        st.sampled_from([*'\n\n \t|#*-`[]()<>&\r,"', "Tom", "ran.", "<p>", "<td>", "<table>", "&amp;", "北"]),
        max_size=40,
    )
)
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html", "a.csv"])
def test_every_word_of_a_passage_leads_back_to_the_source(name, parts):
    source = "Mira\n\n" + "".join(parts)
    for passage in hf_mrc.Documents({name: source})._passages:
        for word in ("Tom", "Mira", "北"):
            if (at := passage.text.rfind(word)) >= 0 and (found := passage.content.in_source(at, at + len(word))):
                assert source[found.start : found.end] == word


def test_headings_and_names_count_in_the_search(ask):
    body = "It opened in {}. " + F * 20
    halls = {f"{name}-hall.txt": body.format(year) for name, year in (("north", 1901), ("south", 1955), ("east", 1987))}
    assert ask("When did the south hall open?", hf_mrc.Documents(halls), passages=1)["answer"] == "1955"
    book = "".join(f"# {name[:-4]}\n\n{F * 20}\n\n{text}\n\n" for name, text in halls.items())
    assert ask("When did the east hall open?", hf_mrc.Documents({"halls.md": book}))["answer"] == "1987"


def test_the_search_ignores_question_words_and_prefers_words_that_stand_together():
    documents = hf_mrc.Documents({"a": "What is it? What?", "b": "New maps of York.", "c": "Maps of New York."})
    assert [passage.source for passage, _ in documents._search("What is New York?", 3)][:2] == ["c", "b"]


def test_chinese_is_searched_and_the_english_reader_says_that_it_cannot_read_it(ask):
    documents = hf_mrc.Documents(
        {"a": "长城始建于春秋时期。", "b": "故宫位于北京市中心，始建于1406年。", "c": "河水很早就结冰了。"}
    )
    assert hf_mrc.pipeline("fusionnet-zh")("故宫位于哪里？", documents, passages=1)["answer"] == "北京市中心"
    with pytest.warns(UserWarning, match="fusionnet-zh"):
        ask("米拉在哪里工作？", "米拉在北京工作。")


def test_only_the_best_passages_are_read(ask):
    documents, windows = hf_mrc.Documents({f"{number}": F * 15 for number in range(20)} | {"mira": C}), []
    for passages, count in ((3, 3), ("all", 21)):
        windows.clear()
        options = ask.options.updated({"passages": passages})
        assert ask.answerer.answer(Q, documents, options, windows.append)[0]["source"] == "mira"
        assert len(windows) == count
    assert [each["answer"] for each in ask([Q, Q], [documents, C])] == ["Tartu", "Tartu"]
    nothing = ask("Who wrote the opera Carmen?", documents, handle_impossible_answer=True)
    assert (nothing["answer"], nothing["source"]) == ("", None)


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


UNREADABLE = {
    "photo.png": (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8), "not a text file"),
    "scan.pdf": (lambda path: write_pdf(path, [[]]), "has no text"),
    "locked.pdf": (lambda path: write_pdf(path, [[(11, C)]], "secret"), "locked with a password"),
    "half.pdf": (lambda path: path.write_bytes(b"%PDF-1.4\n1 0 obj"), "damaged PDF"),
    "half.docx": (lambda path: path.write_bytes(zipped("word/document.xml", "<")), "damaged Word file"),
    "slides.pptx": (lambda path: path.write_bytes(zipped("ppt/a.xml", "")), "other than Word's"),
    "old.doc": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99)), "old or a password-locked"),
    "empty.txt": (lambda path: path.write_bytes(b" \n"), "is empty"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_is_skipped_in_a_folder_and_an_error_alone(name, tmp_path):
    write, why = UNREADABLE[name]
    write(tmp_path / name)
    (tmp_path / "good.txt").write_text(C)
    with pytest.warns(UserWarning, match=f"{name}.*{why}"):
        documents = hf_mrc.Documents([tmp_path])
    assert (texts(documents), list(documents.skipped)) == ([C], [str(tmp_path / name)])
    with pytest.raises(ValueError, match=f"{name}.*{why}"):
        hf_mrc.Documents([tmp_path / name])


def test_links_hidden_files_and_pipes(tmp_path):
    (tmp_path / "a.txt").write_text(C)
    (tmp_path / ".hidden").write_text(F)
    (tmp_path / "b.txt").symlink_to(tmp_path / "a.txt")
    (tmp_path / "circle").symlink_to(tmp_path)
    os.link(tmp_path / "a.txt", tmp_path / "c.txt")
    os.mkfifo(tmp_path / "pipe")
    with pytest.warns(UserWarning, match="pipe is not a file"):
        assert texts(hf_mrc.Documents([tmp_path, tmp_path / "a.txt"])) == [C]


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("DOCUMENT_TEXT_BYTES", b"a " * limits.MB),
        ("UNPACKED_BYTES", gzip.compress(b"a " * limits.MB)),
        ("OFFICE_XML_BYTES", zipped("word/document.xml", "a " * limits.MB)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused_by_name(limit, content, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, limits.MB)
    (tmp_path / "big").write_bytes(content)
    with pytest.raises(ValueError, match=r"big.* larger than the limit of 1 MB"):
        hf_mrc.Documents(tmp_path / "big")


@pytest.mark.parametrize(
    "styled",
    [lambda text: f"\x1b[1;32m{text}\x1b[0m\x1b[K", lambda text: "".join(f"{each}\b{each}" for each in text)],
    ids=["colour", "overprinting"],
)
def test_a_terminals_styling_is_not_read(styled, ask, tmp_path):
    form = "{}\n\n" + RULES + "\n{} is {}, which is held by the agent.\n"
    words = ("MONEY", "The deposit", "£1,200")
    text = form.format(*map(styled, words))
    (tmp_path / "styled.txt").write_bytes(text.encode())
    documents = hf_mrc.Documents(tmp_path / "styled.txt")
    assert texts(documents) == texts(hf_mrc.Documents({"plain.txt": form.format(*words)}))
    found = ask("How much is the deposit?", documents)
    assert (found["answer"], found["line"], found["sentence"]) == ("£1,200", 4, DEPOSIT)
    assert text[found["start"]] + text[found["end"] - 1] == "£0"
