"""Latency, throughput, memory, size, load time and F1 of each reader and DistilBERT, in PyTorch, ONNX and int8.

    python benchmarks/speed.py dev-v1.1.json --plot docs/images/speed.png

Exports and whole-set answers are kept in --work, so a second run only times. Answering all of SQuAD's dev set with
the three forms of DistilBERT takes about 100 minutes of one core. Run nothing else meanwhile.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    DISTILBERT,
    NAMES,
    READERS,
    in_fresh_process,
    pairs,
    peak_megabytes,
    print_machine,
    print_table,
    read_examples,
)

import hf_mrc
from hf_mrc.data.scoring import score
from hf_mrc.storage import write_text

FORMS = ("PyTorch", "ONNX", "int8")
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Peer:
    model: str
    form: str
    folder: Path

    def load(self, threads: int) -> Any:
        if self.form != "PyTorch":
            return hf_mrc.OnnxReader(self.folder, num_threads=threads)
        import torch

        from hf_mrc.hub.loading import load_checkpoint

        torch.set_num_threads(threads)
        source = self.model if self.model in READERS else self.folder  # a bundled reader's load includes unpacking
        return hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(source), device="cpu")

    @property
    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in self.folder.glob("*.*")) / 1e6


def make_peers(model: str, work: Path) -> list[Peer]:
    from hf_mrc.exporting.export import export
    from hf_mrc.hub.loading import load_checkpoint

    network, tokenizer = load_checkpoint(model)
    weights = hashlib.sha256(b"".join(each.detach().numpy().tobytes() for each in network.parameters()))
    peers = [Peer(model, form, work / f"{Path(model).name}-{weights.hexdigest()[:8]}-{form}") for form in FORMS]
    for peer in (peer for peer in peers if not peer.folder.exists()):
        if peer.form == "PyTorch":
            network.save_pretrained(peer.folder)
            tokenizer.save_pretrained(peer.folder)
        else:
            export(network, tokenizer, peer.folder, int8=peer.form == "int8")
    return peers


def all_answers(peer: Peer, questions: Pairs) -> list[str]:
    """One question at a time, as latency is measured. Int8's rounding depends a little on batch neighbours."""
    digest = hashlib.sha256(json.dumps(questions).encode()).hexdigest()[:8]
    path = peer.folder.with_name(f"{peer.folder.name}-{digest}.json")
    if not path.exists():
        write_text(path, json.dumps([found["answer"] for found in peer.load(1)(questions)]))
    return list(json.loads(path.read_bytes()))


def latencies(peers: list[Peer], questions: Pairs) -> tuple[Any, Any]:
    """Milliseconds for [peers, questions], in all and in the network. Peers take turns, 25 questions at a time."""
    readers, inside = [peer.load(1) for peer in peers], [0.0]

    def timed(run: Any) -> Any:
        def run_timed(inputs: Any) -> Any:
            started = time.perf_counter()
            outputs = run(inputs)
            inside[0] += time.perf_counter() - started
            return outputs

        return run_timed

    for reader in readers:
        vars(reader.engine)["run"] = timed(reader.engine.run)
        reader(questions[-3:])
    times = np.zeros((2, len(peers), len(questions)))
    for first in range(0, len(questions), 25):
        for row, reader in enumerate(readers):
            for column, (question, context) in enumerate(questions[first : first + 25], first):
                inside[0], started = 0.0, time.perf_counter()
                reader(question=question, context=context)
                times[:, row, column] = time.perf_counter() - started, inside[0]
    return 1000 * times[0], 1000 * times[1]


def alone(peer: Peer, questions: Pairs) -> tuple[float, float, float]:
    """Seconds to load once the imports are done, peak megabytes, and questions a second in batches on all cores."""
    __import__("hf_mrc.hub.loading" if peer.form == "PyTorch" else "onnxruntime")
    if peer.form == "PyTorch":
        __import__("hf_mrc.pipelines.question_answering")
    started = time.perf_counter()
    reader = peer.load(os.cpu_count() or 1)
    load_time = time.perf_counter() - started
    reader(questions[:50])
    memory, started = peak_megabytes(), time.perf_counter()
    reader(questions, batch_size=16)
    return load_time, memory, len(questions) / (time.perf_counter() - started)


def plot(peers: list[Peer], medians: Any, f1: list[float], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
    for first in range(0, len(peers), len(FORMS)):
        part, colour = slice(first, first + len(FORMS)), f"C{first // len(FORMS)}"
        axes.plot(medians[part], f1[part], color=colour, linewidth=1, label=NAMES[peers[first].model])
        for x, y, marker in zip(medians[part], f1[part], "os^", strict=True):
            axes.plot(x, y, marker, color=colour)
    for form, marker in zip(FORMS, "os^", strict=True):
        axes.plot([], [], marker, color="grey", label=form)
    axes.set(xscale="log", xlabel="Median milliseconds a question, one thread", ylabel="F1 on SQuAD 1.1 dev")
    axes.set_xticks(ticks := [3, 10, 30, 100, 300], map(str, ticks))
    axes.grid(alpha=0.3)
    axes.legend(ncols=2)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--questions", type=int, default=300, help="how many to time")
    parser.add_argument("--work", type=Path, default=Path("runs/speed"))
    parser.add_argument("--no-f1", action="store_true", help="skip answering the whole file")
    parser.add_argument("--plot", metavar="PNG")
    args = parser.parse_args()

    examples, timed = read_examples(args.dev), pairs(read_examples(args.dev, args.questions))
    peers = [peer for model in (*READERS, DISTILBERT) for peer in make_peers(model, args.work)]
    references = {example.id: example.answers for example in examples}
    answers = [] if args.no_f1 else [all_answers(peer, pairs(examples)) for peer in peers]
    f1 = [score(dict(zip(references, each, strict=True)), references)["f1"] for each in answers]
    total, network = latencies(peers, timed)
    medians = np.median(total, axis=1)
    os.environ["HF_MRC_SKIP_REGISTRATION"] = "1"  # so that an export's memory holds no PyTorch

    def row(place: int, peer: Peer) -> list[str]:
        load_time, memory, throughput = in_fresh_process(alone, peer, timed)
        original = place - place % len(FORMS)
        same = np.mean(np.array(answers[place]) == np.array(answers[original])) if answers else 0
        cells = [NAMES[peer.model], peer.form, *([f"{f1[place]:.2f}", f"{same:.2%}"] if answers else ["", ""])]
        cells += [
            f"{medians[place]:.1f}",
            f"{np.percentile(total[place], 95):.1f}",
            f"{medians[-3] / medians[place]:.1f}",
        ]
        cells += [f"{1 - network[place].sum() / total[place].sum():.0%}", f"{throughput:.0f}", f"{memory:.0f}"]
        return [*cells, f"{peer.megabytes:.0f}", f"{load_time:.2f}"]

    print_machine()
    header = ["Model", "Form", "F1", "Same answer as PyTorch", "Median ms", "95th percentile ms", "Speed-up"]
    header += ["Outside the network", "Questions a second, batched", "Peak MB", "Disk MB", "Load s"]
    print_table(header, (row(*item) for item in enumerate(peers)))
    if args.plot and f1:
        plot(peers, medians, f1, args.plot)


if __name__ == "__main__":
    main()
