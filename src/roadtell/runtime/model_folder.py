"""A trained model on disk: config.json beside model.safetensors."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.storage.documents import check_format, read_json_object
from roadtell.storage.typed import typed

FORMAT = 1
CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
WINDOW_ARCHITECTURES, CABIN_PROBE = ("a2stnet", "i3d"), "cabin_probe"
CABIN_ARCHITECTURES = (*WINDOW_ARCHITECTURES, CABIN_PROBE)  # all others are the road's
MAX_LAYERS = 256
_MAX_NUMBER = 10**9
_STEP_RANGE_S = (0.001, 1000)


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
    stored = read_json_object(path)
    try:
        check_format(path, stored.get("format"), FORMAT)
        config = typed(ModelConfig, stored)
        check_labels_and_step(config.labels, config.step_s)
        if len(config.thresholds) != len(config.labels) or not all(0 < value <= 1 for value in config.thresholds):
            raise ValueError("each label needs one threshold above 0 and at most 1")
        for key, value in (*config.arguments.items(), *config.preprocessing.items()):
            _check_size(key, value)
    except (ValueError, RecursionError) as error:
        raise RoadtellError(f"{path}: not a roadtell model's configuration ({error})") from error
    return config


def check_labels_and_step(labels: list[str], step_s: float) -> None:
    """Of a model, or of the features that one will learn from."""
    if not all(map(str.strip, labels)) or len(set(labels)) < len(labels):
        raise ValueError("each label needs a name of its own")
    if not _STEP_RANGE_S[0] <= step_s <= _STEP_RANGE_S[1]:
        raise ValueError("step_s must be from {} to {}".format(*_STEP_RANGE_S))


def _check_size(key: str, value: object) -> None:
    """A network is built before its weights can show that it is the wrong one, and each layer takes time."""
    if isinstance(value, dict | list):
        for inner in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            _check_size(*inner)
    elif isinstance(value, int | float):
        most = MAX_LAYERS if key.endswith(("layers", "blocks")) else _MAX_NUMBER
        if not abs(value) <= most:
            raise ValueError(f"{key[:60]!r} must be a number of at most {most}")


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
