"""The cabin architectures as torch modules that take pictures."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from roadtell.nn.a2stnet import A2STNet
from roadtell.nn.a2stnet_flat import flat_logits
from roadtell.nn.i3d import I3D
from roadtell.runtime.model_folder import read_config
from roadtell.runtime.weights import load_network

NETWORKS: dict[str, Callable[..., nn.Module]] = {"a2stnet": A2STNet, "i3d": I3D}
RGB_MEAN = (114.7748, 107.7354, 99.4750)  # what the public Kinetics checkpoints subtract; they divide by nothing


def load_cabin_network(folder: Path) -> nn.Module:
    return load_network(folder, NETWORKS[read_config(folder).architecture])


def normalized(pictures: Tensor) -> Tensor:
    """From BGR or grey bytes as (..., height, width, channels) to what the networks take, channels first."""
    planes = pictures.movedim(-1, -3)
    if planes.shape[-3] == 1:
        return planes.float() - sum(RGB_MEAN) / 3
    return planes.flip(-3).float() - torch.tensor(RGB_MEAN, device=pictures.device)[:, None, None]


def logits(network: nn.Module, windows: Tensor, flat: bool = True) -> Tensor:
    """For (batch, frames, height, width, channels) of bytes. `flat` allows the form that torch runs faster on a CPU."""
    clips = normalized(windows).transpose(1, 2)
    if not isinstance(network, A2STNet):
        return network(clips.expand(-1, 3, -1, -1, -1))
    return flat_logits(network, clips) if flat and clips.device.type == "cpu" else network(clips)


class Scores(nn.Module):
    """The network as it is defined, from windows to probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return logits(self.network, windows, flat=False).softmax(1)
