"""The losses of the whole-frame models. Targets are NaN where unknown, and those entries are left out."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roadtell.arrays import Floats
from roadtell.nn.window import Logits

FUTURE_WEIGHT = 0.5
_MARGIN = 1.0


def with_background(truth: Floats) -> Floats:
    """Puts Background first: on when no label is, and unknown when that cannot be told."""
    background = np.where((truth == 1).any(-1), 0, 1 - truth.sum(-1))
    return np.concatenate([background[..., None], truth], axis=-1, dtype=np.float32)


def class_weights(targets: Floats) -> Tensor:
    """How many negatives each class has for each positive."""
    positives, negatives = (targets == 1).sum(0), (targets == 0).sum(0)
    return torch.tensor(np.maximum(negatives, 1) / np.maximum(positives, 1), dtype=torch.float32)


def weighted_bce(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    known = ~targets.isnan()
    total = functional.binary_cross_entropy_with_logits(
        logits.float(), targets.nan_to_num(), known.float(), reduction="sum", pos_weight=weights
    )
    return total / known.sum().clamp(min=1)


def window_loss(logits: Logits, targets: Tensor, window: int, weights: Tensor, similar_weight: float = 0.0) -> Tensor:
    """Each term that the model has outputs for. `targets` is (batch, window + future steps, classes)."""
    now = targets[:, window - 1]
    loss = weighted_bce(logits.present, now, weights)
    if logits.future is not None:
        later = targets[:, window : window + logits.future.shape[1]]
        all_at_once = logits.future.float().sigmoid().prod(-1).mean()
        loss = loss + FUTURE_WEIGHT * (weighted_bce(logits.future, later, weights) + all_at_once)
    if logits.branches is not None:
        dynamic, static = (functional.logsigmoid(branch.float()) for branch in logits.branches)
        disagreement = ((dynamic.exp() - static.exp()) * (dynamic - static)).sum(-1).mean()
        loss = loss + sum(weighted_bce(branch, now, weights) for branch in logits.branches) + disagreement
    if similar_weight and logits.encoded is not None:
        loss = loss + similar_weight * _similar_loss(logits.encoded.float(), targets[:, :window])
    return loss


def _similar_loss(encoded: Tensor, targets: Tensor) -> Tensor:
    """Draws past steps to the present if their labels are the same, and pushes them a margin away if not."""
    squared = (encoded[:, :-1] - encoded[:, -1:]).square().sum(-1)
    same = (targets[:, :-1] == targets[:, -1:]).all(-1)
    known = ~(targets[:, :-1] + targets[:, -1:]).isnan().any(-1)
    terms = torch.where(same, squared, (_MARGIN - (squared + 1e-12).sqrt()).relu().square())
    return (terms * known).sum() / known.sum().clamp(min=1)
