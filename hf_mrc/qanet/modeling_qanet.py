"""QANet, in the order of its paper. Shapes: B texts, n context words, m question words, d the width."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_mrc.qanet.configuration_qanet import QANetConfig
from hf_mrc.qanet.positions import distance_penalties, sinusoids
from hf_mrc.reader.embeddings import CharacterConvolution, WordEmbedding, WordFeatures
from hf_mrc.reader.kernels.attention import attend, attention_weights, has_padding
from hf_mrc.reader.kernels.sharing import encode_distinct
from hf_mrc.reader.layers import Dropout, masked_softmax, padding_bias
from hf_mrc.reader.modeling import NoAnswer, ReaderForQuestionAnswering, ReaderModel, Reading, Tags, Trace
from hf_mrc.reader.tracing import Recorder
from hf_mrc.reader.words import Words

# Without these factors, the positions that an encoder adds would drown a new model's words and features.
WORD_SCALE, FEATURE_SCALE = 4.0, 2.0
_BRANCH_SCALE = 0.17  # a residual branch starts small, so that a deep encoder starts near the identity
# Training keeps about 110 bytes for each value that a sublayer of the model encoder reads, so this many take 3 GB.
_VALUES_KEPT = 26_000_000

Watch = Callable[[Tensor], object] | None
"""Is shown a self-attention layer's weights."""


class Highway(nn.ModuleList):
    """Layers of `g * relu(W x) + (1 - g) * x`, with `g = sigmoid(Wg x - 2)`, so the gate starts nearly shut."""

    def __init__(self, size: int, layers: int) -> None:
        super().__init__(nn.Linear(size, 2 * size) for _ in range(layers))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            gate, transformed = layer(x).chunk(2, dim=-1)
            x = x + (gate - 2).sigmoid() * (transformed.relu() - x)
        return x


class Layout(NamedTuple):
    """Where a batch's words are, in the forms that an encoder's layers need. None means that there is nothing to do."""

    keep: Tensor | None
    """[B, n, 1], 0 on padding."""
    bias: Tensor | None
    """To add to attention's [B, heads, n, n] scores."""
    positions: Tensor | None
    """[n, d], to add to each block's input."""

    @classmethod
    def of(cls, config: QANetConfig, x: Tensor, mask: Tensor) -> Layout:
        keep, bias = None, None
        if has_padding(mask):
            keep, bias = mask[..., None].to(x.dtype), padding_bias(mask, x)[:, None, None]
        if not config.distance_penalty:
            return cls(keep, bias, sinusoids(x, config.hidden_size))
        penalties = distance_penalties(x, config.num_attention_heads)
        return cls(keep, -penalties if bias is None else bias - penalties, None)


class BranchOutput(nn.Linear):
    """The last map of a residual branch."""

    def reset_parameters(self) -> None:
        _start_small(self.weight, self.bias)


class FullConvolution(nn.Conv2d):
    """A branch's only map, so it starts as small as `BranchOutput`."""

    def reset_parameters(self) -> None:
        _start_small(self.weight, self.bias)


def _start_small(weight: Tensor, bias: Tensor | None) -> None:
    nn.init.normal_(weight, std=_BRANCH_SCALE * weight[0].numel() ** -0.5)
    if bias is not None:
        nn.init.zeros_(bias)


