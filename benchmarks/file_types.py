"""Time and memory to parse each file type, at a usual size and at ten times that. Needs pandoc on the path.

python benchmarks/file_types.py [--sections 100] [--formats md docx]
"""

from __future__ import annotations

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from email.message import EmailMessage
from pathlib import Path

from common import in_fresh_process, peak_megabytes, print_machine, print_table

from hf_mrc.parsing.reading import read_file

FROM_PANDOC = ["html", "docx", "odt", "rtf", "epub", "pptx", "rst", "tex", "ipynb"]
FORMATS = ["md", "txt", "pdf", *FROM_PANDOC, "mbox", "json", "csv", "xlsx"]
WORDS = ["tenant", "garden", "the", "of", "deposit", "is", "held", "by", "an", "agent", "until", "March", "in", "full"]


def prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."


def section(rng: random.Random) -> str:
    """About 250 words of Markdown: a heading, two paragraphs, a list and a table."""
    items = "".join(f"- {prose(rng, 12)}\n" for _ in range(4))
    rows = "".join(f"| {rng.choice(WORDS)} | {rng.randrange(999)} |\n" for _ in range(4))
    paragraphs = f"{prose(rng, 90)} **{prose(rng, 3)}**\n\n{prose(rng, 90)}"
    return f"# {prose(rng, 3)[:-1]}\n\n{paragraphs}\n\n{items}\n| Item | Price |\n|---|---|\n{rows}\n"


def write_sample(path: Path, sections: int) -> None:
    """Write so many sections or messages, or a table of 50 columns with twice as many rows."""
    rng = random.Random(0)
    form = path.suffix[1:]
    table = [[f"column {number}" for number in range(50)]]
    table += [[str(rng.randrange(10_000)) for _ in range(50)] for _ in range(2 * sections)]
    if form == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    elif form == "xlsx":
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in table:
            sheet.append(row)
        book.save(path)
    elif form == "json":
        path.write_text(json.dumps([dict(zip(table[0], row, strict=True)) for row in table[1:]]))
    elif form == "mbox":
        message = EmailMessage()
        message["From"], message["Subject"] = "office@example.org", prose(rng, 3)
        message.set_content(prose(rng, 250))
        path.write_text(f"From office Mon Jan  1 09:00:00 2024\n{message}\n" * sections)
    elif form == "pdf":
        import fpdf
        import pyromark

        markdown = "".join(section(rng) for _ in range(sections))
        document = fpdf.FPDF()
        document.add_page()
        document.write_html(pyromark.html(markdown, options=pyromark.Options.ENABLE_TABLES))
        document.output(str(path))
    elif form in ("md", "txt"):
        path.write_text("".join(section(rng) for _ in range(sections)))
    else:
        write_sample(path.with_suffix(".md"), sections)
        subprocess.run(["pandoc", "--quiet", "-s", path.with_suffix(".md"), "-o", path], check=True)


def measure(path: Path) -> str:
    """The millions of characters that parsing a file gives, its CPU seconds, and the megabytes that it adds."""
    before, started = peak_megabytes(), time.process_time()
    characters = sum(len(block.text) for block in read_file(path).blocks)
    return f"{characters / 1e6:.1f}, {time.process_time() - started:.2f}, {peak_megabytes() - before:.0f}"


def compare(path: Path, sections: int) -> list[str]:
    results = [path.suffix[1:]]
    for count in (sections, 10 * sections):
        write_sample(path, count)
        results.append(in_fresh_process(measure, path))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", type=int, default=100)
    parser.add_argument("--formats", nargs="+", default=FORMATS, choices=FORMATS)
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        rows = (compare(Path(folder, f"sample.{form}"), arguments.sections) for form in arguments.formats)
        print_table(["Format", "Million characters, seconds, MB", "At ten times the size"], rows)


if __name__ == "__main__":
    main()
