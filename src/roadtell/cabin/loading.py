"""Any cabin model, by name or folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from roadtell.arguments import StrPath, refuse_options
from roadtell.cabin.described import NAME, DescribedModel
from roadtell.cabin.encoder import HUB_NAME
from roadtell.cabin.model import CabinModel
from roadtell.cabin.probe import ProbeModel
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import CABIN_PROBE, CONFIG_FILE, read_config

PictureModel = DescribedModel | ProbeModel  # these score one crop at a time
AnyCabinModel = PictureModel | CabinModel


def load_cabin_model(
    name: StrPath | None = None, activities: Sequence[StrPath] = (), device: Device = "cpu"
) -> AnyCabinModel:
    """`siglip`, which is the default, a folder with SigLIP's own files, or a trained model's folder."""
    if source := siglip_source(NAME if name is None else name):
        return DescribedModel(source, activities, device)
    assert name is not None
    refuse_options("a trained model, which has its own labels", activity=bool(activities))
    is_probe = Path(name).is_dir() and read_config(Path(name)).architecture == CABIN_PROBE
    return ProbeModel(name, device) if is_probe else CabinModel(name, device)


def siglip_source(name: StrPath) -> str | None:
    """Where to load SigLIP from, if that is what is named."""
    if name in (NAME, HUB_NAME):
        return HUB_NAME
    try:
        is_siglip = json.loads((Path(name) / CONFIG_FILE).read_bytes())["model_type"] == "siglip"
    except OSError, ValueError, LookupError, TypeError, RecursionError:
        return None  # reading it as a trained model says what is wrong
    return str(Path(name).resolve()) if is_siglip else None
