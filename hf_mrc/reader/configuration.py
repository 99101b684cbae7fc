"""The fields that every reader's config has, and their validation."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from transformers import PretrainedConfig

from hf_mrc.compat import AttentionsUnderAnyImplementation, ClassicConfig, KeepsItsStub
from hf_mrc.format_versions import CHECKPOINT_VERSION, check_format
from hf_mrc.stub import STUB_MODULE, write_stub
from hf_mrc.text.layout import FIRST_WORD, PAD, SPELLING_BYTES
from hf_mrc.text.windows import DEFAULT_SEQ_LEN
from hf_mrc.vocabulary.english import ENGLISH_IDS, ENGLISH_VECTORS, ENGLISH_WIDTH


class Rule(NamedTuple):
    """What a field must be, in words and as a test."""

    wording: str
    holds: Callable[[Any], bool]


def integer(low: int, high: float = math.inf) -> Rule:
    wording = f"an integer of at least {low}" if high == math.inf else f"an integer from {low} to {high}"
    return Rule(wording, lambda value: type(value) is int and low <= value <= high)


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(map(repr, choices))}", lambda value: value in choices)


SIZE = integer(1)
ODD = Rule("a positive odd integer", lambda value: SIZE.holds(value) and value % 2 == 1)
SWITCH = Rule("true or false", lambda value: isinstance(value, bool))
NUMBER = Rule("a finite number", lambda value: type(value) in (int, float) and math.isfinite(value))
RATE = Rule("a number from 0 up to, but not including, 1", lambda value: NUMBER.holds(value) and 0 <= value < 1)


class ReaderConfig(KeepsItsStub, ClassicConfig, AttentionsUnderAnyImplementation, PretrainedConfig):
    """The fields shared by R-Net, FusionNet and QANet. An architecture's own config may give other defaults.

    Args:
        vocab_size: The number of token ids.
        num_vectors: The number of rows of word vectors, counting row 0 for words without one.
        vector_size: The width of a word vector.
        vector_storage: `"quantized"` or `"float"` for frozen vectors, `"learned"` for trainable ones.
        unknown_word_rate: The chance that a word loses its vector throughout a training batch.
        word_projection_size: If not 0, a word's vector and characters are mapped linearly to this width.
        use_characters: Encode each word's spelling.
        char_embedding_size: The width of a byte's embedding.
        char_hidden_size: The width of the character encoder, for each direction if it is recurrent.
        max_word_bytes: How many bytes of a word the character encoder reads.
        match_features: Tell a context word whether it is in the question, and its frequency in the context.
        extra_features: Tell the words of both texts whether the other has them as written, in any case or by their
            first four bytes, and whether they have a capital or begin with a digit.
        tuned_words: So many of the commonest words get a learned offset to their frozen vector.
        replaced_vectors: Word vectors come from a table with a row for each id. `set_input_embeddings` sets this.
        max_answer_len: The pipeline's default limit on an answer, in words.
        max_seq_len: The pipeline's default window, in tokens.
        null_score_diff_threshold: "No answer" wins when its logits exceed the best span's by more than this.
    """

    reads_words = True
    """Tells the pipeline that this model scores whole words."""
    keys_to_ignore_at_inference = ["hidden_states", "attentions"]  # noqa: RUF012
    rules: ClassVar[dict[str, Rule]] = {
        "vocab_size": integer(FIRST_WORD),
        "num_vectors": SIZE,
        "vector_size": SIZE,
        "vector_storage": one_of("quantized", "float", "learned"),
        "unknown_word_rate": RATE,
        "word_projection_size": integer(0),
        "use_characters": SWITCH,
        "char_embedding_size": SIZE,
        "char_hidden_size": SIZE,
        "max_word_bytes": integer(1, SPELLING_BYTES),
        "match_features": SWITCH,
        "extra_features": SWITCH,
        "tuned_words": integer(0),
        "replaced_vectors": SWITCH,
        "max_answer_len": SIZE,
        "max_seq_len": SIZE,
        "null_score_diff_threshold": NUMBER,
    }

    def __init__(
        self,
        vocab_size: int = ENGLISH_IDS,
        num_vectors: int = ENGLISH_VECTORS,
        vector_size: int = ENGLISH_WIDTH,
        vector_storage: str = "quantized",
        unknown_word_rate: float = 0.0,
        word_projection_size: int = 0,
        use_characters: bool = True,
        char_embedding_size: int = 16,
        char_hidden_size: int = 32,
        max_word_bytes: int = 16,
        match_features: bool = False,
        extra_features: bool = False,
        max_answer_len: int = 15,
        null_score_diff_threshold: float = 0.0,
        format_version: int = CHECKPOINT_VERSION,
        tuned_words: int = 0,
        replaced_vectors: bool = False,
        max_seq_len: int = DEFAULT_SEQ_LEN,
        **kwargs: Any,
    ) -> None:
        check_format(format_version, "checkpoint", CHECKPOINT_VERSION)
        self.vocab_size = vocab_size
        self.num_vectors = num_vectors
        self.vector_size = vector_size
        self.vector_storage = vector_storage
        self.unknown_word_rate = unknown_word_rate
        self.word_projection_size = word_projection_size
        self.use_characters = use_characters
        self.char_embedding_size = char_embedding_size
        self.char_hidden_size = char_hidden_size
        self.max_word_bytes = max_word_bytes
        self.match_features = match_features
        self.extra_features = extra_features
        self.tuned_words = tuned_words
        self.replaced_vectors = replaced_vectors
        self.max_answer_len = max_answer_len
        self.max_seq_len = max_seq_len
        self.null_score_diff_threshold = null_score_diff_threshold
        self.format_version = CHECKPOINT_VERSION  # an older format is read, and saved as the newest
        kwargs.setdefault("pad_token_id", PAD)
        kwargs.setdefault("auto_map", self._stub_classes())
        super().__init__(**kwargs)
        self.check()

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(getattr(self, name) == getattr(other, name) for name in self.rules)

    def check(self) -> None:
        """Raise `ValueError` for a bad field. Models call this too, since `from_pretrained` sets fields directly."""
        for name, rule in self.rules.items():
            if not rule.holds(getattr(self, name)):
                raise ValueError(f"{type(self).__name__}: {name} must be {rule.wording}, not {getattr(self, name)!r}.")

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        self.auto_map = self._stub_classes()  # loading from the Hub may have put the repository's name in it
        write_stub(save_directory)
        super().save_pretrained(save_directory, *args, **kwargs)

    @classmethod
    def _stub_classes(cls) -> dict[str, str]:
        """Empty for someone's own architecture, which the stub cannot reach."""
        if not cls.__module__.startswith("hf_mrc."):
            return {}
        name = cls.__name__.removesuffix("Config")
        return {f"Auto{auto}": f"{STUB_MODULE}.{name}{own}" for auto, own in _AUTO_CLASSES.items()}


_AUTO_CLASSES = {"Config": "Config", "Model": "Model", "ModelForQuestionAnswering": "ForQuestionAnswering"}
