"""The training loop of the `agents` network."""

import copy
import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from roadtell.nn.agents import AgentLogits, Agents
from roadtell.road.behaviour.tokens import mirror_signs
from roadtell.training.examples import Example, stacked
from roadtell.training.metrics import average_precisions

logger = logging.getLogger(__name__)

CHUNK_STEPS, CONTEXT_STEPS = 60, 12  # the first steps of a chunk lack their past, so they are only context
BATCH_CHUNKS = 12
LEARNING_RATE = 4e-3
FUTURE_WEIGHT, TARGET_WEIGHT = 0.5, 0.3


def _batches(examples: Sequence[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Chunks cut afresh each epoch, grouped by their number of vehicles so that little is padding."""
    chunks = []
    for example in examples:
        steps, stride = example.tracks.shape[1], CHUNK_STEPS - CONTEXT_STEPS
        starts = [0, *range(int(rng.integers(stride // 2, stride + 1)), steps - CHUNK_STEPS * 2 // 3, stride)]
        for start in starts:
            chunk = example.part(start, start + CHUNK_STEPS, CONTEXT_STEPS if start else 0)
            if len(chunk.tracks) > 1 or chunk.labels.any() or rng.random() < 0.5:
                chunks.append(chunk)
    order = np.argsort([len(chunk.tracks) + rng.random() for chunk in chunks])
    groups = [[chunks[i] for i in order[at : at + BATCH_CHUNKS]] for at in range(0, len(order), BATCH_CHUNKS)]
    return [groups[i] for i in rng.permutation(len(groups))]


def _loss(logits: AgentLogits, batch: Example, label_weights: Tensor) -> Tensor:
    """OadTR's present and future terms, and one for naming the target."""
    labels, weights = torch.from_numpy(batch.labels).float(), torch.from_numpy(batch.judged) * label_weights
    tracks, targets = torch.from_numpy(batch.tracks), torch.from_numpy(batch.targets).long()
    loss = functional.binary_cross_entropy_with_logits(logits.present, labels, weights, reduction="sum")
    horizon = logits.future.shape[3]

    def later(values: Tensor) -> Tensor:
        return functional.pad(values, (0, 0, 0, horizon))[:, :, 1:].unfold(2, horizon, 1).transpose(-1, -2)

    same_vehicle = later(tracks[..., None]) == tracks[..., None, None]
    loss += (FUTURE_WEIGHT / horizon) * functional.binary_cross_entropy_with_logits(
        logits.future, later(labels), later(weights) * same_vehicle, reduction="sum"
    )
    named = targets >= 0
    loss += TARGET_WEIGHT * functional.cross_entropy(logits.targets[named], targets[named], reduction="sum")
    # Not by the batch's own count, or a vehicle on an empty road would weigh more than one in a crowd.
    return loss / (BATCH_CHUNKS * CHUNK_STEPS)


def _run(network: Agents, batch: Example, signs: Tensor | float = 1.0) -> AgentLogits:
    return network(torch.from_numpy(batch.tokens).float() * signs, torch.from_numpy(batch.tracks))


def validation_ap(network: Agents, examples: Sequence[Example]) -> list[float]:
    with torch.no_grad():
        parts = [example.part(0, example.tracks.shape[1], 0) for example in examples]
        scores = [_run(network, stacked([part])).present[0].flatten(0, 1).numpy() for part in parts]
    truth = [np.where(part.judged, part.labels, np.nan).reshape(-1, network.labels) for part in parts]
    return average_precisions(np.concatenate(truth), np.concatenate(scores))


def fit(network: Agents, train: Sequence[Example], val: Sequence[Example], epochs: int, seed: int) -> float:
    """Leaves the network at its best epoch, and returns that epoch's mean AP on `val`."""
    rng = np.random.default_rng(seed)
    counts = sum((example.labels & example.judged).sum((0, 1)) for example in train) + np.ones(network.labels)
    # A rare label's whole term counts for more, which leaves its scores calibrated.
    label_weights = torch.tensor((np.median(counts) / counts) ** 0.3).float().clamp(0.6, 3)
    mirror = torch.from_numpy(mirror_signs(train[0].tokens.shape[-1]))
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.03, fused=True)
    best_ap, best_weights = -1.0, copy.deepcopy(network.state_dict())
    for epoch in range(epochs):
        batches = _batches(train, rng)
        for index, chunks in enumerate(tqdm(batches, f"epoch {epoch + 1}/{epochs}", leave=False, disable=None)):
            progress = (epoch + (index + 1) / len(batches)) / epochs
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(progress / 0.02, 1.01 - progress)
            flipped = torch.from_numpy(rng.random((len(chunks), 1, 1, 1)) < 0.5)
            batch = stacked(chunks)
            optimizer.zero_grad()
            _loss(_run(network, batch, torch.where(flipped, mirror, 1.0)), batch, label_weights).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        precisions = validation_ap(network, val)
        mean_ap = float(np.nanmean([*precisions, *([0] if np.isnan(precisions).all() else [])]))
        logger.info("epoch %d: validation mean AP %.3f %s", epoch + 1, mean_ap, np.round(precisions, 2).tolist())
        if mean_ap > best_ap:
            best_ap, best_weights = mean_ap, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return best_ap
