"""Training windows, each cut and distorted anew. All frames of a window are treated alike."""

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.cabin.framing import Framing
from roadtell.training.cabin.footage import Footage

_ZOOM, _TURN_DEGREES, _SHIFT_SHARE = (-0.125, 0.25), 12.0, 0.1  # the zoom is a logarithm, as are the next three
_GAMMA, _GAIN, _TINT = 0.5, 0.3, 0.2
_MAX_SATURATION = 1.5
_PACE = (0.8, 1.25)
_PATCHED_SHARE, _MAX_PATCH_AREA = 0.5, 0.5


def cropped_window(footage: Footage, rng: np.random.Generator) -> Image:
    """As in the paper: one of the clip's own windows, cropped anywhere."""
    length_s, framing = footage.duration_s / footage.windows, footage.reel.framing
    pictures = footage.pictures(rng.integers(footage.windows) * length_s, length_s)
    height, width = pictures[0].shape[:2]
    crop = np.array(framing.crop_size(width, height))
    scale = framing.size[0] / crop[0]
    corner = np.floor(rng.random(2) * (np.array([width, height]) - crop + 1).clip(0))
    return _warped(pictures, np.column_stack([scale * np.eye(2), -scale * corner]), framing)


def distorted_window(footage: Footage, rng: np.random.Generator, still_share: float = 0.0) -> Image:
    """From any moment, as another camera in another light might have seen it."""
    framing = footage.reel.framing
    length_s = min(footage.duration_s / footage.windows * rng.uniform(*_PACE), footage.duration_s)
    if still_share and rng.random() < still_share:
        # Most of these are frozen and the rest slowed, or a driver who holds a phone still would pass for driving.
        length_s *= max(rng.uniform(-0.5, 0.25), 0)
    pictures = footage.pictures(rng.random() * (footage.duration_s - length_s), length_s)
    height, width = pictures[0].shape[:2]
    scale = np.exp(rng.uniform(*_ZOOM)) * framing.size[0] / framing.crop_size(width, height)[0]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-1, 1) * _TURN_DEGREES, scale)
    matrix[:, 2] += (0.5 + rng.uniform(-1, 1, 2) * _SHIFT_SHARE) * framing.size - (width / 2, height / 2)
    strip = _warped(pictures, matrix, framing).reshape(-1, *framing.shape[2:])
    if framing.colour:
        saturation = rng.uniform(0, _MAX_SATURATION)
        mixture = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.uniform(-_TINT, _TINT, (3, 1)))
        strip = cv2.transform(strip, mixture)
    gamma, gain = np.exp(rng.uniform(-1, 1, 2) * (_GAMMA, _GAIN))
    levels = (255 * gain * np.linspace(0, 1, 256) ** gamma).clip(0, 255).astype(np.uint8)
    return cv2.LUT(strip, levels).reshape(framing.shape)


def swap_patches(windows: Image, targets: Floats, rng: np.random.Generator) -> None:
    """CutMix (Yun et al., 2019). Without it, a few drivers' clothes and cars are easier to learn than what they do."""
    sources, labels, sides = windows.copy(), targets.copy(), np.array(windows.shape[2:4])
    for row in np.flatnonzero(rng.random(len(windows)) < _PATCHED_SHARE):
        area = rng.uniform(0, _MAX_PATCH_AREA)
        size = (sides * area**0.5).astype(int)
        top, left = rng.integers(sides - size + 1)
        patch = np.s_[:, top : top + size[0], left : left + size[1]]
        windows[row][patch] = sources[row - 1][patch]
        targets[row] += area * (labels[row - 1] - labels[row])


def _warped(pictures: list[Image], matrix: Image, framing: Framing) -> Image:
    frames = [cv2.warpAffine(one, matrix, framing.size, borderMode=cv2.BORDER_REPLICATE) for one in pictures]
    return np.stack(frames).reshape(framing.shape)
