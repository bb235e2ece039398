"""Finds road users in one picture with a compiled detector."""

from pathlib import Path

import cv2

from roadtell.arrays import Image
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import road_users
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.network import Network

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_RECIPE = "1"  # raise when compile.py changes what it builds


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, image: Image) -> Boxes:
        height, width = image.shape[:2]
        _, input_height, input_width, _ = self._network.input_shapes[0]
        scores, boxes = self._network(cv2.resize(image, (input_width, input_height))[None])
        return road_users(scores[0], boxes[0] * [width, height, width, height], width, height)


def load_detector(name: str = DEFAULT_DETECTOR) -> Detector:
    """A Transformers object detector by hub name or folder, downloaded and compiled on first use."""
    files = sorted(Path(name).resolve().glob("*")) if Path(name).is_dir() else []
    stamps = [f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]
    folder = built_once(entry_name(name, [_RECIPE, *stamps]), "roadtell.road.detection.compile", name)
    return Detector(Network(folder))
