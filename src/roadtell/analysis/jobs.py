"""One video to measure, as plain data that any worker can be sent."""

from dataclasses import dataclass

from roadtell.analysis.card import Segment
from roadtell.analysis.store.records import Entry
from roadtell.events.results import VideoResult


@dataclass(frozen=True)
class Job:
    segment: Segment
    name: str  # of its files in the output folder
    number: int  # its place among the folder's videos
    saved: Entry | None = None  # earlier results for the same footage
    before: Entry | Job | None = None  # what precedes it in its stream; a job, if that is yet to be measured too
    place: str = ""  # in this run, such as 3/20

    def __str__(self) -> str:
        return self.segment.item.path


def lead_s(segment: Segment, video: VideoResult, before: Entry | None) -> float | None:
    """When `video` starts by the clock of the one before, if names, cameras and sizes say that it carries on."""
    if before is None or any(
        getattr(before.video, key) != getattr(video, key) for key in ("camera", "width", "height")
    ):
        return None
    return segment.starts_after_s(before)
