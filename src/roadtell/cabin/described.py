"""The cabin model that needs no training: SigLIP, against activities that are described in words."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from roadtell.arguments import StrPath
from roadtell.arrays import Floats
from roadtell.cabin.activities import Look, read_activities
from roadtell.cabin.encoder import HUB_NAME, Encoder, Scorer, View
from roadtell.cabin.labels import DRIVING, UNKNOWN
from roadtell.cabin.neutral import Neutral
from roadtell.runtime.device import Device

NAME = "siglip"
_MARGIN_SCALE = 50.0  # makes a driver's fidgeting about half a unit
_FAINT_ODDS, _DOUBTFUL_ODDS, _CLEAR_ODDS, _CLOSER_EVERY_STEPS = 0.03, 0.3, 10.0, 4
_FOR_SHARE, _AGAINST_SHARE = 0.6, 0.4  # the closer view may have cut off a phone that is held low


class DescribedModel:
    """Its scores for a picture depend on the pictures before it, from which it learns how this driver sits."""

    normal_labels = frozenset({DRIVING, UNKNOWN})
    needs_driver = True

    def __init__(self, source: str = HUB_NAME, activities: Sequence[StrPath] = (), device: Device = "cpu") -> None:
        self.encoder, self._activities = Encoder(source, device), read_activities(activities)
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
        return _DriverScorer(self._looks, self._directions, self.labels)


class _DriverScorer:
    def __init__(self, looks: Sequence[Look], directions: Floats, labels: Sequence[str]) -> None:
        self._neutral, self._directions, self._label_count = Neutral(looks), directions, len(labels)
        self._columns = [labels.index(look.label) for look in looks]
        self._is_object = np.array([look.is_object for look in looks])
        self._latest: tuple[View, Floats] | None = None
        self._steps_since_closer = _CLOSER_EVERY_STEPS

    def __call__(self, view: View, learn: bool = True) -> Floats:
        if not learn:
            return self._scores(self._directions @ view.embedding)
        self._steps_since_closer += 1
        if self._latest is None or self._latest[0] is not view:
            self._latest = view, self._margins(view)
        self._neutral.learn(self._latest[1])
        return self._scores(self._latest[1])

    def _margins(self, view: View) -> Floats:
        """A phone is a few patches of the crop, so where an object is in doubt, a closer view has a say."""
        margins = self._directions @ view.embedding
        if self._latest is None or view.closer is None:
            return margins
        odds = self._neutral.odds(margins)[self._is_object].sum()
        least_odds = _FAINT_ODDS if self._steps_since_closer >= _CLOSER_EVERY_STEPS else _DOUBTFUL_ODDS
        if not least_odds <= odds <= _CLEAR_ODDS:
            return margins
        self._steps_since_closer, more = 0, self._directions @ view.closer().embedding - margins
        return margins + self._is_object * more * np.where(more > 0, _FOR_SHARE, _AGAINST_SHARE)

    def _scores(self, margins: Floats) -> Floats:
        odds = np.bincount(self._columns, self._neutral.odds(margins), self._label_count)
        odds[0] = 1
        return odds / odds.sum()
