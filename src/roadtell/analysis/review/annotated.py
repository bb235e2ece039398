"""A whole video with its vehicles boxed and its events written on it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from roadtell.analysis.review.blur import Blur, Timed
from roadtell.arrays import Image
from roadtell.events.types import Agent
from roadtell.exports.footage import Footage
from roadtell.exports.pictures import boxes_by_picture
from roadtell.report import wording
from roadtell.report.pictures import with_ranked_boxes
from roadtell.road.boxes import Boxes
from roadtell.video.reader import VideoReader
from roadtell.video.writer import open_writer, with_even_sides

_PIXELS = 1920 * 1080
_HOLD_S = 1.0  # a caption stays this long after its event, so that a short one can be read
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


def write_annotated(path: Path, footage: Footage, source: Path, blur: Blur | None) -> None:
    """Every picture at its own time, with no sound."""
    video, seen = footage.video, boxes_by_picture(footage)
    upcoming = next(seen, None)
    with VideoReader(source) as reader, open_writer(path, footage.picture_count / video.duration_s) as write:
        pictures: Iterator[Timed] = ((frame.time_s, frame.image) for frame in reader.frames(None, _PIXELS))
        for number, (time_s, image) in enumerate(blur(pictures, video.camera) if blur else pictures):
            boxes = Boxes.empty()
            while upcoming and upcoming[0] <= number:
                boxes, upcoming = upcoming[1], next(seen, None)
            events = [one for one in footage.events if one.start_s <= time_s <= one.end_s + _HOLD_S]
            image = _with_boxes(image, boxes, {one.agent.id for one in events if one.agent}, video.width or 1)
            lines = [f"{one.severity.upper()}  {wording.sentence(one)}" for one in events]
            lines += [f"Not judged: {one.reason}" for one in video.unknown if one.start_s <= time_s < one.end_s]
            write(with_even_sides(_with_captions(image, lines)), time_s)


def _with_boxes(image: Image, boxes: Boxes, actors: set[int | None], width: int) -> Image:
    scale = image.shape[1] / width
    for track, (left, top, right, bottom) in zip(
        boxes.ids.tolist(), boxes.xyxy.round().astype(int).tolist(), strict=True
    ):
        if track in actors:
            image = with_ranked_boxes(image, [Agent(track, "", (left, top, right, bottom))], scale)
        else:
            corners = [(round(x * scale), round(y * scale)) for x, y in ((left, top), (right, bottom))]
            cv2.rectangle(image, corners[0], corners[1], _WHITE, max(image.shape[1] // 900, 1))
    return image


def _with_captions(image: Image, lines: Sequence[str]) -> Image:
    size, thickness = max(image.shape[1] / 1700, 0.3), max(image.shape[1] // 900, 1)
    for number, line in enumerate(lines):
        text = line.encode("ascii", "replace").decode()  # the font has no other letters
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, thickness)
        top = 2 * height * number
        cv2.rectangle(image, (0, top), (width + height, top + 2 * height), _BLACK, cv2.FILLED)
        origin = height // 2, top + 3 * height // 2
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, _WHITE, thickness, cv2.LINE_AA)
    return image
