"""With no validation videos, the end of each training video stands in for them."""

import logging
import math

import numpy as np

from roadtell.arrays import Floats
from roadtell.datasets.labelled import Part

logger = logging.getLogger(__name__)

_SHARE = 0.2


def announce() -> None:
    logger.info("There are no validation videos, so the last %.0f%% of each is held out", 100 * _SHARE)


def first_held_out(steps: int) -> int:
    return math.ceil((1 - _SHARE) * steps)


def truth_of_part(truth: Floats, part: Part) -> Floats:
    """A video's labels for `train` or `val`, with those of the other masked."""
    is_held_out = np.arange(len(truth)) >= first_held_out(len(truth))
    return np.where((is_held_out == (part == "val"))[:, None], truth, np.nan)
