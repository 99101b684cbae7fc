"""Markdown, HTML and the other formats that are stored as text, read into blocks."""

import json
import random
from bisect import bisect_right
from email.message import EmailMessage

import pytest
from outlines import outline

from hf_mrc.parsing.reading import read_string
from hf_mrc.parsing.source_map import MappedText


def read(suffix, text):
    return outline(read_string(text, f"a.{suffix}"))


def texts(suffix, text):
    return [block.text for block in read_string(text, f"a.{suffix}").blocks]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("The fee is $250<sup>1</sup>.", "The fee is $250."),
        ("It rose.<sup>2,3</sup> Then<sup>[a]</sup> it fell", "It rose. Then it fell"),
        ("It holds 10<sup>3</sup> or 2<sup>32</sup> bits", "It holds 10³ or 2³² bits"),
        ("It is 40 m<sup>2</sup> on the 4<sup>th</sup> floor", "It is 40 m² on the 4th floor"),
        ('It costs 10<sup><a href="#n">3</a></sup> pounds', "It costs 10 pounds"),
        ("<math><msup><mn>10</mn><mn>3</mn></msup></math>", "10^3"),
        ('Pay <s>$9</s> <span style="text-decoration: line-through">$8</span> $7', "Pay $7"),
        ("<style>.x{display:none} @media print{.y{display:none}}</style><i class=x>a</i><i class=y>b</i>", "b"),
        ("a<span hidden>b</span><template>c</template><script>if (d<e) f</script><!-- g -->", "a"),
        ("ob&shy;ser\xadvatory&nbsp;AT&T  &lt;b&gt;", "observatory AT&T <b>"),
        ('<a title="a>b" href=/x/>Tom</a> ran', "Tom ran"),
    ],
)
def test_html_text(html, text):
    assert read("html", html) == [text]


@pytest.mark.parametrize(
    "html",
    [
        "<details><summary>Is it free?</summary>Yes.</details>",
        '<p>Is it free?<div style="display:none">Yes.</div>',
        '<button aria-controls="a">Price</button><div id="a" hidden>Yes.</div>',
        '<h2>Price</h2><div class="accordion-body" style="display: none">Yes.</div>',
    ],
)
def test_a_collapsed_answer_is_read(html):
    assert read("html", html)[-1].strip() == "Yes."


def test_html_structure_without_end_tags():
    html = """<title>Tool</title><nav>Home</nav><div class="toc"><p>Options</div>
        <p><b>Options</b><dl><dt>-n<dt>--count<dd>The default is 5.<ul><li>one<ul><li>two</ul><li>three</ul>
        <div class="note"><h3>Note</h3><p>Take care.</div><dt>-q<dd>Quiet.</dl><pre>\nmake\n  test\n</pre>"""
    assert read_string(html, "a.html").title == "Tool"
    assert read("html", html) == [
        "# Options",
        "TERM -n, --count",
        "  The default is 5.",
        "  ITEM one",
        "    ITEM two",
        "  ITEM three",
        "  TERM Note",
        "    Take care.",
        "TERM -q",
        "  Quiet.",
        "CODE make\n  test",
    ]


def test_a_table_that_lays_out_a_page_is_not_data():
    html = "<table><tr><td>Menu<td><h1>Fees</h1><table><caption>Keys</caption><tr><td>Spare<td>£5</table></table>"
    assert read("html", html) == ["Menu", "# Fees", "CAPTION Keys", "ROW Spare: £5"]


@pytest.mark.parametrize(
    "markdown",
    [
        "`--count`\n\nThe default is 5.",
        "**--count**  \nThe default is 5.",
        "--count\n: The default is 5.",
        "- `--count`\n\n  The default is 5.",
    ],
)
def test_markdown_defined_terms(markdown):
    assert read("md", markdown) == ["TERM --count", "  The default is 5."]


