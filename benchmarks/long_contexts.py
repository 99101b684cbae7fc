"""Time and memory as a context grows, on one thread.

python benchmarks/long_contexts.py dev-v1.1.json
"""

from __future__ import annotations

import argparse
import time

from common import in_fresh_process, peak_megabytes, print_machine, print_table, read_examples

import hf_mrc


def measure(model: str, context: str) -> tuple[float, float]:
    reader = hf_mrc.pipeline(model, backend="torch", num_threads=1)
    reader("Who ran?", "Tom ran.")
    started = time.perf_counter()
    reader("Which team won Super Bowl 50?", context)
    return time.perf_counter() - started, peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json, for its passages")
    parser.add_argument("--model", default="fusionnet")
    args = parser.parse_args()
    words = " ".join(dict.fromkeys(example.context for example in read_examples(args.dev))).split()
    contexts = {f"{count:,} words": " ".join(words[:count]) for count in (1000, 10_000, 100_000)}
    contexts["one word of 1,000,000 letters"] = "abcdefghij" * 100_000
    print_machine()
    results = ((name, *in_fresh_process(measure, args.model, context)) for name, context in contexts.items())
    print_table(["Context", "Seconds", "Peak MB"], ([name, f"{s:.2f}", f"{mb:.0f}"] for name, s, mb in results))


if __name__ == "__main__":
    main()
