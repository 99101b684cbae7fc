"""A whole `hf-mrc answer`, after its first use, against importing Transformers' pipeline.

python benchmarks/start_up.py
"""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import in_turns, print_machine, print_table

ANSWER = [str(Path(sys.executable).with_name("hf-mrc")), "answer", "-q", "Who ran?", "-c", "Tom ran."]
COMMANDS = {
    "`hf-mrc answer`": ANSWER,
    "`hf-mrc answer --backend torch`": [*ANSWER, "--backend", "torch"],
    '`python -c "from transformers import pipeline"`': [sys.executable, "-c", "from transformers import pipeline"],
}


def run(command: list[str], _: int) -> None:
    subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    seconds = np.median(in_turns([partial(run, each) for each in COMMANDS.values()], 9, turn=3), axis=1) / 1000
    print_machine()
    rows = ([name, f"{each:.2f}", f"{each / seconds[-1]:.2f}"] for name, each in zip(COMMANDS, seconds, strict=True))
    print_table(["Command", "Median seconds", "Share of the import"], rows)


if __name__ == "__main__":
    main()
