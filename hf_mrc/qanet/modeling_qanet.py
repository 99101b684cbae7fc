"""QANet, in the order of its paper. Shapes: B texts, n context words, m question words, d the width."""

from __future__ import annotations

import math
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from hf_mrc.qanet.configuration_qanet import QANetConfig
from hf_mrc.reader.embeddings import CharacterConvolution, WordEmbedding, WordFeatures
from hf_mrc.reader.kernels.sharing import encode_distinct
from hf_mrc.reader.layers import Dropout, masked_softmax, padding_bias
from hf_mrc.reader.modeling import NoAnswer, ReaderForQuestionAnswering, ReaderModel, Reading, Trace
from hf_mrc.reader.words import Words

# Without these factors, the positions that an encoder adds would drown a new model's words and features.
WORD_SCALE, FEATURE_SCALE = 4.0, 2.0
# Training keeps about 110 bytes for each value that a sublayer of the model encoder reads, so this many take 3 GB.
_VALUES_KEPT = 26_000_000


class Highway(nn.Linear):
    """`g * relu(W x) + (1 - g) * x`, with `g = sigmoid(Wg x - 2)`, so the gate starts nearly shut."""

    def __init__(self, size: int) -> None:
        super().__init__(size, 2 * size)

    def forward(self, x: Tensor) -> Tensor:
        gate, transformed = super().forward(x).chunk(2, dim=-1)
        return x + (gate - 2).sigmoid() * (transformed.relu() - x)


class BranchOutput(nn.Linear):
    """The last map of a residual branch. It starts small, so that a deep encoder starts near the identity."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.17 * self.in_features**-0.5)
        nn.init.zeros_(self.bias)


class Padding:
    """A text's mask in the two forms that sublayers need. Both are None where a batch has no padding."""

    def __init__(self, mask: Tensor, like: Tensor) -> None:
        padded = torch.jit.is_tracing() or not mask.all()
        self.keep = mask[..., None].to(like.dtype) if padded else None
        self.bias = padding_bias(mask, like)[:, None, None] if padded else None


class Convolution(nn.Module):
    """A depthwise separable convolution over words, or a full one. Padding is read as zeros."""

    def __init__(self, config: QANetConfig, kernel_size: int) -> None:
        super().__init__()
        size, separable = config.hidden_size, config.separable_convolutions
        # As an image one pixel high, [B, n, d] is already in the channels-last layout that the fast kernels want.
        self.spatial = nn.Conv2d(
            size, size, (1, kernel_size), padding="same", groups=size if separable else 1, bias=not separable
        )
        self.pointwise = BranchOutput(size, size) if separable else nn.Identity()

    def forward(self, x: Tensor, padding: Padding, maps: list[Tensor] | None) -> Tensor:
        image = (x if padding.keep is None else x * padding.keep)[:, None].permute(0, 3, 1, 2)
        return self.pointwise(self.spatial(image).permute(0, 2, 3, 1).squeeze(1)).relu()


class SelfAttention(nn.Module):
    def __init__(self, config: QANetConfig) -> None:
        super().__init__()
        self.heads, self.head_size = config.num_attention_heads, config.hidden_size // config.num_attention_heads
        self.qkv = nn.Linear(config.hidden_size, 3 * config.hidden_size, bias=False)
        self.output = BranchOutput(config.hidden_size, config.hidden_size)

    def forward(self, x: Tensor, padding: Padding, maps: list[Tensor] | None) -> Tensor:
        # Each is [B, heads, n, head size].
        q, k, v = self.qkv(x).view(x.size(0), -1, 3 * self.heads, self.head_size).transpose(1, 2).chunk(3, dim=1)
        # On a CPU, the fused kernel's backward pass is several times slower in bfloat16 than the plain products'.
        if maps is None and not torch.jit.is_tracing() and not (q.is_cpu and q.dtype == torch.bfloat16):
            attended = F.scaled_dot_product_attention(q, k, v, padding.bias)
        else:
            scores = (q * self.head_size**-0.5) @ k.transpose(2, 3)
            weights = (scores if padding.bias is None else scores + padding.bias.to(scores.dtype)).softmax(3)
            attended = weights @ v
            if maps is not None:
                maps.append(weights)
        return self.output(attended.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, config: QANetConfig) -> None:
        super().__init__()
        self.hidden = nn.Linear(config.hidden_size, config.intermediate_size)
        self.output = BranchOutput(config.intermediate_size, config.hidden_size)

    def forward(self, x: Tensor, padding: Padding, maps: list[Tensor] | None) -> Tensor:
        return self.output(self.hidden(x).relu())


