"""The whole-frame models as torch modules, by the name in their folder."""

from pathlib import Path

import torch
from torch import Tensor, nn

from roadtell.nn.colar import Colar
from roadtell.nn.oadtr import Hybrid, OadTR
from roadtell.nn.window import Probe, WindowModel
from roadtell.runtime.model_folder import read_config
from roadtell.runtime.onnx_files import Port, write_onnx
from roadtell.runtime.weights import load_network

HEADS: dict[str, type[WindowModel]] = {"oadtr": OadTR, "colar": Colar, "hybrid": Hybrid, "probe": Probe}


def load_head(folder: Path) -> WindowModel:
    return load_network(folder, HEADS[read_config(folder).architecture])


class _Scores(nn.Module):
    def __init__(self, head: WindowModel) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: Tensor, valid: Tensor) -> Tensor:
        return self.head(features, valid).sigmoid()


def write_head_onnx(head: WindowModel, path: Path, facts: dict[str, object]) -> None:
    features, valid = torch.zeros(2, head.window, head.features), torch.ones(2, head.window, dtype=torch.bool)
    write_onnx(_Scores(head), [Port("features", features, True), Port("valid", valid, True)], ["scores"], path, facts)
