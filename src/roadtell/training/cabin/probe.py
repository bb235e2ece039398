"""Trains a probe on the frozen features of the first-run cabin model."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from roadtell.analysis.cabin_monitor import load_seats
from roadtell.arrays import Floats, Image, Ints
from roadtell.cabin.encoder import HUB_NAME, Encoder, fitted
from roadtell.cabin.loading import siglip_source
from roadtell.cabin.probe import FEATURES
from roadtell.cabin.seats import Seats, cut, whole
from roadtell.datasets.cabin.clips import ClipSet
from roadtell.errors import UsageError
from roadtell.nn.patch_probe import PatchProbe
from roadtell.runtime.device import choose_device
from roadtell.runtime.model_folder import CABIN_PROBE, ModelConfig, write_model
from roadtell.training.cabin.footage import Footage
from roadtell.training.cabin.parts import chosen_normal, load_parts, to_learn
from roadtell.training.cabin.task import ClassValidation, draw
from roadtell.training.cabin.views import PICTURES, pictures_of
from roadtell.training.checkpoint import plain_weights
from roadtell.training.fit import Recipe, Validation
from roadtell.training.options import Options, run_record, run_training

logger = logging.getLogger(__name__)

MAX_TRAIN_PICTURES, MAX_VAL_PICTURES = 3000, 600
_VIEWS, _FEW_PICTURES, _MOST_VIEWS = 2, 600, 6  # a few pictures are each seen in more ways, up to so many views in all
_RECIPE = Recipe(
    epochs=12, batch_size=32, learning_rate=2e-3, weight_decay=0.1, style="ours", patience=0, seed=20, kept_from=0.75
)
_EPOCH_BATCHES, _SMOOTHING = 100, 0.1
_JITTER_SHARE, _GREY_SHARE = 0.07, 0.5
_OTHER_LOOKS = 0.6
_STEP_S, _THRESHOLD = 0.5, 0.5


@dataclass(frozen=True)
class _Examples:
    patches: Tensor  # (views, patches, features), in half precision
    classes: Ints
    owners: Ints  # whose picture it is


class _Task:
    def __init__(self, classes: int, train: _Examples, val: _Examples) -> None:
        self._train, self._val, self._classes = train, val, classes
        _, patches, features = train.patches.shape
        self.network = PatchProbe(classes=classes, patches=patches, features=features)
        sample = train.patches[:: len(train.patches) // 500 + 1].float()
        self.network.feature_mean.copy_(sample.mean((0, 1)))
        self.network.feature_scale.copy_(sample.std((0, 1)).clamp(min=1e-3))
        self._looks = _looks(train)

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        return {1.0: list(self.network.parameters())}

    def batches(self, rng: np.random.Generator, size: int) -> list[tuple[Ints, int]]:
        rows = draw(np.ones_like(self._train.classes), self._train.classes, 1.0, _EPOCH_BATCHES * size, rng)
        return [(batch, int(rng.integers(2**32))) for batch in np.split(rows, _EPOCH_BATCHES)]

    def load(self, batch: tuple[Ints, int]) -> list[Tensor]:
        """Each is moved by the difference between two people's looks, so that it could be of someone new."""
        rows, rng = batch[0], np.random.default_rng(batch[1])
        one, other = torch.from_numpy(rng.integers(len(self._looks), size=(2, len(rows))))
        shares = torch.from_numpy(rng.normal(0, _OTHER_LOOKS, (len(rows), 1, 1))).float()
        patches = self._train.patches[rows].float() + shares * (self._looks[one] - self._looks[other])
        return [patches, torch.from_numpy(self._train.classes[rows])]

    def loss(self, *tensors: Tensor) -> Tensor:
        return functional.cross_entropy(self.network(tensors[0]), tensors[1], label_smoothing=_SMOOTHING)

    def validate(self, device: torch.device) -> Validation:
        logits = torch.cat([self.network(some.to(device).float()) for some in self._val.patches.split(256)])
        return ClassValidation(np.eye(self._classes)[self._val.classes], logits.softmax(1).cpu().numpy())