class Sublayer(nn.Module):
    """`x + f(layernorm(x))`. In training it is skipped at random, and scaled up to match when it is not."""

    def __init__(self, config: QANetConfig, f: nn.Module, skip_rate: float) -> None:
        super().__init__()
        self.norm, self.f = nn.LayerNorm(config.hidden_size), f
        self.dropout, self.skip_rate = Dropout(config.dropout), skip_rate

    def forward(self, x: Tensor, padding: Padding, maps: list[Tensor] | None) -> Tensor:
        skip_rate = self.skip_rate if self.training else 0.0
        if skip_rate and torch.rand(()) < skip_rate:
            return x
        return torch.add(x, self.dropout(self.f(self.norm(x), padding, maps)), alpha=1 / (1 - skip_rate))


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
        self.block_length, self.size = len(layers) // blocks, config.hidden_size

    def forward(self, x: Tensor, mask: Tensor, maps: list[Tensor] | None = None, recompute: bool = False) -> Tensor:
        """With `recompute`, the backward pass runs each block again rather than keep its states."""
        padding, positions = Padding(mask, x), sinusoids(x, self.size)
        for first in range(0, len(self.sublayers), self.block_length):
            inputs = first, x + positions, padding, maps
            x = checkpoint(self._block, *inputs, use_reentrant=False) if recompute else self._block(*inputs)
        return self.norm(x)

    def _block(self, first: int, x: Tensor, padding: Padding, maps: list[Tensor] | None) -> Tensor:
        for sublayer in islice(self.sublayers, first, first + self.block_length):
            x = sublayer(x, padding, maps)
        return x


def sinusoids(x: Tensor, size: int) -> Tensor:
    """[n, d]: the sine in column 2i and the cosine in column 2i + 1 of `position / 10000^(2i / d)`."""
    exact = torch.promote_types(x.dtype, torch.float32)
    columns = torch.arange(size, device=x.device)
    rates = torch.exp((columns - columns % 2).to(exact) * (-math.log(10_000) / size))
    angles = torch.arange(x.size(1), device=x.device).to(exact)[:, None] * rates
    return torch.sin(angles + (columns % 2).to(exact) * (math.pi / 2)).to(x.dtype)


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

    def forward(self, c: Tensor, mask: Tensor, q: Tensor, question_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scores = c @ (q * self.w_cq + self.w_c).transpose(1, 2) + (q @ self.w_q)[:, None]  # [B, n, m]
        to_question = masked_softmax(scores, question_mask[:, None])
        to_context = masked_softmax(scores.transpose(1, 2), mask[:, None])  # [B, m, n]
        a, b = to_question @ q, to_question @ (to_context @ c)
        return self.projection(torch.cat([c, a, c * a, c * b], dim=2)), to_question, to_context


class QANetModel(ReaderModel):
    """QANet without its output layer."""

    config_class = QANetConfig

    def __init__(self, config: QANetConfig) -> None:
        super().__init__(config)
        characters = None
        if config.use_characters:
            characters = CharacterConvolution(config, config.char_kernel_size, config.char_dropout)
        self.embedding = WordEmbedding(config, characters, learn_unknown=True, dropout=config.word_dropout)
        self.highway = nn.Sequential(*(Highway(self.embedding.width) for _ in range(config.num_highway_layers)))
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

    def read(self, words: Words, trace: Trace | None, tags: tuple[Tensor | None, Tensor | None]) -> Reading:
        mask, question_mask = words.context.mask, words.question.mask
        question, embedded = self._embed(words)
        maps: list[Tensor] | None = [] if trace else None
        q = self.embedding_encoder(question, question_mask)
        if self.training or self.features.context_width or trace:
            c = self.embedding_encoder(embedded, mask, maps)
        else:
            c = encode_distinct(self.embedding_encoder, embedded, words.context)

        attended, to_question, to_context = self.attention(self.dropout(c), mask, self.dropout(q), question_mask)
        large = self.training and not trace and attended.numel() * len(self.model_encoder.sublayers) > _VALUES_KEPT
        m0 = self.model_encoder(self.dropout(attended), mask, maps, recompute=large)
        m1 = self.model_encoder(m0, mask, maps, recompute=large)
        m2 = self.model_encoder(m1, mask, maps, recompute=large)
        if trace:
            trace.states = {"word": embedded, "encoded": c, "attended": attended, "M0": m0, "M1": m1, "M2": m2}
            trace.to_question["context to query"] = to_question[:, None]
            trace.to_context["query to context"] = to_context[:, None]
            blocks = range(1, self.config.num_model_blocks + 1)
            names = ["embedding encoder", *(f"M{run}, block {block}" for run in range(3) for block in blocks)]
            trace.to_self = dict(zip(names, maps or [], strict=False))
        return Reading(m2, q, earlier=(m0, m1))

    def _embed(self, words: Words) -> list[Tensor]:
        """The question and the context at width d. All but the features is done once for each distinct word."""
        vectors = WORD_SCALE * self.projection(self.highway(self.embedding(words)))
        texts = list(self.features.join(vectors, words))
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
