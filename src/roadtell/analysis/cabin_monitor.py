"""The streaming core for one cabin camera: pictures in; scores out."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from roadtell.analysis.cabin_judges import CropJudge, WindowJudge
from roadtell.analysis.steps import Scored, Step
from roadtell.analysis.unknown import MAX_GAP_S, NO_PICTURES, UnknownStretches
from roadtell.cabin.driver import DriverFinder
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.labels import UNKNOWN
from roadtell.cabin.loading import AnyCabinModel
from roadtell.cabin.model import CabinModel
from roadtell.cabin.places import Places
from roadtell.cabin.seats import Seats, Side
from roadtell.events.types import Unknown
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import DEFAULT_DETECTOR, load_detector
from roadtell.video.frame import Frame
from roadtell.video.legibility import why_unreadable

_FINDER_PIXELS = 456 * 256  # what the detector takes of a cabin


@dataclass(frozen=True)
class CabinModels:
    activity: AnyCabinModel
    seats: Seats | None  # if the model wants its driver found

    @classmethod
    def load(
        cls, model: AnyCabinModel, detector: str | None = None, side: Side = "auto", traffic: str = "auto"
    ) -> Self:
        """Compiles them now, so that a fault of theirs is not taken for one of the first video."""
        model.prepare()
        return cls(model, load_seats(model.encoder, detector, side, traffic) if model.needs_driver else None)


def load_seats(encoder: Encoder, detector: str | None = None, side: Side = "auto", traffic: str = "auto") -> Seats:
    places = Places(encoder)
    places.prepare()
    people = load_detector(detector or DEFAULT_DETECTOR, encoder.device).people
    return Seats(people, places, side, "left" if traffic == "left" else "right")


class CabinMonitor:
    camera: Literal["cabin"] = "cabin"
    track_columns = None

    def __init__(self, models: CabinModels, width: int, height: int) -> None:
        model = models.activity
        self.labels, self.finder = model.labels, DriverFinder(models.seats) if models.seats else None
        self.judge: WindowJudge | CropJudge
        if isinstance(model, CabinModel):
            self.judge = WindowJudge(model, width, height)
        else:
            assert self.finder is not None
            self.judge = CropJudge(model, self.finder)
        self.rate_hz, self.pixels = self.judge.rate_hz, max(self.judge.pixels, _FINDER_PIXELS if self.finder else 0)
        self.scored = Scored(
            *("cabin", [*model.labels], [*model.thresholds]),
            normal_labels=sorted(model.normal_labels),
            eyes_off_labels=sorted(model.eyes_off),
            lag_s=self.judge.lag_s,
            step_s=self.judge.step_s,
        )
        self._side_was_given = models.seats is None or models.seats.side != "auto"
        is_unknown = np.array([label == UNKNOWN and label in model.normal_labels for label in self.labels])
        self._no_scores = is_unknown.astype(float) if is_unknown.any() else np.full(len(self.labels), np.nan)
        self._is_fresh = True  # the next step
        self._unknown = UnknownStretches()
        self.reason: str | None = None  # why the latest picture could not be judged
        self._seen_s = self.judged_s = self._stepped_s = -math.inf

    def update(self, frame: Frame, boxes: Boxes | None = None, gps_mps: float = math.nan) -> list[Step]:
        """It is called as the road's monitor is, and has no use for `boxes` or the speed."""
        time_s = frame.time_s
        if MAX_GAP_S < time_s - self._seen_s < math.inf:
            self._unknown.mark(self._seen_s, time_s, NO_PICTURES)
        elif self.reason:  # a picture stands until the next
            self._unknown.mark(self._seen_s, time_s, self.reason)
        self._is_fresh |= time_s - self.judged_s > MAX_GAP_S
        self._seen_s = time_s
        steps = self._steps(frame)
        if self.reason:
            self._unknown.mark(time_s, time_s, self.reason)
            if time_s - self._stepped_s < self.judge.step_s - 0.5 / self.rate_hz:
                return []
            self._stepped_s = time_s
            return [Step(time_s, self._no_scores, is_judged=False)]
        self.judged_s, steps = time_s, [step for step in steps if step.time_s > self._stepped_s]
        if steps:
            steps[0] = replace(steps[0], is_fresh=self._is_fresh)
            self._stepped_s, self._is_fresh = steps[-1].time_s, False
        return steps

    @property
    def unknown(self) -> list[Unknown]:
        return self._unknown.in_order()

    @property
    def doubts(self) -> list[str]:
        if self._side_was_given or not (self.finder and (among := self.finder.chosen_among)):
            return []
        return [
            f"{among[0]} people are in view, and the one on the picture's {'right' if among[1] > 0.5 else 'left'} "
            "was taken for the driver; --driver-side chooses"
        ]

    def _steps(self, frame: Frame) -> list[Step]:
        self.reason = why_unreadable(frame.image)
        if self.finder and not self.reason:
            self.finder.update(frame.time_s, frame.image)
            self.reason = self.finder.absence
        if self.reason:
            return []
        steps = self.judge.update(frame, frame.time_s - self.judged_s > MAX_GAP_S)
        self.reason = self.finder.absence if self.finder else None
        return steps
