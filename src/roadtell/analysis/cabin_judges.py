"""Runs either kind of cabin model over a stream of pictures that show a driver."""

import math

from roadtell.analysis.steps import Step
from roadtell.arrays import Image
from roadtell.cabin.changes import Changes
from roadtell.cabin.driver import DriverFinder
from roadtell.cabin.encoder import View, fitted
from roadtell.cabin.loading import PictureModel
from roadtell.cabin.model import CabinModel
from roadtell.cabin.seats import cut
from roadtell.cabin.streams import WindowStream
from roadtell.video.clock import slot
from roadtell.video.frame import Frame

CROP_RATE_HZ = 2.0
CROP_PIXELS = 960 * 540  # in a wide view the driver takes a third of the width
DRIVING_WAIT_S, ACTIVITY_WAIT_S = 2.0, 1.0  # the longest that a slight change goes unscored
_MIN_LOOKS_HZ = 4.0  # a model may want fewer pictures than it takes to tell a gap or a covered lens
_SAME_DRIVER_COSINE = 0.72


class WindowJudge:
    def __init__(self, model: CabinModel, width: int, height: int) -> None:
        self._networks, self._framing = model.networks, model.framing
        self._looks_a_frame = math.ceil(_MIN_LOOKS_HZ / self._framing.rate_hz)
        self.rate_hz, self.step_s = self._framing.rate_hz * self._looks_a_frame, self._framing.step_s
        self.pixels = self._framing.decoded_pixels(width, height)
        self.lag_s = (self._framing.window_s - 1 / self._framing.rate_hz) / 2
        self._stream = WindowStream(self._networks)
        self._held: Image | None = None  # the latest frame that could be judged
        self._slot = -1

    def update(self, frame: Frame, is_fresh: bool) -> list[Step]:
        """`is_fresh` says that nothing carries over from the pictures before."""
        now = slot(frame.time_s, self.rate_hz) // self._looks_a_frame
        if is_fresh:
            self._stream, self._slot = WindowStream(self._networks), now - 1
        if now == self._slot:
            return []
        # Where the video is slower than the model, a picture is held until the next, as on a screen.
        latest, steps = self._framing.fit(frame.image), []
        for place in range(self._slot + 1, now + 1):
            if self._stream.add(latest if place == now or self._held is None else self._held):
                steps.append(
                    Step(frame.time_s if place == now else place / self._framing.rate_hz, self._stream.scores())
                )
        self._held, self._slot = latest, now
        return steps


class CropJudge:
    rate_hz, step_s, pixels, lag_s = CROP_RATE_HZ, 1 / CROP_RATE_HZ, CROP_PIXELS, 0.0

    def __init__(self, model: PictureModel, finder: DriverFinder) -> None:
        self._model, self._finder = model, finder
        self.score, self._changes, self._cameras = model.scorer(), Changes(), finder.cameras
        self.encoded = 0  # pictures so far; the other steps reuse the one before
        self._view: View | None = None
        self._vouched: View | None = None  # one that the finder has seen a driver in
        self._leader, self._wait_s = -1, 0.0

    def update(self, frame: Frame, is_fresh: bool) -> list[Step]:
        """No step, if the driver turns out to have gone."""
        finder = self._finder
        if self._cameras != finder.cameras:
            self.score, self._cameras, self._vouched = self._model.scorer(), finder.cameras, None
        if is_fresh or self._vouched is None:
            self._changes = Changes()
        assert finder.crop is not None
        crop = cut(frame.image, finder.crop)
        if is_new := self._changes.is_due(frame.time_s, fitted(crop), self._wait_s):
            self._view, self.encoded = self._model.encoder.of_driver(crop), self.encoded + 1
        assert self._view is not None
        if self._vouched is None or self._vouched.embedding @ self._view.embedding < _SAME_DRIVER_COSINE:
            finder.check(frame.time_s, frame.image, self._view)
            if finder.absence:
                return []
            self._vouched = self._view
        scores = self.score(self._view)
        if is_new:
            leader = int(scores.argmax())
            is_normal = self._model.labels[leader] in self._model.normal_labels
            # One picture may not confirm itself, so an activity that newly leads is checked on the next.
            self._wait_s = DRIVING_WAIT_S if is_normal else ACTIVITY_WAIT_S if leader == self._leader else 0.0
            self._leader = leader
        return [Step(frame.time_s, scores)]
