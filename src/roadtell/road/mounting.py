"""What is believed about the camera: where it points and how high it sits."""

from dataclasses import dataclass

# Of the picture's width: 80 degrees across, which is how a wide dashcam lens behaves near its centre. An error here
# scales every range and speed alike, and leaves sideways offsets, headways and times to collision as they are.
FOCAL_SHARE = 0.6


@dataclass(frozen=True)
class Mounting:
    width_px: int
    height_px: int
    heading_x_px: float  # the column that the ego drives towards
    heading_sigma_px: float
    horizon_y_px: float
    horizon_sigma_px: float
    height_m: float

    @property
    def focal_px(self) -> float:
        return FOCAL_SHARE * self.width_px
