"""Generated pictures that set the INT8 ranges, so that no footage has to be shipped or borrowed."""

from collections.abc import Iterator

import cv2
import numpy as np

from roadtell.arrays import Image


def calibration_pictures(width: int, height: int, count: int, seed: int = 0) -> Iterator[Image]:
    """Overlapping discs and rectangles of every size, which have the edge statistics of photographs."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        picture = np.full((height, width, 3), rng.uniform(0, 255), np.uint8)
        saturation = rng.uniform(10, 50)
        for radius in np.sort(3 / rng.uniform(0.02, 1, 600))[::-1].astype(int).tolist():
            x, y = int(rng.integers(width)), int(rng.integers(height))
            colour = np.clip(rng.uniform(0, 255) + rng.normal(0, saturation, 3), 0, 255).tolist()
            if rng.random() < 0.5:
                cv2.circle(picture, (x, y), radius, colour, -1, cv2.LINE_AA)
            else:
                half_height = int(radius * rng.uniform(0.3, 1.5))
                cv2.rectangle(picture, (x - radius, y - half_height), (x + radius, y + half_height), colour, -1)
        yield cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.2))