def test_a_command_or_a_bold_sentence_is_no_term():
    assert read("md", "Run:\n\n`make test`\n\n**Do not stop it.**\n\nWait.") == [
        "Run:",
        "make test",
        "Do not stop it.",
        "Wait.",
    ]


def test_markdown_markup_is_left_out():
    markdown = (
        "---\ntitle: Tool\nlayout: page\n---\n[![Build](https://example.com/b.svg)](https://example.com)\n\n"
        "## Contents\n\n- [Use](#use)\n\n### Use {#use}\n\n"
        'Run `a {% b %}`, see [the guide]({% page "guide" %}) &amp; <kbd>F1</kbd> for <name>.[^1]\n:smile: too\n\n'
        "> [!TIP]\n> Save ~~seldom~~ often.\n\n:::note\n- [x] Pay\n:::\n\n**Limits**\n\nNone.\n\n[^1]: A note.\n"
    )
    assert read("md", markdown) == [
        "title: Tool",
        "### Use",
        "Run a {% b %}, see the guide & F1 for <name>.\n:smile: too",
        "Save often.",
        "ITEM (done) Pay",
        "#### Limits",
        "None.",
        "A note.",
    ]


def test_json():
    value = {
        "shop": {"city": "Zürich", "days": ["Mon", "Tue"]},
        "staff": [{"name": "Ada", "pay": 5, "car": {"age": 2}}],
    }
    assert read("json", json.dumps(value)) == [
        "TERM shop",
        "  ROW city: Zürich",
        "  ROW days: Mon, Tue",
        "TERM staff",
        "  ROW name: Ada, pay: 5",
        "  TERM Ada",
        "    TERM car",
        "      ROW age: 2",
    ]
    assert read("jsonl", '{"a": 1, "b": null}\n{"a": 2}\n') == ["ROW a: 1", "ROW a: 2"]


def test_a_notebook_leads_back_to_its_file():
    outputs = [{"text": ["\x1b[1m0.93\x1b[0m\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Café\n", "It is in **Oslo**."]},
        {"cell_type": "code", "source": "fit()\nscore()", "outputs": outputs},
    ]
    source = json.dumps({"cells": cells, "nbformat": 4})
    assert read("ipynb", source) == ["# Café", "It is in Oslo.", "CODE fit()\nscore()", "CODE 0.93"]
    found = MappedText(list(read_string(source, "a.ipynb").blocks)[1].segments).in_source(9, 13)
    assert source[found.start : found.end] == "Oslo"


def test_restructured_text_opens_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("password")
    text = f"Use\n===\n\nCall :func:`run`.\n\n.. a comment\n\n.. include:: {tmp_path / 'secret'}\n\n"
    text += ".. option:: --all\n\n   Read *everything*.\n\n==== =====\nItem Price\n==== =====\nKey  £25\n==== =====\n"
    assert read("rst", text) == ["# Use", "Call run.", "TERM --all", "  Read everything.", "ROW Item: Key, Price: £25"]


def test_latex():
    text = r"""\documentclass{article}\newcommand{\x}{y}\begin{document}\section{Z\"urich}\label{z}
        It rose by 14\%\cite{a}. % or 9
        \begin{itemize}\item one\end{itemize}
        \begin{tabular}{|l|r|}\hline Item & Price \\ \hline Key & \pounds25 \\ \end{tabular}\end{document}"""
    assert read("tex", text) == ["### Zürich", "It rose by 14%.", "ITEM one", "ROW Item: Key, Price: £25"]


def test_a_mailbox_is_decoded_and_names_its_attachments():
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Café"
    message.set_content("See the HTML.")
    message.add_alternative("<p>It is <del>£9</del> £5.", subtype="html", cte="base64")
    message.add_attachment(b"\0", "application", "pdf", filename="bill.pdf")
    content = read_string(f"From zoe Mon Jan  1 09:00:00 2024\n{message}\n" * 2, "Inbox")
    assert outline(content) == ["# Café", "ROW From: Zoë <zoe@example.org>", "It is £5."] * 2
    assert "bill.pdf" in content.unread


