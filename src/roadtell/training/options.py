"""What the user may ask of a training run, and the run itself."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

from roadtell.analysis.scenes import Traffic
from roadtell.arguments import check_choice
from roadtell.errors import UsageError
from roadtell.road.whole_frame.model import MAX_WINDOW
from roadtell.runtime.cache import entry_name
from roadtell.training.data import name_digest
from roadtell.training.fit import Recipe, Task, Validation, choose_device, fit

_WINDOWS = ("oadtr", "colar", "hybrid", "probe", "custom")
_OADTR = ("oadtr", "hybrid")


def _for(*architectures: str, least: float = -math.inf, most: float = math.inf) -> Any:
    return field(default=None, metadata={"architectures": architectures, "limits": (least, most)})


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the recipe."""

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    patience: int | None = None
    seed: int | None = None
    device: str = "auto"
    recipe: str | None = _for(*_WINDOWS)
    window: int | None = _for(*_OADTR, "colar", "custom", least=1, most=MAX_WINDOW)
    width: int | None = _for(*_OADTR, "colar", least=8, most=4096)
    encoder_layers: int | None = _for(*_OADTR, least=1, most=32)
    decoder_layers: int | None = _for(*_OADTR, least=1, most=32)
    hidden_width: int | None = _for(*_OADTR, least=1, most=16384)
    dropout: float | None = _for(*_OADTR, least=0, most=0.9)
    exemplars: int | None = _for("colar", "hybrid", least=1, most=256)
    similar_weight: float | None = _for(*_OADTR, least=0, most=100)
    backbone: str | None = _for(*_WINDOWS, "backbone")
    start_from: str | None = _for("agents")
    traffic: str | None = _for("agents")
    reuse: bool | None = _for(*_WINDOWS[:-1])  # keep a model in the folder that the same data and options made

    def check(self, architecture: str) -> None:
        check_choice("device", self.device, ("auto", "cpu", "cuda"))
        check_choice("recipe", self.recipe or "auto", ("auto", "paper", "small"))
        check_choice("traffic", self.traffic or "auto", get_args(Traffic))
        for option in fields(self):
            value, flag = getattr(self, option.name), f"--{option.name.replace('_', '-')}"
            if value is None or not option.metadata:
                continue
            if architecture not in option.metadata["architectures"]:
                raise UsageError(f"{flag} does not apply to {architecture}")
            least, most = option.metadata["limits"]
            if not isinstance(value, str) and not least <= value <= most:
                raise UsageError(f"{flag} must be from {least} to {most}, not {value}")

    def over(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value if (own := getattr(self, name, None)) is None else own for name, value in defaults.items()}

    def recipe_over(self, recipe: Recipe) -> Recipe:
        return replace(recipe, **self.over(asdict(recipe)))


def run_record(recipe: Recipe, facts: dict[str, Any], made_of: object) -> dict[str, Any]:
    """With a name for the run. `made_of` is JSON that changes whenever the data or the network does."""
    record = {**facts, **asdict(recipe)}
    return record | {"run": entry_name("run", [json.dumps([record, made_of])])}


def run_training(
    task: Task, recipe: Recipe, options: Options, out: Path, record: dict[str, Any], seen: Iterable[str]
) -> tuple[dict[str, Any], Validation]:
    """Train, and return the record with how it went."""
    device = choose_device(options.device)
    progress, validation = fit(task, recipe, device, out, record["run"])
    mean_ap = validation.mean_ap
    return record | {
        "device": device.type,
        "epochs_run": len(progress.epochs),
        "best_epoch": progress.best_epoch,
        "validation_mean_ap": None if math.isnan(mean_ap) else round(mean_ap, 3),
        "seen": " ".join(sorted(map(name_digest, seen))),
    }, validation
