"""Results from tables: who is meant, and cells that are empty."""

from itertools import permutations

import pytest

import hf_mrc
from hf_mrc.answering.choice_features import Choice, Form
from hf_mrc.answering.columns import person_instead
from hf_mrc.documents.search import make_query

pytestmark = pytest.mark.integration

STAFF = {
    "Name": ["Ada Moss", "Ben Ito", "Cleo Park"],
    "Role": ["Gardener", "Plumber", "Cashier"],
    "Desk": ["14", "27", "31"],
    "Town": ["Bergen", "Porto", "Graz"],
}


@pytest.fixture(scope="module")
def ask():
    return hf_mrc.pipeline()


def table(columns):
    rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return hf_mrc.Documents({"table.md": "\n".join(f"| {' | '.join(row)} |" for row in rows)})


def test_who_gets_the_person_in_any_order_of_columns(ask):
    for order in permutations(STAFF):
        staff = table({name: STAFF[name] for name in order})
        assert ask("Who is the plumber?", staff)["answer"] == "Ben Ito", order


def test_a_name_is_not_given_past_max_answer_len(ask):
    assert len(ask("Who is the plumber?", table(STAFF), max_answer_len=1)["answer"].split()) == 1


@pytest.mark.parametrize(
    ("question", "column", "value", "instead"),
    [
        ("Who was there in 1981?", "Town", "Porto", "Oak Farm"),
        ("Who was there in 1981?", "Number", "7", "Oak Farm"),
        ("Who rode in 1981?", "Jockey", "Ben Ito", None),
        ("Who won in 1981?", "Winner", "Comet", None),
        ("Who was the host in 1981?", "Host", "Porto", None),
        ("Who did Oak Farm face?", "Town", "Porto", None),
        ("Where was it in 1981?", "Town", "Porto", None),
    ],
)
def test_only_a_cell_that_cannot_say_who_is_replaced(question, column, value, instead):
    races = table({"Year": ["1980", "1981"], "Owner": ["Elm Farm", "Oak Farm"], column: ["1", value]})
    [passage] = races.passages()
    cell = passage.cells[-1]
    choice = Choice(Form.CELL, cell.start, cell.end, value)
    person = person_instead(choice, passage, passage.sentences[-1], make_query(races.index, question))
    assert (person and person.text) == instead


def test_an_empty_cell_gets_no_answer_and_its_row_as_the_nearest(ask):
    staff = table(STAFF | {"Desk": ["14", "", "31"]})
    none, nearest, *_ = ask("What is the desk of Ben Ito?", staff, top_k=2)
    assert none["answer"] == ""
    assert "Ben Ito" in nearest["sentence"]


def test_an_empty_cell_leaves_the_other_cells_to_be_asked_for(ask):
    staff = table(STAFF | {"Desk": ["14", "", "31"]})
    assert ask("What is the town of Ben Ito?", staff)["answer"] == "Porto"
    assert ask("What is the desk of Cleo Park?", staff)["answer"] == "31"
