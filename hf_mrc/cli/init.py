"""Write a reader that is ready to train, with its tokenizer and word vectors."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from typing import TYPE_CHECKING

from hf_mrc.cli import common, predict

if TYPE_CHECKING:
    from hf_mrc.vocabulary.building import Vocabulary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("architecture", metavar="ARCH", help="rnet, fusionnet or qanet")
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        type=_field,
        metavar="KEY=VALUE",
        help="config fields to change",
    )
    parser.add_argument("--train-file", metavar="FILE", help="build the vocabulary from these questions and contexts")
    parser.add_argument(
        "--vectors",
        metavar="SOURCE",
        help="a GloVe, word2vec or fastText text file, a spaCy pipeline or a Transformers model "
        "(default: the bundled English vectors, or with --train-file, vectors that are learned)",
    )
    parser.add_argument(
        "--max-words", type=common.positive, default=100_000, metavar="N", help="the most vectors (default: 100000)"
    )
    parser.add_argument("--quantize", action="store_true", help="store the vectors at four bits a value")
    parser.add_argument(
        "--start-from", metavar="MODEL", help="take the config and weights, but not the words, of this trained reader"
    )
    parser.add_argument("--cove", metavar="FILE", help="Salesforce's CoVe weights, for FusionNet")
    predict.add_row_arguments(parser)
    common.add_encoding_argument(parser)
    parser.add_argument("--seed", type=int, default=0, help="for the first weights (default: 0)")


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import new_folder, require_vacant

    require_vacant(args.folder)
    common.quiet_transformers()
    import torch

    from hf_mrc.checkpoints.architectures import create_reader, find_architecture
    from hf_mrc.checkpoints.transfer import WarmStart

    fields, warm_start = dict(args.set), None
    classes = find_architecture(args.architecture, fields)
    if args.start_from:
        if not args.vectors and not args.train_file:
            raise ValueError(
                "--start-from is for a new vocabulary, so give --vectors or --train-file. "
                "To keep a reader's words, name it as --model_name_or_path when you train."
            )
        warm_start = WarmStart(args.start_from, args.architecture)
        fields = warm_start.fields | fields
    classes.config(**fields)  # a bad value should not wait for the vectors
    vocabulary = _vocabulary(args, fields.get("vector_size"))
    torch.manual_seed(args.seed)
    model, tokenizer = create_reader(args.architecture, vocabulary, cove_file=args.cove, **fields)
    if warm_start:
        share = warm_start.copy_into(model)
        common.note(f"{share:.1%} of the weights come from {args.start_from}. Any whose shape differs start at random.")
    with new_folder(args.folder) as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    size, words = model.num_parameters(), model.config.num_vectors - 1
    common.note(f"Wrote {args.folder}: {size:,} weights to train, and vectors for {words:,} words.")


def _field(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must look like hidden_size=64, not {text!r}")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value


def _vocabulary(args: argparse.Namespace, width: int | None) -> Vocabulary | None:
    from hf_mrc.vocabulary.building import build_vocabulary, count_words
    from hf_mrc.vocabulary.vectors import read_vectors

    if not args.vectors and not args.train_file:
        return None
    if args.quantize and not args.vectors:
        raise ValueError(
            "Vectors that are still to be learned cannot be quantised. Give --vectors, or drop --quantize."
        )
    counts: Counter[str] = Counter()
    if args.train_file:
        examples = predict.read_examples(args.train_file, "predict", args)
        counts = count_words(dict.fromkeys(text for each in examples for text in (each.context, each.question)))
    source = read_vectors(args.vectors, wanted=counts, limit=4 * args.max_words, width=width) if args.vectors else None
    vocabulary = build_vocabulary(source, counts, args.max_words)
    return vocabulary.quantized() if args.quantize else vocabulary
