"""Any model by name or folder."""

from pathlib import Path

from roadtell.arguments import StrPath
from roadtell.cabin.model import CabinModel
from roadtell.road.behaviour import models as road_models
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, read_config


def is_cabin_model(name: StrPath | None) -> bool:
    is_folder = name is not None and name not in ("agents", "rules") and Path(name).is_dir()
    return is_folder and read_config(Path(str(name))).architecture in CABIN_ARCHITECTURES


def load_model(name: StrPath | None = None) -> road_models.RoadModel | CabinModel:
    """`agents`, which is the default, `rules`, or the folder of a model for either camera."""
    return CabinModel(name) if name is not None and is_cabin_model(name) else road_models.load_model(name)
