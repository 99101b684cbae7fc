"""Starting a reader with a new vocabulary from the weights of a trained one."""

from __future__ import annotations

from typing import Any

from hf_mrc.checkpoints.bundle import LEXICON_PREFIX
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.reader.modeling import ReaderForQuestionAnswering

_VOCABULARY_FIELDS = ("vocab_size", "num_vectors", "vector_size", "vector_storage", "tuned_words", "replaced_vectors")
_VOCABULARY_WEIGHTS = (LEXICON_PREFIX, "reader.embedding.tuned.", "reader.embedding.replacement.")


class WarmStart:
    """A trained reader to start from. How it matches a question carries over to other languages; its words do not."""

    def __init__(self, name: str, architecture: str) -> None:
        self.model = load_checkpoint(name)[0]
        if (kind := self.model.config.model_type) != architecture:
            raise ValueError(
                f"{name} is a {kind} model, not a {architecture}. Start from one of the same architecture."
            )

    @property
    def fields(self) -> dict[str, Any]:
        """Its config, less what depends on the words, and less its no-answer threshold."""
        config = self.model.config
        left_behind = {*_VOCABULARY_FIELDS, "null_score_diff_threshold"}
        return {name: getattr(config, name) for name in config.rules if name not in left_behind}

    def copy_into(self, model: ReaderForQuestionAnswering) -> float:
        """Copy each tensor whose shape fits, apart from the vocabulary. Gives the share of the weights so set."""
        given = self.model.state_dict()
        wanted = {name: each for name, each in model.state_dict().items() if not name.startswith(_VOCABULARY_WEIGHTS)}
        fitting = {
            name: given[name] for name, each in wanted.items() if name in given and given[name].shape == each.shape
        }
        model.load_state_dict(fitting, strict=False)
        return sum(each.numel() for each in fitting.values()) / sum(each.numel() for each in wanted.values())
