"""The public 3D-ShuffleNet V1 checkpoints (Köpüklü et al., 2019) as a start for A²STNet."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from roadtell.errors import RoadtellError
from roadtell.nn.a2stnet import STEM_WIDTH, A2STNet
from roadtell.runtime.checkpoints import load_strictly

_KIND = "3D-ShuffleNet V1 with three groups"


def width_of(weights: Mapping[str, Tensor], path: Path) -> float:
    stem = weights.get("conv1.0.weight")
    if stem is None or stem.ndim != 5 or not 0 < (width := len(stem) / STEM_WIDTH) <= 4 or width % 0.25:
        raise RoadtellError(f"{path}: not a {_KIND}: its first convolution is missing or of another size")
    return width


def start_from(network: A2STNet, weights: Mapping[str, Tensor], path: Path, same_labels: bool = False) -> None:
    """Attention that the checkpoint lacks starts out changing nothing."""
    new_attention = not any(".attention." in key for key in weights)
    spared = [r"classifier\."] * (not same_labels) + [r".*\.attention\."] * new_attention
    load_strictly(network, weights, path, _KIND, spared)
    with torch.no_grad():
        for unit in network.units():
            if new_attention and unit.attention:
                # A zero kernel weighs every channel by a half.
                unit.attention.conv.weight.zero_()
                unit.bn3.weight.mul_(2)
                unit.bn3.bias.mul_(2)
