"""Finds road users in one picture with a compiled detector."""

from pathlib import Path

from roadtell.arrays import Image
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import road_users
from roadtell.road.detection.framing import Framing
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.network import Network

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_RECIPE = "2"  # raise when compile.py changes what it builds


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, image: Image, horizon_y_px: float | None = None) -> Boxes:
        height, width = image.shape[:2]
        _, input_height, input_width, _ = self._network.input_shapes[0]
        horizon_y_px = height / 2 if horizon_y_px is None else horizon_y_px
        framing = Framing.around(horizon_y_px, width, height, input_width, input_height)
        scores, boxes = self._network(framing.apply(image)[None])
        xyxy = boxes[0] * width
        xyxy[:, 1::2] = framing.picture_y(boxes[0, :, 1::2])
        return road_users(scores[0], xyxy, width, height)


def load_detector(name: str = DEFAULT_DETECTOR) -> Detector:
    """A Transformers object detector by hub name or folder, downloaded and compiled on first use."""
    files = sorted(Path(name).resolve().glob("*")) if Path(name).is_dir() else []
    stamps = [f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]
    folder = built_once(entry_name(name, [_RECIPE, *stamps]), "roadtell.road.detection.compile", name)
    return Detector(Network(folder))
