"""A whole-frame model's window of pictures, scored as it is or with one vehicle blacked out."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from roadtell.arrays import Floats, Image, Ints
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.road.whole_frame.snippets import Snippet

_HOLD_S = 0.15  # boxes come less often than pictures, so one also stands for the pictures this near it


@dataclass
class _Step:
    snippet: Snippet
    embedded: Floats | None = None  # until it is needed
    # By the rectangles that were masked, so that later explanations redo only what they must.
    altered: dict[tuple[bool, bytes], Floats] = field(default_factory=dict)


class PictureWindow:
    def __init__(self, model: WholeFrameModel) -> None:
        self._model = model
        self._steps: deque[_Step] = deque(maxlen=model.window)
        self._sightings: deque[tuple[float, dict[int, Floats]]] = deque()
        self._black: Floats | None = None

    def add(self, snippet: Snippet) -> None:
        self._steps.append(_Step(snippet))
        while self._sightings and self._sightings[0][0] < self._steps[0].snippet.frames[0].time_s - _HOLD_S:
            self._sightings.popleft()

    def scores(self) -> Floats:
        """Of the latest step, without Background."""
        return self._model.score([self._whole(step) for step in self._steps])[1:]

    def see(self, time_s: float, ids: Ints, xyxy: Floats) -> None:
        """Note where the vehicles are, as fractions of the picture."""
        self._sightings.append((time_s, dict(zip(ids.tolist(), xyxy, strict=True))))

    def masked_scores(self, track: int, keep_only: bool = False) -> Floats:
        """The present scores with a vehicle blacked out through the whole window, or with all else blacked out."""
        embedded = [self._masked(step, rectangles, keep_only) for step, rectangles in self._rectangles(track)]
        return self._model.score(embedded)[1:]

    def _rectangles(self, track: int) -> list[tuple[_Step, Ints]]:
        """For each step, the vehicle's rectangle in each picture; empty where it was not seen."""
        times_s = np.array([[frame.time_s for frame in step.snippet.frames] for step in self._steps])
        rectangles = np.zeros((*times_s.shape, 4), int)
        if seen := [(time_s, *boxes[track]) for time_s, boxes in self._sightings if track in boxes]:
            seen_s, *sides = np.array(seen).T
            xyxy = np.stack([np.interp(times_s, seen_s, side) for side in sides], axis=-1).clip(0, 1)
            xyxy *= np.tile(self._model.backbone.preprocessing.size, 2)
            near = np.abs(times_s[..., None] - seen_s).min(-1) <= _HOLD_S
            rectangles[near] = np.concatenate([np.floor(xyxy[..., :2]), np.ceil(xyxy[..., 2:])], axis=-1)[near]
        return list(zip(self._steps, rectangles, strict=True))

    def _whole(self, step: _Step) -> Floats:
        if step.embedded is None:
            step.embedded = self._embed(step.snippet.pictures)
        return step.embedded

    def _masked(self, step: _Step, rectangles: Ints, keep_only: bool) -> Floats:
        if not rectangles.any():
            if not keep_only:
                return self._whole(step)
            if self._black is None:
                self._black = self._embed([np.zeros_like(picture) for picture in step.snippet.pictures])
            return self._black
        key = keep_only, rectangles.tobytes()
        if key not in step.altered:
            pairs = zip(step.snippet.pictures, rectangles, strict=True)
            step.altered[key] = self._embed([_blacked(picture, rectangle, keep_only) for picture, rectangle in pairs])
        return step.altered[key]

    def _embed(self, pictures: list[Image]) -> Floats:
        return self._model.embed(self._model.backbone(pictures))


def _blacked(picture: Image, rectangle: Ints, keep_only: bool) -> Image:
    left, top, right, bottom = rectangle
    result = np.zeros_like(picture) if keep_only else picture.copy()
    result[top:bottom, left:right] = picture[top:bottom, left:right] if keep_only else 0
    return result
