"""Put a trained reader into the package: half-precision weights, and a card with scores measured on those weights.

    python scripts/bundle_reader.py work/fusionnet fusionnet examples/recipes/fusionnet-full.json \
        "SQuAD 1.1 dev=dev-v1.1.json" "SQuAD 2.0 dev=dev-v2.0.json" --processor "AMD EPYC (Zen 4)"

The run's held-out scores go into benchmarks/learning_curves.json. Every version of the weights stays in git history,
so commit them rarely.
"""

from __future__ import annotations

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from bundled_credits import CHINESE, ENGLISH, ENGLISH_WITH_GENERATED, Origin
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer
from transformers import TrainerState

import hf_mrc
from hf_mrc.data.examples import ExampleReader
from hf_mrc.data.scoring import score
from hf_mrc.hub.bundle import BUNDLED, CHINESE_READER, LEXICON_PREFIX, english_vocabulary, save_vocabulary
from hf_mrc.hub.cards import Card
from hf_mrc.hub.loading import load_checkpoint
from hf_mrc.storage import write_bytes, write_text
from hf_mrc.vocabulary.building import Vocabulary

CURVES = Path(__file__).parent.parent / "benchmarks" / "learning_curves.json"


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


def copy_weights(run: Path, target: Path) -> None:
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
    shutil.copy(run / "config.json", target)
    settings = json.loads((run / "tokenizer_config.json").read_bytes())
    kept = {name: value for name, value in settings.items() if name not in ("is_local", "local_files_only")}
    write_text(target / "tokenizer_config.json", json.dumps(kept, indent=2) + "\n")
    (target / "README.md").touch()


def scores_on(name: str, file: str) -> dict[str, float]:
    examples = list(ExampleReader(file, "score"))
    references = {example.id: example.answers for example in examples}
    found = hf_mrc.pipeline(name, backend="onnx")(
        [(each.question, each.context) for each in examples], handle_impossible_answer=not all(references.values())
    )
    return score({key: each["answer"] for key, each in zip(references, found, strict=True)}, references)


def training_table(origin: Origin, state: TrainerState, processes: int, recipe: Path, processor: str) -> dict[str, str]:
    minutes = processes * max(entry.get("cpu_minutes", 0.0) for entry in state.log_history)
    return {
        "Data": origin.data,
        "Teacher": json.loads(recipe.read_bytes()).get("teacher", "none"),
        "Recipe": recipe.name,
        "Steps": f"{state.global_step:,} of {processes * (state.train_batch_size or 0)} windows",
        "Cost": f"{minutes / 60:.1f} core-hours on an {processor}",
    }


def learning_curve(state: TrainerState, processes: int) -> list[tuple[int, float]]:
    """CPU minutes and held-out F1, at the best threshold where there is one."""
    scored = [entry for entry in state.log_history if "eval_f1" in entry and "cpu_minutes" in entry]
    return [
        (round(processes * entry["cpu_minutes"]), round(entry.get("eval_best_f1", entry["eval_f1"]), 1))
        for entry in scored
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="the output folder of `hf-mrc train`")
    parser.add_argument("name", help="the name for hf_mrc.pretrained")
    parser.add_argument("recipe", type=Path, help="the recipe that the run followed")
    parser.add_argument("data", nargs="+", metavar="LABEL=FILE", help="files to score")
    parser.add_argument("--processor", required=True, help="what the run was trained on")
    parser.add_argument("--generated", action="store_true", help="its data included generated questions")
    args = parser.parse_args()
    state = TrainerState.load_from_json(str(args.run / "trainer_state.json"))
    check_recipe(args.run, state, args.recipe)
    processes = recorded_settings(args.run, state)["the batch size"] // state.train_batch_size
    copy_weights(args.run, BUNDLED / args.name)

    model, _ = load_checkpoint(args.name)
    english = ENGLISH_WITH_GENERATED if args.generated else ENGLISH
    origin = CHINESE if args.name == CHINESE_READER else english
    card = Card(
        args.name,
        model.config,
        model.num_parameters(),
        training_table(origin, state, processes, args.recipe, args.processor),
        {label: scores_on(args.name, file) for label, file in (each.split("=", 1) for each in args.data)},
        {"license": "apache-2.0", "language": origin.language, "datasets": origin.datasets},
        credit=["The weights are under the Apache License 2.0.", *origin.credit],
        limits=[origin.limit],
        source=f'"{args.name}"',
    )
    write_text(BUNDLED / args.name / "README.md", str(card))
    if curve := learning_curve(state, processes):
        curves = json.loads(CURVES.read_bytes()) if CURVES.exists() else {}
        write_text(CURVES, json.dumps(curves | {args.name: curve}) + "\n")


if __name__ == "__main__":
    main()
