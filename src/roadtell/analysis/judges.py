"""Runs either kind of road model over a stream of pictures and scenes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from roadtell.analysis.scenes import ANALYSIS_RATE_HZ, Sight
from roadtell.analysis.steps import TRACK_COLUMNS, Step
from roadtell.arrays import Floats
from roadtell.events.picture_policy import PicturePolicy
from roadtell.road.behaviour.clock import StepClock
from roadtell.road.behaviour.models import VehicleModel
from roadtell.road.picture import ANALYSIS_PIXELS
from roadtell.road.scene import Scene
from roadtell.road.whole_frame.masking import PictureWindow
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.road.whole_frame.preprocessing import PICTURE_RATE_HZ
from roadtell.road.whole_frame.snippets import SnippetCutter
from roadtell.video.frame import Frame


class VehicleJudge:
    rate_hz, pixels = ANALYSIS_RATE_HZ, ANALYSIS_PIXELS

    def __init__(self, model: VehicleModel) -> None:
        self.track_columns = (*TRACK_COLUMNS, *model.labels)
        self._model, self._scorer, self._clock = model, model.scorer(), StepClock()

    def again(self, saved: Iterable[Step]) -> Iterator[Step]:
        """Score the scenes of saved steps, which must begin where their run did."""
        for step in saved:
            yield from self.update(None, Sight(step.time_s, step.scene, step.is_fresh))

    def update(self, frame: Frame | None, sight: Sight | None) -> list[Step]:
        if sight is None:
            return []
        steps_due = self._clock.steps_due(sight.time_s)
        if sight.scene is None:
            return [Step(sight.time_s, np.full(len(self._model.labels), np.nan), is_judged=False)] if steps_due else []
        if sight.fresh:
            self._scorer, steps_due = self._model.scorer(), 1
        if not steps_due:
            return []
        for _ in range(steps_due):
            scores = self._scorer(sight.scene)
        return [Step(sight.time_s, scores.values.max(0), sight.scene, scores, is_fresh=sight.fresh)]

    def altered_scores(self, step: Step, track: int, keep_only: bool) -> Floats:
        """The step's scores without one vehicle, or with no other but the ego."""
        assert step.scene and step.vehicle_scores and step.vehicle_scores.without
        others = [other for other in step.scene.ids[1:].tolist() if other != track]
        return step.vehicle_scores.without(others if keep_only else [track]).max(0)


class PictureJudge:
    rate_hz, track_columns = PICTURE_RATE_HZ, TRACK_COLUMNS

    def __init__(self, model: WholeFrameModel, size: tuple[int, int], policy: PicturePolicy | None = None) -> None:
        """The steps at which `policy` asks who acted get their masked scores, which need the pictures."""
        self.first_step_s = 0.0  # earlier steps only fill the window
        preprocessing = model.backbone.preprocessing
        self.pixels = preprocessing.decoded_pixels
        self._cutter, self._window, self._sides = SnippetCutter(preprocessing), PictureWindow(model), np.tile(size, 2)
        self._policy = policy
        self._scene: Scene | None = None

    def update(self, frame: Frame, sight: Sight | None) -> list[Step]:
        steps = []
        for snippet in self._cutter.add(frame):
            # In a slow video, a picture also completes steps that ended before it.
            if sight and snippet.frames[-1].index == frame.index:
                self._see(sight)
                sight = None
            self._window.add(snippet)
            if snippet.time_s < self.first_step_s:
                continue
            scores, scene = self._window.scores(), self._scene
            step = Step(snippet.time_s, scores if scene else np.full_like(scores, np.nan), scene, is_judged=bool(scene))
            steps.append(self._masked(step))
        if sight:
            self._see(sight)
        return steps

    def altered_scores(self, step: Step, track: int, keep_only: bool) -> Floats:
        """Only for the latest step, since the window moves on."""
        return self._window.masked_scores(track, keep_only)

    def _masked(self, step: Step) -> Step:
        asked: dict[int, Floats] = {}

        def without(track: int) -> Floats:
            asked[track] = self.altered_scores(step, track, keep_only=False)
            return asked[track]

        if self._policy:
            self._policy.update(step.time_s, step.scores, step.scene, without)
        if not (asked and step.scene):
            return step
        return replace(step, masked=np.array([asked.get(track, step.scores) for track in step.scene.ids.tolist()]))

    def _see(self, sight: Sight) -> None:
        self._scene = sight.scene
        if sight.scene:
            self._window.see(sight.time_s, sight.scene.ids[1:], sight.scene.xyxy[1:] / self._sides)
