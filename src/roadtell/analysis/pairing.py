"""Which road video and which cabin video show the same drive."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from roadtell.analysis.inputs import identity
from roadtell.events.results import VideoResult
from roadtell.video.names import channel, name_of_drive, start_time, without_channel

logger = logging.getLogger(__name__)

MAX_STAMP_GAP_S = 10.0  # the channels of one dashcam open their files a moment apart
_SAME_LENGTH_S, _SAME_LENGTH_SHARE = 2.0, 0.05


class Pair(NamedTuple):
    road: str
    cabin: str
    offset_s: float  # how far into the road video the cabin's starts


def find_pairs(videos: Sequence[VideoResult], offset_s: float | None, named: Collection[str]) -> list[Pair]:
    """By their names, or else because they are the only two. `offset_s` takes the place of what the names say.

    `named` are the files that the user gave one by one, and not as a folder.
    """
    usable = [video for video in videos if video.status != "failed" and channel(video.path) != "other"]
    roads, cabins = ([video for video in usable if video.camera == camera] for camera in ("road", "cabin"))
    pairs = _by_name(roads, cabins)
    if not pairs and len(videos) == 2 and len(roads) == len(cabins) == 1:
        pairs = _lone_pair(roads[0], cabins[0], offset_s is not None, {roads[0].path, cabins[0].path} <= {*named})
    if not pairs and (offset_s is not None or (roads and cabins)):
        logger.warning(
            "no road and cabin videos were joined, since none seem to be of one drive; "
            "to join two, give just those with --cabin-offset"
        )
    return pairs if offset_s is None else [pair._replace(offset_s=offset_s) for pair in pairs]


def _by_name(roads: Sequence[VideoResult], cabins: Sequence[VideoResult]) -> list[Pair]:
    """Each must be the other's one nearest."""
    by_place: dict[tuple[str, ...], list[tuple[str, datetime | None]]] = defaultdict(list)
    for cabin in cabins:
        by_place[_place(cabin.path)].append((cabin.path, _start(cabin.path)))
    near = []
    for road in roads:
        start = _start(road.path)
        for path, other in by_place[_place(road.path)]:
            if abs(gap_s := (other - start).total_seconds() if start and other else 0.0) <= MAX_STAMP_GAP_S:
                near.append(Pair(road.path, path, gap_s))
    least_s: dict[str, float] = {}
    for pair in sorted(near, key=lambda pair: -abs(pair.offset_s)):
        least_s[pair.road] = least_s[pair.cabin] = abs(pair.offset_s)
    nearest = [pair for pair in near if abs(pair.offset_s) == least_s[pair.road] == least_s[pair.cabin]]
    uses = Counter(path for pair in nearest for path in pair[:2])
    return [pair for pair in nearest if uses[pair.road] == uses[pair.cabin] == 1]


def _lone_pair(road: VideoResult, cabin: VideoResult, is_told: bool, are_named: bool) -> list[Pair]:
    start, other = _start(road.path), _start(cabin.path)
    if start and other:
        offset_s = (other - start).total_seconds()
        fits = -cabin.duration_s < offset_s < road.duration_s
    else:
        offset_s = 0.0
        fits = abs(road.duration_s - cabin.duration_s) <= max(_SAME_LENGTH_S, _SAME_LENGTH_SHARE * road.duration_s)
        if are_named and not (fits or is_told):
            message = "%s and %s differ in length, and are taken to start together; see --cabin-offset and --no-join"
            logger.warning(message, road.path, cabin.path)
            fits = True
    return [Pair(road.path, cabin.path, offset_s)] if fits or is_told else []


def _start(path: str) -> datetime | None:
    return start_time(Path(path).name)


def _place(path: str) -> tuple[str, ...]:
    """The same for two channels of a card, and not for two vehicles of a fleet that were filmed at the same time."""
    file = Path(identity(Path(path).parent), Path(path).name)
    folders = tuple(filter(None, map(without_channel, file.parent.parts)))
    return *folders, name_of_drive(file.stem)
