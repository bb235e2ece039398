"""Turns an object detector into an OpenVINO network in INT8. Runs once per detector."""

import math
import sys
from pathlib import Path

import openvino as ov

from roadtell.road.detection.calibration import calibration_pictures
from roadtell.road.detection.detector import DEFAULT_DETECTOR
from roadtell.runtime.building import quantized, save_network
from roadtell.runtime.download import Published, weights_file
from roadtell.runtime.graphs import filled

DETR, GRAPH = Published(DEFAULT_DETECTOR, "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"), "detr"
_PICTURES = 12  # more set the ranges no better
_FEED_FORWARD_WIDTH = 2048  # DETR's are known to bear INT8


def float_network(name: str) -> ov.Model:
    if DETR.is_at(name):
        return filled(GRAPH, weights_file(name))
    from roadtell.road.detection.network import RoadUserNetwork
    from roadtell.runtime.tracing import to_openvino

    return to_openvino(module := RoadUserNetwork(name), module.example())


def in_int8(network: ov.Model, feed_forward_too: bool) -> ov.Model:
    _, height, width, _ = network.input().shape
    pictures = [picture[None] for picture in calibration_pictures(width, height, _PICTURES)]
    return quantized(network, pictures, products_from=_FEED_FORWARD_WIDTH if feed_forward_too else math.inf)


def build(name: str, folder: Path) -> None:
    print(f"Preparing the detector {name}. This happens once.", file=sys.stderr)
    save_network(in_int8(float_network(name), DETR.is_at(name)), folder)
