"""Reading question files as people save them."""

import csv
import gzip
import io
import json

import datasets
import pytest
from helpers import C, F, Q, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_mrc.data.examples import ExampleReader
from hf_mrc.data.locating import locate
from hf_mrc.text.sentences import sentences

pytestmark = pytest.mark.integration
AWKWARD = '"Zoë" said: café, crème; déjà vu.\nShe left in 1857.'
ROWS = [("a", Q, C, "Tartu", 14), ("b", "When did she leave?", AWKWARD, "1857", 46)]
HEADER = ("id", "question", "context", "answer", "answer_start")
FLAT = [
    {"id": i, "question": q, "context": c, "answers": {"text": [a], "answer_start": [at]}} for i, q, c, a, at in ROWS
]
PARAGRAPHS = [
    {"context": c, "qas": [{"id": i, "question": q, "answers": [{"text": a, "answer_start": at}]}]}
    for i, q, c, a, at in ROWS
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in FLAT)


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def through_datasets(method, **options):
    buffer = io.BytesIO()
    getattr(datasets.Dataset.from_list(FLAT), method)(buffer, **options)
    return buffer.getvalue()


FORMS = {
    "nested": lambda: json.dumps({"version": "1.1", "data": [{"title": "t", "paragraphs": PARAGRAPHS}]}),
    "flat under data": lambda: json.dumps({"data": FLAT}, indent=2),
    "a list": lambda: json.dumps(FLAT, indent=1),
    "json lines": lambda: LINES,
    "json lines with gaps": lambda: "\n" + LINES.replace("\n", "\r\n\r\n"),
    "json lines in utf-16": lambda: LINES.encode("utf-16"),
    "json lines gzipped": lambda: gzip.compress(LINES.encode("utf-8-sig")),
    "plain answers": lambda: json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]),
    "csv": table,
    "csv with a mark": lambda: table().encode("utf-8-sig"),
    "csv gzipped": lambda: gzip.compress(table().encode()),
    "semicolons": lambda: "sep=;\r\n" + table(delimiter=";"),
    "tsv in utf-16": lambda: table(delimiter="\t").encode("utf-16"),
    "a title and empty rows": lambda: table(
        [["My questions", ""], [], HEADER, [""] * 5, ROWS[0], [], ROWS[1], [""] * 5]
    ),
    "headers in any case": lambda: table([[" ID", "Question ", "CONTEXT", "Answer Text", "Answer-Start"], *ROWS]),
    "offsets as decimals": lambda: table([HEADER, *((*row[:4], f"{row[4]}.0") for row in ROWS)]),
    "json in a cell": lambda: table(
        [FLAT[0], *([*list(row.values())[:3], json.dumps(row["answers"])] for row in FLAT)]
    ),
    "csv from datasets": lambda: through_datasets("to_csv"),
    "parquet": lambda: through_datasets("to_parquet"),
}


def read(tmp_path, content, purpose="train", **options):
    path = tmp_path / "data.txt"  # the extension says nothing
    if isinstance(content, list):
        write_jsonl(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    reader = ExampleReader(path, purpose, **options)
    return list(reader), " ".join(reader.notes())


def summary(examples):
    return [(each.id, each.question, each.context, *each.answers, each.start) for each in examples]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(form, tmp_path):
    examples, notes = read(tmp_path, FORMS[form]())
    assert (summary(examples), notes) == (ROWS, "")


def test_a_windows_code_page_is_read_and_reported(tmp_path):
    with pytest.warns(UserWarning, match="read as cp1252"):
        assert summary(read(tmp_path, table().encode("cp1252"))[0]) == ROWS


def test_spaces_after_the_commas(tmp_path):
    (example,), notes = read(tmp_path, 'question, context, answer, start\nWho?, "Run, said Tom.", Tom, 1.0E+01\n')
    assert (example.context, example.start, notes) == ("Run, said Tom.", 10, "")


def test_tabs_without_quoting(tmp_path):
    (example,), _ = read(tmp_path, 'question\tcontext\tanswer\nWho?\t"Run," said Tom.\tTom\n')
    assert example.context == '"Run," said Tom.'


def test_an_answer_that_looks_like_a_list_is_text_if_the_context_has_it(tmp_path):
    assert read(tmp_path, "question,context,answer\nWhich?,See [12].,[12]\n")[0][0].answers == ["[12]"]


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12), min_size=2, max_size=2
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, texts, delimiter):
    question, context = f"a{texts[0]}?", f"{texts[1]}b"
    content = table([("question", "context"), (question, context)], delimiter=delimiter)
    (example,), _ = read(tmp_path_factory.mktemp("any"), content, "predict")
    assert (example.question, example.context) == (question, context)


TWICE = "Tom left Tartu. " + C


