"""The bundled readers' speed against that of another checkout, each with its own code, weights and exports.

git worktree add ../earlier ba6dbbf
python benchmarks/against_checkout.py dev-v1.1.json ../earlier
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import NAMES, READERS, Pairs, in_turns, pairs, print_machine, print_table, read_examples

_FORMS = ("int8", "PyTorch")
# It uses only what every release has. It reads a question and a context from each line, and prints its milliseconds
# of CPU time. A reader that ships with a graph runs that graph, as it does for users.
SERVER = """
import json, sys, time, pathlib, hf_mrc, transformers
from hf_mrc.cli.main import main
name, form, folder = sys.argv[1:]
shipped = pathlib.Path(hf_mrc.__file__).parent / "bundled" / name / "int8"
if form == "int8" and shipped.exists():
    ask = hf_mrc.OnnxReader(shipped, num_threads=1)
elif form == "int8":
    main(["export", name, folder, "--int8"])
    ask = hf_mrc.OnnxReader(folder, num_threads=1)
else:
    ask = transformers.pipeline("question-answering", model=hf_mrc.pretrained(name), device="cpu")
for line in sys.stdin:
    question, context = json.loads(line)
    started = time.thread_time()
    ask(question=question, context=context)
    print(1000 * (time.thread_time() - started), flush=True)
"""


def compare(name: str, form: str, checkouts: list[Path], questions: Pairs) -> list[float]:
    """Each checkout's median milliseconds."""
    times = np.zeros((len(checkouts), len(questions)))
    with ExitStack() as stack:

        def serve(row: int) -> Callable[[int], None]:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(checkouts[row].resolve())}
            command = [sys.executable, "-c", SERVER, name, form, "export"]
            pipe = subprocess.PIPE
            server = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment, cwd=folder)
            stack.enter_context(server)

            def answer(item: int) -> None:
                assert server.stdin
                assert server.stdout
                print(json.dumps(questions[item]), file=server.stdin, flush=True)
                times[row, item] = float(server.stdout.readline())

            answer(0)  # wait until it has loaded
            return answer

        in_turns([serve(row) for row in range(len(checkouts))], len(questions))
    return list(np.median(times, axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--models", nargs="+", default=READERS)
    parser.add_argument("--forms", nargs="+", default=_FORMS, choices=_FORMS)
    args = parser.parse_args()
    checkouts, questions = [args.other, Path(__file__).parent.parent], pairs(read_examples(args.dev, args.questions))

    def row(name: str, form: str) -> list[str]:
        other, this = compare(name, form, checkouts, questions)
        return [NAMES[name], form, f"{other:.2f}", f"{this:.2f}", f"{other / this:.2f}"]

    print_machine()
    rows = (row(name, form) for name in args.models for form in args.forms)
    print_table(["Model", "Form", "The other's median ms", "This one's", "Speed-up"], rows)


if __name__ == "__main__":
    main()
