"""Why a cabin model scores one moment as it does."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roadtell.analysis.cabin_judges import CROP_RATE_HZ, CropJudge
from roadtell.analysis.cabin_monitor import CabinModels, CabinMonitor
from roadtell.arguments import check_choice
from roadtell.arrays import Floats, Image
from roadtell.cabin import occlusion
from roadtell.cabin.encoder import fitted
from roadtell.cabin.labels import UNKNOWN
from roadtell.cabin.model import CabinModel
from roadtell.cabin.seats import cut
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.types import CabinExplanation, Moment
from roadtell.video.frame import Frame
from roadtell.video.legibility import why_unreadable
from roadtell.video.reader import VideoReader, pictures_at

_LEAD_S = 30.0  # enough to find the seat, and to learn how the driver sits


@dataclass(frozen=True)
class _Window:
    frames: Image
    times_s: list[float]
    seen_xyxy: tuple[int, int, int, int]
    score: Callable[[Image], Floats]


def explain_window(reader: VideoReader, models: CabinModels, at_s: float, label: str | None) -> CabinExplanation:
    """The window that has `at_s` in its middle, as far as the video allows. An event's peak is such a middle."""
    model = models.activity
    if label is not None:
        check_choice("label", label, [one for one in model.labels if one != UNKNOWN or one not in model.normal_labels])
    monitor = CabinMonitor(models, reader.width, reader.height)
    if not (duration_s := reader.header_duration_s):
        deque(reader.frames(1, 64), 0)
        duration_s = reader.duration_s
    if at_s > duration_s + monitor.judge.step_s:
        raise UsageError(f"{reader.path}: it has no moment at {at_s:g} s, being {duration_s:.1f} s long")
    picture = _watch_until(reader, monitor, at_s) if monitor.finder else None
    if isinstance(model, CabinModel):
        window = _frames_around(reader, model, at_s, duration_s)
    else:
        assert picture is not None and monitor.finder and monitor.finder.crop is not None
        assert isinstance(monitor.judge, CropJudge)
        crop, scorer = monitor.finder.crop, monitor.judge.score
        left, top, right, bottom = (round(value * reader.width / picture.shape[1]) for value in crop)
        window = _Window(
            *(fitted(cut(picture, crop))[None], [at_s], (left, top, right, bottom)),
            lambda frames: scorer(model.encoder(frames[0]), learn=False),
        )
    scores = window.score(window.frames)
    column = model.labels.index(label) if label else int(scores.argmax())
    cells = occlusion.where(window.score, window.frames, column)
    return CabinExplanation(
        video=str(reader.path),
        width=reader.width,
        height=reader.height,
        time_s=round(at_s, 3),
        label=model.labels[column],
        threshold=model.thresholds[column],
        scores={name: round(float(value), 4) for name, value in zip(model.labels, scores, strict=True)},
        seen_xyxy=window.seen_xyxy,
        cells=(cells.round(3) + 0.0).tolist(),
        moments=[
            Moment(round(window.times_s[first], 3), round(window.times_s[last], 3), round(drop, 3) + 0.0)
            for first, last, drop in occlusion.when(window.score, window.frames, column, cells)
        ],
    )


def _watch_until(reader: VideoReader, monitor: CabinMonitor, at_s: float) -> Image:
    """Returns the picture at that moment."""
    times_s = at_s - np.arange(0, min(at_s, _LEAD_S) + 1e-6, 1 / CROP_RATE_HZ)
    for number, (time_s, picture) in enumerate(pictures_at(reader.path, times_s.tolist(), monitor.pixels)):
        monitor.update(Frame(time_s, number, picture))
    if monitor.reason:
        raise RoadtellError(f"{reader.path}: {at_s:g} s cannot be judged: {monitor.reason}")
    return picture


def _frames_around(reader: VideoReader, model: CabinModel, at_s: float, duration_s: float) -> _Window:
    framing, size = model.framing, (reader.width, reader.height)
    length_s = min(framing.window_s, duration_s)
    start_s = min(max(at_s - length_s / 2, 0), duration_s - length_s)
    offsets_s = (
        np.arange(framing.frames) * length_s / framing.frames if framing.frames > 1 else np.array([length_s / 2])
    )
    times_s = (start_s + offsets_s).tolist()
    pictures = [image for _, image in pictures_at(reader.path, times_s, framing.decoded_pixels(*size))]
    if reason := why_unreadable(pictures[len(pictures) // 2]):
        raise RoadtellError(f"{reader.path}: {at_s:g} s cannot be judged: {reason}")
    frames = np.stack([framing.fit(picture) for picture in pictures])
    return _Window(frames, times_s, framing.crop_box(*size), model.networks.score)