class Convolution(nn.Module):
    """A depthwise separable convolution over words, or a full one. Padding is read as zeros."""

    def __init__(self, config: QANetConfig, kernel_size: int) -> None:
        super().__init__()
        size, kernel = config.hidden_size, (1, kernel_size)
        if config.separable_convolutions:
            self.spatial = nn.Conv2d(size, size, kernel, padding="same", groups=size, bias=False)
            self.pointwise: nn.Module = BranchOutput(size, size)
        else:
            self.spatial, self.pointwise = FullConvolution(size, size, kernel, padding="same"), nn.Identity()

    def forward(self, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        # As an image one pixel high, [B, n, d] is already in the channels-last layout that the fast kernels want.
        image = (x if layout.keep is None else x * layout.keep)[:, None].permute(0, 3, 1, 2)
        return self.pointwise(self.spatial(image).permute(0, 2, 3, 1).squeeze(1)).relu()


class SelfAttention(nn.Module):
    def __init__(self, config: QANetConfig) -> None:
        super().__init__()
        self.heads, self.head_size = config.num_attention_heads, config.hidden_size // config.num_attention_heads
        self.qkv = nn.Linear(config.hidden_size, 3 * config.hidden_size, bias=False)
        self.output = BranchOutput(config.hidden_size, config.hidden_size)

    def forward(self, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        # Each is [B, heads, n, head size].
        q, k, v = self.qkv(x).view(x.size(0), -1, 3 * self.heads, self.head_size).transpose(1, 2).split(self.heads, 1)
        if watch is None:
            attended = attend(q, k, v, layout.bias)
        else:
            watch(weights := attention_weights(q, k, layout.bias))
            attended = weights @ v
        return self.output(attended.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, config: QANetConfig) -> None:
        super().__init__()
        self.hidden = nn.Linear(config.hidden_size, config.intermediate_size)
        self.output = BranchOutput(config.intermediate_size, config.hidden_size)

    def forward(self, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        return self.output(self.hidden(x).relu())


class Sublayer(GradientCheckpointingLayer):
    """`x + f(layernorm(x))`. In training it is skipped at random, and scaled up to match when it is not."""

    def __init__(self, config: QANetConfig, f: nn.Module, skip_rate: float) -> None:
        super().__init__()
        self.norm, self.f = nn.LayerNorm(config.hidden_size), f
        self.dropout, self.skip_rate = Dropout(config.dropout), skip_rate

    def forward(self, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        skip_rate = self.skip_rate if self.training else 0.0
        if skip_rate and torch.rand(()) < skip_rate:
            return self._skip(x)
        return torch.add(x, self.dropout(self.f(self.norm(x), layout, watch)), alpha=1 / (1 - skip_rate))

    def _skip(self, x: Tensor) -> Tensor:
        """`x` as it is. Processes that train together wait for every weight's gradient, so there each gets a zero."""
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return x + 0 * sum(weight.flatten()[0] for weight in self.parameters())
        return x


class Encoder(nn.Module):
    """Blocks of positions, convolutions, self-attention and a feed-forward layer, then one LayerNorm."""

    def __init__(self, config: QANetConfig, blocks: int, convolutions: int, kernel_size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for _ in range(blocks):
            layers += [Convolution(config, kernel_size) for _ in range(convolutions * config.use_convolutions)]
            layers += [SelfAttention(config)] if config.use_self_attention else []
            layers += [FeedForward(config)]
        self.sublayers = nn.ModuleList(
            Sublayer(config, layer, config.layer_dropout * depth / len(layers)) for depth, layer in enumerate(layers, 1)
        )
        self.norm = nn.LayerNorm(config.hidden_size)
        self.blocks, self.block_length = blocks, len(layers) // blocks

    def forward(self, x: Tensor, layout: Layout, watch: Callable[[int, Tensor], object] | None = None) -> Tensor:
        """`watch` is shown each block's number and its attention weights."""
        # For a large batch, the backward pass runs each block again rather than keep its states.
        recompute = self.training and self.blocks > 1 and x.numel() * len(self.sublayers) > _VALUES_KEPT
        for block in range(self.blocks):
            inputs = block, x, layout, partial(watch, block) if watch else None
            x = checkpoint(self._block, *inputs, use_reentrant=False) if recompute else self._block(*inputs)
        return self.norm(x)

    def _block(self, block: int, x: Tensor, layout: Layout, watch: Watch) -> Tensor:
        if layout.positions is not None:
            x = x + layout.positions
        for sublayer in islice(self.sublayers, block * self.block_length, (block + 1) * self.block_length):
            x = sublayer(x, layout, watch)
        return x


class ContextQueryAttention(nn.Module):
    """`S_ij = w . [c_i, q_j, c_i * q_j]`, `A = Sr Q`, `B = Sr Sc' C`, and `[c, a, c * a, c * b]` projected to d."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.w_c, self.w_q, self.w_cq = (nn.Parameter(torch.empty(size)) for _ in range(3))
        self.projection = nn.Linear(4 * size, size)

    def reset_parameters(self) -> None:
        """`S` starts as a scaled dot product, so that a word attends to its like from the first step."""
        nn.init.zeros_(self.w_c)
        nn.init.zeros_(self.w_q)
        nn.init.constant_(self.w_cq, len(self.w_cq) ** -0.5)

    def forward(self, c: Tensor, mask: Tensor, q: Tensor, question_mask: Tensor, record: Recorder) -> Tensor:
        S = c @ (q * self.w_cq + self.w_c).transpose(1, 2) + (q @ self.w_q)[:, None]  # [B, n, m]
        Sr = record.to_question("context to query", masked_softmax(S, question_mask[:, None])[:, None])
        Sc = record.to_context("query to context", masked_softmax(S.transpose(1, 2), mask[:, None])[:, None])
        a, b = Sr[:, 0] @ q, Sr[:, 0] @ (Sc[:, 0] @ c)
        return self.projection(torch.cat([c, a, c * a, c * b], dim=2))


class QANetModel(ReaderModel):
    """QANet without its output layer."""

    config_class = QANetConfig

    def __init__(self, config: QANetConfig) -> None:
        super().__init__(config)
        characters = None
        if config.use_characters:
            characters = CharacterConvolution(config, config.char_kernel_size, config.char_dropout)
        self.embedding = WordEmbedding(config, characters, learn_unknown=True, dropout=config.word_dropout)
        self.highway = Highway(self.embedding.width, config.num_highway_layers)
        self.features = WordFeatures(config)
        self.projection = nn.Linear(self.embedding.width, config.hidden_size)
        width = self.features.context_width
        self.feature_projection = nn.Linear(width, config.hidden_size, bias=False) if width else None
        self.embedding_encoder = Encoder(config, 1, config.embedding_convolutions, config.embedding_kernel_size)
        self.attention = ContextQueryAttention(config.hidden_size)
        self.model_encoder = Encoder(
            config, config.num_model_blocks, config.model_convolutions, config.model_kernel_size
        )
        self.dropout = Dropout(config.dropout)
        self.post_init()

    def read(self, words: Words, trace: Trace | None, tags: Tags) -> Reading:
        mask, question_mask, record = words.context.mask, words.question.mask, Recorder(trace, words)

        def watch(name: str) -> Callable[[int, Tensor], object] | None:
            return (lambda block, weights: record.to_self(name.format(block + 1), weights)) if record else None

        # Input embedding layer
        question, context = self._embed(words)
        context, layout = record.state("word", context), Layout.of(self.config, context, mask)

        # Embedding encoder layer
        q = self._encode(question, question_mask)
        if self.training or self.features.context_width or record:
            c = record.state("encoded", self.embedding_encoder(context, layout, watch("embedding encoder")))
        else:
            c = encode_distinct(self._encode, context, words.context)

        # Context-query attention layer
        attended = self.attention(self.dropout(c), mask, self.dropout(q), question_mask, record)
        attended = record.state("attended", attended)

        # Model encoder layer
        m0 = record.state("M0", self.model_encoder(self.dropout(attended), layout, watch("M0, block {}")))
        m1 = record.state("M1", self.model_encoder(m0, layout, watch("M1, block {}")))
        m2 = record.state("M2", self.model_encoder(m1, layout, watch("M2, block {}")))
        return Reading(m2, q, earlier=(m0, m1))

    def encode_words(self, words: Words) -> Tensor:
        return WORD_SCALE * self.projection(self.highway(self.embedding(words)))

    def _encode(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.embedding_encoder(x, Layout.of(self.config, x, mask))

    def _embed(self, words: Words) -> list[Tensor]:
        """The question and the context at width d."""
        texts = list(self.features.join(self.encode_words(words), words))
        if self.feature_projection is None:
            return texts
        size = self.config.hidden_size
        return [text[..., :size] + FEATURE_SCALE * self.feature_projection(text[..., size:]) for text in texts]


class QANetForQuestionAnswering(ReaderForQuestionAnswering):
    """QANet with its output layer: the start from `[M0, M1]` and the end from `[M0, M2]`."""

    config_class = QANetConfig

    def __init__(self, config: QANetConfig) -> None:
        super().__init__(config)
        self.reader = QANetModel(config)
        self.start = nn.Linear(2 * config.hidden_size, 1, bias=False)
        self.end = nn.Linear(2 * config.hidden_size, 1, bias=False)
        self.no_answer = NoAnswer(config.hidden_size, config.hidden_size, config.hidden_size)
        self.post_init()

    def point(self, reading: Reading, words: Words) -> tuple[Tensor, Tensor]:
        m0, m1 = reading.earlier
        return self.start(torch.cat([m0, m1], dim=2))[..., 0], self.end(torch.cat([m0, reading.context], dim=2))[..., 0]
