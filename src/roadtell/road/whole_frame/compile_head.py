"""Turns a whole-frame model into OpenVINO networks for a stream. Runs once per model."""

import sys
from pathlib import Path

import openvino as ov
import torch
from torch import Tensor, nn

from roadtell.errors import RoadtellError
from roadtell.nn.window import WindowModel
from roadtell.road.whole_frame.heads import load_head
from roadtell.road.whole_frame.model import EMBED_FILE, GRAPH_FILE
from roadtell.runtime.building import save_network
from roadtell.runtime.model_folder import read_config
from roadtell.runtime.tracing import to_openvino


class _Embed(nn.Module):
    def __init__(self, head: WindowModel) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: Tensor) -> Tensor:
        steps = self.head.standardize(features)
        return torch.cat([self.head.embed(steps), steps], dim=-1)


class _Score(nn.Module):
    def __init__(self, head: WindowModel) -> None:
        super().__init__()
        self.head = head

    def forward(self, window: Tensor, valid: Tensor) -> Tensor:
        width = self.head.features
        return self.head.score(window[..., :-width], window[:, -1, -width:], valid).present.sigmoid()


def build(source: str, folder: Path) -> None:
    print("Preparing the road model. This happens once and takes a few seconds.", file=sys.stderr)
    config = read_config(Path(source))
    window, features = config.arguments["window"], config.arguments["features"]
    if config.architecture == "custom":
        try:
            network = ov.Core().read_model(Path(source) / GRAPH_FILE)
            network.reshape({"features": [1, window, features], "valid": [1, window]})
        except RuntimeError as error:
            raise RoadtellError(f"{Path(source) / GRAPH_FILE}: damaged, or not a graph that OpenVINO runs") from error
        save_network(network, folder)
        return
    head, step = load_head(Path(source)), torch.zeros(1, features)
    save_network(to_openvino(_Embed(head), [step]), folder, EMBED_FILE)
    embedded = _Embed(head)(step).detach().repeat(1, window, 1)
    save_network(to_openvino(_Score(head), [embedded, torch.ones(1, window, dtype=torch.bool)]), folder)
