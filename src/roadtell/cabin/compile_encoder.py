"""Turns SigLIP's image tower into an OpenVINO network with INT8 weights. Runs once."""

import sys
from pathlib import Path
from typing import Literal

import openvino as ov

from roadtell.cabin.encoder import HUB_NAME
from roadtell.runtime.building import save_network
from roadtell.runtime.download import Published
from roadtell.runtime.graphs import filled, read_graph

SIGLIP = Published(
    HUB_NAME,
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)


def tower(source: str, kind: Literal["vision", "text"]) -> ov.Model:
    """The text tower runs seldom, and stays in float."""
    if SIGLIP.is_at(source):
        return filled(read_graph(f"siglip_{kind}"), SIGLIP.weights_file(source, f"{kind}_model."))
    from roadtell.cabin.towers import ImageTower, TextTower
    from roadtell.runtime.rounding import with_int8_weights
    from roadtell.runtime.tracing import to_openvino

    module = ImageTower(source) if kind == "vision" else TextTower(source)
    network = to_openvino(module, module.example())
    return with_int8_weights(network) if kind == "vision" else network


def build(source: str, folder: Path) -> None:
    print(f"Preparing the cabin model {source}. This happens once.", file=sys.stderr)
    save_network(tower(source, "vision"), folder)
