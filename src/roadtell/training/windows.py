"""Windows of features from disk, to train a whole-frame model on and to score with it."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from roadtell.arrays import Bools, Floats, Ints
from roadtell.datasets.features import FeatureVideo
from roadtell.nn.colar import StaticBranch
from roadtell.nn.window import WindowModel
from roadtell.training.fit import Validation
from roadtell.training.losses import class_weights, window_loss, with_background

_FUTURE_STEPS = 8
_SAMPLE_STEPS = 2000  # for statistics and for each class's k-means, so that neither grows with the data
_CHUNK_STEPS = 128


class WindowTask:
    def __init__(
        self,
        network: WindowModel,
        train: Sequence[FeatureVideo],
        val: Sequence[FeatureVideo],
        weight_power: float,
        feature_dropout: float,
        similar_weight: float,
    ) -> None:
        self.network, self._train, self._val = network, train, val
        self._feature_dropout, self._similar_weight = feature_dropout, similar_weight
        self._starts = np.cumsum([0, *(len(video.truth) for video in train)])
        self._targets = with_background(np.concatenate([video.truth for video in train]))
        self._weights = class_weights(self._targets) ** weight_power
        self._labelled: Bools = np.isfinite(self._targets).sum(1) > 0

    def prepare(self, rng: np.random.Generator, standardize: bool) -> None:
        """Fill in what the network takes from the training data before it learns."""
        if standardize:
            set_statistics(self.network, self._sample(rng, self._labelled))
        for branch in (module for module in self.network.modules() if isinstance(module, StaticBranch)):
            for column in np.flatnonzero((self._targets == 1).any(0)):
                steps = self.network.standardize(self._sample(rng, self._targets[:, column] == 1))
                branch.exemplars[column] = steps[exemplar_rows(steps.numpy(), branch.exemplars.shape[1], rng)]

    def _sample(self, rng: np.random.Generator, wanted: Bools) -> Tensor:
        chosen = np.sort(rng.permutation(np.flatnonzero(wanted))[:_SAMPLE_STEPS])
        by_video = zip(
            self._train, self._starts, np.split(chosen, chosen.searchsorted(self._starts[1:-1])), strict=False
        )
        return torch.from_numpy(
            np.concatenate([video.rows(rows - start) for video, start, rows in by_video if len(rows)])
        )

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        return {1.0: list(self.network.parameters())}

    def batches(self, rng: np.random.Generator, size: int) -> list[Ints]:
        order = rng.permutation(np.flatnonzero(self._labelled))
        return np.array_split(order, -(-len(order) // size))

    def load(self, batch: Ints) -> list[Tensor]:
        window = self.network.window
        features = np.zeros((len(batch), window, self.network.features), np.float32)
        owners = self._starts.searchsorted(batch, "right") - 1
        places = batch[:, None] + np.arange(1 - window, _FUTURE_STEPS + 1)
        inside = (places >= self._starts[owners, None]) & (places < self._starts[owners + 1, None])
        for row, (owner, step) in enumerate(zip(owners, batch - self._starts[owners], strict=True)):
            features[row, max(window - 1 - step, 0) :] = self._train[owner].rows(
                slice(max(step + 1 - window, 0), step + 1)
            )
        targets = np.where(inside[..., None], self._targets.take(places, axis=0, mode="clip"), np.nan)
        return [torch.from_numpy(array) for array in (features, inside[:, :window], targets)]

    def loss(self, *tensors: Tensor) -> Tensor:
        features, valid, targets = tensors
        # The same features are dropped all through a window, or the other steps would give them away.
        kept = nn.functional.dropout(torch.ones_like(features[:, :1]), self._feature_dropout)
        steps = features.sub_(self.network.feature_mean).mul_(kept / self.network.feature_scale)
        logits = self.network.score(self.network.embed(steps), steps[:, -1], valid)
        weights = self._weights.to(targets.device)
        return window_loss(logits, targets, self.network.window, weights, self._similar_weight)

    def validate(self, device: torch.device) -> Validation:
        scores = np.concatenate([score_video(self.network, video, device) for video in self._val])
        return Validation(np.concatenate([video.truth for video in self._val]), scores[:, 1:])


def set_statistics(network: WindowModel, steps: Tensor) -> None:
    """The mean variance is added to each, or a feature that is nearly always zero would swamp the rest."""
    variance = steps.var(0, correction=0)
    network.feature_mean.copy_(steps.mean(0))
    network.feature_scale.copy_((variance + variance.mean()).sqrt().clamp(min=1e-6))


def exemplar_rows(steps: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The real step nearest each k-means centre. With too few different steps, they are repeated."""
    distinct = np.array(list({hash(step.tobytes()): row for row, step in enumerate(steps)}.values()))
    if len(distinct) <= count:
        return np.resize(distinct, count)
    return KMeans(count, n_init=1, random_state=int(rng.integers(2**31))).fit_transform(steps).argmin(0)


@torch.no_grad()
def score_video(network: WindowModel, video: FeatureVideo, device: torch.device) -> Floats:
    """(steps, classes) for every step from the first, with Background. Each step is embedded once or twice."""
    window, scores = network.window, []
    for start in range(0, len(video.truth), _CHUNK_STEPS):
        first = max(start + 1 - window, 0)
        steps = network.standardize(torch.from_numpy(video.rows(slice(first, start + _CHUNK_STEPS))).to(device))
        present = steps[start - first :]
        places = torch.arange(start - first, len(steps), device=device)[:, None] + torch.arange(
            1 - window, 1, device=device
        )
        logits = network.score(network.embed(steps)[places.clamp(min=0)], present, places >= 0).present
        scores.append(logits.sigmoid().cpu().numpy())
    return np.concatenate(scores)
