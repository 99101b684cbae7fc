"""R-Net's sizes and switches."""

from __future__ import annotations

from typing import Any

from hf_mrc.reader.configuration import RATE, SIZE, SWITCH, ReaderConfig, one_of


class RNetConfig(ReaderConfig):
    """The defaults are the paper's. See also `ReaderConfig`.

    Args:
        hidden_size: The width of each direction of a GRU.
        attention_size: The width in which attention is scored.
        num_encoder_layers: The BiGRU layers that encode the question and the passage.
        dropout: The rate between layers, with one mask for all of a text's words.
        attention: `"additive"` for the paper's equations, or `"dot_product"` for the faster form, whose attention
            does not read the recurrence's previous state.
        use_gates: Gate the inputs of the two matching layers.
        use_self_matching: Match the passage against itself.
        extra_bigru: Add one more BiGRU after self-matching.
        residual: Add each later BiGRU's output to the state before it. Not in the paper.
        shared_encoder: The question and the passage have one encoder, rather than one each as in equations 1 and 2.
        cosine_attention: In the dot-product form, scale both sides to unit length, and multiply the score by ten.
        attend_to_self: A word may attend to itself in self-matching, as in the paper.
    """

    model_type = "rnet"
    rules = ReaderConfig.rules | {
        "hidden_size": SIZE,
        "attention_size": SIZE,
        "num_encoder_layers": SIZE,
        "dropout": RATE,
        "attention": one_of("additive", "dot_product"),
        "use_gates": SWITCH,
        "use_self_matching": SWITCH,
        "extra_bigru": SWITCH,
        "residual": SWITCH,
        "shared_encoder": SWITCH,
        "cosine_attention": SWITCH,
        "attend_to_self": SWITCH,
    }

    def __init__(
        self,
        hidden_size: int = 75,
        attention_size: int = 75,
        num_encoder_layers: int = 3,
        dropout: float = 0.2,
        attention: str = "additive",
        use_gates: bool = True,
        use_self_matching: bool = True,
        extra_bigru: bool = False,
        residual: bool = False,
        char_hidden_size: int = 75,
        shared_encoder: bool = True,
        cosine_attention: bool = False,
        attend_to_self: bool = True,
        **kwargs: Any,
    ) -> None:
        self.hidden_size = hidden_size
        self.attention_size = attention_size
        self.num_encoder_layers = num_encoder_layers
        self.dropout = dropout
        self.attention = attention
        self.use_gates = use_gates
        self.use_self_matching = use_self_matching
        self.extra_bigru = extra_bigru
        self.residual = residual
        self.shared_encoder = shared_encoder
        self.cosine_attention = cosine_attention
        self.attend_to_self = attend_to_self
        super().__init__(char_hidden_size=char_hidden_size, **kwargs)
