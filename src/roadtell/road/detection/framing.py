"""Fits a picture to the detector's input, spending its rows on the road and few on the sky and the bonnet."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from roadtell.arrays import Floats, Image

BAND_SHARE = 0.84  # of the input's rows
ABOVE_HORIZON = 0.27  # of the band; enough for a lorry 15 m ahead
_SNAP_PX = 8


@dataclass(frozen=True)
class Framing:
    """Matching rows of the picture and of the input, between which each strip is scaled evenly.

    Nothing is cropped, so a tall vehicle close by, or a wrong horizon, costs detail and not the detection.
    """

    picture_rows: tuple[int, ...]
    input_rows: tuple[int, ...]
    input_width: int

    @classmethod
    def around(cls, horizon_y_px: float, width: int, height: int, input_width: int, input_height: int) -> Self:
        kept = round(BAND_SHARE * input_height)
        if height * input_width <= 1.1 * input_height * width:
            return cls((0, height), (0, input_height), input_width)
        band = max(round(kept * width / input_width), round(0.45 * height))
        top = min(max(_SNAP_PX * round((horizon_y_px - ABOVE_HORIZON * band) / _SNAP_PX), 0), height - band)
        sky = round((input_height - kept) * top / (height - band))
        return cls((0, top, top + band, height), (0, sky, sky + kept, input_height), input_width)

    def apply(self, image: Image) -> Image:
        strips = zip(self.picture_rows, self.picture_rows[1:], np.diff(self.input_rows).tolist(), strict=False)
        return np.vstack(
            [
                cv2.resize(image[top:bottom], (self.input_width, rows), interpolation=cv2.INTER_AREA)
                for top, bottom, rows in strips
                if rows
            ]
        )

    def picture_y(self, input_share: Floats) -> Floats:
        return np.interp(input_share * self.input_rows[-1], self.input_rows, self.picture_rows)
