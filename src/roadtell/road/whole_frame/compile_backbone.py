"""Turns a backbone into an OpenVINO network for one step. Runs once for each preprocessing."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.road.detection.calibration import calibration_pictures
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.preprocessing import PICTURES_A_STEP, Preprocessing
from roadtell.runtime.building import save_network
from roadtell.runtime.gpu import GpuNetwork, gpu_network
from roadtell.runtime.network import Network
from roadtell.runtime.rounding import quantized
from roadtell.runtime.tracing import to_openvino

_SNIPPETS = 17
_SPARED_DEPTH = 4  # the stem and the first block; rounding these few weights makes most of the error
_MAX_ERROR = 0.4
_MAX_PAN_PX = 3  # a picture


def _calibration_snippets(width: int, height: int) -> Iterator[Image]:
    """Generated pictures that pan, since a video backbone must also see motion."""
    for number, picture in enumerate(calibration_pictures(width + _MAX_PAN_PX * PICTURES_A_STEP, height, _SNIPPETS)):
        pan_px = number % (_MAX_PAN_PX + 1)
        yield np.stack([picture[:, pan_px * at : pan_px * at + width] for at in range(PICTURES_A_STEP)])[None]


def on_gpu(preprocessing: Preprocessing, own_weights: Path | None) -> GpuNetwork:
    shape = 1, PICTURES_A_STEP, *preprocessing.size[::-1], 3
    return gpu_network(json.dumps(preprocessing.record), lambda: (Encoder(preprocessing, own_weights), shape))


def build(source: str, folder: Path) -> None:
    record, own_weights = json.loads(source)
    preprocessing = Preprocessing(**record)
    print(f"Preparing the {preprocessing.backbone} backbone. This happens once and takes a minute.", file=sys.stderr)
    encoder = Encoder(preprocessing, own_weights and Path(own_weights)).for_inference()
    snippets = list(_calibration_snippets(*preprocessing.size))
    network = to_openvino(encoder, [torch.from_numpy(snippets[0])])
    if preprocessing.precision == "int8":
        network = quantized(network, snippets[1:], _SPARED_DEPTH)
    save_network(network, folder)
    with torch.no_grad():
        expected = encoder(torch.from_numpy(snippets[0])).numpy()
    # Weights differ greatly in how well they bear rounding, and a user's have never been tried.
    if not np.linalg.norm(Network(folder)(snippets[0])[0] - expected) <= _MAX_ERROR * np.linalg.norm(expected):
        raise RoadtellError(f"this backbone's features are lost in {preprocessing.precision}; try --precision float32")
