"""Inferring the structure that only shows: bold headings, defined terms, captions, and tables of contents."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from hf_mrc.parsing.blocks import Block, Kind
from hf_mrc.parsing.drafts import BOLD, CODE, LINK, Draft

_PROSE = (Kind.PARAGRAPH, Kind.ITEM)
_LONGEST_TITLE, _LONGEST_QUESTION = 100, 250
_FEWEST_ENTRIES = 3
_CONTENTS_TITLE = re.compile(
    r"(?:(?:table of )?contents|topics|index|on this page|in this (?:article|section|page)|目录|索引)[:：]?",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(r"[:：]$|\bfollowing\b")
_ENTRY_WITH_PAGE = re.compile(r"(?:\. ?|…){4}\s{0,3}(?:\d{1,4}|[ivx]{1,6})$")
_NOTE_LABEL = re.compile(r"(?:note|tip|important|warning|caution|danger|example|hint|see also)[:!]?", re.IGNORECASE)
_CAPTION = re.compile(r"(?:Table|Tab\.|Exhibit|Schedule|表) ?[A-Z]?[\d.-]*\d(?:[.:：]| [^a-z]|$)")
_FIGURE = re.compile(r"(?:Figure|Fig\.|Example|Listing|图) ?\d")
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)")
_OPTION = re.compile(r"--?[A-Za-z\d?]")
_LABELLED_LINE = re.compile(r"[A-Z][\w /-]{0,30}: |[•·▪] ")


def infer_structure(drafts: list[Draft]) -> list[Block]:
    drafts = _without_contents(drafts)
    drafts = [line for draft in drafts for line in _split_lines(draft)]
    level = 0
    for index, (draft, following) in enumerate(pairwise(drafts)):
        if draft.block.kind == Kind.HEADING:
            level = draft.block.level
        elif draft.block.kind in _PROSE and following.block.kind != Kind.HEADING:
            _infer_role(drafts, index, level)
    return [draft.block for draft in drafts]


def _without_contents(drafts: list[Draft]) -> list[Draft]:
    """Drop each run of entries of a table of contents or an index, with its title."""
    kept: list[Draft] = []
    for are_entries, group in groupby(drafts, _is_entry):
        run = list(group)
        is_titled = are_entries and bool(kept) and bool(_CONTENTS_TITLE.fullmatch(kept[-1].block.text))
        # Links that a sentence introduces, such as the services that a rule applies to, are its content.
        is_introduced = are_entries and bool(kept) and bool(_INTRODUCTION.search(kept[-1].block.text[-150:]))
        if is_titled:
            kept.pop()
        elif not are_entries or is_introduced or len(run) < _FEWEST_ENTRIES:
            kept += run
    return kept


def _is_entry(draft: Draft) -> bool:
    if draft.block.kind not in (*_PROSE, Kind.TERM) or not draft.styles:
        return False
    last = draft.block.segments[-1].text[-1:]
    return draft.is_all(LINK) or (last in "0123456789ivx" and bool(_ENTRY_WITH_PAGE.search(draft.block.text[-20:])))


def _split_lines(draft: Draft) -> Iterator[Draft]:
    """Split off a first line that names a term, and lines such as `Type: String` that stand by themselves."""
    block = draft.block
    breaks = [index for index, segment in enumerate(block.segments) if segment.text == "\n"]
    if not breaks or block.kind not in _PROSE or not draft.styles:
        yield draft
        return
    edges = [-1, *breaks, len(block.segments)]
    lines = [Block(block.segments[start + 1 : end]).text.strip() for start, end in pairwise(edges)]
    start, kind, depth = 0, block.kind, block.depth
    first = draft.part(0, breaks[0], Kind.TERM, depth)
    stands_out = first.is_all(BOLD | CODE) and not draft.is_all(BOLD)
    if stands_out and _is_title(lines[0]) and (lines[1][:1].isupper() or _OPTION.match(lines[0])):
        yield first
        start, kind, depth = breaks[0] + 1, Kind.PARAGRAPH, depth + 1
    for index, (above, line) in zip(breaks, pairwise(lines), strict=True):
        if index > start and _LABELLED_LINE.match(line) and (_LABELLED_LINE.match(above) or above.endswith((".", ":"))):
            yield draft.part(start, index, kind, depth)
            start, kind, depth = index + 1, Kind.PARAGRAPH, depth + (kind == Kind.ITEM)
    yield draft.part(start, None, kind, depth)


def _is_title(text: str) -> bool:
    """Whether this is a name or a question, and not a statement."""
    if text.endswith(("?", "？")):
        return len(text) <= _LONGEST_QUESTION
    return len(text) <= _LONGEST_TITLE and not text.endswith((".", "。", ",", ";", "!")) and any(map(str.isalpha, text))


def _infer_role(drafts: list[Draft], index: int, level: int) -> None:
    """Make a paragraph or an item a caption, a term or a heading below `level`, if it looks like one."""
    draft, following = drafts[index], drafts[index + 1].block
    block = draft.block
    if following.kind in (Kind.ROW, Kind.CAPTION, Kind.TERM) and _CAPTION.match(block.text):
        draft.change(Kind.CAPTION)
        return
    if not draft.is_all(BOLD | CODE) or not _is_title(text := block.text):
        return
    if block.kind == Kind.ITEM:
        if following.depth > block.depth:
            draft.change(Kind.TERM)
    elif _NOTE_LABEL.fullmatch(text):
        if following.depth == block.depth:
            draft.change(Kind.TERM)
            _indent_definition(drafts, index, only_one_paragraph=True)
    elif _OPTION.match(text) or (draft.is_all(CODE) and _is_defined_below(drafts, index)):
        draft.change(Kind.TERM)
        _indent_definition(drafts, index, only_one_paragraph=False)
    elif draft.is_all(BOLD) and block.depth == 0 and not _FIGURE.match(text) and not re.search(r": .*\d", text):
        number = _SECTION_NUMBER.match(text)
        draft.change(Kind.HEADING, level + 1 + (number[1].count(".") if number else 0))


def _is_defined_below(drafts: list[Draft], index: int) -> bool:
    """Whether code on a line of its own is a name above its description, and not a command that a sentence gives."""
    is_introduced = index > 0 and drafts[index - 1].block.text.endswith(":")
    is_name = not re.match(r"<|\S+ +[\w/.-]", drafts[index].block.text.replace(", ", ","))
    following = drafts[index + 1]
    is_described = following.block.kind in _PROSE and not following.is_all(CODE)
    return is_name and is_described and not (is_introduced and not drafts[index].block.text.isidentifier())


def _indent_definition(drafts: list[Draft], term: int, only_one_paragraph: bool) -> None:
    """Put the blocks that define a term within it: those up to the next term or heading."""
    depth = drafts[term].block.depth
    if drafts[term + 1].block.depth > depth:
        return
    for index in range(term + 1, len(drafts)):
        draft = drafts[index]
        block = draft.block
        if block.kind == Kind.HEADING or block.depth < depth:
            break
        if block.depth == depth and block.kind in (Kind.PARAGRAPH, Kind.TERM):
            is_next = block.kind == Kind.TERM or draft.is_all(BOLD | CODE)
            if is_next or (only_one_paragraph and index > term + 1):
                break
        draft.indent()
