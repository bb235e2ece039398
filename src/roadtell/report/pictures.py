"""Pictures with their vehicles boxed."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from roadtell.arrays import Image
from roadtell.events.types import Agent, Event
from roadtell.files import atomic_path
from roadtell.report import wording

PICTURES = "pictures"  # where results that have no saved steps keep theirs
_JPEG_QUALITY = 80
RANK_COLOURS = (  # blue, green, red
    *((0, 230, 255), (255, 200, 90), (200, 140, 255), (120, 230, 120), (60, 160, 255), (255, 160, 190)),
    *((220, 240, 120), (130, 130, 255), (170, 220, 235), (235, 235, 235), (90, 200, 180), (200, 170, 150)),
)


def picture_path(out: Path, name: str, event: Event) -> Path:
    """Of an event in results that have no saved steps: its millisecond, its actor, and the others that are boxed."""
    others = [one.agent for one in wording.telling_influences(event) if one.agent != event.agent]
    ids = "".join(f"-{'' if not agent or agent.id is None else agent.id}" for agent in (event.agent, *others))
    return out / PICTURES / name / f"{round(event.peak_s * 1000):08}{ids.rstrip('-')}.jpg"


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


def save_picture(path: Path, image: Image) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())
