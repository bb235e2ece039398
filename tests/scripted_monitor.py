"""A stand-in for `roadtell.analysis.road_monitor` that reports the same drive in every video."""

from types import SimpleNamespace

import numpy as np

from roadtell.analysis.standing import Standing
from roadtell.events.types import Agent, Event, Unknown


class Script:
    def __init__(self):
        self.loads = []
        self.boxes = {}  # what the monitor was given, by picture
        self.faults = {}  # the error to raise, by video; under "load", when loading the models
        self.RoadModels = SimpleNamespace(load=self._load)
        self.RoadMonitor = lambda models, video, width, height, traffic: _Monitor(self, video, traffic)

    def _load(self, *arguments):
        self.loads.append(arguments)
        if "load" in self.faults:
            raise self.faults["load"]


class _Monitor:
    """A car cuts in at 0.5 s, we change lane at 1 s, and it is dark from 1.5 s. Its numbers are NumPy's."""

    labels = ("cutting", "lane_change")
    judge = SimpleNamespace(rate_hz=10, pixels=640 * 360, track_columns=("id", "kind", "offset_m"))

    def __init__(self, script, video, traffic):
        self._script, self._video = script, video
        self._time_s = 0
        self.scenes = SimpleNamespace(traffic=None if traffic == "auto" else traffic, camera_height_m=np.float32(1.3))
        self.scenes.standing = Standing()

    def update(self, frame, boxes=None):
        if frame.index and self._video in self._script.faults:
            raise self._script.faults[self._video]
        self._script.boxes[frame.index] = boxes
        self._time_s = frame.time_s
        scores = np.float32([0.9, 0.1] if frame.time_s < 1.49 else [np.nan, np.nan])
        row = [np.int64(7), "car", np.float32(-1.25)]
        return [SimpleNamespace(time_s=frame.time_s, scores=scores, rows=lambda: [row])]

    def finish(self):
        car = Agent(np.int64(7), "car", tuple(np.array([60, 55, 120, 85])))
        ego = Agent(None, "ego", None)
        evidence = {"gap_m": np.float32(6.5), "sideways_m": -2.0, "ttc_s": np.inf}
        events = [
            Event(self._video, "road", "lane_change", 0.8, 1.0, 1.4, 0.7, "info", ego, None),
            Event(self._video, "road", "cutting", 0.1, 0.5, 0.9, np.float32(0.93), "warning", car, "ego", evidence),
        ]
        return events, [Unknown(1.5, self._time_s, "too dark")] if self._time_s > 1.5 else []
