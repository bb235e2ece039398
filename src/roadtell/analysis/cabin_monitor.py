"""The streaming core for one cabin camera: pictures in; scores and events out."""

import math

import numpy as np

from roadtell.analysis.steps import Step
from roadtell.analysis.unknown import MAX_GAP_S, NO_PICTURES, UnknownStretches
from roadtell.arrays import Image
from roadtell.cabin.model import CabinModel
from roadtell.cabin.streams import WindowStream
from roadtell.events.cabin_policy import CabinPolicy
from roadtell.events.types import Event, Unknown
from roadtell.video.clock import slot
from roadtell.video.frame import Frame
from roadtell.video.legibility import why_unreadable

_MIN_LOOKS_HZ = 4.0  # a model may want fewer pictures than it takes to tell a gap or a covered lens


class CabinMonitor:
    def __init__(self, model: CabinModel, video: str, width: int, height: int) -> None:
        self.labels, self._model, self._framing = model.labels, model, model.framing
        self._looks_a_frame = math.ceil(_MIN_LOOKS_HZ / self._framing.rate_hz)
        self.rate_hz = self._framing.rate_hz * self._looks_a_frame
        self.pixels = self._framing.decoded_pixels(width, height)
        self._stream = WindowStream(model.networks)
        lag_s = (self._framing.window_s - 1 / self._framing.rate_hz) / 2
        self._policy = CabinPolicy(video, model.labels, model.thresholds, model.normal_labels, lag_s)
        self._events: list[Event] = []
        self._unknown = UnknownStretches()
        self._held: Image | None = None  # the latest frame that could be judged
        self._slot = -1
        self._seen_s = self._judged_s = self._stepped_s = -math.inf

    def update(self, frame: Frame) -> list[Step]:
        time_s, now = frame.time_s, slot(frame.time_s, self.rate_hz) // self._looks_a_frame
        if MAX_GAP_S < time_s - self._seen_s < math.inf:
            self._unknown.mark(self._seen_s, time_s, NO_PICTURES)
        self._seen_s = time_s
        if reason := why_unreadable(frame.image):
            self._unknown.mark(time_s, time_s, reason)
            if time_s - self._stepped_s < self._framing.step_s - 0.5 / self.rate_hz:
                return []
            self._stepped_s = time_s
            return [Step(time_s, np.full(len(self.labels), np.nan))]
        if time_s - self._judged_s > MAX_GAP_S:
            self._events += self._policy.finish()
            self._stream, self._slot = WindowStream(self._model.networks), now - 1
        self._judged_s = time_s
        if now == self._slot:
            return []
        # Where the video is slower than the model, a picture is held until the next, as on a screen.
        fitted, steps = self._framing.fit(frame.image), []
        for place in range(self._slot + 1, now + 1):
            step_s = time_s if place == now else place / self._framing.rate_hz
            due = self._stream.add(fitted if place == now or self._held is None else self._held)
            if due and step_s > self._stepped_s:
                steps.append(Step(step_s, self._stream.scores()))
                self._events += self._policy.update(step_s, steps[-1].scores)
                self._stepped_s = step_s
        self._held, self._slot = fitted, now
        return steps

    def finish(self) -> tuple[list[Event], list[Unknown]]:
        self._events += self._policy.finish()
        return self._events, self._unknown.in_order()
