"""One analysed video, as the exports take it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from roadtell.events.results import VideoResult
from roadtell.events.types import Event
from roadtell.road.boxes import Boxes


@dataclass(frozen=True)
class Sighting:
    """One step of the analysis. Steps are 0.2 to 0.5 s apart, or more where pictures are missing."""

    time_s: float
    picture: int  # its number among all the video's pictures, from 0
    boxes: Boxes | None  # in pixels as displayed, without the ego; None in the cabin, or if it could not be judged


@dataclass(frozen=True)
class Footage:
    video: VideoResult
    picture_count: int
    labels: tuple[str, ...]  # all that its events could have had
    # Every event that overlaps it, by its own clock and vehicle ids. One that runs on from the file before or into the
    # next has times below 0 or past the end, and an id that is None if its actor is not seen in this file.
    events: list[Event]
    sightings: Callable[[], Iterator[Sighting]]  # in order, read from disk at each call
