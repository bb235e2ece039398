"""Footage as CVAT's tracks: boxes at keyframes, with checkboxes that hold until the next keyframe."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.exports.cvat_labels import checkbox_name
from roadtell.exports.footage import Footage
from roadtell.exports.pictures import PictureClock, steps
from roadtell.road.interchange import DRIVER_TRACK, EGO_TRACK, ID_ATTRIBUTE, IGNORE_TRACK, SCENE_TRACK, VIDEO_ATTRIBUTE
from roadtell.road.kinds import KINDS

Tick = tuple[str, range]  # a checkbox, and the pictures in which it is ticked


@dataclass(frozen=True)
class Keyframe:
    picture: int
    outside: bool
    xyxy: list[float]
    ticked: set[str]


@dataclass(frozen=True)
class Track:
    id: int
    label: str
    rows: Floats  # picture, outside and the four sides, by picture
    ticks: list[Tick]
    texts: dict[str, str] = field(default_factory=dict)

    def keyframes(self, picture_count: int) -> Iterator[Keyframe]:
        """Its rows, and one more wherever a checkbox changes in view, placed as CVAT would interpolate it."""
        listed = self.rows[:, 0]
        changes = np.array([edge for _, pictures in self.ticks for edge in (pictures.start, pictures.stop)], int)
        pictures = np.union1d(listed, changes[self._is_in_view(changes)]).astype(int)
        pictures = pictures[pictures < picture_count]  # CVAT refuses the whole file for one frame that it lacks
        xyxy = np.column_stack([np.interp(pictures, listed, side) for side in self.rows[:, 2:].T])
        for picture, in_view, box in zip(pictures.tolist(), self._is_in_view(pictures), xyxy, strict=True):
            yield Keyframe(picture, not in_view, box.tolist(), {name for name, on in self.ticks if picture in on})

    def shows(self, tick: Tick) -> bool:
        return bool(self._is_in_view(np.array(tick[1])).any())

    def _is_in_view(self, pictures: Ints) -> Bools:
        latest = self.rows[:, 0].searchsorted(pictures, "right") - 1
        return (latest >= 0) & (self.rows[latest, 1] == 0)


def tracks(footage: Footage) -> Iterator[Track]:
    """The vehicles under their own ids, each as soon as it has gone, and then the tracks of the whole picture."""
    clock, video, last = PictureClock(footage), footage.video, footage.picture_count - 1
    own: list[Tick] = []
    by_actor: dict[int | None, list[Tick]] = defaultdict(list)
    for event in footage.events:
        is_own = video.camera == "cabin" or (event.agent and event.agent.kind == EGO_TRACK)
        ticks = own if is_own else by_actor[event.agent.id if event.agent else None]
        ticks.append((checkbox_name(event.label), clock.of_event(event)))

    highest_id = -1
    for vehicle, kind, rows in _vehicles(footage):
        track = Track(vehicle, KINDS[kind], rows, by_actor.pop(vehicle, []), {ID_ATTRIBUTE: str(vehicle)})
        by_actor[None] += (tick for tick in track.ticks if not track.shows(tick))
        highest_id = max(highest_id, vehicle)
        yield track

    def whole_picture(spans: Iterable[range]) -> Floats:
        in_view = np.zeros(footage.picture_count, bool)
        for span in spans:
            in_view[span.start : span.stop] = True
        edges = np.flatnonzero(np.diff(in_view, prepend=False))
        # A keyframe on the last picture shows how far the labels reach, even after a tool has rewritten <meta>.
        edges = np.union1d(edges, [last]) if in_view[-1] else edges
        return np.array([(edge, not in_view[edge], 0, 0, video.width, video.height) for edge in edges], float)

    ids = count(highest_id + 1)
    label = DRIVER_TRACK if video.camera == "cabin" else EGO_TRACK
    yield Track(next(ids), label, whole_picture([range(last + 1)]), own, {VIDEO_ATTRIBUTE: PurePath(video.path).name})
    if actorless := [tick for ticks in by_actor.values() for tick in ticks]:
        yield Track(next(ids), SCENE_TRACK, whole_picture(pictures for _, pictures in actorless), actorless)
    unjudged = [clock.of_unknown(stretch) for stretch in video.unknown]
    if video.status == "partial":
        unjudged.append(range(last, last + 1))  # left open, so that it covers whatever more CVAT can decode
    if any(unjudged):
        yield Track(next(ids), IGNORE_TRACK, whole_picture(unjudged), [])


def _vehicles(footage: Footage) -> Iterator[tuple[int, int, Floats]]:
    """The id, commonest kind and rows of each. Only the vehicles that are still to be seen again are held."""
    last_seen = {vehicle: sighting.picture for sighting, boxes, _ in steps(footage) for vehicle in boxes.ids.tolist()}
    rows: dict[int, array[float]] = defaultdict(lambda: array("d"))
    kinds: dict[int, Counter[int]] = defaultdict(Counter)
    for sighting, boxes, following in steps(footage):
        picture = sighting.picture
        followed = following.boxes.ids.tolist() if following and following.boxes is not None else []
        for vehicle, kind, xyxy in zip(boxes.ids.tolist(), boxes.kinds.tolist(), boxes.xyxy.tolist(), strict=True):
            rows[vehicle].extend((picture, False, *xyxy))
            kinds[vehicle][kind] += 1
            if vehicle not in followed:
                rows[vehicle].extend((picture + 1, True, *xyxy))
            if picture == last_seen[vehicle]:
                # After a pause in the recording, the very next picture may show it again, and that row stands.
                table = np.array(rows.pop(vehicle)).reshape(-1, 6)
                yield vehicle, kinds.pop(vehicle).most_common(1)[0][0], table[np.diff(table[:, 0], append=np.inf) > 0]
