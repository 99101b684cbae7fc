"""Put together the folders of documents and questions that the ranker is fitted on.

    scripts/ranker/fetch_manuals.sh runs/collections
    python scripts/ranker/make_collections.py DATA runs/collections

questions.jsonl.gz holds the model-labelled questions. It does not copy the documents: a long piece of evidence is given
by its first and last words, and this finds the rest. A question whose evidence is no longer there is left out.
"""

from __future__ import annotations

import argparse
import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from ranker_examples import rows

from hf_mrc.parsing.reading import read_file

QUESTIONS = Path(__file__).with_name("questions.jsonl.gz")


def write_markdown(data: Path, output: Path) -> None:
    for path in sorted((data / "structured").glob("*.jsonl.gz")):
        folder = output / path.name.removesuffix(".jsonl.gz") / "docs"
        folder.mkdir(parents=True, exist_ok=True)
        for number, row in enumerate(rows(path)):
            name = re.sub(r"[^a-z0-9]+", "-", row["title"].lower()).strip("-")[:60]
            (folder / f"{name}-{number}.md").write_text(row["markdown"], encoding="utf-8")


@cache
def words_of(path: Path) -> str:
    """A document's words in lower case, less the names of columns that its rows gain."""
    texts = (
        " ".join(block.text[cell.start : cell.end] for cell in block.cells) or block.text
        for block in read_file(path).blocks
    )
    return " ".join(re.findall(r"[^\W_]+", " ".join(texts).lower()))


def in_full(evidence: str, files: list[Path]) -> str | None:
    first, _, last = evidence.partition(" … ")
    if not last:
        return evidence
    pattern = re.compile(rf"{first} (?:\w+ ){{0,150}}?{last}")
    return min((found for file in files for found in pattern.findall(words_of(file))), key=len, default=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    write_markdown(args.data, args.output)

    lines: dict[Path, list[str]] = defaultdict(list)
    left_out = 0
    for row in rows(QUESTIONS):
        folder = args.output / row["collection"]
        files = [folder / "docs" / name for name in row["files"]]
        evidence = list(filter(None, (in_full(each, files) for each in row["evidence"])))
        if row["evidence"] and not evidence:
            left_out += 1
        else:
            lines[folder].append(json.dumps(row | {"evidence": evidence, "file": next(iter(row["files"]), None)}))
    for folder, found in lines.items():
        (folder / "questions.jsonl").write_text("\n".join(found) + "\n", encoding="utf-8")
    print(f"Wrote {sum(map(len, lines.values())):,} questions, and left out {left_out:,}.")


if __name__ == "__main__":
    main()
