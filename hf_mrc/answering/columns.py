"""Two rules for answers from tables: "who" gets a person, and an empty cell gets no answer.

The ranker can do neither, since it sees only the filled cells of one row, and not what their columns mean.
"""

from __future__ import annotations

import re

from hf_mrc.answering.choice_features import Choice, Form, cell_at, column_match
from hf_mrc.documents.passage import Passage, Sentence
from hf_mrc.documents.search import Query
from hf_mrc.documents.vectors import vocabulary
from hf_mrc.parsing.blocks import Cell

_ASKS_WHO = re.compile(r"\W*who\b", re.IGNORECASE)
_PEOPLE = re.compile(
    r"(?:full |first |last |sur)?name|(?:person|employee|staff|member|contact|owner|assignee)(?:[ _]name)?",
    re.IGNORECASE,
)
_DOER = re.compile(r"\w(?:er|or|ist|ee|ant|ent)s?\b|\b(?:by|to|team|company)\b", re.IGNORECASE)  # Winner, Made by


def cells_of(passage: Passage, sentence: Sentence) -> list[Cell]:
    return [cell for cell in passage.cells if cell.start < sentence.end and cell.end > sentence.start]


def person_instead(choice: Choice, passage: Passage, sentence: Sentence, query: Query) -> Choice | None:
    """The cell that names the row's person, if the question asks who and the choice is, say, a room or a city."""
    if not _ASKS_WHO.match(query.text):
        return None
    cells, asked = cells_of(passage, sentence), set(query.terms.tolist())
    chosen = cell_at(choice, cells)
    if chosen is None or any(column_match(chosen, asked)) or _may_say_who(choice.text, chosen.column):
        return None
    for cell in cells:
        text = passage.text[cell.start : cell.end]
        is_whole = sentence.start <= cell.start and cell.end <= sentence.end
        if is_whole and _PEOPLE.fullmatch(cell.column) and asked.isdisjoint(vocabulary().terms(text)):
            return Choice(Form.CELL, cell.start, cell.end, text)
    return None


def asks_for_empty_cell(choice: Choice, passage: Passage, sentence: Sentence, query: Query) -> bool:
    """Whether the question names a column that is empty in this row, and does not name the choice's column.

    A row keeps no empty cells, so the column is looked for in the passage's other rows.
    """
    cells, asked = cells_of(passage, sentence), set(query.terms.tolist())
    chosen, filled = cell_at(choice, cells), {cell.column for cell in cells}
    if not cells or sentence.cut_before or sentence.cut_after or (chosen and _is_named(chosen, asked)):
        return False
    wanted = asked - set(vocabulary().terms(passage.text[sentence.start : sentence.end]))
    rows = (cells_of(passage, other) for other in passage.sentences)
    neighbours = (cell for row in rows if filled <= {cell.column for cell in row} for cell in row)
    return any(_is_named(cell, asked) and any(column_match(cell, wanted)) for cell in neighbours)


def _may_say_who(text: str, column: str) -> bool:
    is_like_a_name = sum(word[0].isupper() for word in text.split()) > 1
    is_column_of_people = bool(_PEOPLE.fullmatch(column) or _DOER.search(column))
    return is_like_a_name or (is_column_of_people and any(map(str.isalpha, text)))


def _is_named(cell: Cell, asked: set[int]) -> bool:
    share, _ = column_match(cell, asked)
    return share == 1
