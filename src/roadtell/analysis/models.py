"""Any model by name or folder."""

from pathlib import Path

from roadtell.arguments import StrPath
from roadtell.cabin.loading import AnyCabinModel, load_cabin_model, siglip_source
from roadtell.road.behaviour import models as road_models
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, read_config


def is_cabin_model(name: StrPath | None) -> bool:
    if name is None or name in ("agents", "rules"):
        return False
    if siglip_source(name):
        return True
    return Path(name).is_dir() and read_config(Path(name)).architecture in CABIN_ARCHITECTURES


def load_model(name: StrPath | None = None) -> road_models.RoadModel | AnyCabinModel:
    """`agents`, which is the default, `rules`, `siglip`, or the folder of a model for either camera."""
    return load_cabin_model(name) if is_cabin_model(name) else road_models.load_model(name)
