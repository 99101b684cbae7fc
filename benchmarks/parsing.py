"""How well files are parsed. `file_types.py` measures the time and memory.

    python benchmarks/parsing.py COLLECTIONS [--only evidence|headings] [--pdfs MORE.pdf ...]

COLLECTIONS holds folders, each with `docs/` and a `questions.jsonl` whose questions have `evidence`.
"""

from __future__ import annotations

import argparse
import json
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pypdfium2
from common import print_machine, print_table

import hf_mrc
from hf_mrc.parsing import pdf
from hf_mrc.parsing.blocks import Kind
from hf_mrc.parsing.pdf.headings import read_outline, title_key
from hf_mrc.parsing.reading import read_file

_LINK_TARGET = re.compile(r"\]\((?:[^()]|\([^()]*\))*\)|\]\[[^\]]*\]|</?[a-z]+(?: [^<>]*)?/?>")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+(?=[^a-z])|\n\s*\n|\n(?=\s*(?:[-*+|]|\d+\.) )")


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).casefold()


def evidence_sentences(collection: Path) -> list[str]:
    lines = (collection / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    labels = (_LINK_TARGET.sub("", label) for line in lines for label in json.loads(line)["evidence"])
    sentences = (sentence for label in labels for sentence in _SENTENCE_END.split(label))
    return list(dict.fromkeys(sentence for sentence in sentences if letters(sentence)))


def is_row_of(sentence: str, rows: list[str]) -> bool:
    """Whether a row holds the label's cells or words in order, with the names of its columns between them."""
    cells = [letters(cell) for cell in (sentence.split("|") if "|" in sentence else sentence.split())]
    in_order = re.compile(".{0,120}?".join(f"(?:{cell})" for cell in cells if cell))
    return any(all(cell in row for cell in cells) and in_order.search(row) for row in rows)


def broken_evidence(collection: Path) -> tuple[list[str], int]:
    """The sentences of evidence that no passage holds whole, and the number of all."""
    passages = [passage.text for passage in hf_mrc.Documents(collection / "docs").passages()]
    whole = "\n".join(map(letters, passages))
    rows = [letters(line) for passage in passages for line in passage.splitlines() if ": " in line]
    sentences = evidence_sentences(collection)
    return [text for text in sentences if letters(text) not in whole and not is_row_of(text, rows)], len(sentences)


def evidence_rows(collections: Path, show_broken: bool) -> Iterator[list[str]]:
    for questions in sorted(collections.glob("*/questions.jsonl")):
        broken, count = broken_evidence(questions.parent)
        yield [questions.parent.name, str(count), f"{1 - len(broken) / count:.1%}"]
        for sentence in broken if show_broken else []:
            print("   ", repr(sentence))


def heading_rows(paths: list[Path]) -> Iterator[list[str]]:
    """Headings found from fonts alone, against the outline. True headings that it leaves out count as wrong."""
    for path in paths:
        wanted = Counter(title_key(entry.title) for entry in read_outline(pypdfium2.PdfDocument(path)))
        if not wanted:
            continue
        started = time.process_time()
        with mock.patch.object(pdf, "read_outline", return_value=[]):
            content = read_file(path)
        found = Counter(title_key(block.text) for block in content.blocks if block.kind == Kind.HEADING)
        speed = len(content.page_starts) / (time.process_time() - started)
        right = (found & wanted).total()
        precision, recall = right / max(1, found.total()), right / wanted.total()
        yield [path.name, str(wanted.total()), f"{precision:.2f}", f"{recall:.2f}", f"{speed:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", type=Path)
    parser.add_argument("--only", choices=["evidence", "headings"])
    parser.add_argument("--pdfs", type=Path, nargs="*", default=[], help="more PDFs with outlines")
    parser.add_argument("--show-broken", action="store_true", help="print the evidence that is not found whole")
    args = parser.parse_args()
    print_machine()
    if args.only in (None, "evidence"):
        print_table(["Collection", "Sentences", "Unbroken"], evidence_rows(args.collections, args.show_broken))
    if args.only in (None, "headings"):
        paths = [*sorted(args.collections.glob("*/docs/*.pdf")), *args.pdfs]
        print_table(["PDF", "Outline entries", "Precision", "Recall", "Pages a second"], heading_rows(paths))


if __name__ == "__main__":
    main()
