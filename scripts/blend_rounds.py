"""Average a finished round's weights with those that it started from.

    python scripts/blend_rounds.py work/fusionnet fusionnet

A round that starts from a trained reader ends near it, with other mistakes, so a point between the two can beat both
(Wortsman et al. 2022). The round's own weights are kept beside the average, so another share can be tried.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save

from hf_mrc.checkpoints.bundle import LEXICON_PREFIX, resolve_model
from hf_mrc.storage import write_bytes

_SHARE = "share_of_starting_weights"  # in the file's metadata, where it marks an average


def blend(run: Path, start: Path, share: float) -> None:
    """Replace the run's weights by an average in which those of `start` have this share."""
    weights, unblended = run / "model.safetensors", run / "unblended.safetensors"
    with safe_open(weights, "np") as file:
        is_average = _SHARE in (file.metadata() or {})
    if not is_average:  # fresh from training, so any copy beside it is of an earlier round
        write_bytes(unblended, weights.read_bytes())
    earlier = load_file(start / "model.safetensors")
    average = {
        name: tensor if name.startswith(LEXICON_PREFIX) else (1 - share) * tensor + share * earlier[name]
        for name, tensor in load_file(unblended).items()
    }
    write_bytes(weights, save(average, {"format": "pt", _SHARE: str(share)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="the output folder of `hf-mrc train`")
    parser.add_argument("start", help="the reader that it started from")
    parser.add_argument("--share", type=float, default=0.2, help="that reader's share of the average")
    args = parser.parse_args()
    blend(args.run, Path(resolve_model(args.start)), args.share)


if __name__ == "__main__":
    main()
