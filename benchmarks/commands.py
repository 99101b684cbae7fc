"""The time of each command of `hf-mrc` in a fresh process, on a small input and on a large one.

python benchmarks/commands.py sleepqa.json PROSE.jsonl.gz

The first file has labelled questions on paragraphs. The prose fills a folder of a million words.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROBERTA, print_machine, print_table
from saved_index import write_collection

ASK = "-q 'Who ran?'"
LINE = f"{ASK} -c 'Tom ran.'"
COMMANDS = {
    "`answer`, a line": f"answer {LINE}",
    "`answer`, a Chinese line": "answer -q 谁跑了？ -c 汤姆跑了。",
    "`answer`, a line, QANet": f"answer {LINE} --model qanet",
    "`answer`, a line, TinyRoBERTa in int8": f"answer {LINE} --model {ROBERTA} --backend int8",
    "`answer`, a line, in PyTorch": f"answer {LINE} --backend torch",
    "`answer`, one file": f"answer {ASK} folder/part-0/notes-0.md",
    "`answer`, the folder": f"answer {ASK} folder",
    "`predict`, one question": "predict one.csv --output result",
    "`predict`, all the questions": "predict {questions} --output result",
    "`evaluate`, all the questions": "evaluate {questions}",
    "`explain`, a line": f"explain {LINE} --output result",
    "`explain`, the folder": f"explain {ASK} folder --output result",
    "`export --int8`": "export fusionnet result --int8",
    "`init`": "init qanet result",
    "`train fine-tune`, one question": "train fine-tune --train_file one.csv --output_dir result",
    "`train fine-tune`, one epoch of all": "train fine-tune --train_file {questions} --output_dir result "
    "--num_train_epochs 1",
    "`cache`": "cache",
}


def seconds(command: str, scratch: Path) -> float:
    shutil.rmtree(scratch / "result", ignore_errors=True)
    (scratch / "result").unlink(missing_ok=True)
    program = [sys.executable, "-m", "hf_mrc", *shlex.split(command)]
    environment = os.environ | {"HF_MRC_CACHE": str(scratch / "cache")}
    started = time.perf_counter()
    subprocess.run(program, cwd=scratch, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def row(name: str, command: str, scratch: Path) -> list[str]:
    """A command's time with an empty cache, and then again, which is compared with `answer` on a line just before."""
    shutil.rmtree(scratch / "cache", ignore_errors=True)
    first = seconds(command, scratch)
    warm = min(seconds(f"answer {LINE}", scratch) for _ in range(3))
    again = seconds(command, scratch)
    return [name, f"{first:.2f}", f"{again:.2f}", f"{again / warm:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("prose", type=Path)
    args = parser.parse_args()
    questions = shlex.quote(str(args.questions.resolve()))
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_collection([args.prose], scratch / "folder", millions=1)
        (scratch / "one.csv").write_text("question,context,answer\nWho ran?,Tom ran.,Tom\n")
        rows = (row(name, command.format(questions=questions), scratch) for name, command in COMMANDS.items())
        print_table(["Command", "Seconds, with an empty cache", "Again", "Again, in warm commands"], rows)


if __name__ == "__main__":
    main()
