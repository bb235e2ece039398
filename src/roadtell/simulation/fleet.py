"""The vehicles on the road: their kinds and sizes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from roadtell.road.kinds import BICYCLE, BUS, CAR, EGO, MOTORCYCLE, TRUCK

Mix = Mapping[int, float]  # how common each kind is

MOTORWAY_MIX: Mix = {CAR: 72, TRUCK: 20, BUS: 4, MOTORCYCLE: 4}
TOWN_MIX: Mix = {CAR: 68, TRUCK: 11, BUS: 5, MOTORCYCLE: 13, BICYCLE: 3}
SCOOTER_MIX: Mix = {CAR: 36, TRUCK: 8, BUS: 4, MOTORCYCLE: 49, BICYCLE: 3}

# Share within the kind, then width, height and length.
_MODELS = {
    EGO: [(6, 1.8, 1.48, 4.4), (2, 1.9, 1.75, 4.7), (1, 2.1, 2.5, 5.9), (1.6, 2.5, 3.6, 11.0)],
    CAR: [(1, 1.58, 1.52, 3.5), (3, 1.74, 1.48, 4.1), (3, 1.82, 1.46, 4.7), (3, 1.9, 1.72, 4.7), (0.3, 1.35, 1.7, 2.7)],
    TRUCK: [(3, 2.0, 1.9, 5.6), (3, 2.0, 2.35, 5.4), (1, 1.65, 1.95, 3.9), (2, 2.35, 3.1, 7.5), (2, 2.52, 3.85, 15.5)],
    BUS: [(1, 2.15, 2.7, 7.0), (3, 2.52, 3.15, 11.5), (1, 2.52, 3.7, 12.5)],
    MOTORCYCLE: [(3, 0.7, 1.58, 1.8), (2, 0.82, 1.62, 2.1)],
    BICYCLE: [(1, 0.62, 1.7, 1.75)],
}


class Body(NamedTuple):
    kind: int
    width_m: float
    height_m: float
    length_m: float


def random_body(rng: np.random.Generator, mix: Mix, speed_mps: float = 0) -> Body:
    """A vehicle from the mix. One that must reach `speed_mps` is a motorcycle if no cyclist could."""
    shares = np.array(list(mix.values()), float)
    kind = int(rng.choice(list(mix), p=shares / shares.sum()))
    if kind == BICYCLE and speed_mps > 8:
        kind = MOTORCYCLE
    models = np.array(_MODELS[kind])
    model = rng.choice(models, p=models[:, 0] / models[:, 0].sum())
    return Body(kind, *(model[1:] * (1 + rng.uniform(-1, 1, 3) * (0.035, 0.06, 0.07))).tolist())
