"""One camera's frames in, and its events out as they start and end."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np
from av.video.frame import VideoFrame

from roadtell.analysis import pipeline
from roadtell.analysis.cameras import Camera
from roadtell.analysis.referee import Referee
from roadtell.analysis.review.choices import known_labels
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.settings import Settings
from roadtell.analysis.steps import Step
from roadtell.analysis.store.measurements import AnyMonitor
from roadtell.analysis.trips.judging import moved
from roadtell.analysis.unknown import MAX_GAP_S
from roadtell.arguments import StrPath, check_choice
from roadtell.arrays import Image
from roadtell.cabin.seats import Side
from roadtell.errors import UsageError
from roadtell.events.results import plain_event, rounded
from roadtell.events.thresholds import Thresholds, read_thresholds
from roadtell.events.types import Event
from roadtell.runtime.device import Device, choose_device
from roadtell.video.clock import slot
from roadtell.video.container import MAX_PICTURE_PIXELS
from roadtell.video.display import Display
from roadtell.video.frame import Frame


@dataclass(frozen=True)
class Notice:
    """An event has started or ended. Each start has one end, with the same `event.id`."""

    state: Literal["start", "end"]
    event: Event  # at its start, as far as it is known: its peak and severity may yet change
    is_withdrawn: bool = False  # it turned out to be another event's vehicle, seen twice


class Monitor:
    """Takes one camera's frames one at a time, and finds the events that `analyze` would. Its models load at once.

    The arguments are those of `analyze`. One monitor is for one thread.

    Attributes:
        ongoing: The events that have started and not ended, as they stand.
        scores: The latest score of each label.
        reason: Why the latest frame could not be judged, or None.
    """

    def __init__(
        self,
        camera: Camera = "road",
        *,
        traffic: Traffic = "auto",
        road_model: StrPath | None = None,
        cabin_model: StrPath | None = None,
        activities: StrPath | Iterable[StrPath] = (),
        driver_side: Side = "auto",
        detector: StrPath | None = None,
        thresholds: StrPath | Thresholds | None = None,
        device: str = "auto",
    ) -> None:
        check_choice("camera", camera, get_args(Camera))
        settings = Settings.of(camera, camera, traffic, road_model, cabin_model, activities, driver_side, detector)
        settings.refuse_options_beyond([camera])
        if not isinstance(thresholds, Thresholds | None):
            thresholds = read_thresholds(Path(thresholds), {camera: known_labels(settings.usual_scores)[camera]})
        self._load(camera, settings, thresholds or Thresholds(), choose_device(device))

    @classmethod
    def of_settings(cls, camera: Camera, settings: Settings, limits: Thresholds, device: Device) -> Self:
        """For `watch`, which has checked them, and whose cameras share them."""
        monitor = cls.__new__(cls)
        monitor._load(camera, settings, limits, device)
        return monitor

    def _load(self, camera: Camera, settings: Settings, limits: Thresholds, device: Device) -> None:
        self.camera, self.settings, self.limits = camera, settings, limits
        self._models = pipeline.load_models(settings, camera, device)
        self.ongoing: list[Event] = []
        self.scores: dict[str, float] = {}
        self.reason: str | None = None
        # The rest is for `watch`. The camera's own clock starts at 0 with its first frame, as in a file.
        self.steps: list[Step] = []  # that the latest frame completed, by the caller's clock
        self.frame: Frame | None = None  # the latest, if it was looked at
        self.origin_s, self.looked_s, self.size = 0.0, 0.0, (0, 0)
        self.measuring: AnyMonitor | None = None
        self._referee: Referee | None = None
        self._display: Display | None = None
        self._last_s = self._interval_s = 0.0
        self._slot = -1

    def update(
        self, image: Image | VideoFrame, time_s: float, speed_mps: float | None = None, pixel_aspect: float = 1.0
    ) -> list[Notice]:
        """Take the next frame. Most are passed over at no cost, since the models want only a few a second.

        Args:
            image: Bytes as (height, width, 3) in BGR or (height, width) in grey, or a frame of PyAV's.
            time_s: When it was taken, by any clock that does not go back. Events are by the same clock.
            speed_mps: The vehicle's own speed, if it is known. It takes the place of the road camera's estimate.
            pixel_aspect: The width of a pixel over its height.
        """
        _check_frame(image)
        if time_s is None or not math.isfinite(time_s) or (self.measuring and time_s - self.origin_s < self._last_s):
            raise UsageError(f"a frame's time must be a number and may not go back, but {time_s} s came next")
        if self.measuring is None:
            self._begin(image, time_s, pixel_aspect)
        measuring, referee, own_s = self.measuring, self._referee, float(time_s - self.origin_s)
        assert measuring and referee and self._display
        self._interval_s, self._last_s, self.steps, self.frame = own_s - self._last_s, own_s, [], None
        if (now := slot(own_s, measuring.rate_hz)) == self._slot:
            return []
        self._slot, self.looked_s = now, own_s
        self.frame = Frame(own_s, -1, self._display.image(image, measuring.pixels))
        speed_mps, over = math.nan if speed_mps is None else speed_mps, []
        for step in measuring.update(self.frame, None, speed_mps):
            # To the millisecond, as saved steps are, so that a limit of time is met at the same step.
            step = _at(step, rounded(step.time_s))
            over += referee.update(step, speed_mps)
            self.steps.append(_at(step, step.time_s + self.origin_s))
            self.scores = dict(zip(measuring.labels, step.scores.tolist(), strict=True))
        self.reason = measuring.reason
        if own_s - measuring.judged_s > MAX_GAP_S and measuring.scored.kind != "pictures":
            over += referee.finish()  # the next step that can be judged would end them, however late it came
        return self._notices(over)

    def finish(self) -> list[Notice]:
        """End the events that are going on, when the frames have stopped. More may still follow."""
        return self._notices(self._referee.finish(rounded(self._last_s + self._interval_s))) if self._referee else []

    def warm_up(self) -> None:
        """A network's first call is slow, which would make a live camera's first frames late."""
        trial = pipeline.new_monitor(self._models, 640, 360, self.settings.traffic, self.limits)
        trial.update(Frame(0.0, -1, np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)))

    def _begin(self, image: Image | VideoFrame, time_s: float, pixel_aspect: float) -> None:
        self._display, self.origin_s = Display(image, pixel_aspect), float(time_s)
        self.size = self._display.width, self._display.height
        self.measuring = pipeline.new_monitor(self._models, *self.size, self.settings.traffic, self.limits)
        self._referee = Referee(self.measuring.scored, self.limits, self.size)

    def _notices(self, over: list[Event]) -> list[Notice]:
        assert self._referee is not None
        before = {event.id: event for event in self.ongoing}
        self.ongoing, notices = [self._told(event) for event in self._referee.policy.ongoing()], []
        for event in map(self._told, over):
            notices += [Notice("end", event)] if before.pop(event.id, None) else _both(event)
        notices += [Notice("start", event) for event in self.ongoing if not before.pop(event.id, None)]
        return [*(Notice("end", event, is_withdrawn=True) for event in before.values()), *notices]

    def _told(self, event: Event) -> Event:
        event = replace(event, id=f"{self.camera}-{event.id}", end_s=max(event.end_s, event.peak_s))
        return plain_event(moved(event, self.origin_s, lambda track: track))


def _both(event: Event) -> list[Notice]:
    return [Notice("start", event), Notice("end", event)]


def _at(step: Step, time_s: float) -> Step:
    return replace(step, time_s=time_s, scene=step.scene and replace(step.scene, time_s=time_s))


def _check_frame(image: object) -> None:
    if isinstance(image, VideoFrame):
        pixels = image.width * image.height
    elif isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim > 1 and image.shape[2:] in ((), (3,)):
        pixels = image.shape[0] * image.shape[1]
    else:
        found = f"{image.dtype} as {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise UsageError(f"a frame must be uint8 as (height, width, 3) or (height, width), not {found}")
    if not 0 < pixels <= MAX_PICTURE_PIXELS:
        raise UsageError(f"a frame must have from 1 to {MAX_PICTURE_PIXELS:,} pixels, not {pixels:,}")
