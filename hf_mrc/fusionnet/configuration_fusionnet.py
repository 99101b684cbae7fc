"""FusionNet's sizes and switches."""

from __future__ import annotations

from typing import Any

from hf_mrc.reader.configuration import RATE, SIZE, SWITCH, ReaderConfig, Rule, one_of

SCORE_FUNCTIONS = ("additive", "multiplicative", "scaled", "scaled_relu", "symmetric", "symmetric_relu")
FUSIONS = ("high_level", "fully_aware_high_level", "fully_aware_all_level", "fully_aware_multi_level")


class FusionNetConfig(ReaderConfig):
    """The defaults are the paper's, less CoVe and tags, which need files from outside. See also `ReaderConfig`.

    Args:
        hidden_size: The width of each direction of a BiLSTM.
        attention_size: The paper's k.
        dropout: The rate before each linear map, with one mask for all of a text's words.
        score_function: How two histories are scored; one of `SCORE_FUNCTIONS`.
        fusion: Which levels of the question reach the context, and by what attention; one of `FUSIONS`.
        self_fusion: `"fully_aware"`, `"ordinary"` (which scores the fused context alone) or `"none"`.
        cosine_attention: Scale both sides of each product to unit length, and multiply it by ten. Not in the paper.
        attend_to_self: A word may attend to itself in self-boosted fusion, as in the paper.
        use_cove: Join each word with the output of CoVe, a frozen two-layer BiLSTM.
        use_pos: Join each context word with an embedding of its part of speech.
        use_ner: Join each context word with an embedding of its entity type.
        pos_embedding_size: The width of that embedding.
        ner_embedding_size: The width of that embedding.
        tagger: The spaCy pipeline that supplies the tags.
    """

    model_type = "fusionnet"
    rules = ReaderConfig.rules | {
        "hidden_size": SIZE,
        "attention_size": SIZE,
        "dropout": RATE,
        "score_function": one_of(*SCORE_FUNCTIONS),
        "fusion": one_of(*FUSIONS),
        "self_fusion": one_of("none", "ordinary", "fully_aware"),
        "cosine_attention": SWITCH,
        "attend_to_self": SWITCH,
        "use_cove": SWITCH,
        "use_pos": SWITCH,
        "use_ner": SWITCH,
        "pos_embedding_size": SIZE,
        "ner_embedding_size": SIZE,
        "tagger": Rule("the name of a spaCy pipeline", lambda value: isinstance(value, str) and bool(value)),
    }

    def __init__(
        self,
        hidden_size: int = 125,
        attention_size: int = 250,
        dropout: float = 0.4,
        score_function: str = "symmetric_relu",
        fusion: str = "fully_aware_multi_level",
        self_fusion: str = "fully_aware",
        use_cove: bool = False,
        use_pos: bool = False,
        use_ner: bool = False,
        pos_embedding_size: int = 12,
        ner_embedding_size: int = 8,
        tagger: str = "en_core_web_sm",
        use_characters: bool = False,
        match_features: bool = True,
        cosine_attention: bool = False,
        attend_to_self: bool = True,
        **kwargs: Any,
    ) -> None:
        self.hidden_size = hidden_size
        self.attention_size = attention_size
        self.dropout = dropout
        self.score_function = score_function
        self.fusion = fusion
        self.self_fusion = self_fusion
        self.cosine_attention = cosine_attention
        self.attend_to_self = attend_to_self
        self.use_cove = use_cove
        self.use_pos = use_pos
        self.use_ner = use_ner
        self.pos_embedding_size = pos_embedding_size
        self.ner_embedding_size = ner_embedding_size
        self.tagger = tagger
        super().__init__(use_characters=use_characters, match_features=match_features, **kwargs)

    @property
    def needs_tags(self) -> bool:
        return self.use_pos or self.use_ner

    def check(self) -> None:
        super().check()
        if self.use_cove and (self.vector_size != 300 or self.vector_storage == "learned"):
            raise ValueError("FusionNetConfig: CoVe reads frozen 300-d GloVe vectors. Use those, or turn use_cove off.")
