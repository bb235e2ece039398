"""Batches and loss of the `agents` network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadtell.arrays import Bools
from roadtell.nn.agents import AgentLogits, Agents
from roadtell.road.behaviour.tokens import mirror_signs
from roadtell.training.examples import Example, stacked
from roadtell.training.fit import Validation

CHUNK_STEPS, CONTEXT_STEPS = 60, 12  # the first steps of a chunk lack their past, so they are only context
BATCH_CHUNKS = 12
FUTURE_WEIGHT, TARGET_WEIGHT = 0.5, 0.3
_WHOLE_STEPS = 600  # the most that is scored in one pass, since attention's cost grows with the square


class AgentsTask:
    def __init__(self, network: Agents, train: Sequence[Example], val: Sequence[Example]) -> None:
        self.network, self._train, self._val = network, train, val
        counts = sum((example.labels * example.judged).sum((0, 1), float) for example in train) + np.ones(
            network.labels
        )
        # A rare label's whole term counts for more, which leaves its scores calibrated.
        self._label_weights = torch.tensor((np.median(counts) / counts) ** 0.3).float().clamp(0.6, 3)

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        return {1.0: list(self.network.parameters())}

    def batches(self, rng: np.random.Generator, size: int) -> list[tuple[list[Example], Bools]]:
        """Chunks cut afresh each epoch, grouped by their number of vehicles so that little is padding."""
        chunks = []
        for example in self._train:
            steps, stride = example.tracks.shape[1], CHUNK_STEPS - CONTEXT_STEPS
            starts = [0, *range(int(rng.integers(stride // 2, stride + 1)), steps - CHUNK_STEPS * 2 // 3, stride)]
            for start in starts:
                chunk = example.part(start, start + CHUNK_STEPS, CONTEXT_STEPS if start else 0)
                if len(chunk.tracks) > 1 or (chunk.labels > 0.5).any() or rng.random() < 0.5:
                    chunks.append(chunk)
        order = np.argsort([len(chunk.tracks) + rng.random() for chunk in chunks])
        groups = [[chunks[i] for i in order[at : at + size]] for at in range(0, len(order), size)]
        return [(groups[i], rng.random(len(groups[i])) < 0.5) for i in rng.permutation(len(groups))]

    def load(self, batch: tuple[list[Example], Bools]) -> list[Tensor]:
        chunks, mirrored = batch
        tokens, *others = vars(stacked(chunks)).values()
        signs = np.where(mirrored[:, None, None, None], mirror_signs(tokens.shape[-1]), 1)
        return [torch.from_numpy(array) for array in (tokens * signs, *others)]

    def loss(self, *tensors: Tensor) -> Tensor:
        """OadTR's present and future terms, and one for naming the target."""
        tokens, tracks, labels, judged, targets = tensors
        logits: AgentLogits = self.network(tokens, tracks)
        labels, weights, horizon = (
            labels.float(),
            judged * self._label_weights.to(tokens.device),
            logits.future.shape[3],
        )
        loss = functional.binary_cross_entropy_with_logits(logits.present.float(), labels, weights, reduction="sum")

        def later(values: Tensor) -> Tensor:
            return functional.pad(values, (0, 0, 0, horizon))[:, :, 1:].unfold(2, horizon, 1).transpose(-1, -2)

        same_vehicle = later(tracks[..., None]) == tracks[..., None, None]
        loss += (FUTURE_WEIGHT / horizon) * functional.binary_cross_entropy_with_logits(
            logits.future.float(), later(labels), later(weights) * same_vehicle, reduction="sum"
        )
        named = targets >= 0
        loss += TARGET_WEIGHT * functional.cross_entropy(logits.targets[named], targets[named].long(), reduction="sum")
        # Not by the batch's own count, or a vehicle on an empty road would weigh more than one in a crowd.
        return loss / (BATCH_CHUNKS * CHUNK_STEPS)

    def validate(self, device: torch.device) -> Validation:
        truth = [one.truth for one in self._val]
        scores = [predict(self.network, one, device)[0].sigmoid().cpu().numpy()[one.tracks > 0] for one in self._val]
        return Validation(np.concatenate(truth), np.concatenate(scores))


@torch.no_grad()
def predict(network: Agents, example: Example, device: torch.device) -> tuple[Tensor, Tensor]:
    """The logits of the present labels and of the targets, for a whole example."""
    tokens, tracks = (torch.from_numpy(array)[None].to(device) for array in (example.tokens, example.tracks))
    present, targets, past = [], [], None
    for start in range(0, tracks.shape[2], _WHOLE_STEPS):
        stop, first = start + _WHOLE_STEPS, max(start + 1 - network.window, 0)
        logits = network(tokens[:, :, start:stop].float(), tracks[:, :, first:stop], past)
        past = logits.memory[..., 1 - network.window :, :]
        present.append(logits.present[0])
        targets.append(logits.targets[0])
    return torch.cat(present, dim=1), torch.cat(targets, dim=1)
