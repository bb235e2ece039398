"""`agents` as the two torch modules that are compiled: one step of a stream, and a replay of all that it recalls."""

import torch

from roadtell.nn.agents import Agents
from roadtell.road.behaviour.tokens import SLOTS


class OneStep(torch.nn.Module):
    def __init__(self, network: Agents) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: torch.Tensor, tracks: torch.Tensor, past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits = self.network(tokens[None, :, None], tracks[None], past[:, None])
        memory = torch.cat([past[:, :, 1:], logits.memory[:, 0]], dim=2)
        return logits.present[0, :, 0].sigmoid(), logits.targets[0, :, 0], memory

    def example(self) -> list[torch.Tensor]:
        network = self.network
        return [
            torch.zeros(SLOTS, network.features),
            torch.ones(SLOTS, network.window, dtype=torch.int64),
            torch.zeros(len(network.blocks), SLOTS, network.window - 1, 2 * network.width),
        ]


class Replay(OneStep):
    def forward(self, tokens: torch.Tensor, tracks: torch.Tensor) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        return (self.network(tokens[None], tracks[None]).present[0, :, -1].sigmoid(),)

    def example(self) -> list[torch.Tensor]:
        steps = len(self.network.blocks) * (self.network.window - 1) + 1
        return [torch.zeros(SLOTS, steps, self.network.features), torch.ones(SLOTS, steps, dtype=torch.int64)]


FORMS = {"agents_step": OneStep, "agents_replay": Replay}
