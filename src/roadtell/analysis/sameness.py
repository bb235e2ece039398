"""Whether, and where, two files show the same footage. Their names can only suggest it."""

from collections.abc import Sequence

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError
from roadtell.video.frame import Frame
from roadtell.video.reader import pictures_at

SLACK_S = 1.5  # a name's time is cut to the second, and a camera takes a moment to open the next file
HEAD_PICTURES = 6  # of a file, that are looked for at the end of the one before
_SAME_SHARE = 0.65  # of the change from one picture to the next
_NOISE, _OTHER_ENCODER_NOISE = 0.5, 2.0  # grey levels, between two encodings of one picture
_GLIMPSE_SIZE, _SEARCH_RATE_HZ = (96, 54), 30


def shows_the_same(path: str, time_s: float, other_path: str, other_s: float) -> bool:
    """Whether the other file has this picture near that time. A camera whose clock resets gives one time to many."""
    times_s = np.arange(max(other_s - SLACK_S, 0), other_s + SLACK_S, 1 / _SEARCH_RATE_HZ).tolist()
    try:
        ((_, picture),) = pictures_at(path, [time_s], 320 * 180)
        views = np.array([_glimpse(one) for _, one in pictures_at(other_path, times_s, 320 * 180)])
    except RoadtellError:
        return False
    unlike = _unlikeness(views, _glimpse(picture))
    best = int(unlike.argmin())
    change = _unlikeness(views[best - 1 if best else 1], views[best])
    return bool(unlike[best] <= _OTHER_ENCODER_NOISE + change / 4)


def start_of_next(tail: Sequence[Frame], duration_s: float, named_s: float, head: Sequence[Frame]) -> float:
    """When the file that opens with `head` starts. Names give `named_s`, which can be a second out."""
    views, opening = (np.array([_glimpse(one.image) for one in frames]) for frames in (tail, head))
    changes, best_s, least = _unlikeness(views[1:], views[:-1]), None, _SAME_SHARE
    for place in (at for at, one in enumerate(tail[:-1]) if abs(one.time_s - named_s) <= SLACK_S):
        shared = min(len(opening), len(views) - place)
        unlike = float(_unlikeness(views[place : place + shared], opening[:shared]).mean())
        # Pictures that were seen already are nearer to those than the next are, and the first is not like the last.
        share = max(unlike - _NOISE, 0) / (float(changes[place : place + shared].mean()) + 1e-3) + 1e-3 * unlike
        if share < least and unlike + _NOISE < _SAME_SHARE * _unlikeness(views[-1], opening[0]):
            best_s, least = tail[place].time_s, share
    if best_s is not None:
        return best_s
    return named_s if named_s < duration_s - SLACK_S else duration_s


def _unlikeness(views: Floats, others: Floats) -> Floats:
    return np.abs(views - others).mean((-2, -1))


def _glimpse(image: Image) -> Floats:
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _GLIMPSE_SIZE, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
