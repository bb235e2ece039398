"""A backbone chosen by name, checkpoint or folder, and run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import atomic_path
from roadtell.road.whole_frame.preprocessing import BACKBONE_FOLDER, OWN_WEIGHTS, TRANSFORMERS, Preprocessing
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import CONFIG_FILE, WEIGHTS_FILE, digest
from roadtell.runtime.network import AnyNetwork, Network

HUB_NAMES = {
    "inflated": "timm/resnet50.a1_in1k",
    "dinov2": "facebook/dinov2-small",
    "xclip": "microsoft/xclip-base-patch32",
}
DEFAULT_BACKBONE = "inflated"
_SHAPES = {  # size and grid
    "i3d": ([456, 256], [1, 1]),
    "inflated": ([256, 128], [4, 1]),
    "dinov2": ([224, 126], [4, 2]),
    "xclip": ([224, 128], [4, 1]),
}
_IMAGENET = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
_FACEBOOK = [114.75] * 3, [57.375] * 3
_KINDS = {"resnet50": "inflated", "dinov2": "dinov2", "xclip": "xclip", "xclip_vision_model": "xclip"}
_RECIPE = "1"  # raise when compile_backbone.py changes what it builds


@dataclass(frozen=True)
class Backbone:
    preprocessing: Preprocessing
    own_weights: Path | None = None
    device: Device = "cpu"

    @classmethod
    def stored(cls, record: dict[str, Any], folder: Path) -> Self:
        """The one that a folder of features or a model was made with."""
        preprocessing = Preprocessing.stored(record, folder)
        if not preprocessing.has_own_weights:
            return cls(preprocessing)
        if weights_name(folder / BACKBONE_FOLDER) != preprocessing.weights:
            raise RoadtellError(f"{folder / BACKBONE_FOLDER}: these are not the weights that {folder} was made with")
        return cls(preprocessing, folder / BACKBONE_FOLDER)

    def store_in(self, folder: Path) -> None:
        """Weights that cannot be downloaded go with what was made from them."""
        target = folder / BACKBONE_FOLDER
        if self.own_weights is None or self.own_weights.resolve() == target.resolve():
            return
        for name, content in self.own_files().items():
            with atomic_path(target / name) as scratch:
                scratch.write_bytes(content)

    def own_files(self) -> dict[str, bytes]:
        folder = self.own_weights
        return {name: (folder / name).read_bytes() for name in (CONFIG_FILE, WEIGHTS_FILE)} if folder else {}

    def compile(self) -> Path:
        record = self.preprocessing.record
        entry = entry_name(self.preprocessing.backbone, [json.dumps(record), _RECIPE, version("openvino")])
        source = json.dumps([record, self.own_weights and str(self.own_weights)])
        return built_once(entry, "roadtell.road.whole_frame.compile_backbone", source)

    @cached_property
    def _network(self) -> AnyNetwork:
        # Only OpenVINO gives the INT8 features that a model may have been trained on.
        if self.device == "cpu" or self.preprocessing.precision == "int8":
            return Network(self.compile())
        from roadtell.road.whole_frame.compile_backbone import on_gpu

        return on_gpu(self.preprocessing, self.own_weights)

    @property
    def width(self) -> int:
        return self._network.output_shapes[0][-1]

    def __call__(self, pictures: Sequence[Image]) -> Floats:
        """The features of one step."""
        return self._network(np.stack(pictures)[None])[0][0]


def weights_name(folder: Path) -> str:
    return OWN_WEIGHTS + digest(folder / WEIGHTS_FILE)


def choose_backbone(
    name: str | None = None,
    size: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    precision: str | None = None,
    device: Device = "cpu",
) -> Backbone:
    """By short name, hub name, Kinetics checkpoint or downloaded folder, or by features or a model made with it."""
    backbone = _stored(Path(name)) if name and name not in HUB_NAMES else None
    if backbone is None:
        backbone, precision = _named(name or DEFAULT_BACKBONE), precision or ("float32" if device == "cuda" else None)
    changes: dict[str, Any] = {"size": size and list(size), "grid": grid and list(grid), "precision": precision}
    try:
        preprocessing = replace(backbone.preprocessing, **{key: value for key, value in changes.items() if value})
    except ValueError as error:
        raise UsageError(str(error)) from error
    return replace(backbone, preprocessing=preprocessing, device=device)


def _stored(path: Path) -> Backbone | None:
    for record_file in ("features.json", CONFIG_FILE):
        if (path / record_file).is_file() and (record := _read_json(path / record_file).get("preprocessing")):
            return Backbone.stored(record, path)
    return None


def _named(name: str) -> Backbone:
    for kind, hub_name in HUB_NAMES.items():
        if name in (kind, hub_name):
            return Backbone(_defaults(kind, hub_name))
    path = Path(name)
    if path.is_file():
        entry = entry_name("kinetics", [digest(path)])
        folder = built_once(entry, "roadtell.road.whole_frame.import_kinetics", name)
        return Backbone(_defaults("i3d", weights_name(folder), _read_json(folder / CONFIG_FILE)), folder)
    if not path.is_dir() and (name.count("/") != 1 or path.suffix.lower() in (".pth", ".pt", ".pkl", ".safetensors")):
        raise UsageError(
            f"backbone {name!r} is not known; choose {', '.join(HUB_NAMES)}, a Kinetics I3D checkpoint or a folder"
        )
    from roadtell.runtime.download import model_folder

    folder = model_folder(name)
    config = _read_json(folder / CONFIG_FILE)
    if (found := _KINDS.get(str(config.get("model_type") or config.get("architecture")))) is None:
        raise RoadtellError(f"{name}: not a DINOv2, an X-CLIP, a timm ResNet-50 or a whole-frame model of roadtell's")
    return (
        Backbone(_defaults(found, weights_name(folder)), folder) if path.is_dir() else Backbone(_defaults(found, name))
    )


def _defaults(kind: Any, weights: str, arguments: dict[str, Any] | None = None) -> Preprocessing:
    if kind == "inflated":  # the last stage knows more of what things are, and less of where and how they move
        arguments = {"family": "whole_step", "stages": 3}
    colours = _FACEBOOK if arguments and arguments["family"] == "facebook" else _IMAGENET
    return Preprocessing(
        kind, weights, arguments or {}, *colours, *_SHAPES[kind], "float32" if kind in TRANSFORMERS else "int8"
    )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise RoadtellError(f"{path}: missing, or not a model's configuration") from error
