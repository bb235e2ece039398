"""A cabin network with its footage and its loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from roadtell.arrays import Floats, Image, Ints
from roadtell.cabin.networks import logits
from roadtell.training.cabin.distortion import cropped_window, distorted_window, swap_patches
from roadtell.training.cabin.figures import mean_class_accuracy
from roadtell.training.cabin.footage import Footage
from roadtell.training.cabin.recipes import Plan
from roadtell.training.fit import Validation
from roadtell.video.prefetch import prefetch

_SMOOTHING = 0.1
_SCORED_AT_ONCE_PIXELS, _MAX_SCORED_AT_ONCE = 4e6, 256


@dataclass(frozen=True)
class ClassValidation(Validation):
    merit_key = "mean_class_accuracy"
    merit_name = "mean per-class accuracy"

    @property
    def merit(self) -> float:
        return mean_class_accuracy(self.truth.argmax(1), self.scores.argmax(1))

    @property
    def loss(self) -> float:
        return float(-np.log(np.maximum(self.scores[self.truth == 1], 1e-7)).mean())


class CabinTask:
    def __init__(
        self, network: nn.Module, plan: Plan, labels: Sequence[str], train: Sequence[Footage], val: Sequence[Footage]
    ) -> None:
        self.network, self._plan, self._train, self._val = network, plan, train, val
        sure = dict(zip(labels, np.eye(len(labels)), strict=True))
        self._targets = np.array([one.clip.scores or sure[one.clip.label] for one in train], np.float32)
        self._val_targets = np.array([sure[one.clip.label] for one in val], np.float32)
        # A teacher's scores have their doubt in them already.
        self._smoothing = 0.0 if plan.is_paper or train[0].clip.scores else _SMOOTHING
        self._windows = np.array([one.windows for one in train])

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        return {1.0: list(self.network.parameters())}

    def batches(self, rng: np.random.Generator, size: int) -> list[tuple[Ints, int]]:
        count = max(self._plan.epoch_windows(int(self._windows.sum())), 2)
        rows = draw(self._windows, self._targets.argmax(1), self._plan.balance, count, rng)
        # Of nearly one size, since batch norm cannot learn from a lone leftover.
        return [(batch, int(rng.integers(2**32))) for batch in np.array_split(rows, max(count // size, 1))]

    def load(self, batch: tuple[Ints, int]) -> list[Tensor]:
        rows, rng = batch[0], np.random.default_rng(batch[1])
        cut: Callable[[Footage, np.random.Generator], Image]
        cut = cropped_window if self._plan.is_paper else partial(distorted_window, still_share=self._plan.still)
        windows, targets = np.stack([cut(self._train[row], rng) for row in rows]), self._targets[rows]
        if self._plan.mirror:
            mirrored = rng.random(len(rows)) < 0.5
            windows[mirrored] = windows[mirrored, :, :, ::-1]
        if not self._plan.is_paper:
            swap_patches(windows, targets, rng)
        return [torch.from_numpy(windows), torch.from_numpy(targets)]

    def loss(self, *tensors: Tensor) -> Tensor:
        windows, targets = tensors
        return functional.cross_entropy(logits(self.network, windows), targets, label_smoothing=self._smoothing)

    def validate(self, device: torch.device) -> Validation:
        """By window, of which there are more than clips."""
        truth = np.repeat(self._val_targets, [one.windows for one in self._val], 0)
        return ClassValidation(truth, window_scores(torch_scorer(self.network, device), self._val))


def draw(windows: Ints, classes: Ints, balance: float, count: int, rng: np.random.Generator) -> Ints:
    """Clips in random order, each within one of as often as its share says."""
    weights = windows / np.bincount(classes, windows)[classes] ** balance
    order = rng.permutation(len(windows))
    ends = np.cumsum(weights[order]) * count / weights.sum()
    return rng.permutation(order[np.minimum(ends.searchsorted(np.arange(count) + rng.random()), len(order) - 1)])


def torch_scorer(network: nn.Module, device: torch.device) -> Callable[[Image], Floats]:
    @torch.no_grad()
    def score(windows: Image) -> Floats:
        return logits(network, torch.from_numpy(windows).to(device)).softmax(1).cpu().numpy()

    return score


def window_scores(score: Callable[[Image], Floats], footage: Sequence[Footage], title: str | None = None) -> Floats:
    """For every window of every clip, in order."""
    windows = (one.window(number) for one in footage for number in range(one.windows))
    size = int(np.clip(_SCORED_AT_ONCE_PIXELS / np.prod(footage[0].reel.framing.shape[:3]), 1, _MAX_SCORED_AT_ONCE))
    batches = map(np.stack, batched(windows, size, strict=False))
    total = -(-sum(one.windows for one in footage) // size)
    shown = tqdm(prefetch(batches, 2), title or "validating", total, leave=False, disable=None)
    return np.concatenate([score(batch) for batch in shown])
