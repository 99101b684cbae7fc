"""Train or fine-tune a model, from a recipe such as fine-tune and the Trainer's flags."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flags", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> None:
    from hf_mrc.training.run import run_training

    run_training(args.flags, prog="hf-mrc train")
