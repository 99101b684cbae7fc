"""Question files and calls of the kinds that have gone wrong for people."""

import datetime
import io
import json
import runpy
import string

import datasets
import pandas
import pytest
import transformers
from helpers import ROOT, C, Q, read_json
from hypothesis import given, settings
from hypothesis import strategies as st

import hf_mrc
from hf_mrc.cli.main import main
from hf_mrc.data.columns import ColumnNames
from hf_mrc.data.examples import ExampleReader

pytestmark = pytest.mark.integration
INPUTS = ROOT / "tests" / "fixtures" / "inputs"
EXPECTED = read_json(INPUTS / "expected.json")
where_the_task_is_ours = pytest.mark.skipif(
    transformers.QuestionAnsweringPipeline is not hf_mrc.QuestionAnsweringPipeline,
    reason="these call `transformers.pipeline`, and this Transformers has a pipeline of its own",
)


def read(tmp_path, content, purpose="train", **options):
    path = tmp_path / "data"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(ExampleReader(path, purpose, **options))


@pytest.mark.parametrize(
    "name", [name for name, rows in EXPECTED.items() if "call-" not in name and "error" not in rows]
)
def test_a_file_gives_its_questions(name):
    for example, row in zip(ExampleReader(INPUTS / name, "score"), EXPECTED[name], strict=True):
        assert (example.question, example.answers) == (row["question"], row["answers"])
        assert example.start == row.get("start", example.start)


@where_the_task_is_ours
@pytest.mark.parametrize("name", ["call-compiled.py", "call-first-letter.py", "call-frame-row.py"])
def test_a_call_gives_its_answer(name, capsys):
    runpy.run_path(INPUTS / name)
    assert json.loads(capsys.readouterr().out) == EXPECTED[name]


@where_the_task_is_ours
def test_a_python_tokenizer_gives_a_span_of_the_context():
    found = runpy.run_path(INPUTS / "call-python-tokenizer.py")
    assert found["C"][found["result"]["start"] : found["result"]["end"]] == found["result"]["answer"] != ""


def test_other_column_names_are_listed_and_flags_name_the_right_ones(tmp_path, capsys):
    command = ["evaluate", str(INPUTS / "other-column-names.csv"), "--predictions", str(tmp_path / "p.json")]
    assert main(command) == 1
    assert "no column for the context: the columns are item_id, question, review, human_ans" in capsys.readouterr().err
    examples = ExampleReader(command[1], "train", columns=ColumnNames(context="Review", answers="human_ans_spans"))
    (tmp_path / "p.json").write_text(json.dumps({each.id: each.answers[0] for each in examples}))
    assert main([*command, "--context-column", "review", "--answer-column", "human_ans_spans"]) == 0
    assert "F1 100.00, on 2 questions" in capsys.readouterr().out


def test_lines_quoted_whole_are_named():
    with pytest.raises(ValueError, match="each line is quoted whole"):
        list(ExampleReader(INPUTS / "whole-lines-quoted.csv", "train"))


def test_scoring_counts_answers_that_are_not_in_their_context():
    reader = ExampleReader(INPUTS / "answer-not-in-context.csv", "score")
    assert len(list(reader)) == 2
    assert "1 answers not in their context" in reader.notes()[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"question,document,text\n{Q},notes.txt,{C}\n", "either 'document' or 'text' could be the context"),
        (json.dumps([{"question": Q, "paragraph": 3, "text": C}]), "either 'paragraph' or 'text'"),
        (f"question,context,answer\n{Q},\"['Mira', 'works']\",Mira\n", "its context is a list of words"),
        (f"question,context,answer\n['Who' 'works' '?'],{C},Mira\n", "its question is a list of words"),
        (json.dumps({"question": ["Who", "ran"], "context": ["Tom", "ran"]}), "its question is a list of words"),
        (f"question,context,answer\n{Q},{C},['Tartu' ... 'Mira']\n", "looks like a list, but cannot be read"),
        (
            f"question,context,answer\n\"['Who works?', 'And where?']\",{C},Mira\n",
            "2 questions, so its answers must be",
        ),
        ("question,context,answer\nDoes she?,She knows.,no\n", "'no' is not in its context except inside a longer"),
        ("question,context,answer\nWhat?,She is in finance.,nan\n", "'nan' is not in its context"),
        (json.dumps([{"q": Q, "context": C}]), "the columns are q, context. Name the right one with --question-column"),
        ("[" * 5000 + "]" * 5000, "nested more than 100 levels"),
        (f"question,context,answer\n{Q},{C},{'[' * 5000}{']' * 5000}\n", "nested more than 100 levels"),
    ],
    ids=lambda value: value[:30],
)
def test_what_could_be_misread_is_named(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("context", "written", "answer"),
    [("It opened in 1889.", "1889.0", "1889"), ("Use version 3.0.", "3.0", "3.0"), ("It is 100km.", "100", "100")],
)
def test_numbers(context, written, answer, tmp_path):
    (example,) = read(tmp_path, f"question,context,answer\nWhich?,{context},{written}\n")
    assert example.answers == [context[example.start : example.end]] == [answer]


def test_a_long_answer_that_was_cut_inside_a_word_is_found(tmp_path):
    (example,) = read(tmp_path, "question,context,answer\nWho?,It was Mira and Roberta.,Mira and Rober\n")
    assert example.context[example.start : example.end] == "Mira and Rober"


