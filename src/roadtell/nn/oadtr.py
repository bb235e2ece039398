"""OadTR (Wang et al., 2021) for several labels at once, and its hybrid with Colar (Aechtner et al.)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadtell.nn.colar import StaticBranch
from roadtell.nn.window import Logits, WindowModel


class _EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        # Two dropouts in a row, as published, equal one of this strength.
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(1 - (1 - dropout) ** 2))
        self.mix = _feed_forward(width, hidden_width, dropout).insert(0, nn.LayerNorm(width))

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(
            query, key, value, valid[:, None, None], self.dropout if self.training else 0.0
        )
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.mix(x)


class _Attention(nn.Module):
    """Ordinary attention, multiplied in the order that suits few queries: the memory is never projected."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.drop = nn.Dropout(dropout)

    def forward(self, queries: Tensor, memory: Tensor, allowed: Tensor) -> Tensor:
        """`allowed` broadcasts to (batch, heads, queries, memory)."""
        heads, count = self.heads, queries.shape[1]
        keys, values = self.key.weight.chunk(heads), self.value.weight.chunk(heads)
        asked = self.query(queries).chunk(heads, dim=-1)
        # The key's bias adds the same to all of a query's logits, so the softmax drops it.
        sought = torch.cat([part @ key for part, key in zip(asked, keys, strict=True)], dim=1)
        logits = (sought @ memory.transpose(1, 2)).unflatten(1, (heads, count)) * keys[0].shape[0] ** -0.5
        weights = self.drop(logits.masked_fill(~allowed, -1e4).softmax(-1)).flatten(1, 2)
        found, total = (weights @ memory).chunk(heads, dim=1), weights.sum(-1, keepdim=True).chunk(heads, dim=1)
        parts = zip(found, values, total, self.value.bias.chunk(heads), strict=True)
        return self.drop(self.merge(torch.cat([x @ value.T + share * bias for x, value, share, bias in parts], dim=-1)))


class _DecoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.among, self.across = _Attention(width, heads, dropout), _Attention(width, heads, dropout)
        self.mix = _feed_forward(width, width, dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(self, queries: Tensor, memory: Tensor, valid: Tensor) -> Tensor:
        order = torch.arange(queries.shape[1], device=queries.device)
        queries = self.norms[0](queries + self.among(queries, queries, order[:, None] >= order))
        queries = self.norms[1](queries + self.across(queries, memory, valid[:, None, None]))
        return self.norms[2](queries + self.mix(queries))


def _feed_forward(width: int, hidden_width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width, hidden_width),
        nn.GELU(),
        nn.Dropout(dropout),
        nn.Linear(hidden_width, width),
        nn.Dropout(dropout),
    )


class OadTR(WindowModel):
    """An encoder reads the window, a decoder anticipates the next steps, and the present is scored from both."""

    def __init__(
        self,
        *,
        features: int = 2048,
        classes: int = 5,
        window: int = 64,
        width: int = 1024,
        encoder_layers: int = 3,
        decoder_layers: int = 4,
        hidden_width: int = 512,
        dropout: float = 0.4,
        encoder_heads: int = 8,
        decoder_heads: int = 4,
        future: int = 8,
    ) -> None:
        super().__init__(features, classes, window)
        if width % encoder_heads or width % decoder_heads:
            raise ValueError(f"the width, {width}, must divide among {encoder_heads} and {decoder_heads} heads")
        self.project, self.drop = nn.Linear(features, width), nn.Dropout(dropout)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.randn(window + 1, width))
        self.encoder = nn.ModuleList(
            _EncoderBlock(width, encoder_heads, hidden_width, dropout) for _ in range(encoder_layers)
        )
        self.queries = nn.Parameter(torch.zeros(1, future, width))
        self.decoder = nn.ModuleList(_DecoderBlock(width, decoder_heads, dropout) for _ in range(decoder_layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.present_head, self.future_head = nn.Linear(2 * width, classes), nn.Linear(width, classes)

    def embed(self, steps: Tensor) -> Tensor:
        return self.project(steps)

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        batch, steps = valid.shape
        valid = torch.cat([valid, torch.ones_like(valid[:, :1])], dim=1)
        memory = torch.cat([embedded, self.class_token.expand(batch, -1, -1)], dim=1)
        memory = self.drop(memory + self.positions[self.window - steps :])
        for block in self.encoder:
            memory = block(memory, valid)
        memory, queries = self.encoder_norm(memory), self.queries.expand(batch, -1, -1)
        for block in self.decoder:
            queries = block(queries, memory, valid)
        queries = self.drop(self.decoder_norm(queries))
        summary = torch.cat([memory[:, -1], queries.mean(1)], dim=-1)
        return Logits(self.present_head(summary), self.future_head(queries), memory[:, :-1])


class Hybrid(OadTR):
    """OadTR with Colar's static branch, which the paper calls OadTR_v4. It takes OadTR's arguments too."""

    def __init__(self, *, exemplars: int = 10, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.static = StaticBranch(self.features, self.classes, self.project.out_features, exemplars)
        self.fusion = nn.Linear(2 * self.classes, self.classes)

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        logits = super().score(embedded, present, valid)
        return logits._replace(present=self.fusion(torch.cat([logits.present, self.static(present)], dim=-1)))
