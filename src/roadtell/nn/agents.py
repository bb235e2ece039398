"""An online attention detector with one token for each vehicle and step.

As in OadTR, attention runs over the past, learnt queries anticipate the next steps, and the present is scored from
both. Here each vehicle has its own past, and attention also runs between vehicles, which names actor and target.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_NEVER = -1e4


class AgentLogits(NamedTuple):
    present: Tensor  # (batch, slots, steps, labels)
    future: Tensor  # (batch, slots, steps, future steps, labels)
    targets: Tensor  # (batch, slots, steps, labels, slots); a vehicle's own slot stands for no target
    memory: Tensor  # (blocks, batch, slots, steps, 2 * width): keys and values, to hand back as the past


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, window: int, pair_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.time_in, self.time_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        # Each head starts out looking a different distance back.
        looks_back = torch.logspace(0.3, 1.4, heads)[:, None]
        self.lag_bias = nn.Parameter(-2 * (torch.arange(window) / looks_back - 1).abs().clamp(max=3))
        self.across_in, self.across_out = nn.Linear(width, 3 * width), nn.Linear(width + heads * pair_width, width)
        self.pair_bias = nn.Linear(pair_width, heads)
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

    def over_time(self, x: Tensor, past: Tensor | None, lags: Tensor, barred: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.time_in(self.norms[0](x))
        query, memory = projected[..., : x.shape[-1]], projected[..., x.shape[-1] :]
        key, value = (memory if past is None else torch.cat([past, memory], dim=-2)).chunk(2, dim=-1)
        query, key, value = self._split(query), self._split(key), self._split(value)
        logits = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2) + self.lag_bias[:, lags] + barred[:, :, None]
        return x + self.time_out((logits.softmax(-1) @ value).transpose(-2, -3).flatten(-2)), memory

    def across_vehicles(self, x: Tensor, pairs: Tensor, absent: Tensor) -> Tensor:
        """`x` is (batch, steps, slots, width)."""
        query, key, value = (self._split(part) for part in self.across_in(self.norms[1](x)).chunk(3, dim=-1))
        logits = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2) + self.pair_bias(pairs).movedim(-1, 2)
        weights = (logits + absent[:, :, None, None]).softmax(-1)
        whom, where = (weights @ value).transpose(2, 3).flatten(-2), (weights.transpose(2, 3) @ pairs).flatten(-2)
        x = x + self.across_out(torch.cat([whom, where], dim=-1))
        return x + self.mix(self.norms[2](x))


class Agents(nn.Module):
    def __init__(
        self,
        *,
        features: int,
        pair_features: int,
        labels: int,
        width: int = 64,
        blocks: int = 2,
        heads: int = 4,
        window: int = 32,
        future: int = 8,
    ) -> None:
        """The first `pair_features` features are places and speeds, whose differences describe a pair of vehicles."""
        super().__init__()
        self.features, self.pair_features, self.labels = features, pair_features, labels
        self.width, self.window = width, window
        pair_width, future_width, target_width = 16, 24, 8
        self.embed = nn.Sequential(nn.Linear(features, 3 * width), nn.GELU(), nn.Linear(3 * width, width))
        self.relate = nn.Sequential(nn.Linear(2 * pair_features, pair_width), nn.Tanh())
        self.blocks = nn.ModuleList(_Block(width, heads, window, pair_width) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)
        self.future_queries = nn.Parameter(torch.randn(future, future_width))
        self.anticipate, self.future_head = nn.Linear(width, future_width), nn.Linear(future_width, labels)
        self.present_head = nn.Linear(width + future_width, labels)
        self.point, self.pair_target = nn.Linear(width, 2 * labels * target_width), nn.Linear(pair_width, labels)
        for head in (self.future_head, self.present_head):
            nn.init.constant_(head.bias, -4.0)  # manoeuvres are rare

    def take_over(self, other: Agents) -> None:
        """Start from a network of the same shape whose labels are the first of this one's."""
        with torch.no_grad():
            for (name, own), theirs in zip(self.named_parameters(), other.parameters(), strict=True):
                halves = 2 if name.startswith("point.") else 1  # the actor's rows, then the target's
                for own_rows, their_rows in zip(own.chunk(halves), theirs.chunk(halves), strict=True):
                    own_rows[: len(their_rows)] = their_rows

    def forward(self, tokens: Tensor, tracks: Tensor, past: Tensor | None = None) -> AgentLogits:
        """Score every step from itself and earlier ones only.

        Args:
            tokens: (batch, slots, steps, features).
            tracks: (batch, slots, past steps + steps), a positive number for each track and 0 for an empty slot.
            past: The `memory` of the steps before these.
        """
        steps, total = tokens.shape[2], tracks.shape[2]
        now = tracks[..., total - steps :]
        lags = torch.arange(total - steps, total, device=tokens.device)[:, None] - torch.arange(
            total, device=tokens.device
        )
        barred = _NEVER * ((now[..., None] != tracks[:, :, None]) | (lags < 0) | (lags >= self.window)).to(tokens.dtype)
        absent = _NEVER * (now == 0).to(tokens.dtype).transpose(1, 2)
        places = tokens[..., : self.pair_features].transpose(1, 2)
        apart = places[:, :, :, None] - places[:, :, None]
        pairs = self.relate(torch.cat([apart, apart.abs()], dim=-1))

        x, memories = self.embed(tokens), []
        for index, block in enumerate(self.blocks):
            assert isinstance(block, _Block)
            x, memory = block.over_time(
                x, None if past is None else past[index], lags.clamp(0, self.window - 1), barred
            )
            x = block.across_vehicles(x.transpose(1, 2), pairs, absent).transpose(1, 2)
            memories.append(memory)
        x = self.norm(x)

        ahead = functional.relu(self.anticipate(x)[..., None, :] + self.future_queries)
        present = self.present_head(torch.cat([x, ahead.mean(-2)], dim=-1))
        actor, target = self.point(x).unflatten(-1, (2, self.labels, -1)).permute(3, 0, 2, 4, 1, 5)
        targets = actor @ target.transpose(-1, -2) + self.pair_target(pairs).movedim(-1, 2) + absent[:, :, None, None]
        return AgentLogits(present, self.future_head(ahead), targets.movedim(3, 1), torch.stack(memories))
