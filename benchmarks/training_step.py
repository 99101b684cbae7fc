"""A training step on one thread: examples a second, peak memory, and how much of it is matrix products.

python benchmarks/training_step.py train-v1.1.json [--bf16] [--profile]
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
from common import ARCHITECTURES, NAMES, in_fresh_process, peak_megabytes, print_machine, print_table, read_examples
from torch.utils.flop_counter import FlopCounterMode

import hf_mrc
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.text.splitting import split_words
from hf_mrc.training import Muon
from hf_mrc.training.process import tune_process

RECIPES = Path(__file__).parent.parent / "examples" / "recipes"
BATCH, BATCHES = 32, 8
aten = torch.ops.aten
# PyTorch's counter misses these kernels. Each function gets the shapes of the kernel's arguments.
UNCOUNTED = {
    aten.baddbmm_: lambda _, a, b, **__: 2 * a.numel() * b[2],
    aten.mkldnn_rnn_layer: lambda x, w_ih, w_hh, *_, **__: 2 * x[0] * x[1] * (w_ih.numel() + w_hh.numel()),
    aten.mkldnn_rnn_layer_backward: lambda x, w_ih, w_hh, *_, **__: 4 * x[0] * x[1] * (w_ih.numel() + w_hh.numel()),
    aten._scaled_dot_product_flash_attention_for_cpu: lambda q, k, *_, **__: 4 * q.numel() * k[2],
    aten._scaled_dot_product_flash_attention_for_cpu_backward: lambda _, q, k, *a, **__: 8 * q.numel() * k[2],
    # Its own formula counts a depthwise convolution's backward pass as a full one.
    aten.convolution_backward: lambda grad, _, weight, *a, **__: 4 * grad.numel() * weight[1:].numel(),
}


def matrix_rate(dtype: torch.dtype) -> float:
    """Floating-point operations a second in a large product."""
    matrix, times = torch.randn(2048, 2048, dtype=dtype), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * 2048**3 / sorted(times)[2]


def measure(
    architecture: str, fields: dict[str, Any], pairs: list[tuple[str, str]], bf16: bool, profile: bool
) -> list[str]:
    torch.set_num_threads(1)
    tune_process()
    model, tokenizer = hf_mrc.create_reader(architecture, **fields)
    cutter, optimizer = cutter_for(model, tokenizer), Muon(model.train())
    windows = sorted((next(cutter.cut(*pair, max_seq_len=2000)) for pair in pairs), key=cutter.cost)
    starts = range(len(windows) // BATCHES // 2, len(windows), len(windows) // BATCHES) if len(windows) > BATCH else [0]
    batches = [cutter.pad([cutter.inputs(window, "") for window in windows[at : at + BATCH]]) for at in starts]
    labels = torch.zeros(BATCH, dtype=torch.long)

    def steps() -> None:
        for batch in batches:
            inputs = {name: torch.from_numpy(array) for name, array in batch.items()}
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                loss = model(**inputs, start_positions=labels, end_positions=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
            optimizer.step()
            optimizer.zero_grad()

    steps()
    started = time.perf_counter()
    steps()
    seconds, memory = time.perf_counter() - started, peak_megabytes()
    rate = matrix_rate(torch.bfloat16 if bf16 else torch.float32)
    with FlopCounterMode(display=False, custom_mapping=UNCOUNTED) as counter:
        steps()
    if profile:
        with torch.profiler.profile() as profiler:
            steps()
        print(profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=14))
    share = counter.get_total_flops() / seconds / rate
    return [f"{BATCH * len(batches) / seconds:.1f}", f"{memory:.0f}", f"{share:.0%} of {rate / 1e9:.0f} GFLOP/s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="SQuAD's train-v1.1.json")
    parser.add_argument("--bf16", action="store_true", help="train in mixed precision")
    parser.add_argument("--profile", action="store_true", help="also print each step's costliest operations")
    args = parser.parse_args()
    real = [(example.question, example.context) for example in read_examples(args.train, 2048)]
    words = split_words(" ".join(context for _, context in real))
    long = [(real[row][0], " ".join(words[400 * row : 400 * (row + 1)])) for row in range(BATCH)]
    full = {name: json.loads((RECIPES / f"{name}-full.json").read_bytes())["reader_config"] for name in ARCHITECTURES}
    cases = [(name, "full recipe's", full[name], "SQuAD", real) for name in ARCHITECTURES]
    cases += [
        (name, "paper's", {}, label, pairs)
        for label, pairs in (("SQuAD", real), ("400 words", long))
        for name in ARCHITECTURES
    ]
    print_machine()
    print_table(
        ["Model", "Size", "Contexts", "Examples a second", "Peak MB", "Share of the matrix-product rate"],
        (
            [NAMES[name], size, label, *in_fresh_process(measure, name, fields, pairs, args.bf16, args.profile)]
            for name, size, fields, label, pairs in cases
        ),
    )


if __name__ == "__main__":
    main()
