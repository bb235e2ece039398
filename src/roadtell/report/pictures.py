"""Each event's picture, with its actor boxed. They are kept as files, so a report outlives the dashcam card."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import cv2

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult
from roadtell.events.types import Agent, Event
from roadtell.files import atomic_path
from roadtell.report import wording
from roadtell.video.reader import pictures_at

logger = logging.getLogger(__name__)

_PIXELS = 960 * 540
_JPEG_QUALITY = 80
RANK_COLOURS = (  # blue, green, red
    *((0, 230, 255), (255, 200, 90), (200, 140, 255), (120, 230, 120), (60, 160, 255), (255, 160, 190)),
    *((220, 240, 120), (130, 130, 255), (170, 220, 235), (235, 235, 235), (90, 200, 180), (200, 170, 150)),
)


def picture_path(folder: Path, event: Event) -> Path:
    """Where the picture of an event lies in the folder of its video. Events that would look the same share one."""
    ids = "".join(f"-{'' if agent.id is None else agent.id}" for agent in _shown(event)).rstrip("-")
    return folder / f"{round(event.peak_s * 1000):08}{ids}.jpg"


def remove_pictures(folder: Path) -> None:
    for path in folder.glob("*.jpg"):
        if re.fullmatch(r"\d{8,}(-\d*)*", path.stem):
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
                    boxed = with_ranked_boxes(image, _shown(event), image.shape[1] / video.width)
                    _save(picture_path(folder, event), boxed)
    except RoadtellError as error:
        logger.warning("%s; the report lacks its pictures", error)


def with_ranked_boxes(image: Image, agents: Sequence[Agent], scale: float) -> Image:
    """Each vehicle in the colour of its rank, with its number. The first is on top, and its line is the thickest."""
    image, (height, width) = image.copy(), image.shape[:2]
    for rank, (agent, colour) in reversed(list(enumerate(zip(agents, RANK_COLOURS, strict=False)))):
        if agent.box_xyxy is None:
            continue
        line = max(round(width / (560 if rank else 320)), 1)
        # Kept inside the picture, so that a vehicle at the edge still gets all four sides.
        left, top, right, bottom = (
            min(max(round(value * scale), line), limit - 1 - line)
            for value, limit in zip(agent.box_xyxy, (width, height, width, height), strict=True)
        )
        # A bright colour on black stands out from any scene, and the number serves without colour vision.
        cv2.rectangle(image, (left, top), (right, bottom), (0, 0, 0), 2 * line + 1)
        cv2.rectangle(image, (left, top), (right, bottom), colour, line)
        text, size = str(agent.id), max(width / 1700, 0.3)
        (text_width, text_height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        left, base = min(left, width - text_width - 6), max(top - line, text_height + 6)
        cv2.rectangle(image, (left, base - text_height - 6), (left + text_width + 5, base), colour, cv2.FILLED)
        cv2.putText(image, text, (left + 3, base - 3), cv2.FONT_HERSHEY_SIMPLEX, size, (0, 0, 0), 1, cv2.LINE_AA)
    return image


def _shown(event: Event) -> list[Agent]:
    """The actor first, and then the others that the score depends on."""
    others = [one.agent for one in wording.telling_influences(event) if one.agent != event.agent]
    return [event.agent or Agent(None, "", None), *others]


def _save(path: Path, image: Image) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())
