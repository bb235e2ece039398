"""The one training loop."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from roadtell.arrays import Floats
from roadtell.errors import RoadtellError, UsageError
from roadtell.parallel import cores
from roadtell.runtime.device import choose_device
from roadtell.runtime.gpu import GPU
from roadtell.training.checkpoint import Progress, restore, save
from roadtell.training.metrics import Epoch, average_precisions, mean_of_known
from roadtell.training.muon import Muon
from roadtell.training.plots import save_curves

logger = logging.getLogger(__name__)

CURVES_FILE = "curves.png"
SGD_MOMENTUM = 0.9
_MAX_LOADERS = 8
_SAVE_EVERY_S = 120.0


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    # The road paper's Adam and the cabin paper's SGD get a cosine by epoch. Our AdamW and Muon get a short warm-up,
    # and a straight line down by batch.
    style: Literal["paper", "sgd", "ours", "muon"]
    patience: int  # epochs without a better validation result before it stops; 0 never stops early
    seed: int
    kept_from: float = 0.0  # of the epochs; on a small set, an earlier one that validates best has only been lucky

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size) < 1:
            raise UsageError(f"training needs at least 1 epoch and 1 in a batch, not {self.epochs}, {self.batch_size}")
        if not 0 < self.learning_rate <= 1 or self.patience < 0 or not 0 <= self.seed < 2**32:
            raise UsageError("the learning rate must be above 0 and at most 1, and the patience and seed at least 0")

    @property
    def first_kept_epoch(self) -> int:
        """From 0."""
        return 0 if self.patience else int(self.epochs * self.kept_from)

    def rate(self, epoch: int, share_of_epoch: float) -> float:
        if self.style in ("paper", "sgd"):
            return self.learning_rate * (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        progress = (epoch + share_of_epoch) / self.epochs
        return self.learning_rate * min(progress / 0.02, 1.01 - progress)


@dataclass(frozen=True)
class Validation:
    truth: Floats  # (rows, labels), NaN where unknown
    scores: Floats
    merit_key: ClassVar[str] = "mean_ap"
    merit_name: ClassVar[str] = "mean AP"

    @property
    def merit(self) -> float:
        return mean_of_known(average_precisions(self.truth, self.scores))

    @property
    def loss(self) -> float:
        right = np.where(self.truth == 1, self.scores, 1 - self.scores)[~np.isnan(self.truth)]
        return float(-np.log(np.maximum(right, 1e-7)).mean()) if len(right) else math.nan


class Task(Protocol):
    """A network with its data and its loss."""

    @property
    def network(self) -> nn.Module: ...

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        """The parameters, by the share of the learning rate that they get."""

    def batches(self, rng: np.random.Generator, size: int) -> Sequence[Any]:
        """One epoch, as whatever `load` needs to find each batch."""

    def load(self, batch: Any) -> Sequence[Tensor]:
        """Runs ahead on other threads, so any random numbers must follow from `batch` alone."""

    def loss(self, *tensors: Tensor) -> Tensor: ...

    def validate(self, device: torch.device) -> Validation: ...


def torch_device(name: str) -> torch.device:
    return GPU if choose_device(name) == "cuda" else torch.device("cpu")


def half_type(device: torch.device) -> torch.dtype | None:
    """What to mix with float32 on this device."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def fit(task: Task, recipe: Recipe, device: torch.device, out: Path, run: str) -> tuple[Progress, Validation]:
    """Leaves the network on the CPU at its best epoch. A stopped `run` goes on from its checkpoint in `out`."""
    network, half = task.network.to(device), half_type(device)
    optimizer = _optimizer(task, recipe)
    scaler = torch.amp.GradScaler(device.type, enabled=half == torch.float16)
    progress = restore(out, run, network, optimizer)
    saved_s = time.monotonic()
    while (epoch := len(progress.epochs)) < recipe.epochs and not 0 < recipe.patience <= epoch - progress.best_epoch:
        batches = task.batches(np.random.default_rng([recipe.seed, epoch]), recipe.batch_size)
        loaded = _loaded(task, batches[progress.batches :], device)
        title = f"epoch {epoch + 1}/{recipe.epochs}"
        network.train()
        for tensors in tqdm(loaded, title, len(batches), leave=False, disable=None, initial=progress.batches):
            # Seeded by its place, so that a resumed run draws the dropout that an unbroken one would.
            torch.manual_seed(hash((recipe.seed, epoch, progress.batches)))
            for group in optimizer.param_groups:
                group["lr"] = group["share"] * recipe.rate(epoch, (progress.batches + 1) / len(batches))
            with torch.autocast(device.type, half, enabled=half is not None):
                loss = task.loss(*(tensor.to(device) for tensor in tensors))
            if not math.isfinite(value := loss.item()):
                raise RoadtellError(f"{out}: the loss is {value} in {title}; try a lower --learning-rate")
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            if recipe.style != "sgd":  # whose steps would shrink with the gradient, unlike the others'
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            progress.batches, progress.loss_sum = progress.batches + 1, progress.loss_sum + value
            if time.monotonic() - saved_s > _SAVE_EVERY_S:
                save(out, run, network, optimizer, progress)
                saved_s = time.monotonic()
        validation = _validate(task, device)
        result = Epoch(progress.loss_sum / max(len(batches), 1), validation.loss, validation.merit)
        progress.end_epoch(result, network, epoch <= recipe.first_kept_epoch)
        save(out, run, network, optimizer, progress)
        logger.info("%s: loss %.3f, validation %s %.3f", title, result.loss, validation.merit_name, validation.merit)
    network.load_state_dict(progress.best_weights)
    validation = _validate(task, device)
    save_curves(out / CURVES_FILE, progress.epochs, progress.best_epoch, validation.merit_name)
    network.cpu()
    return progress, validation


def _loaded(task: Task, batches: Sequence[Any], device: torch.device) -> Iterator[Sequence[Tensor]]:
    """In order. One thread keeps up with a CPU, and a GPU needs the idle cores."""
    threads = 1 if device.type == "cpu" else min(cores(), _MAX_LOADERS)
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(task.load, batches, buffersize=threads + 1)


def _optimizer(task: Task, recipe: Recipe) -> torch.optim.Optimizer:
    groups = [{"params": parameters, "share": share} for share, parameters in task.rate_shares().items()]
    if recipe.style == "sgd":
        return torch.optim.SGD(groups, momentum=SGD_MOMENTUM, weight_decay=recipe.weight_decay)
    if recipe.style == "paper":
        return torch.optim.Adam(groups, weight_decay=recipe.weight_decay, fused=True)
    kind: Any = partial(Muon, task.network) if recipe.style == "muon" else torch.optim.AdamW
    return kind(groups, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)


def _validate(task: Task, device: torch.device) -> Validation:
    task.network.eval()
    with torch.no_grad():
        return task.validate(device)
