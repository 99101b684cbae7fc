"""Latency, throughput, memory and load time of each reader and of two transformers on each backend, and F1 in int8.

    python benchmarks/speed.py dev-v1.1.json

Whole-set answers are kept in --work, so a second run only times. Finding them takes about ten minutes of one core.
Run nothing else while it times.
"""

from __future__ import annotations

import argparse
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import (
    DISTILBERT,
    MINILM,
    NAMES,
    RARE_WORDS,
    READERS,
    Pairs,
    f1,
    in_fresh_process,
    in_turns,
    pairs,
    peak_megabytes,
    print_machine,
    print_table,
    read_examples,
)
from remembered import remembered_answers

import hf_mrc
from hf_mrc.pipelines.engines import BACKENDS, Backend

FORMS = {"torch": "PyTorch", "onnx": "ONNX", "int8": "int8"}


class Peer(NamedTuple):
    model: str
    backend: Backend

    def load(self, threads: int = 1) -> Any:
        if self.model != MINILM:
            return hf_mrc.pipeline(self.model, backend=self.backend, num_threads=threads)
        import transformers

        transformers.set_seed(0)
        model = transformers.AutoModelForQuestionAnswering.from_pretrained(MINILM, num_labels=2)
        return hf_mrc.pipeline(model, backend=self.backend, num_threads=threads)


PEERS = [Peer(model, backend) for model in READERS for backend in BACKENDS]
PEERS += [Peer(model, backend) for model in (MINILM, DISTILBERT) for backend in BACKENDS if backend != "onnx"]


def latencies(readers: list[Any], questions: Pairs) -> tuple[Any, Any]:
    """Milliseconds for [readers, questions], in all and in the network."""
    in_network = np.zeros((len(readers), len(questions)))

    def contestant(row: int) -> Any:
        run, spent = readers[row].engine.run, []

        def timed_run(inputs: Any) -> Any:
            started = time.perf_counter()
            outputs = run(inputs)
            spent.append(time.perf_counter() - started)
            return outputs

        def answer(item: int) -> None:
            spent.clear()
            readers[row](*questions[item])
            in_network[row, item] = in_network[row, item] or 1000 * sum(spent)

        readers[row](*questions[0])  # the first call is slow
        readers[row](*RARE_WORDS)
        vars(readers[row].engine)["run"] = timed_run
        return answer

    return in_turns([contestant(row) for row in range(len(readers))], len(questions)), in_network


def alone(peer: Peer, questions: Pairs) -> list[str]:
    """Questions a second in batches on all cores, peak megabytes, and seconds to load, imports included."""
    started = time.perf_counter()
    reader = peer.load(os.cpu_count() or 1)
    load_time = time.perf_counter() - started
    reader(questions[:50], batch_size=1)
    memory, started = peak_megabytes(), time.perf_counter()
    reader(questions)
    return [f"{len(questions) / (time.perf_counter() - started):.0f}", f"{memory:.0f}", f"{load_time:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dev", help="SQuAD's dev-v1.1.json")
    parser.add_argument("--questions", type=int, default=300, help="how many to time")
    parser.add_argument("--work", type=Path, default=Path("runs/answers"))
    parser.add_argument("--no-f1", action="store_true", help="skip answering the whole file")
    args = parser.parse_args()

    examples, timed = read_examples(args.dev), pairs(read_examples(args.dev, args.questions))
    scored = [peer for peer in PEERS if peer.backend == "int8" and peer.model != MINILM and not args.no_f1]
    answers = {peer: np.array(remembered_answers(peer, peer.load, pairs(examples), args.work)) for peer in scored}
    scores = {peer: f1(answers[peer], examples) for peer in scored}
    total, network = latencies([peer.load() for peer in PEERS], timed)
    medians = dict(zip(PEERS, np.median(total, axis=1), strict=True))

    def row(place: int, peer: Peer) -> list[str]:
        cells = [NAMES[peer.model], FORMS[peer.backend], f"{scores[peer]:.2f}" if peer in scores else ""]
        cells += [f"{medians[peer]:.1f}", f"{np.percentile(total[place], 95):.1f}"]
        cells += [
            f"{medians[other] / medians[peer]:.1f}" for other in (Peer(DISTILBERT, "torch"), Peer(MINILM, "int8"))
        ]
        return [*cells, f"{1 - network[place].sum() / total[place].sum():.0%}", *in_fresh_process(alone, peer, timed)]

    print_machine()
    header = ["Model", "Form", "F1", "Median ms", "95th percentile ms"]
    header += ["Speed, PyTorch DistilBERT = 1", "Speed, int8 MiniLM = 1", "Outside the network"]
    print_table(
        [*header, "Questions a second, batched", "Peak MB", "Load s"], (row(*item) for item in enumerate(PEERS))
    )


if __name__ == "__main__":
    main()
