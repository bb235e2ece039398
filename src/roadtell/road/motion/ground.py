"""Forward speed, from how far the road surface slides between two views of it from above."""

import math

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.road.motion.rotation import SceneFlow
from roadtell.road.mounting import Mounting

CELL = 0.06  # camera heights
NEAREST, ROWS, COLUMNS = 1.8, 224, 80
SPEEDS = np.arange(0, 40, 0.2)  # camera heights a second
HOLD_S = 1.5
MIN_EVIDENCE = 0.045


class GroundSpeed:
    def __init__(self) -> None:
        self._fixed: Floats | None = None
        self._last: Floats | None = None
        self._pictures = 0
        self._evidence = np.zeros(len(SPEEDS))
        self._streaming = math.nan  # the speed that the scenery suggests
        self._scenery_gain = 1.0  # measured speed over that one
        self._speed = math.nan
        self._unmeasured_s = self._no_flow_s = math.inf

    def update(
        self, grey: Image, free: Image, mounting: Mounting, dt_s: float, flow: SceneFlow | None
    ) -> tuple[float, bool]:
        """Camera heights a second or NaN, and whether that is only rough. `mounting` is as of the last picture."""
        self._gather(grey, free, mounting, dt_s, flow)
        self._unmeasured_s += dt_s
        self._no_flow_s = 0.0 if flow else self._no_flow_s + dt_s
        if flow:
            suggested = max(flow.advance_heights / dt_s, 0)
            known = not math.isnan(self._streaming)
            self._streaming = self._streaming + 0.3 * (suggested - self._streaming) if known else suggested
        # Shadows and reflections creep, and pass for a slow road.
        evidence = self._evidence - 0.1 * np.exp(-((SPEEDS / 3) ** 2))
        if self._no_flow_s < HOLD_S:
            # Open country streams more slowly than the road; nothing streams much faster.
            excess = np.log((SPEEDS + 1) / (self._streaming + 1))
            evidence *= np.exp(-0.5 * (excess / np.where(excess > 0, 1.6, 0.5)) ** 2)
        if self._unmeasured_s < HOLD_S:
            evidence *= 0.3 + 0.7 * np.exp(-0.5 * ((SPEEDS - self._speed) / (1.5 + 0.15 * self._speed)) ** 2)
        best = int(np.argmax(evidence))
        if evidence[best] > MIN_EVIDENCE and not (flow and flow.standing and SPEEDS[best] < 3):
            self._speed, self._unmeasured_s = float(SPEEDS[best]), 0.0
            if self._streaming > 1:
                self._scenery_gain += 0.1 * (min(max(self._speed / self._streaming, 0.4), 3) - self._scenery_gain)
        elif flow and flow.standing and self._streaming < 1:
            self._speed, self._unmeasured_s = 0.0, HOLD_S - 0.3
        if self._unmeasured_s < HOLD_S:
            return self._speed, False
        return self._scenery_gain * self._streaming if self._no_flow_s < HOLD_S else math.nan, True

    def _gather(self, grey: Image, free: Image, mounting: Mounting, dt_s: float, flow: SceneFlow | None) -> None:
        picture = grey.astype(np.float32)
        if self._fixed is None:
            self._fixed = picture.copy()
        # What never moves in the picture (bonnet, reflections, solid lines) would drown the road's faint texture.
        changing: Image = cv2.GaussianBlur(picture - self._fixed, (3, 3), 0) * (free > 0)
        self._pictures += 1
        cv2.accumulateWeighted(picture, self._fixed, max(0.3, 1 / self._pictures))
        last, self._last = self._last, changing
        if last is None or self._pictures < 3:
            return
        turn_px = (-flow.yaw_rad * mounting.focal_px, flow.pitch_px) if flow else (0.0, 0.0)
        likeness = _likeness(_from_above(last, mounting, 0, 0), _from_above(changing, mounting, *turn_px))
        blurred = np.convolve(np.pad(self._evidence, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        self._evidence = 0.8 * blurred + 0.2 * np.interp(SPEEDS * dt_s / CELL, np.arange(ROWS // 2), likeness)


def _from_above(picture: Floats, mounting: Mounting, shift_x_px: float, shift_y_px: float) -> Floats:
    """Rows run away from the camera, columns across the road."""
    cell_to_ground = np.array([[CELL, 0, -CELL * COLUMNS / 2], [0, 0, 1], [0, CELL, NEAREST]])
    focal = mounting.focal_px
    lens = np.array(
        [[focal, 0, mounting.heading_x_px + shift_x_px], [0, focal, mounting.horizon_y_px + shift_y_px], [0, 0, 1]]
    )
    view = cv2.warpPerspective(
        picture, lens @ cell_to_ground, (COLUMNS, ROWS), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    # Only changes along the road show speed, and no single bright thing should decide it.
    detail = cv2.blur(view, (1, 3)) - cv2.blur(view, (1, 17))
    return np.tanh(detail / (1 + 3 * np.abs(detail).mean()))


def _likeness(before: Floats, after: Floats) -> Floats:
    """Normalised correlation for each number of rows that the ground may have come nearer."""
    padded = ROWS + ROWS // 2
    spectrum = (np.fft.rfft(before, padded, axis=0) * np.fft.rfft(after, padded, axis=0).conj()).sum(1)
    energy = math.sqrt(float((before**2).sum() * (after**2).sum())) + 1
    likeness = np.fft.irfft(spectrum, padded) / energy
    # Whatever stays put matches as well backwards as forwards; the moving ground matches forwards only.
    shifts = np.arange(ROWS // 2)
    return likeness[shifts] - np.maximum(likeness[-shifts], 0)
