"""Each event's picture, with its actor boxed. They are kept as files, so a report outlives the dashcam card."""

import logging
import re
from pathlib import Path

import cv2

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult
from roadtell.events.types import Event
from roadtell.files import atomic_path
from roadtell.video.reader import pictures_at

logger = logging.getLogger(__name__)

_PIXELS = 960 * 540
_JPEG_QUALITY = 80


def picture_path(folder: Path, event: Event) -> Path:
    """Where the picture of an event lies in the folder of its video. Events that would look the same share one."""
    actor = "" if event.agent is None or event.agent.id is None else f"-{event.agent.id}"
    return folder / f"{round(event.peak_s * 1000):08}{actor}.jpg"


def remove_pictures(folder: Path) -> None:
    for path in folder.glob("*.jpg"):
        if re.fullmatch(r"\d{8,}(-\d+)?", path.stem):
            path.unlink()


def save_pictures(folder: Path, video: VideoResult, events: list[Event]) -> None:
    """Write those that are missing. A video that can no longer be read costs its pictures and nothing else."""
    missing = [event for event in events if not picture_path(folder, event).exists()]
    if not missing or video.width is None:
        return
    try:
        for time_s, image in pictures_at(video.path, [event.peak_s for event in missing], _PIXELS):
            for event in missing:
                if event.peak_s == time_s:
                    _save(picture_path(folder, event), _boxed(image, event, image.shape[1] / video.width))
    except RoadtellError as error:
        logger.warning("%s; the report lacks its pictures", error)


def _boxed(image: Image, event: Event, scale: float) -> Image:
    if event.agent is None or event.agent.box_xyxy is None:
        return image
    height, width = image.shape[:2]
    line = max(round(width / 320), 1)
    # Kept inside the picture, so that a vehicle at the edge still gets all four sides.
    left, top, right, bottom = (
        min(max(round(value * scale), line), limit - 1 - line)
        for value, limit in zip(event.agent.box_xyxy, (width, height, width, height), strict=True)
    )
    image = image.copy()
    # Yellow on black stands out from any scene, with or without colour vision.
    cv2.rectangle(image, (left, top), (right, bottom), (0, 0, 0), 2 * line + 1)
    cv2.rectangle(image, (left, top), (right, bottom), (0, 230, 255), line)
    return image


def _save(path: Path, image: Image) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())
