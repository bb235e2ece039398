"""A small classifier on a frozen encoder's patches."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class PatchProbe(nn.Module):
    """Asks the same questions of every patch and pools the answers, so a phone is a phone wherever it is held."""

    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, *, classes: int, patches: int = 49, features: int = 768, width: int = 192) -> None:
        super().__init__()
        self.register_buffer("feature_mean", torch.zeros(features))
        self.register_buffer("feature_scale", torch.ones(features))
        self.questions = nn.Linear(features, width)
        self.places = nn.Parameter(torch.zeros(patches, width))
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * width, classes))

    def forward(self, patches: Tensor) -> Tensor:
        """From (batch, patches, features) to logits."""
        # The factor lets the places, which start at zero, keep up with the weights.
        answers = functional.gelu(self.questions((patches - self.feature_mean) / self.feature_scale) + 3 * self.places)
        return self.head(torch.cat([answers.mean(1), answers.amax(1)], 1))
