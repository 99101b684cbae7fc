"""The default reader on text that is not a Wikipedia paragraph, pasted in and read as a document."""

import pytest

import hf_mrc

pytestmark = pytest.mark.integration
README = (
    "# Tool\n\n[![Build](https://example.com/badge.svg)](https://example.com/ci)\n\n"
    "### Licence\n\nTool is released under the [MIT](LICENSE.txt) licence."
)
LEASE = (
    "This lease is made between Margaret Okafor (the landlord) and Tom Reyes (the tenant). The rent is £950 a month."
)


@pytest.fixture(scope="module")
def reader():
    return hf_mrc.pipeline(backend="onnx")


@pytest.fixture(params=["pasted", "document"])
def answer(request, reader):
    def ask(question, text, **options):
        return reader(question, text if request.param == "pasted" else hf_mrc.Documents({"a": text}), **options)[
            "answer"
        ]

    return ask


@pytest.mark.parametrize(
    ("text", "question", "right"),
    [
        (
            "10.1. New Versions\n\nMozilla Foundation is the license steward.",
            "Who is the license steward?",
            "Mozilla Foundation",
        ),
        ("Parking permit   £85\nKey replacement   £25", "How much does a parking permit cost?", "£85"),
        ("Parking permit   £85\nKey replacement   £25", "How much does a key replacement cost?", "£25"),
        ("If standard output is a terminal, append output to 'nohup.out'.", "Where does the output go?", "nohup.out"),
    ],
)
def test_the_answer_and_nothing_else(answer, text, question, right):
    assert answer(question, text) == right


@pytest.mark.parametrize(
    ("text", "question", "right"),
    [
        ("<p>The default float type is <code>f64</code>.</p>", "What is the default float type?", "f64"),
        ("Send reports to help@example.com before Friday.", "Where should I send reports?", "help@example.com"),
        (
            "Set ORT_DISABLE_TELEMETRY=1 to disable telemetry.",
            "Which environment variable disables telemetry?",
            "ORT_DISABLE_TELEMETRY",
        ),
    ],
)
def test_a_document_gives_an_address_alone_and_a_string_keeps_it_whole(reader, text, question, right):
    assert reader(question, hf_mrc.Documents({"a": text}))["answer"] == right
    assert right in reader(question, text)["answer"]


def test_a_readme_gives_words_and_no_markup(reader):
    found = reader("Which licence is Tool released under?", hf_mrc.Documents({"README.md": README}), top_k=20)
    assert found[0]["answer"] in ("MIT", "MIT licence", "the MIT licence")
    assert not [each["answer"] for each in found if any(mark in each["answer"] for mark in ("#", "[", "http", ".txt"))]


def test_a_name_is_no_phone_number(answer):
    question = "What is the landlord's phone number?"
    assert answer(question, LEASE, handle_impossible_answer=True) == ""
    with_number = f"{LEASE} The landlord's phone number is 020 7946 0018."
    assert answer(question, with_number, handle_impossible_answer=True) == "020 7946 0018"


def test_in_a_document_a_name_is_no_email_address(reader):
    texts = LEASE, f"{LEASE} Write to the landlord at okafor@example.com."
    found = reader("What is the landlord's e-mail address?", [hf_mrc.Documents({"a": text}) for text in texts])
    assert [each["answer"] for each in found] == ["", "okafor@example.com"]
