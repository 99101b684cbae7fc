"""Make the word vectors that the search uses, hf_mrc/bundled/search/vectors.safetensors.

    python scripts/ranker/distill_vectors.py DATA runs/collections/*

The README beside this describes DATA and the collections. This takes about five minutes on one core.

1. A sentence encoder, the teacher, embeds each of the commonest stems, and up to 175,000 sentences and queries.
2. Distillation: the stems' vectors are trained so that their sum over a text points where the teacher's embedding does.
3. Tuning: beside that, a question's sum must be nearer to its answer's than to those of the other answers in a batch.
   A heading counts as a question, which the text under it answers.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from ranker_examples import rows
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from hf_mrc.documents.chunking import cut_passages
from hf_mrc.documents.outline import TITLES
from hf_mrc.documents.passage import Passage
from hf_mrc.documents.terms import find_words, stems_of
from hf_mrc.documents.vectors import VECTORS_FILE, save_vectors
from hf_mrc.parsing.reading import read_file
from hf_mrc.text.sentences import sentence_around, sentences

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"  # Apache-2.0
STEMS, WIDTH = 28_000, 256
EPOCHS, BATCH, LEARNING_RATE = 4, 512, 0.01
PAIR_WEIGHT, TEMPERATURE = 0.1, 0.07
SENTENCES = {"markdown": 50_000, "manuals": 45_000, "peps": 6000, "wikipedia-1": 20_000, "health": 6000, "forum": 8000}
QUERIES = 40_000


def read_prose(data: Path, passages: Sequence[Passage]) -> dict[str, list[str]]:
    """Paragraphs by their source. The prose that the benchmark's collections share is left out."""
    prose = {name: data / "prose" / f"{name}.jsonl.gz" for name in ("wikipedia-1", "health", "forum", "techdocs")}
    texts = {name: [row["text"] for row in rows(prose[name])] for name in ("wikipedia-1", "health", "forum")}
    texts["peps"] = [row["text"] for row in rows(prose["techdocs"]) if row["source"] == "peps"]
    for passage in passages:
        kind = "markdown" if passage.source.endswith(".md") else "manuals"
        texts.setdefault(kind, []).append(passage.text)
    return texts


