"""The kinds of road user, and the size to expect of each."""

import numpy as np

KINDS = ("ego", "car", "truck", "bus", "motorcycle", "bicycle")
EGO, CAR, TRUCK, BUS, MOTORCYCLE, BICYCLE = range(len(KINDS))

# Width, height and length. Two-wheelers include their rider; detectors call vans and pick-ups trucks.
SIZES_M = np.array(
    [
        (1.8, 1.5, 4.4),
        (1.8, 1.55, 4.2),
        (2.1, 2.3, 5.5),
        (2.5, 3.1, 10.5),
        (0.75, 1.6, 1.8),
        (0.65, 1.7, 1.7),
    ]
)
