"""Why a cabin model scores one moment as it does."""

from collections import deque

import numpy as np

from roadtell.arguments import check_choice
from roadtell.cabin import occlusion
from roadtell.cabin.model import CabinModel
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.types import CabinExplanation, Moment
from roadtell.video.legibility import why_unreadable
from roadtell.video.reader import VideoReader, pictures_at


def explain_window(reader: VideoReader, model: CabinModel, at_s: float, label: str | None) -> CabinExplanation:
    """The window that has `at_s` in its middle, as far as the video allows. An event's peak is such a middle."""
    if label is not None:
        check_choice("label", label, model.labels)
    framing, size = model.framing, (reader.width, reader.height)
    if not (duration_s := reader.header_duration_s):
        deque(reader.frames(1, 64), 0)
        duration_s = reader.duration_s
    if at_s > duration_s + framing.step_s:
        raise UsageError(f"{reader.path}: it has no moment at {at_s:g} s, being {duration_s:.1f} s long")
    length_s = min(framing.window_s, duration_s)
    start_s = min(max(at_s - length_s / 2, 0), duration_s - length_s)
    offsets_s = (
        np.arange(framing.frames) * length_s / framing.frames if framing.frames > 1 else np.array([length_s / 2])
    )
    times_s = (start_s + offsets_s).tolist()
    pictures = [image for _, image in pictures_at(reader.path, times_s, framing.decoded_pixels(*size))]
    if reason := why_unreadable(pictures[len(pictures) // 2]):
        raise RoadtellError(f"{reader.path}: {at_s:g} s cannot be judged: {reason}")
    window, score = np.stack([framing.fit(picture) for picture in pictures]), model.networks.score
    scores = score(window)
    column = model.labels.index(label) if label else int(scores.argmax())
    cells = occlusion.where(score, window, column)
    return CabinExplanation(
        video=str(reader.path),
        width=size[0],
        height=size[1],
        time_s=round(at_s, 3),
        label=model.labels[column],
        threshold=model.thresholds[column],
        scores={name: round(float(value), 4) for name, value in zip(model.labels, scores, strict=True)},
        seen_xyxy=framing.crop_box(*size),
        cells=(cells.round(3) + 0.0).tolist(),
        moments=[
            Moment(round(times_s[first], 3), round(times_s[last], 3), round(drop, 3) + 0.0)
            for first, last, drop in occlusion.when(score, window, column, cells)
        ],
    )
