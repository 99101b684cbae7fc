"""Fit the sentence ranker, hf_mrc/bundled/search/ranker.safetensors.

    python scripts/ranker/fit_ranker.py DATA runs/collections/*

The README beside this describes DATA and the collections. Each network is fitted on what the ones before it
give, so that it learns from their mistakes. This takes about seven minutes on one core.
"""

from __future__ import annotations

import argparse
import random
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from ranker_examples import Asked, all_examples
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional as F

import hf_mrc
from hf_mrc.answering.choice_features import Choice, Form
from hf_mrc.answering.choices import choose_answer, find_choices
from hf_mrc.answering.from_documents import rerank, standing
from hf_mrc.answering.options import Options
from hf_mrc.answering.reading import Reading, read_shortlist
from hf_mrc.data.evidence import answer_f1, is_evidence
from hf_mrc.documents.features import Candidates, Features, find_candidates
from hf_mrc.documents.passage import DEFAULT_PASSAGES, Passage, Sentence
from hf_mrc.documents.ranker import RANKER_FILE, Ranker
from hf_mrc.documents.search import Hits, Query, make_query, search
from hf_mrc.documents.shortlist import Ranking, make_shortlist

WIDTHS = {"term": 24, "sentence": 32, "rerank.hidden": 16, "confidence.hidden": 16, "choose.hidden": 48}
ENSEMBLE = 3
BATCH, LEARNING_RATE, WEIGHT_DECAY = 32, 0.006, 0.15


class Row(NamedTuple):
    """One question, as a network is fitted on it."""

    inputs: Sequence[Any]
    targets: Any
    """From 0 to 1, for each sentence or choice."""
    asked: Asked


class GrowingRanker(Ranker):
    """Makes each layer's weights when it is first used."""

    weights: dict[str, Tensor]

    def linear(self, name: str, *inputs: Tensor) -> Tensor:
        if f"{name}.bias" not in self.weights:
            width, fan_in = WIDTHS.get(name, 1), sum(each.size(-1) for each in inputs)
            self.weights[f"{name}.bias"] = torch.zeros(width, requires_grad=True)
            for number, each in enumerate(inputs):
                scale = fan_in**-0.5 if width > 1 else 0.01
                self.weights[f"{name}.{number}"] = (scale * torch.randn(each.size(-1), width)).requires_grad_()
        return super().linear(name, *inputs)


def padded(arrays: Sequence[Any], fill: float = 0) -> Tensor:
    batch = np.full((len(arrays), *np.max([each.shape for each in arrays], axis=0)), fill, np.float32)
    for row, each in zip(batch, arrays, strict=True):
        row[tuple(map(slice, each.shape))] = each
    return torch.from_numpy(batch)


def softmax_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The negative log of the expected target. Padding has a target of -1."""
    probabilities = logits.masked_fill(targets < 0, -torch.inf).softmax(-1)
    return -((probabilities * targets.clamp(min=0)).sum(-1) + 1e-4).log()


def logistic_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The sentences come best first, and the first counts most."""
    losses = F.binary_cross_entropy_with_logits(logits, targets.clamp(min=0), reduction="none")
    return (losses * (targets >= 0) * 0.4 ** torch.arange(targets.size(1))).sum(-1)


