"""A first look at cabin footage, by which to choose what a model sees of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Image
from roadtell.datasets.cabin.clips import Clip
from roadtell.datasets.extent import read_extent
from roadtell.errors import RoadtellError
from roadtell.training.cabin.frame_cache import read_image
from roadtell.video.reader import pictures_at

_FILES = 12
_GREY_SPREAD = 12  # between the channels of a pixel; compression leaves a little in grey video


@dataclass(frozen=True)
class Survey:
    width: int
    height: int
    colour: bool
    clip_s: float  # how long clips usually last; 0 for images


def survey(clips: Sequence[Clip]) -> Survey:
    by_file = list({clip.path: clip for clip in clips if clip.path.exists()}.values()) or list(clips[:1])
    pictures, lengths_s, fault = [], [], None
    for clip in by_file[:: max(len(by_file) // _FILES, 1)]:
        try:
            if clip.is_image:
                pictures.append(_facts(read_image(clip.path)))
                continue
            header = read_extent(clip.path)
            pictures += [_facts(image) for _, image in pictures_at(clip.path, [min(header.duration_s / 2, 5)])]
        except RoadtellError as error:
            fault = fault or error
            continue
        if header.duration_s and header.pictures:
            unit_s = header.duration_s / header.pictures if clip.unit == "pictures" else 1
            own = [other for other in clips if other.path == clip.path]
            lengths_s += [min(other.stop * unit_s, header.duration_s) - other.start * unit_s for other in own]
    if not pictures:
        raise RoadtellError(f"{fault}; none of the footage that the labels name could be read")
    width, height, _ = sorted(pictures, key=lambda facts: facts[0] * facts[1])[len(pictures) // 2]
    clip_s = float(np.median([length_s for length_s in lengths_s if length_s > 0] or [0]))
    return Survey(width, height, any(facts[2] for facts in pictures), clip_s)


def _facts(image: Image) -> tuple[int, int, bool]:
    step = max(max(image.shape) // 320, 1)
    return image.shape[1], image.shape[0], bool((np.ptp(image[::step, ::step], axis=2) > _GREY_SPREAD).mean() > 1e-3)
