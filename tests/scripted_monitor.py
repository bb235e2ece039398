"""Stand-ins for the two monitors. They read each picture's number (see `footage`) and score what the script has there.

So a drive that is cut into files is still one drive, and everything after the models is the real thing.
"""

import math
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from footage import number_in
from roadtell.analysis.measuring import Measurer
from roadtell.analysis.standing import Standing
from roadtell.analysis.steps import TRACK_COLUMNS, Scored, Step
from roadtell.analysis.unknown import MAX_GAP_S, UnknownStretches
from roadtell.road.behaviour.scores import Scores
from roadtell.road.scene import EGO_ID, NO_TARGET
from stories import Story, Vehicle

SCENE = next(Story([Vehicle(8, 0)], speed_mps=10).exact())
CABIN = SimpleNamespace(
    labels=("driving", "phone_in_hand"), thresholds=(0.5, 0.5), normal_labels={"driving"}, eyes_off=()
)
DEADLY = "deadly"
MEMORY_PICTURES = 2  # that a monitor must have seen before it notices anything


class Script:
    """Unless told otherwise: a car cuts in from 0.2 s, we change lane from 1 s, and it is dark from 1.5 s to 2 s."""

    def __init__(self):
        # The numbers of the pictures, with a label and its score. A car does the cutting, and we do the rest.
        self.road = [(range(6, 28), "cutting", 0.93), (range(30, 43), "lane_change", 0.7)]
        self.dark = range(45, 60)
        self.on_the_phone = range(0)
        self.takes_s = 0.0  # for each picture of the road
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

        setattr("roadtell.analysis.pipeline.road_monitor", self)
        setattr("roadtell.analysis.measuring.Pass", noted_pass)
        setattr("roadtell.workers.spread.cores", lambda: 1)  # another process would have the real models
        setattr("roadtell.runtime.device._cuda_problem", lambda: "it is not wanted")
        setattr("roadtell.analysis.cameras._sample", lambda reader: [])
        setattr("roadtell.analysis.cameras.CameraTeller.of_pictures", lambda teller, *_: teller.default)
        setattr("roadtell.analysis.cabin_monitor.CabinModels.load", classmethod(lambda cls, *_: cls(CABIN, None)))
        setattr("roadtell.analysis.pipeline.CabinMonitor", lambda *_: _Cabin(self))

    def _load(self, *arguments):
        self.loads.append(arguments)
        if "load" in self.faults:
            raise self.faults["load"]


def scripted_measurer(*arguments, patch=None):
    """For a worker process: a cut-in from 3 s to 7 s, and death at the first sight of each file that `DEADLY` lists."""
    script = Script()
    script.road, script.dark, script.on_the_phone = [(range(90, 210), "cutting", 0.9)], (), range(60, 240)
    script.install((patch or pytest.MonkeyPatch()).setattr)
    measurer = Measurer(*arguments)

    def measure(job, folder):
        with Path("workers.log").open("a") as log:
            print(os.getpid(), job, file=log)
        for death in sorted(Path(DEADLY).glob(f"{Path(str(job)).name}*"))[:1]:
            death.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return measurer(job, folder)

    return measure


class _Road:
    camera, labels, rate_hz, pixels, doubts = "road", ("cutting", "lane_change"), 10, 640 * 360, ()
    reason, judged_s = None, -math.inf

    def __init__(self, script, traffic):
        self._script, self._unknown, self._seen, self._car = script, UnknownStretches(), 0, None
        self.scenes = SimpleNamespace(traffic=None if traffic == "auto" else traffic, camera_height_m=np.float32(1.3))
        self.scenes.standing = Standing()
        self.scored, self.track_columns = Scored("vehicles", [*self.labels], [0.5, 0.5]), (*TRACK_COLUMNS, *self.labels)

    @property
    def unknown(self):
        return self._unknown.in_order()

    def update(self, frame, boxes=None, gps_mps=math.nan):
        script, number = self._script, number_in(frame.image)
        if frame.index > 0 and script.measured and script.measured[-1] in script.faults:
            raise script.faults[script.measured[-1]]
        script.boxes[frame.index], self._seen = boxes, self._seen + 1
        self._car = self._car or 7 + number  # as a tracker's ids do, it depends on where it began
        time.sleep(script.takes_s)
        self.reason = "too dark" if number in script.dark else None
        if self.reason:
            self._unknown.mark(frame.time_s, frame.time_s, "too dark")
            return [Step(frame.time_s, np.full(2, np.nan), is_judged=False)]
        values, is_fresh = np.zeros((2, 2), np.float32), frame.time_s - self.judged_s > MAX_GAP_S
        self.judged_s = frame.time_s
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
        scores = Scores(values, np.array([[NO_TARGET] * 2, [EGO_ID] * 2]))
        return [Step(frame.time_s, values.max(0), scene, scores, is_fresh=is_fresh)]


class _Cabin:
    camera, labels, rate_hz, pixels, unknown, doubts = "cabin", CABIN.labels, 2, 640 * 360, (), ()
    scored, track_columns = Scored("cabin", [*labels], [0.5, 0.5], normal_labels=["driving"], step_s=0.5), None
    reason, judged_s = None, -math.inf

    def __init__(self, script):
        self._script = script

    def update(self, frame, boxes=None, gps_mps=math.nan):
        self.judged_s = frame.time_s
        score = 0.9 if number_in(frame.image) in self._script.on_the_phone else 0.1
        return [Step(frame.time_s, np.array([1 - score, score]))]
