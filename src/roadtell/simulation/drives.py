"""Simulated drives by seed."""

import numpy as np

from roadtell.errors import UsageError
from roadtell.simulation.scripted import scripted_drive
from roadtell.simulation.stage import mirrored
from roadtell.simulation.sumo_drives import sumo_drive
from roadtell.simulation.world import STEP_S, World

_LEFT_HAND_SHARE = 0.4


def simulate_drive(seed: int, duration_s: float = 40) -> World:
    """The drive that this seed names. Even seeds are scripted; odd ones are ordinary traffic and need SUMO."""
    if seed < 0 or not duration_s >= 1:
        raise UsageError(f"a drive needs a seed of 0 or more and at least 1 s, not seed {seed} and {duration_s} s")
    world = (sumo_drive if seed % 2 else scripted_drive)(seed, round(duration_s / STEP_S))
    return mirrored(world) if np.random.default_rng([seed, 2]).random() < _LEFT_HAND_SHARE else world
