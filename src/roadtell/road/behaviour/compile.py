"""Turns an `agents` folder into an OpenVINO network that takes one step. Runs once per model."""

import sys
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from roadtell.errors import RoadtellError
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.tokens import SLOTS
from roadtell.runtime.building import builder_main, save_network, to_openvino
from roadtell.runtime.model_folder import WEIGHTS_FILE, read_config


def load_agents(folder: Path) -> Agents:
    arguments = read_config(folder).arguments
    try:
        with torch.device("meta"):  # so that a wrong size in the configuration allocates nothing
            network = Agents(**arguments)
        network.load_state_dict(load_file(folder / WEIGHTS_FILE), assign=True)
    except (TypeError, RuntimeError, SafetensorError) as error:
        raise RoadtellError(f"{folder / WEIGHTS_FILE}: damaged, or not the network in its configuration") from error
    return network.eval()


class _OneStep(torch.nn.Module):
    def __init__(self, network: Agents) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: torch.Tensor, tracks: torch.Tensor, past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits = self.network(tokens[None, :, None], tracks[None], past[:, None])
        memory = torch.cat([past[:, :, 1:], logits.memory[:, 0]], dim=2)
        return logits.present[0, :, 0].sigmoid(), logits.targets[0, :, 0], memory


def build(source: str, folder: Path) -> None:
    print("Preparing the road model. This happens once and takes a few seconds.", file=sys.stderr)
    network = load_agents(Path(source))
    tokens = torch.zeros(SLOTS, read_config(Path(source)).arguments["features"])
    tracks = torch.ones(SLOTS, network.window, dtype=torch.int64)
    blocks, _, _, _, width = network(tokens[None, :, None], tracks[None, :, :1]).memory.shape
    past = torch.zeros(blocks, SLOTS, network.window - 1, width)
    save_network(to_openvino(_OneStep(network), [tokens, tracks, past]), folder)


if __name__ == "__main__":
    builder_main(build)
