"""The cabin model that needs no training: SigLIP, against activities that are described in words."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from roadtell.arguments import StrPath
from roadtell.arrays import Floats
from roadtell.cabin.activities import read_activities
from roadtell.cabin.encoder import HUB_NAME, Encoder, Scorer, View
from roadtell.cabin.labels import DRIVING, UNKNOWN
from roadtell.cabin.neutral import Neutral

NAME = "siglip"
_MARGIN_SCALE = 50.0  # makes a driver's fidgeting about half a unit


class DescribedModel:
    """Its scores for a picture depend on the pictures before it, from which it learns how this driver sits."""

    normal_labels = frozenset({DRIVING, UNKNOWN})
    needs_driver = True

    def __init__(self, source: str = HUB_NAME, activities: Sequence[StrPath] = ()) -> None:
        self.encoder, self._activities = Encoder(source), read_activities(activities)
        self._looks = looks = self._activities.looks
        self.labels = (DRIVING, *dict.fromkeys(look.label for look in looks), UNKNOWN)
        self.thresholds = tuple(
            min((look.threshold for look in looks if look.label == label), default=0.5) for label in self.labels
        )
        self.eyes_off = frozenset(look.label for look in looks if look.eyes_off_road)

    @cached_property
    def _directions(self) -> Floats:
        points: dict[str, Floats] = {}
        # Apart, so that a new activity does not have all the shipped phrases read again.
        for looks in (self._activities.shipped, self._activities.own):
            if new := {phrase for look in looks for phrase in (*look.like, *look.unlike)} - points.keys():
                points |= self.encoder.phrases(sorted(new), self._activities.templates)
        like, unlike = (
            np.array([np.mean([points[phrase] for phrase in getattr(look, side)], 0) for look in self._looks])
            for side in ("like", "unlike")
        )
        return _MARGIN_SCALE * (like - unlike) / np.linalg.norm(like - unlike, axis=1, keepdims=True).clip(1e-3)

    @property
    def fingerprint(self) -> str:
        """Changes whenever its scores would."""
        return hashlib.sha256(repr((self.encoder, self._activities)).encode()).hexdigest()

    def prepare(self) -> None:
        _ = self.encoder.network, self._directions

    def scorer(self) -> Scorer:
        """For one driver's pictures in order, one for each step."""
        neutral, columns = Neutral(self._looks), [self.labels.index(look.label) for look in self._looks]

        def score(view: View, learn: bool = True) -> Floats:
            margins = self._directions @ view.embedding
            if learn:
                neutral.learn(margins)
            odds = np.bincount(columns, neutral.odds(margins), len(self.labels))
            odds[0] = 1
            return odds / odds.sum()

        return score
