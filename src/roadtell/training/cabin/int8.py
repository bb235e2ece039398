"""Decides whether a trained A²STNet runs in INT8, by trying it."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from roadtell.arrays import Floats, Image, Ints
from roadtell.cabin.networks import normalized
from roadtell.nn.a2stnet import A2STNet
from roadtell.nn.a2stnet_folded import FoldedA2STNet
from roadtell.training.cabin.figures import mean_class_accuracy
from roadtell.training.cabin.footage import Footage
from roadtell.training.cost import multiply_adds

logger = logging.getLogger(__name__)

MIN_MULTIPLY_ADDS = 5e8  # a smaller network takes milliseconds as it is
MAX_LOSS = 0.01
_FLOAT32 = {"int8_limits": None}
_CALIBRATION_WINDOWS, _TRIAL_WINDOWS = 48, 400


def calibrate(network: A2STNet, train: Sequence[Footage]) -> tuple[list[float], list[float]]:
    """The limits and the drifts for `round_to_int8`."""
    exact, rounded = FoldedA2STNet(network.eval()), FoldedA2STNet(network)
    rounded.round_to_int8(limits := exact.limits(map(_clip, _spread(train, _CALIBRATION_WINDOWS)[1])))
    with torch.no_grad():
        earlies = (exact.early(_clip(window)) for window in _spread(train, _CALIBRATION_WINDOWS // 2)[1])
        drifts = torch.stack([rounded.late(*early) - exact.late(*early) for early in earlies]).mean(0)
    return limits, [round(drift, 4) for drift in drifts.tolist()]


def choose_int8(
    network: torch.nn.Module,
    labels: Sequence[str],
    train: Sequence[Footage],
    val: Sequence[Footage],
    float_scores: Floats,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What to add to its preprocessing, and what the trial showed. `float_scores` are for all of `val`'s windows."""
    if not isinstance(network, A2STNet):
        return _FLOAT32, {}
    if multiply_adds(network, [torch.zeros(1, *network.input_shape)]) < MIN_MULTIPLY_ADDS:
        return _FLOAT32, {}
    (limits, drifts), folded = calibrate(network, train), FoldedA2STNet(network)
    folded.round_to_int8(limits, drifts)
    rows, windows = _spread(val, _TRIAL_WINDOWS)
    with torch.no_grad():
        scores = np.stack([folded(_clip(window)).softmax(0).numpy() for window in windows])
    truth = np.repeat([labels.index(one.clip.label) for one in val], [one.windows for one in val])[rows]
    before, after = (mean_class_accuracy(truth, one.argmax(1)) for one in (float_scores[rows], scores))
    # Few windows can hide a loss of accuracy, but not a change in the scores.
    change = float(np.abs(scores - float_scores[rows]).sum(1).mean() / 2)
    trial = {"int8_accuracy_lost": round(before - after, 4), "int8_score_change": round(change, 4)}
    if before - after > MAX_LOSS or not change <= 5 * MAX_LOSS:
        logger.info("This model will run in float32, since INT8 changes its results on validation")
        return _FLOAT32, trial
    return {"int8_limits": limits, "int8_drifts": drifts}, trial


def _spread(footage: Sequence[Footage], count: int) -> tuple[Ints, Iterator[Image]]:
    """Some of the windows, and their places among all."""
    places = [(one, number) for one in footage for number in range(one.windows)]
    rows = np.sort(np.random.default_rng(0).permutation(len(places))[:count])
    return rows, (places[row][0].window(places[row][1]) for row in rows)


def _clip(window: Image) -> torch.Tensor:
    return normalized(torch.from_numpy(window))
