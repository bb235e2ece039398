"""Other people's weights, loaded strictly into `I3D`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from roadtell.errors import RoadtellError
from roadtell.nn.i3d import I3D
from roadtell.road.whole_frame.preprocessing import COLOUR_PICTURES
from roadtell.runtime.checkpoints import load_strictly, read_tensors

_MMACTION_NAMES = (
    (r"^backbone\.", ""),
    (r"non_local_block\.(theta|phi|g)\.(?:0\.)?conv\.", r"non_local.\1."),
    (r"non_local_block\.conv_out\.conv\.", "non_local.out."),
    (r"non_local_block\.conv_out\.bn\.", "non_local.bn."),
    (r"conv(\d)\.conv\.", r"conv\1."),
    (r"conv(\d)\.bn\.", r"bn\1."),
    (r"downsample\.conv\.", "downsample.0."),
    (r"downsample\.bn\.", "downsample.1."),
)


def read_kinetics(path: Path) -> tuple[I3D, dict[str, Any]]:
    """A Facebook or MMAction2 checkpoint without its head, and the arguments that `I3D` needs for it."""
    if path.suffix.lower() == ".pkl":
        raise RoadtellError(f"{path}: a Caffe2 pickle could run code; give its conversion, i3d_r50_kinetics.pth")
    weights = read_tensors(path)
    family = "mmaction" if "backbone.conv1.conv.weight" in weights else "facebook"
    if family == "mmaction":
        for pattern, name in _MMACTION_NAMES:
            weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    arguments: dict[str, Any] = {"family": family, "non_local": any(".non_local." in key for key in weights)}
    return _load(I3D(**arguments), weights, path), arguments


def inflate_resnet(path: Path, arguments: dict[str, Any]) -> I3D:
    """An image ResNet-50 as an I3D that gives the same features for a still picture.

    The usual inflation averages over time, which blurs motion away. Here the stem takes red, green and blue from three
    moments, so whatever moves gets coloured edges that say which way and how fast.
    """
    network, weights = I3D(**arguments), read_tensors(path)
    shapes = {key: kernel.shape for key, kernel in network.state_dict().items()}
    weights = {key: value for key, value in weights.items() if network.layer4 or not key.startswith("layer4.")}
    for key, flat in weights.items():
        if len(shape := shapes.get(key, ())) == 5 and flat.shape == (*shape[:2], *shape[3:]):
            weights[key] = flat.new_zeros(shape)
            if key == "conv1.weight":
                weights[key][:, [0, 1, 2], list(COLOUR_PICTURES)] = flat
            else:  # the other taps meet only padding
                weights[key][:, :, shape[2] // 2] = flat
    return _load(network, weights, path)


def read_i3d(path: Path, arguments: dict[str, Any]) -> I3D:
    return _load(I3D(**arguments), read_tensors(path), path)


def _load(network: I3D, weights: Mapping[str, Tensor], path: Path) -> I3D:
    return load_strictly(network, weights, path, "ResNet-50", [r"fc\.", r"cls_head\."])
