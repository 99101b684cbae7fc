"""The time of a whole `hf-mrc answer` on one line of text, and of the README's first sample, against another checkout.

git worktree add ../last-release COMMIT
python benchmarks/start_up.py ../last-release
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import print_machine, print_table

ROOT = Path(__file__).resolve().parent.parent
ANSWER = ("answer", "-q", "Who ran?", "-c", "Tom ran.")
REPORT_PYTORCH = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))\n"


class Contestant(NamedTuple):
    name: str
    checkout: Path
    code: str
    arguments: tuple[str, ...] = ()
    keeps_cache: bool = True


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    imported_pytorch: bool


def entry_point(checkout: Path) -> str:
    """The code that this checkout's `hf-mrc` command runs."""
    ((module, function),) = re.findall(r'^hf-mrc = "(.*):(.*)"', (checkout / "pyproject.toml").read_text("utf-8"), re.M)
    return f"from {module} import {function}; sys.exit({function}())"


def first_sample(checkout: Path) -> str:
    return re.findall(r"^```python\n(.*?)^```", (checkout / "README.md").read_text("utf-8"), re.M | re.S)[0]


def run(contestant: Contestant, cache: Path, bytecode: Path) -> Timing:
    """Time one fresh process. Its bytecode is kept, as that of an installed package is."""
    settings = {"PYTHONPATH": contestant.checkout, "HF_MRC_CACHE": cache, "PYTHONPYCACHEPREFIX": bytecode}
    environment = os.environ | {name: str(path) for name, path in settings.items()}
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "ORT_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", REPORT_PYTORCH + contestant.code, *contestant.arguments]
    before, started = os.times(), time.perf_counter()
    done = subprocess.run(command, cwd=contestant.checkout, env=environment, check=True, capture_output=True, text=True)
    seconds, after = time.perf_counter() - started, os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Timing(seconds, cpu_seconds, done.stdout.split()[-1] == "True")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of the last release")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    other = args.checkout.resolve()
    contestants = [
        Contestant("A warm command", ROOT, entry_point(ROOT), ANSWER),
        Contestant("The first command, with an empty cache", ROOT, entry_point(ROOT), ANSWER, keeps_cache=False),
        Contestant("The README's first Python sample", ROOT, first_sample(ROOT)),
        Contestant("A warm command of the other checkout", other, entry_point(other), ANSWER),
    ]
    with tempfile.TemporaryDirectory() as scratch:

        def take_turns(round_number: int) -> list[Timing]:
            timings = []
            for index, contestant in enumerate(contestants):
                cache = f"cache-{index}" if contestant.keeps_cache else f"cache-{index}-{round_number}"
                timings.append(run(contestant, Path(scratch, cache), Path(scratch, "bytecode")))
            return timings

        take_turns(0)  # this compiles the bytecode and fills the caches
        timings = np.array([take_turns(number + 1) for number in range(args.rounds)])

    medians, imported_pytorch = np.median(timings, axis=0), timings[:, :, 2].max(axis=0)
    print_machine()
    rows = [
        [contestant.name, f"{seconds:.2f}", f"{cpu:.2f}", f"{seconds / medians[0, 0]:.2f}", "Yes" if pytorch else "No"]
        for contestant, (seconds, cpu, _), pytorch in zip(contestants, medians, imported_pytorch, strict=True)
    ]
    print_table(["", "Median seconds", "CPU seconds", "In warm commands", "Imports PyTorch"], rows)


if __name__ == "__main__":
    main()
