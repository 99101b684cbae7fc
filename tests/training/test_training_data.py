"""What a run is fed: weighted files, questions without an answer, and text laid out as people keep it."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from helpers import C, F, Q, prepared, toy_rows, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_mrc.data.weights import WeightedFile
from hf_mrc.training.data import formatting
from hf_mrc.training.data.augmentation import Sample
from hf_mrc.training.teacher import Teacher
from hf_mrc.training.teacher_logits import POINT


def test_each_file_comes_up_as_often_as_its_weight_says(tmp_path):
    files = []
    for name, weight in (("Mira", 2.5), ("Tom", 0.25)):
        rows = [{"question": f"{name} {'?' * n}", "context": C, "answer": "Tartu"} for n in range(8)]
        files.append(f"{write_jsonl(tmp_path / f'{name}.jsonl', rows)}:{weight}")
    data, tokenizer = prepared(files, tmp_path)
    seen = set()
    for data.train.epoch in range(12):
        asked = Counter(tokenizer.decode(row["input_ids"]).split("[SEP]")[0] for row in data.train)
        assert sorted(count for question, count in asked.items() if "Mira" in question) == [2] * 4 + [3] * 4
        assert [count for question, count in asked.items() if "Tom" in question] == [1, 1]
        seen |= set(asked)
    assert len(seen) > 12  # each epoch draws another quarter


def test_a_weight_is_told_from_a_files_own_name(tmp_path):
    assert WeightedFile.parse("C:\\data\\a.json:.5") == ("C:\\data\\a.json", 0.5)
    (own := tmp_path / "notes:2").touch()
    assert WeightedFile.parse(str(own)) == (str(own), 1.0)
    with pytest.raises(ValueError, match="above 0"):
        WeightedFile.parse("a.json:0")


def test_held_out_articles_leave_every_file(toy_file, tmp_path):
    other = write_jsonl(tmp_path / "other.jsonl", [row | {"answers": []} for row in toy_rows()])
    data, _ = prepared([toy_file, other], tmp_path, {"holdout": 0.34}, do_eval=True)
    assert (data.train_questions, len(data.validation.examples)) == (64, 32)
    assert not set(data.validation.examples["title"]) & set(data.train.rows["title"])


def test_the_teachers_no_answer_score_is_taught_only_where_the_data_has_such_questions(tiny_folders, tmp_path):
    rows = [{"question": Q, "context": C, "answers": ["Tartu"]}, {"question": Q, "context": F, "answers": []}]
    teacher = {"teacher": tiny_folders["rnet"], "teacher_temperature": 1.0}
    (plain,) = prepared(write_jsonl(tmp_path / "v1.jsonl", rows[:1]), tmp_path, **teacher)[0].train
    assert plain["start_targets"][0] == 0

    data, _ = prepared(write_jsonl(tmp_path / "v2.jsonl", rows), tmp_path, **teacher)
    (row,) = (each for each in data.train if each["start_positions"] == 0)
    (logits,) = Teacher(tiny_folders["rnet"]).logits([(Q, F)])
    odds = sum(np.log(row[name][0] / row[name][1:].max()) for name in ("start_targets", "end_targets"))
    assert odds == pytest.approx(logits.null_logit - logits.starts["logit"][0] - logits.ends["logit"][0], abs=1e-3)
    assert row["teacher_share"] == pytest.approx(0.7)


@given(st.integers(0, 10_000))
def test_formatting_keeps_the_answer_and_the_teacher_on_their_characters(seed):
    text = F * 2 + "Tom works in Lyon. Mira works in Tartu Town. " + "Extraordinarily unaccountable weather. " * 3
    start = text.index("Tartu")
    points = np.array([(start, 3.0), (text.index("Lyon"), 1.0)], dtype=POINT)
    sample = Sample(Q, text, (start, start + 10), (points, points))
    edited = formatting.reformat(sample, "Towns", np.random.default_rng(seed))
    assert edited.text != text
    assert edited.text[slice(*edited.answer)].split() == ["Tartu", "Town"]
    assert {logit: edited.text[character] for character, logit in edited.teacher[0].tolist()} == {3: "T", 1: "L"}


@given(st.integers(0, 10_000))
def test_a_row_holds_the_answer_beside_words_of_its_question(seed):
    others, random = [("Where does Tom live?", "Lyon"), ("Who ran?", "Ada")], np.random.default_rng(seed)
    rows = formatting.as_rows("Where does Mira work?", "Tartu", others, random)
    assert rows.text[slice(*rows.answer)] == "Tartu"
    assert any(word in rows.text[: rows.answer[0]].splitlines()[-1].lower() for word in ("does", "mira", "work"))
    without = formatting.as_rows("Where does Mira work?", None, others, random)
    assert (without.answer, "Tartu" in without.text) == (None, False)


def test_a_decoy_row_is_named_like_the_question_and_holds_another_kind_of_answer(tmp_path):
    rows = [
        {"question": "When was Mira born?", "context": "Mira was born in 1990.", "answer": "1990"},
        {"question": "Who sells bread?", "context": "Ada sells bread.", "answer": "Ada"},
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    data, _ = prepared(tmp_path / "rows.json", tmp_path, table_rate=1)
    tables = [data.train._as_rows(data.train.rows[0], True, np.random.default_rng(seed)) for seed in range(20)]
    assert not any(table.answer or "1990" in table.text for table in tables)
    assert 5 < sum(bool(re.search("(?i)(mira|born).*Ada", table.text)) for table in tables) < 20


def test_with_every_layout_at_once_each_label_is_still_the_answer(toy_file, tmp_path):
    data, tokenizer = prepared(toy_file, tmp_path, format_rate=0.7, table_rate=0.3, neighbour_rate=0.7)
    said = [tokenizer.decode(row["input_ids"][row["start_positions"] : row["end_positions"] + 1]) for row in data.train]
    assert Counter(said) == Counter(row["answers"]["text"][0] for row in toy_rows())
    assert max(len(row["input_ids"]) for row in data.train) > 60  # longer than any one paragraph
