"""Write a model as ONNX, for use without PyTorch."""

from __future__ import annotations

import argparse

from hf_mrc.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=common.MODEL_HELP)
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--int8", action="store_true", help="quantise the weights, for speed")


def run(args: argparse.Namespace) -> None:
    from hf_mrc.storage import require_vacant

    require_vacant(args.folder)
    common.quiet_transformers()
    from hf_mrc.checkpoints.loading import load_checkpoint
    from hf_mrc.exporting.export import export

    export(*load_checkpoint(args.model), args.folder, int8=args.int8)
    common.note(f"Wrote {args.folder}, and checked it against PyTorch. Use it as --model, or with hf_mrc.OnnxReader.")