def test_an_empty_answer_column_is_waiting_to_be_filled(tmp_path):
    rows = f"question,context,answer\n{Q},{C},\nWho works?,{C},"
    assert [each.labelled for each in read(tmp_path, rows, "predict")] == [False, False]
    assert [each.labelled for each in read(tmp_path, rows + "Mira", "predict")] == [True, True]


@pytest.mark.parametrize(
    ("encoding", "context"),
    [
        ("cp1252", "It was 20°C."),
        ("gbk", "米拉在北京工作，她很喜欢那里。"),
        ("cp1250", "Łucja mieszka w Łodzi i pracuje w księgarni."),
    ],
)
def test_short_files_in_legacy_encodings(encoding, context, tmp_path):
    content = f"question,context\nWhere?,{context}\n".encode(encoding)
    with pytest.warns(UserWarning, match="was read as .*--encoding"):
        assert read(tmp_path, content, "predict")[0].context == context


def test_the_encoding_can_be_named(tmp_path):
    content = "question,context\nГде?,Тут\n".encode("koi8-r")
    assert read(tmp_path, content, "predict", encoding="koi8-r")[0].context == "Тут"
    for name, message in (("utf-8", "cannot be read as utf-8"), ("klingon", "no text encoding 'klingon'")):
        with pytest.raises(ValueError, match=message):
            read(tmp_path, content, "predict", encoding=name)


def test_a_workbook_with_a_title_other_sheets_and_numbers(tmp_path):
    book = io.BytesIO()
    rows = [{"Question": "When?", "Context": "In 1889.", "Answer": 1889, "Asked": datetime.date(2020, 1, 2)}]
    with pandas.ExcelWriter(book, engine="openpyxl") as writer:
        pandas.DataFrame({"Notes": ["Nothing here"]}).to_excel(writer, sheet_name="About")
        pandas.DataFrame(rows).to_excel(writer, sheet_name="Questions", startrow=2, startcol=1, index=False)
        writer.sheets["Questions"]["A1"] = "My questions"
    assert [(each.question, each.answers, each.start) for each in read(tmp_path, book.getvalue())] == [
        ("When?", ["1889"], 3)
    ]


WORD = st.text(string.ascii_letters + "0123456789é北'\",;[]{}\\/", min_size=1, max_size=6).map("w{}w".format)


@st.composite
def questions(draw):
    rows = []
    for number in range(draw(st.integers(1, 3))):
        words = draw(st.lists(WORD, min_size=3, max_size=6))
        context = draw(st.sampled_from([" ", "\n", ", "])).join(words)
        texts = draw(st.lists(st.sampled_from(words), max_size=3))
        answers = {"text": texts, "answer_start": [context.index(text) for text in texts]}
        rows.append({"id": f"q{number}", "question": f"Who is {draw(WORD)}?", "context": context, "answers": answers})
    return rows


def frame(rows):
    return datasets.Dataset.from_list(rows).to_pandas()  # its cells hold NumPy arrays


def as_dicts(row):
    pairs = zip(*row["answers"].values(), strict=True)
    return row | {"answers": [{"text": text, "answer_start": start} for text, start in pairs]}


ORIENTS = ("records", "columns", "index", "split", "table")
WRITERS = {
    "pandas csv": lambda rows, path: frame(rows).to_csv(path),
    "pandas tsv of lists": lambda rows, path: pandas.DataFrame(rows).to_csv(path, sep="\t", index=False),
    "pandas flattened": lambda rows, path: pandas.json_normalize(rows).to_csv(path, sep=";"),
    "pandas excel": lambda rows, path: frame(rows).to_excel(path),
    "pandas parquet": lambda rows, path: frame(rows).to_parquet(path),
    "pandas lines": lambda rows, path: frame(rows).to_json(path, orient="records", lines=True),
    **{f"pandas {way}": lambda rows, path, way=way: frame(rows).to_json(path, orient=way) for way in ORIENTS},
    "datasets csv": lambda rows, path: datasets.Dataset.from_list(rows).to_csv(path),
    "datasets csv of dicts": lambda rows, path: datasets.Dataset.from_list(list(map(as_dicts, rows))).to_csv(path),
    "datasets flattened": lambda rows, path: datasets.Dataset.from_list(rows).flatten().to_csv(path),
    "datasets lines": lambda rows, path: datasets.Dataset.from_list(rows).to_json(path),
    "datasets parquet": lambda rows, path: datasets.Dataset.from_list(rows).to_parquet(path),
    "datasets dict": lambda rows, path: path.write_text(json.dumps(datasets.Dataset.from_list(rows).to_dict())),
    **{
        f"datasets {way}": lambda rows, path, way=way: datasets.Dataset.from_list(rows).to_json(
            path, orient=way, lines=False
        )
        for way in ORIENTS
    },
}


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=12)
@given(rows=questions())
def test_questions_come_back_from_pandas_and_datasets(writer, rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("written") / "data.xlsx"  # only pandas' Excel writer minds the extension
    WRITERS[writer](rows, path)
    found = [(each.id, each.question, each.context, each.answers, each.start) for each in ExampleReader(path, "train")]
    assert found == [
        (row["id"], row["question"], row["context"], row["answers"]["text"], [*row["answers"]["answer_start"], -1][0])
        for row in rows
    ]
