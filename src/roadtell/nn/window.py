"""What the models that score a window of whole-frame features have in common."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Logits(NamedTuple):
    """Class 0 is Background. All but `present` serve training only."""

    present: Tensor  # (batch, classes)
    future: Tensor | None = None  # (batch, future steps, classes)
    encoded: Tensor | None = None  # (batch, steps, width)
    branches: tuple[Tensor, Tensor] | None = None  # dynamic and static, each (batch, classes)


class WindowModel(nn.Module):
    """Scores the last step of a window. The work on single steps is kept apart, so that a stream does it once."""

    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, features: int, classes: int, window: int) -> None:
        super().__init__()
        self.features, self.classes, self.window = features, classes, window
        self.register_buffer("feature_mean", torch.zeros(features))
        self.register_buffer("feature_scale", torch.ones(features))

    def standardize(self, features: Tensor) -> Tensor:
        return (features - self.feature_mean) / self.feature_scale

    def embed(self, steps: Tensor) -> Tensor:
        """What is kept of each standardized step, whatever its place in the window."""
        return steps

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        raise NotImplementedError

    def forward(self, features: Tensor, valid: Tensor | None = None) -> Tensor:
        """Logits of the present step, as (batch, classes). Their sigmoids are the scores.

        Args:
            features: (batch, steps, features), the present last.
            valid: (batch, steps), False for padding before a video's first step.
        """
        if features.ndim != 3 or features.shape[1] > self.window or features.shape[2] != self.features:
            raise ValueError(f"expected (batch, up to {self.window} steps, {self.features}), not {features.shape}")
        steps = self.standardize(features)
        valid = torch.ones_like(steps[..., 0], dtype=torch.bool) if valid is None else valid
        return self.score(self.embed(steps), steps[:, -1], valid).present


class Probe(WindowModel):
    """One linear layer on the present step: the least that can be made of features."""

    def __init__(self, *, features: int = 2048, classes: int = 5, window: int = 1) -> None:
        super().__init__(features, classes, window)
        self.head = nn.Linear(features, classes)

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        return Logits(self.head(present))


class Custom(WindowModel):
    """Any module from (batch, window, features) to (batch, classes). It sees padding as zeros."""

    def __init__(self, module: nn.Module, *, features: int, classes: int, window: int) -> None:
        super().__init__(features, classes, window)
        self.module = module

    def score(self, embedded: Tensor, present: Tensor, valid: Tensor) -> Logits:
        return Logits(self.module(embedded * valid[..., None]))
