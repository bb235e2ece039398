"""The recent past of each vehicle in view, as arrays."""

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.road.behaviour.settings import STEP_S

_FORGET_STEPS = 8


def steps(seconds: float) -> int:
    return round(seconds / STEP_S)


class History:
    """Some values for each vehicle and step. NaN where the vehicle was not seen."""

    def __init__(self, seconds: float) -> None:
        self._length = steps(seconds) + 1
        self._pasts: dict[int, tuple[int, Floats]] = {}
        self._step = 0

    def add(self, ids: Ints, *values: Floats) -> Floats:
        """Record a step. Returns (values, vehicles, steps), oldest step first."""
        self._step += 1
        past = np.full((len(values), len(ids), self._length), np.nan)
        past[:, :, -1] = values
        for row, track in enumerate(ids.tolist()):
            if track in self._pasts:
                then, old = self._pasts[track]
                past[:, row, : then - self._step] = old[:, self._step - then :]
            self._pasts[track] = self._step, past[:, row]
        self._pasts = {track: old for track, old in self._pasts.items() if self._step - old[0] < _FORGET_STEPS}
        return past


def least(values: Floats) -> Floats:
    """Over the steps, ignoring NaN."""
    return np.fmin.reduce(values, axis=-1)


def most(values: Floats) -> Floats:
    return np.fmax.reduce(values, axis=-1)


def rate(values: Floats, seconds: float) -> Floats:
    """Change a second, from the oldest value within `seconds` to the newest."""
    window = values[:, -steps(seconds) - 1 :]
    first = np.argmax(~np.isnan(window), axis=1)
    span_s = STEP_S * np.maximum(window.shape[1] - 1 - first, 1)
    return (window[:, -1] - window[np.arange(len(window)), first]) / span_s
