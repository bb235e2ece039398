"""Other people's weights, loaded strictly into `I3D`."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from roadtell.errors import RoadtellError
from roadtell.nn.i3d import I3D
from roadtell.road.whole_frame.preprocessing import COLOUR_PICTURES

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
    weights = {key.removeprefix("module."): value for key, value in _read_tensors(path).items()}
    family = "mmaction" if "backbone.conv1.conv.weight" in weights else "facebook"
    if family == "mmaction":
        for pattern, name in _MMACTION_NAMES:
            weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    arguments: dict[str, Any] = {"family": family, "non_local": any(".non_local." in key for key in weights)}
    return load_strictly(I3D(**arguments), weights, path), arguments


def inflate_resnet(path: Path, arguments: dict[str, Any]) -> I3D:
    """An image ResNet-50 as an I3D that gives the same features for a still picture.

    The usual inflation averages over time, which blurs motion away. Here the stem takes red, green and blue from three
    moments, so whatever moves gets coloured edges that say which way and how fast.
    """
    network, weights = I3D(**arguments), _read_tensors(path)
    shapes = {key: kernel.shape for key, kernel in network.state_dict().items()}
    weights = {key: value for key, value in weights.items() if network.layer4 or not key.startswith("layer4.")}
    for key, flat in weights.items():
        if len(shape := shapes.get(key, ())) == 5 and flat.shape == (*shape[:2], *shape[3:]):
            weights[key] = flat.new_zeros(shape)
            if key == "conv1.weight":
                weights[key][:, [0, 1, 2], list(COLOUR_PICTURES)] = flat
            else:  # the other taps meet only padding
                weights[key][:, :, shape[2] // 2] = flat
    return load_strictly(network, weights, path)


def read_i3d(path: Path, arguments: dict[str, Any]) -> I3D:
    return load_strictly(I3D(**arguments), _read_tensors(path), path)


def load_strictly(network: I3D, weights: Mapping[str, Tensor], path: Path) -> I3D:
    """Every weight must be there, with its shape, and nothing else but a head and batch counters."""
    wanted, given = (
        {key: value for key, value in table.items() if not re.match(r"fc\.|cls_head\.|.*num_batches_tracked", key)}
        for table in (network.state_dict(), weights)
    )
    faults = [f"it lacks {key}" for key in wanted if key not in given]
    faults += [f"{key} is not part of one" for key in given if key not in wanted]
    for key in (key for key in wanted if key in given):
        if given[key].shape != wanted[key].shape:
            faults.append(f"{key} is {list(given[key].shape)} and not {list(wanted[key].shape)}")
        elif not given[key].isfinite().all():
            faults.append(f"{key} is not finite")
    if faults:
        others = f", and {len(faults) - 1} more faults" if len(faults) > 1 else ""
        raise RoadtellError(f"{path}: not a whole ResNet-50 of a kind that roadtell knows: {faults[0]}{others}")
    network.load_state_dict(network.state_dict() | given)
    return network.eval()


def _read_tensors(path: Path) -> dict[str, Tensor]:
    if path.suffix.lower() == ".pkl":
        raise RoadtellError(f"{path}: a Caffe2 pickle could run code; give its conversion, i3d_r50_kinetics.pth")
    try:
        stored = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror or 'cannot be read'}") from error
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise RoadtellError(f"{path}: damaged, or not a checkpoint of plain tensors") from error
    if isinstance(stored, dict):
        stored = stored.get("state_dict", stored)
    if not isinstance(stored, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in stored.items()):
        raise RoadtellError(f"{path}: not a table of named weights")
    return dict(stored)
