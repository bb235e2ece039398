"""How far a training run has got, saved so that it goes on after a kill."""

import json
import logging
import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from roadtell.files import atomic_path
from roadtell.training.metrics import Epoch

logger = logging.getLogger(__name__)

UNFINISHED = ".unfinished"  # a folder inside the model's, for all that only a running training needs
_FILE = "checkpoint.safetensors"


@dataclass
class Progress:
    epochs: list[Epoch] = field(default_factory=list)
    batches: int = 0  # done in the epoch under way
    loss_sum: float = 0.0
    best_epoch: int = 0  # from 1
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def end_epoch(self, result: Epoch, network: nn.Module, forget_earlier: bool = False) -> None:
        self.epochs.append(result)
        self.batches, self.loss_sum = 0, 0.0
        if forget_earlier or not self.best_epoch or not _merit(result) < _merit(self.epochs[self.best_epoch - 1]):
            self.best_epoch, self.best_weights = len(self.epochs), plain_weights(network)


def _merit(epoch: Epoch) -> tuple[float, float]:
    """By loss where validation has no manoeuvre to rank."""
    return 0.0 if math.isnan(epoch.validation_merit) else epoch.validation_merit, -epoch.validation_loss


def plain_weights(network: nn.Module) -> dict[str, Tensor]:
    """Copies on the CPU that share no memory, which is what safetensors can store."""
    weights = network.state_dict().items()
    return {name: value.to("cpu", copy=True, memory_format=torch.contiguous_format) for name, value in weights}


def save(out: Path, run: str, network: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    tables = {"now": plain_weights(network), "best": progress.best_weights, **optimizer.state_dict()["state"]}
    tensors = {f"{table}/{name}": value.cpu() for table, values in tables.items() for name, value in values.items()}
    facts = [progress.epochs, progress.batches, progress.loss_sum, progress.best_epoch]
    with atomic_path(out / UNFINISHED / _FILE) as scratch:
        save_file(tensors, scratch, {"run": run, "progress": json.dumps(facts)})


def restore(out: Path, run: str, network: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    path = out / UNFINISHED / _FILE
    if not path.exists():
        return Progress()
    tables: dict[str, dict[str, Any]] = {}
    try:
        with safe_open(path, "pt") as stored:
            if stored.metadata()["run"] != run:
                logger.warning("%s: its unfinished run had other data or options, so this one starts afresh", out)
                return Progress()
            epochs, *facts = json.loads(stored.metadata()["progress"])
            for key in stored.keys():  # noqa: SIM118 - it is no dictionary
                table, name = key.split("/", 1)
                tables.setdefault(table, {})[name] = stored.get_tensor(key).clone()
    except SafetensorError, KeyError, TypeError, ValueError:
        logger.warning("%s is damaged, so training starts afresh", path)
        return Progress()
    network.load_state_dict(tables.pop("now"))
    progress = Progress([Epoch(*epoch) for epoch in epochs], *facts)
    progress.best_weights = tables.pop("best", {})
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(key): state for key, state in tables.items()}})
    logger.info("Going on from epoch %d, batch %d", len(progress.epochs) + 1, progress.batches + 1)
    return progress


def discard(out: Path) -> None:
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
