"""Turns SigLIP's image tower into an OpenVINO network with INT8 weights. Runs once."""

import sys
from pathlib import Path
from typing import Literal

import openvino as ov

from roadtell.cabin.encoder import HUB_NAME
from roadtell.runtime.building import save_network, with_int8_weights
from roadtell.runtime.download import Published, weights_file
from roadtell.runtime.graphs import filled

SIGLIP = Published(HUB_NAME, "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8")


def float_tower(source: str, kind: Literal["vision", "text"]) -> ov.Model:
    if SIGLIP.is_at(source):
        return filled(f"siglip_{kind}", weights_file(source, f"{kind}_model."))
    from roadtell.cabin.towers import ImageTower, TextTower
    from roadtell.runtime.tracing import to_openvino

    tower = ImageTower(source) if kind == "vision" else TextTower(source)
    return to_openvino(tower, tower.example())


def build(source: str, folder: Path) -> None:
    print(f"Preparing the cabin model {source}. This happens once.", file=sys.stderr)
    save_network(with_int8_weights(float_tower(source, "vision")), folder)
