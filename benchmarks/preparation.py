"""Time and memory to read, check and cut a training file, and one ten times its size.

python benchmarks/preparation.py train-v1.1.json
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from pathlib import Path

from common import in_fresh_process, peak_megabytes, print_machine, print_table

import hf_mrc
from hf_mrc.training import DataArguments, ModelArguments, RecipeArguments, prepare_data


def measure(file: Path) -> list[str]:
    model, tokenizer = hf_mrc.create_reader("qanet")
    recipe = RecipeArguments(output_dir=str(file.parent), do_train=True, group_by_length=True, report_to="none")
    started = time.perf_counter()
    data = prepare_data(
        model, tokenizer, ModelArguments(cache_dir=str(file.parent)), DataArguments(train_file=[str(file)]), recipe
    )
    seconds = time.perf_counter() - started
    return [
        f"{data.train_questions:,}",
        f"{file.stat().st_size / 1e6:.0f}",
        f"{seconds:.0f}",
        f"{peak_megabytes():.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a file in SQuAD's nested layout")
    articles, rows = json.loads(parser.parse_args().train.read_bytes())["data"], []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as work:
            file = Path(work) / "train.json"
            file.write_text(json.dumps({"data": articles * copies}))
            rows.append(in_fresh_process(measure, file))
    print_machine()
    print_table(["Questions", "File MB", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
