"""One question on one thread: untrained readers at their papers' sizes against DistilBERT, taking turns.

python benchmarks/paper_sizes.py dev-v1.1.json
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import DISTILBERT, NAMES, READERS, pairs, print_machine, print_table, read_examples
from speed import Peer, latencies

import hf_mrc
from hf_mrc.hub.loading import load_checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--questions", type=int, default=200)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        peers = [Peer(model, "PyTorch", Path(work) / NAMES[model]) for model in (*READERS, DISTILBERT)]
        for peer in peers:
            for part in hf_mrc.create_reader(peer.model) if peer.model in READERS else load_checkpoint(peer.model):
                part.save_pretrained(peer.folder)
        medians = np.median(latencies(peers, pairs(read_examples(args.dev, args.questions)))[0], axis=1)
    print_machine()
    rows = (
        [NAMES[peer.model], f"{ms:.1f}", f"{medians[-1] / ms:.1f}"] for peer, ms in zip(peers, medians, strict=True)
    )
    print_table(["Model", "Median ms", "Speed-up"], rows)


if __name__ == "__main__":
    main()