@pytest.mark.parametrize(
    ("context", "offset", "start", "note"),
    [
        ("Hi.\r\n" + C, 18, 19, "1 offsets repaired"),
        ("😀" + C, 15 + 1, 15, "1 offsets repaired"),
        ("😀" * 9 + " Tartu Tartu", 19, 10, "1 offsets repaired"),
        ("\r\n" * 9 + "Tartu, Tartu", 16, 25, "1 offsets repaired"),
        (C, None, 14, "1 answers located"),
        (C, 0, 14, "1 offsets repaired"),
        (TWICE, 0, 9, "1 offsets guessed"),
        (TWICE, 999, 30, "1 offsets guessed"),
        (TWICE, None, 30, "1 offsets guessed"),
        (TWICE, -1, 30, "1 offsets guessed"),
        ("Tartumaa holds Tartu.", None, 15, "1 answers located"),
    ],
)
def test_offsets_are_repaired_and_counted(context, offset, start, note, tmp_path):
    (example,), notes = read(tmp_path, [{"question": Q, "context": context, "answer": "Tartu", "answer_start": offset}])
    assert (example.start, example.end) == (start, start + 5)
    assert note in notes


@given(st.text("ab .\n", min_size=1, max_size=30), st.data())
def test_a_right_offset_is_never_moved(context, data):
    start = data.draw(st.integers(0, len(context) - 1))
    answer = context[start : data.draw(st.integers(start + 1, len(context)))]
    if answer.strip():
        found = locate(answer, start, Q, context)
        assert (context[found.start : found.end], found.repair) == (answer.strip(), "")
        assert start <= found.start < start + len(answer)


def test_sentences():
    text = 'Dr. J. Smith left at 3.5 knots. "Why?" he asked. 他走了。她来了'
    assert [text[a:b] for a, b in sentences(text)] == [
        "Dr. J. Smith left at 3.5 knots. ",
        '"Why?" he asked. ',
        "他走了。",
        "她来了",
    ]


def test_an_answer_outside_its_context_is_named_but_can_be_scored(tmp_path):
    rows = [FLAT[0], {"id": "odd", "question": Q, "context": F, "answer": "Tartu"}]
    with pytest.raises(ValueError, match=r"data.txt, line 2 \(id odd\): the answer 'Tartu' is not in.*--skip_bad_rows"):
        read(tmp_path, rows)
    kept, notes = read(tmp_path, rows, skip_bad_rows=True)
    assert [each.id for each in kept] == ["a"]
    assert "line 2 (id odd)" in notes
    assert read(tmp_path, rows, "score")[0][1].answers == ["Tartu"]


@pytest.mark.parametrize(
    "fields",
    [
        {"is_impossible": True, "answers": [{"text": "Tartu"}]},
        {"answers": []},
        {"answers": {"text": [], "answer_start": []}},
        {"answer": ""},
        {"answer": "NOT_GIVEN"},
        {"answers": [{"text": "Mira", "answer_category": "NOT_GIVEN"}]},
    ],
)
def test_unanswerable_questions(fields, tmp_path):
    (example,), notes = read(tmp_path, [{"question": Q, "context": C, **fields}])
    assert (example.answers, example.labelled, example.start) == ([], True, -1)
    assert "1 questions marked as unanswerable" in notes


def test_rows_without_answers_need_a_teacher(tmp_path):
    rows = [{"question": Q, "context": C}]
    with pytest.raises(ValueError, match=r"no answer column.*--teacher"):
        read(tmp_path, rows)
    assert not read(tmp_path, rows, "distil")[0][0].labelled


def test_ids_are_stable_and_never_collide(tmp_path):
    rows = [{"id": key, "question": Q, "context": C} for key in (7, 7, "7#2", None, None, 0)]
    ids = [each.id for each in read(tmp_path, rows, "predict")[0]]
    assert ids[:2] == ["7", "7#2"]
    assert len(set(ids)) == 6
    assert read(tmp_path, rows[3:4], "predict")[0][0].id == ids[3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "not a text file"),
        (gzip.compress(LINES.encode())[:-30], "damaged or incomplete"),
        (b"PAR1 and no more", "damaged Parquet"),
        ('{"data": []}', "holds no questions"),
        ('{"data": [\n{"question": }]}', "line 2, column 14"),
        (LINES + "{oops}\n", "line 3: it is not valid JSON"),
        ("[[1, 2]]", "row 1: it should be an object"),
        ("a,b\n1,2\n", "no header line with the columns question and context"),
        ("question,context,context\n1,2,3\n", "2 columns for the context"),
        ("question,context,answer\nWho?,Tom, he ran,Tom\n", "line 2: it has 4 cells"),
        ('question,context,answer\nWho?,"Tom\nran",Tom\n,Ada ran,Ada\n', "line 4: its question is empty"),
        ('question,context,answer\nWho?,"Tom ran,Tom\nWho?,Ada,Ada\n', "line 2: the quotes do not pair up"),
        ("question,context,answer,answer_start\nWho?,Tom,Tom,soon\n", "answer_start should be a whole number"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
