"""Which road video and which cabin video show the same drive."""

import logging
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from roadtell.analysis.inputs import placed
from roadtell.events.results import VideoResult
from roadtell.gps.log import epoch_s
from roadtell.video.names import channel, start_time, vehicle_key

logger = logging.getLogger(__name__)

MAX_STAMP_GAP_S = 10.0  # the channels of one dashcam open their files a moment apart
_SAME_LENGTH_S, _SAME_LENGTH_SHARE = 2.0, 0.05


class Pair(NamedTuple):
    road: str
    cabin: str
    offset_s: float  # how far into the road video the cabin's starts


def find_pairs(
    videos: Sequence[VideoResult], offset_s: float | None, named: Collection[str], input_count: int = 2
) -> list[Pair]:
    """By their names, or else because they are the only two. `offset_s` takes the place of what the names say.

    `named` are the files that the user gave one by one, and not as a folder. A stopped run has fewer `videos` than
    its `input_count`.
    """
    usable = [video for video in videos if video.status != "failed" and channel(video.path) != "other"]
    roads, cabins = ([video for video in usable if video.camera == camera] for camera in ("road", "cabin"))
    pairs = _by_name(roads, cabins)
    if not pairs and len(videos) == input_count == 2 and len(roads) == len(cabins) == 1:
        pairs = _lone_pair(roads[0], cabins[0], offset_s is not None, {roads[0].path, cabins[0].path} <= {*named})
    if not pairs and (offset_s is not None or (roads and cabins)):
        logger.warning(
            "no road and cabin videos were joined, since none seem to be of one drive; "
            "to join two, give just those with --cabin-offset"
        )
    return pairs if offset_s is None else [pair._replace(offset_s=offset_s) for pair in pairs]


def _by_name(roads: Sequence[VideoResult], cabins: Sequence[VideoResult]) -> list[Pair]:
    """Each must be the other's one nearest."""
    placed_cabins, near = sorted((*_place(cabin.path), cabin.path) for cabin in cabins), []
    for road in roads:
        place, start_s = _place(road.path)
        first, last = (bisect(placed_cabins, (place, start_s + side * (MAX_STAMP_GAP_S + 0.5))) for side in (-1, 1))
        near += [Pair(road.path, path, other_s - start_s) for _, other_s, path in placed_cabins[first:last]]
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


def _place(path: str) -> tuple[str, float]:
    return vehicle_key(placed(path)), epoch_s(_start(path) or datetime.min)
