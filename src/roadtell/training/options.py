"""What the user may ask of a training run, and the run itself."""

import json
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, check_choice
from roadtell.cabin.framing import MAX_FRAMES, MAX_WINDOW_S, MIN_WINDOW_S
from roadtell.errors import UsageError
from roadtell.road.whole_frame.model import MAX_WINDOW
from roadtell.runtime.cache import entry_name
from roadtell.runtime.device import DEVICES
from roadtell.runtime.model_folder import CABIN_PROBE, CONFIG_FILE, WINDOW_ARCHITECTURES, ModelConfig, read_config
from roadtell.training.data import name_digest
from roadtell.training.fit import Recipe, Task, Validation, fit, torch_device

logger = logging.getLogger(__name__)

_WINDOWS = ("oadtr", "colar", "hybrid", "probe", "custom")
_OADTR = ("oadtr", "hybrid")
_CABIN = WINDOW_ARCHITECTURES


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
    recipe: str | None = _for(*_WINDOWS, *_CABIN)
    window: int | None = _for(*_OADTR, "colar", "custom", least=1, most=MAX_WINDOW)
    width: float | None = _for(*_OADTR, "colar", "a2stnet")  # channels, or for a2stnet a factor
    encoder_layers: int | None = _for(*_OADTR, least=1, most=32)
    decoder_layers: int | None = _for(*_OADTR, least=1, most=32)
    hidden_width: int | None = _for(*_OADTR, least=1, most=16384)
    dropout: float | None = _for(*_OADTR, least=0, most=0.9)
    exemplars: int | None = _for("colar", "hybrid", least=1, most=256)
    similar_weight: float | None = _for(*_OADTR, least=0, most=100)
    backbone: str | None = _for(*_WINDOWS, "backbone", CABIN_PROBE)
    start_from: str | None = _for("agents", *_CABIN)
    traffic: str | None = _for("agents")
    results: str | None = _for("agents")  # the output folder that verdicts were given on
    frames: int | None = _for(*_CABIN, least=1, most=MAX_FRAMES)
    size: str | int | Sequence[int] | None = _for(*_CABIN)
    window_s: float | None = _for(*_CABIN, least=MIN_WINDOW_S, most=MAX_WINDOW_S)
    attention: bool | None = _for("a2stnet")
    balance: float | None = _for(*_CABIN, least=0, most=1)
    mirror: bool | None = _for(*_CABIN)
    still: float | None = _for(*_CABIN, least=0, most=1)
    normal: str | Sequence[str] | None = _for(*_CABIN, CABIN_PROBE)
    view: str | None = _for(*_CABIN, CABIN_PROBE)
    teacher: str | None = _for(*_CABIN)
    activities: Sequence[StrPath] | None = _for(*_CABIN)
    camera: str | None = _for("probe", CABIN_PROBE)
    reuse: bool | None = _for(*_WINDOWS[:-1])  # keep a model in the folder that the same data and options made

    def check(self, architecture: str) -> None:
        check_choice("device", self.device, DEVICES)
        check_choice("recipe", self.recipe or "auto", ("auto", "paper", "small"))
        check_choice("camera", self.camera or "auto", ("auto", "road", "cabin"))
        check_choice("traffic", self.traffic or "auto", get_args(Traffic))
        for option in fields(self):
            value, flag = getattr(self, option.name), f"--{option.name.replace('_', '-').replace('ities', 'ity')}"
            if value is None or not option.metadata:
                continue
            if architecture not in option.metadata["architectures"]:
                raise UsageError(f"{flag} does not apply to {architecture.replace('_', ' ')}")
            least, most = option.metadata["limits"]
            if isinstance(value, int | float) and not least <= value <= most:
                raise UsageError(f"{flag} must be from {least} to {most}, not {value}")
        least, most, step = (0.25, 4, 0.25) if architecture == "a2stnet" else (8, 4096, 1)
        if self.width is not None and not (least <= self.width <= most and self.width % step == 0):
            raise UsageError(f"--width must be from {least} to {most} in steps of {step}, not {self.width}")

    def over(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value if (own := getattr(self, name, None)) is None else own for name, value in defaults.items()}

    def recipe_over(self, recipe: Recipe) -> Recipe:
        return replace(recipe, **self.over(asdict(recipe)))


def run_record(recipe: Recipe, facts: dict[str, Any], made_of: object) -> dict[str, Any]:
    """With a name for the run. `made_of` is JSON that changes whenever the data or the network does."""
    record = {**facts, **asdict(recipe)}
    return record | {"run": entry_name("run", [json.dumps([record, made_of])])}


def finished_run(out: Path, record: dict[str, Any]) -> ModelConfig | None:
    """The model in `out`, if the same data and options made it."""
    if (out / CONFIG_FILE).exists() and (done := read_config(out)).training.get("run") == record["run"]:
        logger.info("%s is trained already", out)
        return done
    return None


def run_training(
    task: Task, recipe: Recipe, options: Options, out: Path, record: dict[str, Any], seen: Iterable[str]
) -> tuple[dict[str, Any], Validation]:
    """Train, and return the record with how it went."""
    device = torch_device(options.device)
    progress, validation = fit(task, recipe, device, out, record["run"])
    merit = validation.merit
    return record | {
        "device": device.type,
        "epochs_run": len(progress.epochs),
        "best_epoch": progress.best_epoch,
        f"validation_{validation.merit_key}": None if math.isnan(merit) else round(merit, 3),
        "seen": " ".join(sorted({*map(name_digest, seen)})),
    }, validation
