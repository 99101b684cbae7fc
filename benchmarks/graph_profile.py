"""Where an int8 reader's network spends its time, by ONNX Runtime's profiler, one question at a time on one thread.

python benchmarks/graph_profile.py dev-v1.1.json [--operators]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from common import NAMES, READERS, Pairs, pairs, print_machine, print_table, read_examples

import hf_mrc
from hf_mrc.backends.export_format import ExportSettings
from hf_mrc.backends.onnx import map_tables, open_session, session_options
from hf_mrc.checkpoints.exports import export_by_name

_HOLDERS = ("Loop", "Scan")  # their time is that of the nodes inside them, and a little more
_KINDS = {"Recurrent layers": ("LSTM", "GRU"), "Other matrix products": ("MatMul", "Gemm"), "Convolutions": ("Conv",)}


def microseconds_by_operator(name: str, questions: Pairs) -> tuple[Counter[str], Counter[str]]:
    """Each operator's time, and how often it ran."""
    folder = export_by_name(name, int8=True)
    engine, settings = hf_mrc.OnnxReader(folder).engine, ExportSettings.read(folder)
    with tempfile.TemporaryDirectory() as scratch:
        options = session_options(num_threads=1)
        options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/profile"
        session, tables = open_session(folder, settings, options), map_tables(folder, settings)
        for question, context in questions:
            for window in engine.cutter.cut(question, context, engine.max_seq_len):
                session.run(None, engine.cutter.pad([engine.cutter.inputs(window, context)]) | tables)
        events = json.loads(Path(session.end_profiling()).read_bytes())
    times, runs = Counter[str](), Counter[str]()
    for event in events:
        if event["cat"] == "Node" and (operator := event["args"]["op_name"]) not in _HOLDERS:
            times[operator] += event["dur"]
            runs[operator] += 1
    return times, runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--models", nargs="+", default=READERS)
    parser.add_argument("--questions", type=int, default=60)
    parser.add_argument("--operators", action="store_true", help="also list each operator")
    args = parser.parse_args()
    questions, rows = pairs(read_examples(args.dev, args.questions)), []
    print_machine()
    for name in args.models:
        times, runs = microseconds_by_operator(name, questions)
        if args.operators:
            each = ([op, runs[op] // len(questions), time // len(questions)] for op, time in times.most_common())
            print_table([NAMES[name], "Nodes run", "Microseconds"], each)
        shares = [
            sum(time for op, time in times.items() if any(word in op for word in words)) / times.total()
            for words in _KINDS.values()
        ]
        rows.append([NAMES[name], runs.total() // len(questions), *(f"{x:.0%}" for x in (*shares, 1 - sum(shares)))])
    print_table(["Model", "Nodes run", *_KINDS, "The rest"], rows)


if __name__ == "__main__":
    main()
