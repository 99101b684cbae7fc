"""Train a list of variants for an equal number of steps, and print their scores as a table.

    python examples/run_ablations.py examples/ablations.json --output_dir runs/ablations --jobs 2 \
        --max_steps 1500 --train_file train-v1.1.json --validation_file dev-v1.1.json

Each entry of the list has a `name`, a `recipe` (relative to the list), and perhaps config fields to `set`, a `seed`
and the `paper`'s F1. Other flags go to run_qa.py. A second run with the same settings skips what is finished
and resumes the rest.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

RUN_QA = Path(__file__).with_name("run_qa.py")


def run(entry: dict[str, Any], args: argparse.Namespace, flags: list[str]) -> str:
    """Train one variant, and return its row."""
    settings = entry["settings"]
    flags = [*flags, "--max_steps", str(args.max_steps), "--seed", str(entry.get("seed", 1)), "--reader_config"]
    flags.append(json.dumps(settings.get("reader_config", {}) | entry.get("set", {})))
    digest = hashlib.sha256(json.dumps([entry["name"], settings, flags]).encode()).hexdigest()[:8]
    folder = args.output_dir / "-".join([*re.findall(r"\w+", entry["name"].lower()), digest])
    if not (folder / "trainer_state.json").exists():
        recipe = args.list.parent / entry["recipe"]
        command = [sys.executable, str(RUN_QA), str(recipe), *flags, "--do_eval", "--output_dir", str(folder)]
        print(f"Training {entry['name']}", file=sys.stderr)
        with folder.with_suffix(".log").open("a") as log:
            one_thread = {"OMP_NUM_THREADS": "1"} if args.jobs > 1 else {}
            if subprocess.run(command, stdout=log, stderr=log, env=os.environ | one_thread).returncode:
                raise SystemExit(f"{entry['name']} failed. See {log.name}.")
    results = json.loads((folder / "all_results.json").read_bytes())
    scores = [f"{results[name]:.1f}" for name in ("eval_exact_match", "eval_f1", "cpu_minutes")]
    return f"| {' | '.join([entry['name'], *scores, str(entry.get('paper', ''))])} |"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("list", type=Path, help="a JSON list of variants")
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--max_steps", type=int, required=True)
    parser.add_argument("--jobs", type=int, default=1, help="how many to train at once, on one thread each")
    args, flags = parser.parse_known_args(argv)
    try:
        entries = json.loads(args.list.read_bytes())
        for entry in entries:
            entry["settings"] = json.loads((args.list.parent / entry["recipe"]).read_bytes())
            if unknown := entry.keys() - {"name", "recipe", "settings", "set", "seed", "paper"}:
                raise ValueError(f"an entry has the unknown key {min(unknown)!r}")
        if len({entry["name"] for entry in entries}) < len(entries):
            raise ValueError("two entries have one name")
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{args.list} must be a JSON list of objects, each with its own name and a recipe ({error})")
    args.output_dir.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        rows = list(pool.map(lambda entry: run(entry, args, flags), entries))
    print(
        "| Variant | Exact match | F1 | CPU minutes | The paper's F1 |",
        "| --- | --- | --- | --- | --- |",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main(sys.argv[1:])