def fit(
    rows: list[Row], forward: Callable[..., Tensor], loss: Callable[[Tensor, Tensor], Tensor], epochs: int
) -> dict[str, Any]:
    """The weights that `forward(ranker, *inputs)` uses."""
    rows = random.sample(rows, len(rows))
    rows.sort(key=lambda row: max(each.size for each in row.inputs) // 400)  # like sizes need less padding
    batches = [
        (
            [padded(arrays) for arrays in zip(*(row.inputs for row in part), strict=True)],
            padded([row.targets for row in part], -1),
            torch.tensor([row.asked.weight for row in part]),
        )
        for part in (rows[first : first + BATCH] for first in range(0, len(rows), BATCH))
    ]
    ranker = GrowingRanker({})
    forward(ranker, *batches[0][0])
    optimizer = torch.optim.AdamW(ranker.weights.values(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, epochs * len(batches))
    for _ in range(epochs):
        for inputs, targets, weights in random.sample(batches, len(batches)):
            (loss(forward(ranker, *inputs), targets) * weights).mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return {name: weight.detach().numpy() for name, weight in ranker.weights.items()}


def fit_ensemble(*arguments: Any, epochs: int) -> dict[str, Any]:
    """The mean of several two-layer networks, which is one with all their hidden units. It depends less on the seed."""
    members = [fit(*arguments, epochs=epochs) for _ in range(ENSEMBLE)]  # type: ignore[misc]

    def joined(name: str) -> Any:
        weights = [member[name] for member in members]
        if ".hidden." in name:
            return np.concatenate(weights, axis=-1)
        return np.concatenate(weights) / ENSEMBLE if name.endswith(".0") else np.mean(weights, axis=0)

    return {name: joined(name) for name in members[0]}


def is_right(asked: Asked, passage: Passage, sentence: Sentence) -> bool:
    return is_evidence(passage.text[sentence.start : max(sentence.end, sentence.list_end)], asked.evidence)


def find(asked: Asked) -> tuple[Query, Hits, Candidates]:
    query = make_query(asked.documents.index, asked.question)
    hits = search(asked.documents.index, query, DEFAULT_PASSAGES)
    return query, hits, find_candidates(asked.documents.index, query, hits)


def ranking_rows(examples: list[Asked]) -> list[Row]:
    rows = []
    for asked in examples:
        if asked.evidence:
            _, hits, candidates = find(asked)
            passages = map(asked.documents.index.passage, hits.keys)
            targets = np.array([is_right(asked, each, sentence) for each in passages for sentence in each.sentences])
            rows.append(Row(candidates.features, targets, asked))
    return rows


def read_all(examples: list[Asked], ranker: Ranker) -> list[Reading]:
    english, chinese = (hf_mrc.pipeline(name, backend="int8").engine for name in ("fusionnet", "fusionnet-zh"))
    readings = []
    for asked in examples:
        query, hits, candidates = find(asked)
        ranking = Ranking(query, hits, candidates, *ranker.rank(candidates.features))
        shortlist = make_shortlist(asked.documents.index, ranking, 1)
        readings.append(read_shortlist(chinese if asked.source == "cmrc" else english, shortlist, Options()))
    return readings


def choice_target(choice: Choice, asked: Asked) -> float:
    """How good an answer this is. The shortest right one is best; without any, the sentence is the only good one."""
    if not asked.answers:
        return choice.form == Form.SENTENCE
    f1 = partial(answer_f1, choice.text, by_character=asked.source == "cmrc")
    return 0.35 * (f1(asked.answers) >= 0.5) + 0.65 * f1([min(asked.answers, key=len)]) ** 3


def choice_rows(asked: Asked, reading: Reading, right: Sequence[bool]) -> list[Row]:
    if asked.answers is None or not any(right):
        return []
    choices, *features = find_choices(
        reading, max(np.flatnonzero(right).tolist(), key=lambda at: reading.features[at, 0]), Options()
    )
    targets = np.array([choice_target(choice, asked) for choice in choices])
    if not asked.answers:  # a span where a sentence was wanted does less harm than the reverse, as both are shown
        asked = asked._replace(weight=asked.weight / 2)
    return [Row((*features, reading.shortlist.question_features), targets, asked)]


def confidence_row(asked: Asked, reading: Reading, right: Sequence[bool], ranker: Ranker) -> Row:
    """The three best results. As in the benchmark, one is right if its sentence or its short answer is."""
    shortlist = reading.shortlist
    log_probabilities = rerank(ranker, reading)
    best, targets = np.argsort(-log_probabilities)[:3], []
    for index in best:
        f1 = 0.0
        if asked.answers and not right[index]:
            choice = choose_answer(ranker, reading, index, Options())
            f1 = answer_f1(choice.text, asked.answers, by_character=asked.source == "cmrc")
        targets.append(right[index] or f1 >= 0.5)
    if not asked.evidence:  # made-up ones have been added, and together they should count as about one in seven
        asked = asked._replace(weight=0.6 * asked.weight)
    inputs = shortlist.hidden[best], reading.features[best], standing(log_probabilities)[best]
    return Row((*inputs, shortlist.question_features), np.array(targets), asked)


def solvable(rows: list[Row]) -> list[Row]:
    """Those that have something right to choose. This also prints their share, by source."""
    shares: dict[str, list[bool]] = defaultdict(list)
    for row in rows:
        shares[row.asked.source].append(row.targets.max() >= 0.35)
    print(", ".join(f"{source[:14]} {np.mean(found):.0%}" for source, found in shares.items()), flush=True)
    return [row for row in rows if row.targets.max() >= 0.35]


def fit_ranker(examples: list[Asked]) -> dict[str, Any]:
    rows = solvable(ranking_rows(examples))
    weights = fit(rows, lambda ranker, *inputs: ranker.rank(Features(*inputs))[0], softmax_loss, epochs=20)

    readings = read_all(examples, Ranker(weights))
    labelled = [
        (asked, reading, [is_right(asked, *sentence) for sentence in reading.shortlist.sentences])
        for asked, reading in zip(examples, readings, strict=True)
    ]
    rows = [
        Row((s.log_probabilities, s.hidden, reading.features, s.question_features), np.array(right), asked)
        for asked, reading, right in labelled
        if asked.evidence and (s := reading.shortlist)
    ]
    weights |= fit_ensemble(
        solvable(rows), lambda ranker, prior, *inputs: prior + ranker.rerank(*inputs), softmax_loss, epochs=6
    )

    rows = solvable([row for each in labelled for row in choice_rows(*each)])
    weights |= fit_ensemble(rows, lambda ranker, *inputs: ranker.choose(*inputs), softmax_loss, epochs=14)

    rows = [confidence_row(*each, Ranker(weights)) for each in labelled]
    return weights | fit_ensemble(rows, lambda ranker, *inputs: ranker.confidence(*inputs), logistic_loss, epochs=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("collections", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, default=RANKER_FILE)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    warnings.simplefilter("ignore", UserWarning)  # on skipped files and long questions
    save_file(fit_ranker(list(all_examples(args.data, args.collections))), args.output)


if __name__ == "__main__":
    main()
