"""Turns an object detector into an OpenVINO network with INT8 convolutions. Runs once per detector."""

import sys
from pathlib import Path

import openvino as ov

from roadtell.road.detection.calibration import calibration_pictures
from roadtell.road.detection.detector import DEFAULT_DETECTOR
from roadtell.runtime.building import quantized, save_network
from roadtell.runtime.download import Published, weights_file
from roadtell.runtime.graphs import filled

DETR, GRAPH = Published(DEFAULT_DETECTOR, "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"), "detr"


def float_network(name: str) -> ov.Model:
    if DETR.is_at(name):
        return filled(GRAPH, weights_file(name))
    from roadtell.road.detection.network import RoadUserNetwork
    from roadtell.runtime.tracing import to_openvino

    return to_openvino(module := RoadUserNetwork(name), module.example())


def build(name: str, folder: Path) -> None:
    print(f"Preparing the detector {name}. This happens once.", file=sys.stderr)
    network = float_network(name)
    _, height, width, _ = network.input().shape
    save_network(quantized(network, [picture[None] for picture in calibration_pictures(width, height)]), folder)
