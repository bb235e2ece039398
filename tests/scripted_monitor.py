"""Stand-ins for the two monitors. They read each picture's number (see `footage`) and score what the script has there.

So a drive that is cut into files is still one drive, and everything after the models is the real thing.
"""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from footage import number_in
from roadtell.analysis.standing import Standing
from roadtell.analysis.steps import TRACK_COLUMNS, Step
from roadtell.analysis.unknown import UnknownStretches
from roadtell.road.behaviour.scores import Scores
from roadtell.road.scene import EGO_ID, NO_TARGET
from stories import Story, Vehicle

SCENE = next(Story([Vehicle(8, 0)], speed_mps=10).exact())
CABIN = SimpleNamespace(
    labels=("driving", "phone_in_hand"), thresholds=(0.5, 0.5), normal_labels={"driving"}, eyes_off=()
)
MEMORY_PICTURES = 2  # that a monitor must have seen before it notices anything


class Script:
    """Unless told otherwise: a car cuts in from 0.2 s, we change lane from 1 s, and it is dark from 1.5 s to 2 s."""

    def __init__(self):
        # The numbers of the pictures, with a label and its score. A car does the cutting, and we do the rest.
        self.road = [(range(6, 28), "cutting", 0.93), (range(30, 43), "lane_change", 0.7)]
        self.dark = range(45, 60)
        self.on_the_phone = range(0)
        self.loads = []
        self.measured = []  # the names of the files, in order
        self.boxes = {}  # what the monitor was given, by picture
        self.faults = {}  # the error to raise, by video; under "load", when loading the models
        self.RoadModels = SimpleNamespace(load=self._load)
        self.RoadMonitor = lambda models, width, height, traffic, limits: _Road(self, traffic)

    def install(self, setattr):
        from roadtell.analysis.pipeline import Pass

        def noted_pass(path, *others):
            self.measured.append(path)
            return Pass(path, *others)

        setattr("roadtell.analysis.measuring.road_monitor", self)
        setattr("roadtell.analysis.pipeline.road_monitor", self)
        setattr("roadtell.analysis.measuring.Pass", noted_pass)
        setattr("roadtell.analysis.cameras._sample", lambda reader: [])
        setattr("roadtell.analysis.cabin_monitor.CabinModels.load", classmethod(lambda cls, *_: cls(CABIN, None)))
        setattr("roadtell.analysis.pipeline.CabinMonitor", lambda *_: _Cabin(self))

    def _load(self, *arguments):
        self.loads.append(arguments)
        if "load" in self.faults:
            raise self.faults["load"]


class _Road:
    kind, labels, thresholds = "vehicles", ("cutting", "lane_change"), (0.5, 0.5)
    judge = SimpleNamespace(rate_hz=10, pixels=640 * 360, track_columns=(*TRACK_COLUMNS, *labels))

    def __init__(self, script, traffic):
        self._script, self._unknown, self._seen, self._car = script, UnknownStretches(), 0, None
        self.scenes = SimpleNamespace(traffic=None if traffic == "auto" else traffic, camera_height_m=np.float32(1.3))
        self.scenes.standing = Standing()

    @property
    def unknown(self):
        return self._unknown.in_order()

    def update(self, frame, boxes=None, gps_mps=math.nan):
        script, number = self._script, number_in(frame.image)
        if frame.index > 0 and script.measured[-1] in script.faults:
            raise script.faults[script.measured[-1]]
        script.boxes[frame.index], self._seen = boxes, self._seen + 1
        self._car = self._car or 7 + number  # as a tracker's ids do, it depends on where it began
        if number in script.dark:
            self._unknown.mark(frame.time_s, frame.time_s, "too dark")
            return [Step(frame.time_s, np.full(2, np.nan), is_judged=False)]
        values = np.zeros((2, 2), np.float32)
        for numbers, label, score in script.road if self._seen > MEMORY_PICTURES else ():
            values[int(label == "cutting"), self.labels.index(label)] += score * (number in numbers)
        scene = replace(
            SCENE,
            time_s=frame.time_s,
            ids=np.array([EGO_ID, self._car]),
            xyxy=np.array([[np.nan] * 4, [60, 55, 120, 85]]),
            offset_m=np.array([0, max(1.9 - number / 10, 0)]),
            ego_speed_mps=10.0 if math.isnan(gps_mps) else gps_mps,
            speed_is_rough=False,
        )
        self.scenes.standing.update(frame.time_s, scene.ego_speed_mps)
        return [Step(frame.time_s, values.max(0), scene, Scores(values, np.array([[NO_TARGET] * 2, [EGO_ID] * 2])))]


class _Cabin:
    labels, rate_hz, pixels, finder, unknown = CABIN.labels, 2, 640 * 360, None, ()
    judge = SimpleNamespace(lag_s=0.0, step_s=0.5)

    def __init__(self, script):
        self._script = script

    def update(self, frame):
        score = 0.9 if number_in(frame.image) in self._script.on_the_phone else 0.1
        return [Step(frame.time_s, np.array([1 - score, score]))]
