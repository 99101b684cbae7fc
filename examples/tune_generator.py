"""Tune a small T5 to write questions like those in some files, as a `--generator` for `hf-mrc generate`.

    python examples/tune_generator.py train-v1.1.json unanswerable.json:0.5 --output generator

A weight below 1 keeps that share of a file's questions. Run the same command again to resume.
"""

import argparse
import random
from collections import defaultdict
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, Trainer
from transformers.modeling_outputs import BaseModelOutput

from hf_mrc.data.examples import Example, ExampleReader
from hf_mrc.data.weights import WeightedFile
from hf_mrc.generating.excerpts import PROMPT, excerpts
from hf_mrc.text.sentences import overlap
from hf_mrc.training import RecipeArguments
from hf_mrc.training.checkpoints import choose_checkpoint
from hf_mrc.training.process import tune_process

Batch = list[tuple[str, list[str]]]
EXCERPTS_A_BATCH, QUESTIONS_AN_EXCERPT = 12, 4


def excerpt_of(example: Example) -> str | None:
    """The excerpt that holds the answer or, where there is none, the one most like the question."""
    spans = excerpts(example.context)
    if example.answers:
        spans = [(begin, finish) for begin, finish in spans if begin <= example.start and example.end <= finish]
    texts = [example.context[begin:finish].strip() for begin, finish in spans]
    return max(texts, key=lambda text: overlap(example.question, text), default=None)


def read_batches(files: list[WeightedFile], steps: int, seed: int) -> list[Batch]:
    """Excerpts of similar length, each with its questions."""
    chance, asked = random.Random(seed), defaultdict(list)
    for file in files:
        for example in ExampleReader(file.path, "train"):
            if chance.random() < file.weight and (text := excerpt_of(example)):
                asked[text].append(example.question)
    texts = sorted(chance.sample(list(asked), min(len(asked), steps * EXCERPTS_A_BATCH)), key=len)
    groups = [(text, chance.sample(asked[text], min(len(asked[text]), QUESTIONS_AN_EXCERPT))) for text in texts]
    return [groups[first : first + EXCERPTS_A_BATCH] for first in range(0, len(groups), EXCERPTS_A_BATCH)]


class SharedEncoderTrainer(Trainer):
    """Encodes an excerpt once for all its questions."""

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        mask, owners = inputs["attention_mask"], inputs["owners"]
        with self.accelerator.autocast():  # the Trainer adds mixed precision only to a call of the whole model
            encoded: Any = model.encoder(input_ids=inputs["input_ids"], attention_mask=mask).last_hidden_state[owners]
        return model(
            encoder_outputs=BaseModelOutput(encoded), attention_mask=mask[owners], labels=inputs["labels"]
        ).loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=WeightedFile.parse, metavar="FILE[:WEIGHT]")
    parser.add_argument("--output", required=True, metavar="DIR")
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bf16", action="store_true", help="faster on a processor with bfloat16 instructions")
    args = parser.parse_args()

    settings = RecipeArguments(
        args.output,
        max_steps=args.steps,
        per_device_train_batch_size=1,  # each item is a whole batch
        learning_rate=6e-4,
        warmup_steps=args.steps // 25,
        logging_steps=20,
        save_steps=80,
        save_total_limit=1,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        seed=args.seed,
        bf16=args.bf16,
        use_cpu=not torch.cuda.is_available(),
        report_to="none",
    )
    checkpoint = choose_checkpoint(settings)
    tune_process()
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model, dropout_rate=0.0)  # no question is seen twice
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        table.requires_grad_(False)

    def collate(items: list[Batch]) -> dict[str, torch.Tensor]:
        (batch,) = items
        inputs = tokenizer([PROMPT.format(text) for text, _ in batch], padding=True, return_tensors="pt")
        questions = [question for _, questions in batch for question in questions]
        labels = tokenizer(questions, padding=True, truncation=True, max_length=32, return_tensors="pt")
        return {
            **inputs,
            "labels": labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100),
            "owners": torch.tensor([place for place, (_, questions) in enumerate(batch) for _ in questions]),
        }

    batches: Any = read_batches(args.files, args.steps, args.seed)
    trainer = SharedEncoderTrainer(model, settings, collate, batches, processing_class=tokenizer)
    trainer.model_accepts_loss_kwargs = False
    trainer.train(checkpoint)
    trainer.save_model()
    trainer.save_state()


if __name__ == "__main__":
    main()
