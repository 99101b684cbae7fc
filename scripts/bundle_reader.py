"""Put a trained reader into the package: half-precision weights, and a card with scores measured on those weights.

    python scripts/bundle_reader.py work/fusionnet fusionnet examples/recipes/fusionnet-full.json \
        "SQuAD 1.1 dev=dev-v1.1.json" "SQuAD 2.0 dev=dev-v2.0.json" --processor "AMD EPYC (Zen 4)"

The run's cost and held-out scores go into benchmarks/training_rounds.json. Every version of the weights stays in git
history, so commit them rarely.
"""

from __future__ import annotations

import argparse
import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from bundled_credits import CHINESE, ENGLISH, ENGLISH_WITH_GENERATED, Origin
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer
from transformers import TrainerState

from hf_mrc.checkpoints.bundle import BUNDLED, CHINESE_READER, LEXICON_PREFIX, english_vocabulary, save_vocabulary
from hf_mrc.checkpoints.cards import Card
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.cli.main import main as run_command
from hf_mrc.storage import write_bytes, write_text
from hf_mrc.vocabulary.building import Vocabulary

ROUNDS = Path(__file__).parent.parent / "benchmarks" / "training_rounds.json"


class Round(TypedDict):
    """One run of a reader's recipe. A later round starts from the weights of the one before."""

    steps: int
    minutes: int
    processor: str
    curve: list[tuple[int, float]]
    """CPU minutes and held-out F1, at the best threshold where there is one."""


def recorded_settings(run: Path, state: TrainerState) -> dict[str, Any]:
    return dict(json.loads((run / f"checkpoint-{state.global_step}" / "run.json").read_bytes()))


def check_recipe(run: Path, state: TrainerState, recipe: Path) -> None:
    """The card names the recipe, so the run must have followed it to its end."""
    asked = json.loads(recipe.read_bytes())
    if state.global_step != asked["max_steps"]:
        raise SystemExit(f"{run} took {state.global_step} steps, but {recipe} asks for {asked['max_steps']}.")
    recorded = recorded_settings(run, state)
    if changed := [name for name, value in asked.items() if recorded.get(f"--{name}", value) != value]:
        raise SystemExit(f"{run} differs from {recipe} in {', '.join(changed)}. Give the recipe that it followed.")


def copy_weights(run: Path, target: Path, max_seq_len: int | None) -> None:
    tensors = load_file(run / "model.safetensors")
    lexicon = [name for name in tensors if name.startswith(LEXICON_PREFIX)]
    tables = {name.removeprefix(LEXICON_PREFIX): tensors.pop(name) for name in lexicon}
    english = english_vocabulary().tables
    is_english = tables.keys() == english.keys() and all(np.array_equal(tables[name], english[name]) for name in tables)
    if not is_english and target.name != CHINESE_READER:
        raise SystemExit(f"{run} was not trained with the bundled English vocabulary.")
    target.mkdir(exist_ok=True)
    if not is_english:
        save_vocabulary(Vocabulary(Tokenizer.from_file(str(run / "tokenizer.json")), tables), target)
    write_bytes(target / "weights.safetensors", save({name: each.astype(np.float16) for name, each in tensors.items()}))
    config = json.loads((run / "config.json").read_bytes())
    config["null_score_diff_threshold"] = 0.0  # "no answer" wins when it is likelier, whatever data the run had
    if max_seq_len:
        config["max_seq_len"] = max_seq_len
    write_text(target / "config.json", json.dumps(config, indent=2) + "\n")
    settings = json.loads((run / "tokenizer_config.json").read_bytes())
    kept = {name: value for name, value in settings.items() if name not in ("is_local", "local_files_only")}
    write_text(target / "tokenizer_config.json", json.dumps(kept, indent=2) + "\n")
    (target / "README.md").touch()


def scores_on(name: str, file: str) -> dict[str, float]:
    """What `hf-mrc evaluate` gives for the reader in full precision."""
    with redirect_stdout(io.StringIO()) as printed:
        status = run_command(["evaluate", file, "--model", name, "--backend", "onnx", "--json"])
    if status:
        raise SystemExit(status)
    return dict(json.loads(printed.getvalue()))


def summarize_round(state: TrainerState, processes: int, processor: str) -> Round:
    timed = [(round(processes * each["cpu_minutes"]), each) for each in state.log_history if "cpu_minutes" in each]
    return Round(
        steps=state.global_step,
        minutes=max((minutes for minutes, _ in timed), default=0),
        processor=processor,
        curve=[
            (minutes, round(each.get("eval_best_f1", each["eval_f1"]), 1))
            for minutes, each in timed
            if "eval_f1" in each
        ],
    )


def training_table(origin: Origin, rounds: list[Round], batch_size: int, recipe: Path) -> dict[str, str]:
    return {
        "Data": origin.data,
        "Teacher": json.loads(recipe.read_bytes()).get("teacher", "none"),
        "Recipe": recipe.name + (f", in {len(rounds)} rounds" if len(rounds) > 1 else ""),
        "Steps": " + ".join(f"{each['steps']:,}" for each in rounds) + f" of {batch_size} windows",
        "Cost": " + ".join(f"{each['minutes'] / 60:.1f} core-hours on an {each['processor']}" for each in rounds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="the output folder of `hf-mrc train`")
    parser.add_argument("name", help="the name for hf_mrc.pretrained")
    parser.add_argument("recipe", type=Path, help="the recipe that the run followed")
    parser.add_argument("data", nargs="+", metavar="LABEL=FILE", help="files to score")
    parser.add_argument("--processor", required=True, help="what the run was trained on")
    parser.add_argument("--generated", action="store_true", help="its data included generated questions")
    parser.add_argument("--round", type=int, default=1, help="2 if it started from the weights of round 1, and so on")
    parser.add_argument("--max-seq-len", type=int, help="the pipeline's default window, in place of the run's")
    args = parser.parse_args()
    state = TrainerState.load_from_json(str(args.run / "trainer_state.json"))
    check_recipe(args.run, state, args.recipe)
    batch_size = recorded_settings(args.run, state)["the batch size"]
    records = json.loads(ROUNDS.read_bytes()) if ROUNDS.exists() else {}
    earlier = records.get(args.name, [])[: args.round - 1]
    if len(earlier) != args.round - 1:
        raise SystemExit(f"{ROUNDS} lacks round {args.round - 1} of {args.name}. Bundle that round first.")
    rounds = [*earlier, summarize_round(state, batch_size // state.train_batch_size, args.processor)]
    copy_weights(args.run, BUNDLED / args.name, args.max_seq_len)

    model, _ = load_checkpoint(args.name)
    english = ENGLISH_WITH_GENERATED if args.generated else ENGLISH
    origin = CHINESE if args.name == CHINESE_READER else english
    card = Card(
        args.name,
        model.config,
        model.num_parameters(),
        training_table(origin, rounds, batch_size, args.recipe),
        {label: scores_on(args.name, file) for label, file in (each.split("=", 1) for each in args.data)},
        {"license": "apache-2.0", "language": origin.language, "datasets": origin.datasets},
        credit=["The weights are under the Apache License 2.0.", *origin.credit],
        limits=[origin.limit],
        source=f'"{args.name}"',
    )
    write_text(BUNDLED / args.name / "README.md", str(card))
    write_text(ROUNDS, json.dumps(records | {args.name: rounds}) + "\n")


if __name__ == "__main__":
    main()
