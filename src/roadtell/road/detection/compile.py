"""Turns an object detector into an OpenVINO network with INT8 convolutions. Runs once per detector."""

import sys
from pathlib import Path

from roadtell.road.detection.detector import DEFAULT_DETECTOR
from roadtell.runtime.building import save_network
from roadtell.runtime.download import Published
from roadtell.runtime.graphs import filled, read_graph

DETR = Published(
    DEFAULT_DETECTOR,
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
GRAPH = "detr"


def build(name: str, folder: Path) -> None:
    print(f"Preparing the detector {name}. This happens once.", file=sys.stderr)
    if DETR.is_at(name):
        save_network(filled(read_graph(GRAPH), DETR.weights_file(name)), folder)
        return
    from roadtell.road.detection.network import RoadUserNetwork, in_int8
    from roadtell.runtime.tracing import to_openvino

    module = RoadUserNetwork(name)
    save_network(in_int8(to_openvino(module, module.example())), folder)
