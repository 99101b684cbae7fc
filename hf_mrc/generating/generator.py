"""A sequence-to-sequence model that writes questions, run in int8 by CTranslate2."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_mrc.backends.threads import allowed_threads
from hf_mrc.cache_layout import GENERATORS
from hf_mrc.checkpoints.fingerprint import fingerprint
from hf_mrc.generating.excerpts import PROMPT
from hf_mrc.storage import cache_entry, cache_folder
from hf_mrc.text.sentences import words

_TOP_K, _TEMPERATURE = 10, 0.7
_LONGEST_TOKENS = 28
_FEWEST_WORDS = 3
_EXCERPTS_A_BATCH = 24


class Generator:
    """`name` is a T5 model's folder or Hub id."""

    def __init__(self, name: str) -> None:
        if not importlib.util.find_spec("ctranslate2"):
            raise ImportError("Generating questions needs CTranslate2. Install hf-mrc with its `generate` extra.")
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForSeq2SeqLM.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ValueError(f"{name} is not a T5 model that can be loaded. Check the name.") from error
        self.identity = fingerprint(model.parameters())[:20]
        self.folder = cache_folder() / GENERATORS.folder / self.identity
        cache_entry(self.folder, lambda: _convert(name, self.folder))

    def write(self, texts: Sequence[str], count: int, seed: int) -> list[list[str]]:
        """Up to `count` different questions about each text."""
        import ctranslate2

        ctranslate2.set_random_seed(seed)  # only a new translator's thread takes this up
        translator = ctranslate2.Translator(str(self.folder), intra_threads=allowed_threads() or 0)
        ids = self.tokenizer([PROMPT.format(" ".join(text.split())) for text in texts])["input_ids"]
        results = translator.translate_batch(
            [self.tokenizer.convert_ids_to_tokens(each) for each in ids],
            max_batch_size=_EXCERPTS_A_BATCH,
            beam_size=1,
            num_hypotheses=count,
            sampling_topk=_TOP_K,
            sampling_temperature=_TEMPERATURE,
            max_decoding_length=_LONGEST_TOKENS,
            disable_unk=True,
        )
        return [self._questions(result.hypotheses) for result in results]

    def _questions(self, hypotheses: list[list[str]]) -> list[str]:
        finished = (tokens for tokens in hypotheses if len(tokens) < _LONGEST_TOKENS)
        texts = (self.tokenizer.convert_tokens_to_string(tokens).strip() for tokens in finished)
        return list(dict.fromkeys(text for text in texts if len(words(text)) >= _FEWEST_WORDS))


def _convert(name: str, folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(name).convert(str(folder), quantization="int8")
