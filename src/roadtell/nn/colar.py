"""Colar (Yang et al., 2022), with the sigmoids and learnt fusion that Aechtner et al. gave it for several labels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadtell.nn.window import Logits, WindowModel


def _kaiming(branch: nn.Module) -> None:
    for layer in branch.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d) and layer.bias is not None:
            nn.init.kaiming_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)


class StaticBranch(nn.Module):
    """Compares the present step with typical steps of each class."""

    exemplars: Tensor  # (classes, exemplars, features), standardized; training fills it and then leaves it alone

    def __init__(self, features: int, classes: int, width: int, exemplars: int) -> None:
        super().__init__()
        self.register_buffer("exemplars", torch.zeros(classes, exemplars, features))
        self.key, self.value = nn.Linear(features, width), nn.Linear(features, width)
        self.exemplar_key, self.exemplar_value = nn.Linear(features, width), nn.Linear(features, width)
        self.gate, self.head = nn.Linear(width, 1), nn.Linear(2 * width, classes)
        _kaiming(self)

    def forward(self, present: Tensor) -> Tensor:
        key = functional.normalize(self.key(present), dim=-1)
        keys = functional.normalize(self.exemplar_key(self.exemplars), dim=-1)
        weights = (keys @ key.T).softmax(1)  # (classes, exemplars, batch)
        by_class = weights.transpose(1, 2) @ self.exemplar_value(self.exemplars)
        consulted = (self.gate(by_class).sigmoid() * by_class).sum(0)
        return self.head(torch.cat([self.value(present), consulted], dim=-1).relu())


class DynamicBranch(nn.Module):
    """Compares the present step with those before it, twice."""

    def __init__(self, features: int, classes: int, width: int) -> None:
        super().__init__()
        self.key, self.value = nn.Linear(features, width), nn.Linear(features, width)
        self.local_key, self.local_value = (nn.Conv1d(width, width, 3, padding=1) for _ in range(2))
        self.head = nn.Linear(width, classes)
        _kaiming(self)

    def embed(self, steps: Tensor) -> Tensor:
        return torch.cat([self.key(steps), self.value(steps)], dim=-1)

    def forward(self, embedded: Tensor, valid: Tensor) -> Tensor:
        keys, values = embedded.chunk(2, dim=-1)
        present = values[:, -1:] + _likeness(keys, valid) @ values
        steps = torch.cat([values[:, :-1], present], dim=1).relu() * valid[..., None]
        weights = _likeness(self.local_key(steps.transpose(1, 2)).transpose(1, 2), valid)
        # Only the last row of the second stage is used, and its values are linear in the steps. Summing the steps
        # first leaves one place to convolve and not the whole window.
        weights = torch.cat([weights[..., :-1], weights[..., -1:] + 1], dim=-1)
        padded, count = functional.pad(steps, (0, 0, 1, 1)), steps.shape[1]
        taps = torch.stack([(weights @ padded[:, tap : tap + count])[:, 0] for tap in range(3)], dim=-1)
        assert self.local_value.bias is not None
        value = functional.linear(taps.flatten(1), self.local_value.weight.flatten(1), 2 * self.local_value.bias)
        return self.head(value.relu())


def _likeness(keys: Tensor, valid: Tensor) -> Tensor:
    """(batch, 1, steps): a softmax over each step's cosine to the present."""
    unit = functional.normalize(keys, dim=-1)
    return (unit[:, -1:] @ unit.transpose(1, 2)).masked_fill(~valid[:, None], -1e4).softmax(-1)


class Colar(WindowModel):
    def __init__(
        self, *, features: int = 2048, classes: int = 5, window: int = 64, width: int = 1024, exemplars: int = 10
    ) -> None:
        super().__init__(features, classes, window)
        self.dynamic = DynamicBranch(features, classes, width)
        self.static = StaticBranch(features, classes, width, exemplars)
        self.fusion = nn.Linear(2 * classes, classes)

    def embed(self, steps: Tensor) -> Tensor:
        return self.dynamic.embed(steps)

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        branches = self.dynamic(embedded, valid), self.static(present)
        return Logits(self.fusion(torch.cat(branches, dim=-1)), branches=branches)
