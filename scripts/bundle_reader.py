"""Put a trained reader into the package: half-precision weights, and a card with scores measured on those weights.

    python scripts/bundle_reader.py runs/fusionnet fusionnet examples/recipes/bundled/fusionnet-1.json \
        "SQuAD 1.1 dev=dev-v1.1.json" --processor "AMD EPYC (Zen 3)"

The run's cost and first score go into benchmarks/stages.json. With --stage N, the run started from stage N - 1 there.
Every version of the weights stays in git history, so commit them rarely.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer
from transformers import TrainerState

import hf_mrc
from hf_mrc.data.examples import ExampleReader
from hf_mrc.data.scoring import score
from hf_mrc.hub.bundle import BUNDLED, CHINESE_READER, LEXICON_PREFIX, english_vocabulary, save_vocabulary
from hf_mrc.hub.cards import GLOVE_CREDIT, Card
from hf_mrc.hub.loading import load_checkpoint
from hf_mrc.storage import write_bytes, write_text
from hf_mrc.training import parse_arguments
from hf_mrc.vocabulary.building import Vocabulary

STAGES = Path(__file__).parent.parent / "benchmarks" / "stages.json"
LICENCE = "The weights are under the Apache License 2.0."
ENGLISH_FACTS = {
    "language": "en",
    "dataset": "rajpurkar/squad",
    "data": "SQuAD 1.1, training set",
    "credit": "SQuAD (Rajpurkar et al. 2016) was written by crowdworkers on Wikipedia articles; CC BY-SA 4.0.",
    "vectors": GLOVE_CREDIT,
    "limit": "It reads English, and learned from Wikipedia paragraphs and questions that were written about them.",
}
CHINESE_FACTS = {
    "language": "zh",
    "dataset": "hfl/cmrc2018",
    "data": "CMRC 2018, training set, starting from the English FusionNet's weights",
    "credit": "CMRC 2018 (Cui et al. 2019) was labelled by its annotators on Wikipedia text. It is under CC BY-SA 4.0. "
    "The English reader's card credits its own data and teacher.",
    "vectors": "The word vectors are reduced from those of `google-bert/bert-base-multilingual-cased` (Apache-2.0).",
    "limit": "It reads Chinese, and saw only 10,142 Chinese questions on Wikipedia paragraphs. F1 counts characters.",
}
TEACHER_CREDIT = "The teacher, `deepset/tinyroberta-squad2`, is deepset's, under CC BY 4.0."


def copy_weights(run: Path, target: Path) -> None:
    tensors = load_file(run / "model.safetensors")
    tables = {
        name.removeprefix(LEXICON_PREFIX): tensors.pop(name)
        for name in list(tensors)
        if name.startswith(LEXICON_PREFIX)
    }
    target.mkdir(exist_ok=True)
    english = english_vocabulary().tables
    if tables.keys() != english.keys() or not all(np.array_equal(tables[name], english[name]) for name in tables):
        if target.name != CHINESE_READER:
            raise SystemExit(f"{run} was not trained with the bundled English vocabulary.")
        save_vocabulary(Vocabulary(Tokenizer.from_file(str(run / "tokenizer.json")), tables), target)
    write_bytes(target / "weights.safetensors", save({name: each.astype(np.float16) for name, each in tensors.items()}))
    shutil.copy(run / "config.json", target)
    settings = json.loads((run / "tokenizer_config.json").read_bytes())
    kept = {name: value for name, value in settings.items() if name not in ("is_local", "local_files_only")}
    write_text(target / "tokenizer_config.json", json.dumps(kept, indent=2) + "\n")
    (target / "README.md").touch()


def describe_run(run: Path, recipe: str, processor: str) -> dict[str, Any]:
    settings = parse_arguments([recipe, "--output_dir", str(run)])[2]
    state = TrainerState.load_from_json(str(run / "trainer_state.json"))
    if state.global_step != settings.max_steps:
        raise SystemExit(f"{run} took {state.global_step} steps, but {recipe} asks for {settings.max_steps}.")
    minutes = max(entry.get("cpu_minutes", 0.0) for entry in state.log_history if "loss" in entry)
    return {
        "recipe": recipe,
        "teacher": settings.teacher,
        "steps": state.global_step,
        "batch": settings.train_batch_size,
        "cpu_minutes": round(minutes),
        "processor": processor,
    }


def training_table(data: str, stages: list[dict[str, Any]]) -> dict[str, str]:
    teachers = sorted({stage["teacher"] for stage in stages} - {None})
    table = {"Data": data, "Teacher": ", ".join(teachers) or "none"}
    line = "{recipe}: {steps:,} steps of {batch} windows, {cpu_minutes} minutes of one core of an {processor}"
    return table | {f"Stage {number}": line.format(**stage) for number, stage in enumerate(stages, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="run_qa.py's output folder")
    parser.add_argument("name", help="the name for hf_mrc.pretrained")
    parser.add_argument("recipe", help="the recipe that the run followed")
    parser.add_argument("data", nargs="+", metavar="LABEL=FILE", help="files to score")
    parser.add_argument("--processor", required=True, help="what the run was trained on")
    parser.add_argument("--stage", type=int, default=1)
    args = parser.parse_args()
    records = json.loads(STAGES.read_bytes())
    earlier = records.get(args.name, [])[: args.stage - 1]
    if len(earlier) != args.stage - 1:
        raise SystemExit(f"{STAGES} has no stage {args.stage - 1} of {args.name}. Bundle that stage first.")
    latest = describe_run(args.run, args.recipe, args.processor)
    copy_weights(args.run, BUNDLED / args.name)

    model, tokenizer = load_checkpoint(hf_mrc.pretrained(args.name))
    reader, results = hf_mrc.QuestionAnsweringPipeline(model, tokenizer, batch_size=16), {}
    for label, file in (each.split("=", 1) for each in args.data):
        examples = list(ExampleReader(file, "score"))
        references = {example.id: example.answers for example in examples}
        found = reader(
            [(each.question, each.context) for each in examples], handle_impossible_answer=not all(references.values())
        )
        results[label] = score({key: each["answer"] for key, each in zip(references, found, strict=True)}, references)
        print(label, results[label], flush=True)

    facts = CHINESE_FACTS if args.name == CHINESE_READER else ENGLISH_FACTS
    stages = [*earlier, latest | {"f1": round(next(iter(results.values()))["f1"], 2)}]
    taught = any(stage["teacher"] for stage in stages)
    card = Card(
        args.name,
        model.config,
        model.num_parameters(),
        training_table(facts["data"], stages),
        results,
        {"license": "apache-2.0", "language": facts["language"], "datasets": [facts["dataset"]]},
        credit=[LICENCE, facts["credit"], facts["vectors"], *([TEACHER_CREDIT] if taught else [])],
        limits=[facts["limit"]],
        source=f'hf_mrc.pretrained("{args.name}")',
    )
    write_text(BUNDLED / args.name / "README.md", str(card))
    write_text(STAGES, json.dumps(records | {args.name: stages}, indent=2) + "\n")


if __name__ == "__main__":
    main()
