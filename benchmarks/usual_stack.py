"""The usual transformer stack, as a peer: BM25, a cross-encoder on 16 passages, and TinyRoBERTa on the best 3.

It reads the same passages as hf-mrc, with their headings. Both networks run in int8 on one thread.
"""

from __future__ import annotations

import math
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from common import MINILM, ROBERTA
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import hf_mrc
from hf_mrc.backends.onnx import import_runtime, session_options
from hf_mrc.documents.passage import Passage
from hf_mrc.documents.search import make_query
from hf_mrc.exporting.export import SLOW_FUSIONS
from hf_mrc.exporting.quantizing import quantize

RERANKED, READ = 16, 3
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


class UsualStack:
    def __init__(self) -> None:
        self.reader = hf_mrc.pipeline(ROBERTA, backend="int8", num_threads=1)
        self.tokenizer = AutoTokenizer.from_pretrained(MINILM)
        model = AutoModelForSequenceClassification.from_pretrained(MINILM, attn_implementation="eager").eval()
        sample = self.tokenizer("Who ran?", "Tom ran.", return_tensors="pt")
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            path, axes = str(Path(folder) / "model.onnx"), {name: {1: "tokens"} for name in INPUTS}
            inputs = tuple(sample[name] for name in INPUTS)
            torch.onnx.export(model, inputs, path, input_names=INPUTS, dynamic_axes=axes, dynamo=False)
            graph = quantize(onnx.load(path), by_channel=True).SerializeToString()
        self.session = import_runtime().InferenceSession(graph, session_options(1), disabled_optimizers=SLOW_FUSIONS)

    def __call__(self, question: str, documents: hf_mrc.Documents) -> list[dict[str, Any]]:
        """The best span of each of three passages. Its score is the cross-encoder's logit plus the span's log score."""
        index = documents.index
        terms = make_query(index, question).terms.tolist()
        keys = list(index.postings.search(terms, RERANKED))[:RERANKED]
        scored = [(self.relevance(question, passage), passage) for passage in map(index.passage, keys)]
        results = []
        for relevance, passage in sorted(scored, key=lambda item: -item[0])[:READ]:
            found = self.reader(question, with_headings(passage))
            start = found["start"] - len(with_headings(passage)) + len(passage.text)
            sentence = next((each for each in passage.sentences if start < each.end), passage.sentences[-1])
            text = passage.text[sentence.start : max(sentence.end, sentence.list_end)]
            results.append({**found, "score": relevance + math.log(found["score"] + 1e-30), "sentence": text})
        return sorted(results, key=lambda result: -result["score"])

    def relevance(self, question: str, passage: Passage) -> float:
        """One passage at a time, which on one thread is faster than a padded batch."""
        inputs = self.tokenizer(question, with_headings(passage), truncation=True, max_length=384, return_tensors="np")
        return float(self.session.run(None, {name: inputs[name] for name in INPUTS})[0].item())


def with_headings(passage: Passage) -> str:
    """A passage that starts with its own heading has that once."""
    above = [heading.text for heading in passage.headings if not passage.text.startswith(heading.text)]
    return "\n\n".join([*above, passage.text])