def train_probe(clips: ClipSet, data: Path, out: Path, options: Options) -> ModelConfig:
    if (source := siglip_source(options.backbone or HUB_NAME)) is None:
        raise UsageError(f"--backbone for the cabin must be siglip, or a folder with its files, not {options.backbone}")
    normal, recipe = chosen_normal(clips, options), options.recipe_over(_RECIPE)
    train, val = load_parts(to_learn(clips, data), clips, PICTURES, data, normal)
    seats, rng = load_seats(Encoder(source, choose_device(options.device))), np.random.default_rng(recipe.seed)
    counts = _picture_counts(train, MAX_TRAIN_PICTURES, rng)
    views = int(np.clip(_FEW_PICTURES // counts.sum(), _VIEWS, _MOST_VIEWS))
    logger.info(
        "%s: %d classes, from %d pictures seen in %d ways each", clips.kind, len(clips.labels), counts.sum(), views
    )
    examples = _examples(train, counts, views, clips.labels, seats, rng)
    held_out = (
        _examples(val, _picture_counts(val, MAX_VAL_PICTURES, rng), 1, clips.labels, seats, rng) if val else examples
    )

    facts: dict[str, Any] = {"data": clips.kind, "view": clips.view, "split": clips.split, "clips": len(train)}
    facts |= {"pictures": int(counts.sum()), "normal_labels": normal}
    made_of = [source, [(one.reel.entry.name, one.clip.label, one.clip.part) for one in (*train, *val)]]
    torch.manual_seed(recipe.seed)
    task, seen = _Task(len(clips.labels), examples, held_out), (one.clip.person or one.clip.name for one in train)
    record, _ = run_training(task, recipe, options, out, run_record(recipe, facts, made_of), seen)
    patches, width = task.network.places.shape
    config = ModelConfig(
        CABIN_PROBE,
        {"classes": len(clips.labels), "patches": patches, "features": examples.patches.shape[2], "width": width},
        list(clips.labels),
        [_THRESHOLD] * len(clips.labels),
        _STEP_S,
        {"encoder": source, "features": FEATURES},
        record,
    )
    write_model(out, config, save(plain_weights(task.network)))
    return config


def _picture_counts(footage: Sequence[Footage], most: int, rng: np.random.Generator) -> Ints:
    """One for each second of each clip, thinned to `most` at the cost of the commonest classes."""
    windows, labels = np.array([one.windows for one in footage]), np.array([one.clip.label for one in footage])
    totals, counts = Counter(labels.repeat(windows).tolist()), np.zeros_like(windows)
    for done, (label, total) in enumerate(totals.most_common()[::-1]):
        own, share = np.flatnonzero(labels == label), (most - int(counts.sum())) // (len(totals) - done)
        rows = draw(windows[own], np.zeros_like(own), 0.0, max(min(total, share), 1), rng)
        counts[own] = np.bincount(rows, minlength=len(own))
    return counts


def _examples(
    footage: Sequence[Footage], counts: Ints, views: int, labels: Sequence[str], seats: Seats, rng: np.random.Generator
) -> _Examples:
    encoder = seats.places.encoder
    patches = np.empty((views * counts.sum(), *encoder.network.output_shapes[1][1:]), np.float16)
    pictures = (each for one, count in zip(footage, counts, strict=True) if count for each in pictures_of(one, count))
    for number, picture in enumerate(tqdm(pictures, "encoding", int(counts.sum()), leave=False, disable=None)):
        crop = seats.crop(picture)
        for view in range(views):
            seen = _as_another_camera(picture, crop, rng) if view else cut(picture, crop)
            patches[number * views + view] = encoder(fitted(seen)).patches
    classes = np.array([labels.index(one.clip.label) for one in footage])
    owners = np.unique([one.clip.person or one.clip.name for one in footage], return_inverse=True)[1]
    return _Examples(torch.from_numpy(patches), classes.repeat(counts * views), owners.repeat(counts * views))


def _as_another_camera(picture: Image, crop: Floats, rng: np.random.Generator) -> Image:
    moved = crop + rng.uniform(-_JITTER_SHARE, _JITTER_SHARE, 4) * np.tile(crop[2:] - crop[:2], 2)
    seen = cut(picture, moved.clip(0, np.tile(whole(picture)[2:], 2)))
    return (
        cv2.cvtColor(cv2.cvtColor(seen, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) if rng.random() < _GREY_SHARE else seen
    )


def _looks(examples: _Examples) -> Tensor:
    """How each person, or file, differs from others who do the same things. The first hundred are enough."""
    means = {one: _mean(examples.patches, examples.classes == one) for one in np.unique(examples.classes).tolist()}
    looks = []
    for owner in np.unique(examples.owners)[np.random.default_rng(0).permutation(len({*examples.owners}))[:100]]:
        own = examples.owners == owner
        expected = sum(count * means[one] for one, count in Counter(examples.classes[own].tolist()).items()) / own.sum()
        looks.append(_mean(examples.patches, own) - expected)
    return torch.stack(looks)


def _mean(patches: Tensor, chosen: Image) -> Tensor:
    return patches[torch.from_numpy(chosen)].mean(0, dtype=torch.float32)
