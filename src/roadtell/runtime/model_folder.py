"""A trained model on disk: config.json beside model.safetensors."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roadtell.errors import RoadtellError
from roadtell.files import atomic_path

FORMAT = 1
CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
WINDOW_ARCHITECTURES, CABIN_PROBE = ("a2stnet", "i3d"), "cabin_probe"
CABIN_ARCHITECTURES = (*WINDOW_ARCHITECTURES, CABIN_PROBE)  # all others are the road's


@dataclass(frozen=True)
class ModelConfig:
    architecture: str
    arguments: dict[str, Any]  # of the architecture's constructor
    labels: list[str]
    thresholds: list[float]
    step_s: float
    preprocessing: dict[str, Any]
    training: dict[str, Any]


def read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG_FILE
    if not (path.is_file() and (folder / WEIGHTS_FILE).is_file()):
        raise RoadtellError(f"{folder}: not a model folder; it needs {CONFIG_FILE} and {WEIGHTS_FILE}")
    try:
        stored = json.loads(path.read_bytes())
        if (found := stored.pop("format")) > FORMAT:
            raise RoadtellError(f"{path}: format {found} is newer than format {FORMAT}; upgrade roadtell")
        config = ModelConfig(**stored)
        if len(config.thresholds) != len(config.labels) or not all(0 < value <= 1 for value in config.thresholds):
            raise ValueError("each label needs one threshold above 0 and at most 1")
        tables = config.arguments, config.preprocessing, config.training
        if not all(isinstance(table, dict) for table in tables) or not all(map(str.strip, config.labels)):
            raise ValueError("its arguments, preprocessing, training or labels have the wrong form")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise RoadtellError(f"{path}: not a roadtell model's configuration ({error})") from error
    return config


def write_model(folder: Path, config: ModelConfig, weights: bytes) -> None:
    with atomic_path(folder / CONFIG_FILE) as config_path, atomic_path(folder / WEIGHTS_FILE) as weights_path:
        weights_path.write_bytes(weights)
        config_path.write_text(json.dumps({"format": FORMAT, **asdict(config)}, indent=1) + "\n", encoding="utf-8")


def digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
