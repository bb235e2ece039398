"""Finds road users in one picture with a compiled detector."""

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import people, road_users
from roadtell.road.detection.framing import Framing
from roadtell.runtime.cache import built_once, entry_name, source_stamps
from roadtell.runtime.device import Device
from roadtell.runtime.network import AnyNetwork, Network

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_RECIPE = "7"  # raise when compile.py or the shipped graph changes what it builds


class Detector:
    def __init__(self, network: AnyNetwork) -> None:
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

    def people(self, image: Image) -> Floats:
        return people(*self.guesses(image))

    def guesses(self, image: Image) -> tuple[Floats, Floats]:
        """Every query's class probabilities and box, in a picture that is kept whole and in shape."""
        _, input_height, input_width, _ = self._network.input_shapes[0]
        scale = min(input_width / image.shape[1], input_height / image.shape[0])
        width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
        padded = np.zeros((1, input_height, input_width, 3), np.uint8)
        padded[0, :height, :width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        scores, boxes = self._network(padded)
        xyxy = boxes[0] * np.tile([input_width, input_height], 2) / scale
        return scores[0], xyxy.clip(0, np.tile(image.shape[1::-1], 2))


def load_detector(name: str = DEFAULT_DETECTOR, device: Device = "cpu") -> Detector:
    """A Transformers object detector by hub name or folder, downloaded and compiled on first use."""
    if device == "cuda":
        from roadtell.road.detection.network import on_gpu

        return Detector(on_gpu(name))
    folder = built_once(entry_name(name, [_RECIPE, *source_stamps(name)]), "roadtell.road.detection.compile", name)
    return Detector(Network(folder))