def read_pairs(data: Path) -> list[tuple[str, str]]:
    """Questions, each with the text that answers it."""
    pairs = []
    for name in ("stackexchange", "boolq", "dolly", "selqa", "clapnq"):
        for row in rows(data / "pairs" / f"{name}.jsonl.gz"):
            pairs.append((row["question"], " ".join(row.get("evidence") or row["passage"].split()[:100])))
    for article in json.loads((data / "squad" / "train-v1.1.json").read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                context, start = paragraph["context"], asked["answers"][0]["answer_start"]
                pairs.append((asked["question"], context[slice(*sentence_around(context, start, start + 1, 300))]))
    return pairs


def heading_pairs(passages: Sequence[Passage]) -> Iterator[tuple[str, str]]:
    """Each heading or defined term of these documents, with the start of the text under it."""
    for passage in passages:
        body = [sentence for sentence in passage.sentences if sentence.kind not in TITLES]
        if body and passage.headings and passage.sentences[0].kind in TITLES:
            yield passage.headings[-1].text, passage.text[body[0].start :][:400]


def choose_stems(prose: dict[str, list[str]]) -> tuple[dict[str, str], Tensor]:
    """The commonest stems, each with its commonest spelling, and their frequencies. Each source counts the same."""
    frequencies: dict[str, float] = defaultdict(float)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for texts in prose.values():
        words = Counter(word for text in texts for word in find_words(text))
        total = words.total()
        for word, count in words.items():
            if word.isascii() and not (word.isdigit() and int(word) > 2100):
                stems = stems_of(word)
                for stem in stems:
                    frequencies[stem] += count / total / len(prose) if count > 1 else 1e-8
                if stems:
                    spellings[stems[-1]][word.lower()] += count
    chosen = sorted(frequencies, key=lambda stem: (-frequencies[stem], stem))[:STEMS]
    spelled = {stem: spellings[stem].most_common(1)[0][0] if spellings[stem] else stem for stem in chosen}
    return spelled, torch.tensor([frequencies[stem] for stem in chosen])


def teacher_embeddings(texts: Sequence[str], work: Path) -> Tensor:
    """Centred and of unit length. They are kept in `work`."""
    path = work / f"{hashlib.sha256(repr([TEACHER, texts]).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        tokenizer, model = AutoTokenizer.from_pretrained(TEACHER), AutoModel.from_pretrained(TEACHER).bfloat16()
        ids = tokenizer(list(texts), truncation=True, max_length=48)["input_ids"]
        embeddings = torch.zeros(len(texts), model.config.hidden_size)
        for batch in tqdm(torch.tensor([len(each) for each in ids]).argsort(stable=True).split(64), mininterval=30):
            inputs = tokenizer.pad({"input_ids": [ids[index] for index in batch]}, return_tensors="pt")
            with torch.inference_mode():
                states = model(**inputs).last_hidden_state.float()
            embeddings[batch] = F.normalize((states * inputs["attention_mask"][..., None]).sum(1), dim=1)
        work.mkdir(parents=True, exist_ok=True)
        np.save(path, embeddings.half().numpy())
    embeddings = torch.from_numpy(np.load(path)).float()
    return F.normalize(embeddings - embeddings.mean(0), dim=1)


def train(table: Tensor, texts: list[list[int]], targets: Tensor, pairs: list[tuple[list[int], list[int]]]) -> Tensor:
    """The table after distillation on `texts` and tuning on `pairs`, all given as rows of the table."""
    table = torch.nn.Parameter(table)
    optimizer = torch.optim.SparseAdam([table], lr=LEARNING_RATE)
    steps = EPOCHS * len(texts) // BATCH
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)

    def embed(*batches: Sequence[list[int]]) -> tuple[Tensor, ...]:
        bags = [bag for batch in batches for bag in batch]
        used, indices = torch.tensor([row for bag in bags for row in bag]).unique(return_inverse=True)
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        sums = F.embedding_bag(indices, F.embedding(used, table, sparse=True), offsets, mode="sum")
        return F.normalize(sums, dim=1).split([len(batch) for batch in batches])

    for _ in tqdm(range(steps), mininterval=30):
        chosen = random.sample(range(len(texts)), BATCH)
        first = random.randrange(len(pairs) - BATCH)  # neighbours are on one subject, so they are hard to tell apart
        questions, answers = zip(*pairs[first : first + BATCH // 2], strict=True)
        ours, asked, answered = embed([texts[index] for index in chosen], questions, answers)
        distillation = 1 - (ours * targets[chosen]).sum(1).mean()
        same = (answered @ answered.T).detach().fill_diagonal_(0) > 0.999
        logits = (asked @ answered.T / TEMPERATURE).masked_fill(same, -torch.inf)
        (distillation + PAIR_WEIGHT * F.cross_entropy(logits, torch.arange(len(logits)))).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return table.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("collections", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, default=Path("runs/vectors"))
    parser.add_argument("--output", type=Path, default=VECTORS_FILE)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    files = [file for folder in args.collections for file in sorted((folder / "docs").iterdir())]
    passages = [passage for file in files for passage in cut_passages(read_file(file), file.name)]
    prose = read_prose(args.data, passages)
    spellings, frequencies = choose_stems(prose)
    texts = random.sample([row["question"] for row in rows(args.data / "pairs" / "queries.jsonl.gz")], QUERIES)
    for name, count in SENTENCES.items():
        found = dict.fromkeys(text[start:end].strip() for text in prose[name] for start, end in sentences(text))
        usable = [text for text in found if len(text.split()) > 2]
        texts += random.sample(usable, min(count, len(usable)))
    words, targets = teacher_embeddings(list(spellings.values()), args.work), teacher_embeddings(texts, args.work)

    projection = torch.linalg.eigh(targets.T @ targets).eigenvectors[:, -WIDTH:]
    words, targets = F.normalize(words @ projection, dim=1), F.normalize(targets @ projection, dim=1)
    stem_rows = {stem: row for row, stem in enumerate(spellings)}

    @cache
    def word_rows(word: str) -> list[int]:
        return [stem_rows[stem] for stem in stems_of(word) if stem in stem_rows]

    def text_rows(text: str) -> list[int]:
        return [row for word in find_words(text) for row in word_rows(word)]

    table = words * (0.001 / (0.001 + frequencies))[:, None] * WIDTH**0.5 / 2  # common words start short
    text_pairs = read_pairs(args.data) + 2 * list(heading_pairs(passages))
    pairs = [(text_rows(question), text_rows(answer)) for question, answer in text_pairs]
    table = train(table, [text_rows(text) for text in texts], targets, pairs)

    save_vectors(list(spellings), table.numpy(), args.output)


if __name__ == "__main__":
    main()
