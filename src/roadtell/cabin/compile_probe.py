"""Turns a probe into an OpenVINO network. Runs once per model."""

from pathlib import Path

import torch
from torch import nn

from roadtell.nn.patch_probe import PatchProbe
from roadtell.runtime.building import save_network
from roadtell.runtime.tracing import to_openvino
from roadtell.runtime.weights import load_network


def build(source: str, folder: Path) -> None:
    probe = load_network(Path(source), PatchProbe)
    patches = torch.zeros(1, len(probe.places), len(probe.feature_mean))
    save_network(to_openvino(nn.Sequential(probe, nn.Softmax(1)), [patches]), folder)
