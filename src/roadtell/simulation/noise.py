"""Random processes with a memory, since a real fault lasts longer than one picture."""

import numpy as np
from scipy.signal import lfilter

from roadtell.arrays import Bools, Floats
from roadtell.simulation.world import STEP_S


def lasting(rng: np.random.Generator, shape: int | tuple[int, ...], memory_s: float) -> Floats:
    """Unit-variance noise along the first axis that forgets itself in about `memory_s`."""
    keep = np.exp(-STEP_S / memory_s)
    shocks = rng.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def spells(rng: np.random.Generator, steps: int, share: float, length_s: float) -> Bools:
    """True for about `share` of the time, in stretches of about `length_s`."""
    ends = np.cumsum(rng.exponential(length_s / STEP_S, steps + 1) + 1)
    return (rng.random(steps + 1) < share)[np.searchsorted(ends, np.arange(steps))]
