"""QANet's sizes and switches."""

from __future__ import annotations

from typing import Any

from hf_mrc.reader.configuration import ODD, RATE, SIZE, SWITCH, ReaderConfig, integer


class QANetConfig(ReaderConfig):
    """The defaults are the paper's. See also `ReaderConfig`.

    Args:
        hidden_size: The width of the encoders.
        num_attention_heads: The heads of self-attention.
        intermediate_size: The inner width of a feed-forward layer.
        num_highway_layers: The highway layers over each word.
        char_kernel_size: The width of the convolution over a word's bytes.
        embedding_convolutions: The convolutions in the embedding encoder's one block.
        embedding_kernel_size: Their width.
        num_model_blocks: The blocks of the model encoder, which runs three times.
        model_convolutions: The convolutions in each of those.
        model_kernel_size: Their width.
        dropout: The rate after each sublayer.
        word_dropout: The rate on word vectors.
        char_dropout: The rate on byte embeddings.
        layer_dropout: Stochastic depth: the chance of skipping an encoder's last sublayer. Earlier ones get less.
        use_convolutions: Keep the encoders' convolutions.
        use_self_attention: Keep the encoders' self-attention.
        separable_convolutions: Make those convolutions depthwise separable rather than full.
        distance_penalty: Instead of adding positions, lower self-attention's scores with distance. Not in the paper.
    """

    model_type = "qanet"
    rules = ReaderConfig.rules | {
        "hidden_size": SIZE,
        "num_attention_heads": SIZE,
        "intermediate_size": SIZE,
        "num_highway_layers": integer(0),
        "char_kernel_size": ODD,
        "embedding_convolutions": integer(0),
        "embedding_kernel_size": ODD,
        "num_model_blocks": SIZE,
        "model_convolutions": integer(0),
        "model_kernel_size": ODD,
        "dropout": RATE,
        "word_dropout": RATE,
        "char_dropout": RATE,
        "layer_dropout": RATE,
        "use_convolutions": SWITCH,
        "use_self_attention": SWITCH,
        "separable_convolutions": SWITCH,
        "distance_penalty": SWITCH,
    }

    def __init__(
        self,
        hidden_size: int = 128,
        num_attention_heads: int = 8,
        intermediate_size: int = 128,
        num_highway_layers: int = 2,
        char_kernel_size: int = 5,
        embedding_convolutions: int = 4,
        embedding_kernel_size: int = 7,
        num_model_blocks: int = 7,
        model_convolutions: int = 2,
        model_kernel_size: int = 5,
        dropout: float = 0.1,
        word_dropout: float = 0.1,
        char_dropout: float = 0.05,
        layer_dropout: float = 0.1,
        use_convolutions: bool = True,
        use_self_attention: bool = True,
        separable_convolutions: bool = True,
        char_embedding_size: int = 200,
        char_hidden_size: int = 200,
        max_answer_len: int = 30,
        distance_penalty: bool = False,
        **kwargs: Any,
    ) -> None:
        self.hidden_size = hidden_size
        self.num_attention_heads = num_attention_heads
        self.intermediate_size = intermediate_size
        self.num_highway_layers = num_highway_layers
        self.char_kernel_size = char_kernel_size
        self.embedding_convolutions = embedding_convolutions
        self.embedding_kernel_size = embedding_kernel_size
        self.num_model_blocks = num_model_blocks
        self.model_convolutions = model_convolutions
        self.model_kernel_size = model_kernel_size
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.char_dropout = char_dropout
        self.layer_dropout = layer_dropout
        self.use_convolutions = use_convolutions
        self.use_self_attention = use_self_attention
        self.separable_convolutions = separable_convolutions
        self.distance_penalty = distance_penalty
        super().__init__(
            char_embedding_size=char_embedding_size,
            char_hidden_size=char_hidden_size,
            max_answer_len=max_answer_len,
            **kwargs,
        )

    def check(self) -> None:
        super().check()
        if self.hidden_size % self.num_attention_heads:
            raise ValueError(
                f"QANetConfig: hidden_size ({self.hidden_size}) must be a multiple of num_attention_heads "
                f"({self.num_attention_heads})."
            )