PIECES = [*'\n\n \t|#*-`[]()<>&\r,"{}\\:~é', "Tom", "Tom", "ran.", "<p>", "<td>", "<table>", "&amp;", "北", "<sup>"]
PIECES += [
    "</table>",
    "<tr>",
    "<li>",
    "<dt>",
    "<dl>",
    "<br>",
    "**",
    "\xad",
    "\n|-|-|\n",
    "\\begin{tabular}",
    "\n\n",
    "1",
]


@pytest.mark.parametrize("suffix", ["md", "html", "csv", "tex", "rst"])
def test_every_word_leads_back_to_the_source(suffix):
    rng, checked = random.Random(0), 0
    for _ in range(300):
        source = "".join(rng.choices(PIECES, k=30))
        for block in read_string(source, f"a.{suffix}").blocks:
            text = MappedText(block.segments)
            for word in ("Tom", "北"):
                if (at := text.text.rfind(word)) >= 0 and (found := text.in_source(at, at + len(word))):
                    # Where docutils changed a line, only its place is known.
                    assert source[found.start : found.end] == word or (suffix == "rst" and found.start == found.end)
                    checked += 1
    assert checked > 100


def test_a_checkbox_is_read_as_words():
    tasks = ["(done) Pay deposit", "(not done) Sign lease"]
    html = "<input type=checkbox> <ul><li><input type=checkbox checked> Pay deposit<li><input type=checkbox>Sign lease"
    assert (
        texts("md", "- [x] Pay deposit\n- [ ] Sign lease")
        == texts("md", "- [x] Pay deposit\n\n- [ ] Sign lease")
        == tasks
    )
    assert texts("html", html) == tasks
    assert texts("html", "<p>Pets<input type=checkbox></p>") == ["Pets (not checked)"]


def test_ordered_lists_keep_the_numbers_that_show():
    assert texts("md", "4. Open\n   - Key\n4. Close\n\nEnd\n\n- Go") == ["4. Open", "Key", "5. Close", "End", "Go"]
    html = "<ol start=4><li>Open<ol type=a><li>Key</ol><li hidden>No<li><p>Close<li value=9>Lock<li>Go</ol>"
    assert texts("html", html) == ["4. Open", "a. Key", "5. Close", "9. Lock", "10. Go"]


HEADER = "From: ada@example.org\nSubject: Trip\n"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("plain", "It is in May.\n\nOn Monday, Leo wrote:\n> We all thought that the trip was\n> in April.\n"),
        ("plain", "It is in May.\n\nFrom: Leo\nSent: Monday\n\nWe all thought that the trip was in April.\n"),
        ("html", 'It is in May.<blockquote type="cite">We all thought that the trip was in April.</blockquote>'),
    ],
)
def test_quoted_mail_stands_under_a_heading_that_says_so(kind, body):
    found = texts("eml", f"{HEADER}Content-Type: text/{kind}\n\n{body}")
    assert found[2:4] == ["It is in May.", "Quoted from an earlier message"]
    assert found[-1] == "We all thought that the trip was in April."


def test_a_reply_below_a_quotation_is_not_quoted():
    found = texts("eml", f"{HEADER}\n> How heavy?\n\n>5 kg each.")
    assert found[2:] == ["Quoted from an earlier message", "How heavy?", "Trip", ">5 kg each."]


def test_a_mailbox_gives_a_quoted_message_once_and_its_own_lines():
    start = f"From ada Mon Jan  1 09:00:00 2024\n{HEADER}\n"
    source = f"{start}It is in April.\n\n{start}On Monday, Ada wrote:\n> It is in April.\n\nNo, in May.\n"
    content = read_string(source, "a.mbox")
    assert content.text.count("April") == 1
    assert "Quoted" not in content.text
    for text in ("It is in April.", "No, in May."):
        assert source.splitlines()[bisect_right(content.page_starts, content.text.index(text)) - 1] == text
