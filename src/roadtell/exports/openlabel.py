"""ASAM OpenLABEL 1.0: vehicles are objects, events are actions, and stretches that were not judged are contexts."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from roadtell.events.types import Event
from roadtell.exports.footage import Footage
from roadtell.exports.pictures import PictureClock, boxes_by_picture
from roadtell.exports.text import one_line, write_lines
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import EGO, KINDS

_OWN_UID = "-1"  # of the ego, or in the cabin of the driver; vehicles keep their ids, which are never negative
_BOX_NAME = "box"

Element = dict[str, Any]


@dataclass
class _Vehicle:
    kinds: Counter[int] = field(default_factory=Counter)
    spans: list[range] = field(default_factory=list)

    def see(self, picture: int, kind: int) -> None:
        self.kinds[kind] += 1
        continues = self.spans and self.spans[-1].stop == picture
        self.spans.append(range(self.spans.pop().start if continues else picture, picture + 1))


def write_openlabel(path: Path, footage: Footage) -> None:
    write_lines(path, _lines(footage))


def _lines(footage: Footage) -> Iterator[str]:
    """The objects come last, since writing the frames is what finds their intervals."""
    clock, vehicles = PictureClock(footage), defaultdict[int, _Vehicle](_Vehicle)
    elements = _elements(footage, clock)
    yield '{"openlabel":{'
    for key, content in (_heading(footage) | elements).items():
        yield f'"{key}":{_json(content)},'
    yield '"frames":{'
    for picture, (boxes, present) in enumerate(zip(_boxes(footage), _present(elements, footage), strict=True)):
        objects = {}
        for vehicle, kind, xyxy in zip(boxes.ids.tolist(), boxes.kinds.tolist(), boxes.xyxy.tolist(), strict=True):
            vehicles[vehicle].see(picture, kind)
            objects[vehicle] = {"object_data": {"bbox": [{"name": _BOX_NAME, "val": _centred(*xyxy)}]}}
        frame = {"frame_properties": {"timestamp": round(clock.time_s(picture), 3)}, "objects": objects, **present}
        yield f'{"," if picture else ""}"{picture}":{_json(frame)}'
    yield f'}},"objects":{_json(_objects(footage, vehicles))}}}}}'


def _heading(footage: Footage) -> dict[str, Any]:
    video, name = footage.video, one_line(PurePath(footage.video.path).name)
    size = {"width_px": video.width, "height_px": video.height}
    return {
        "metadata": {"schema_version": "1.0.0", "annotator": "roadtell", "tagged_file": name},
        "streams": {video.camera: {"type": "camera", "uri": name, "stream_properties": size}},
        "frame_intervals": _intervals(range(footage.picture_count)),
    }


def _elements(footage: Footage, clock: PictureClock) -> dict[str, dict[str, Element]]:
    actions: list[Element] = []
    relations: list[Element] = []
    for number, event in enumerate(footage.events):
        action, intervals = {"type": "action", "uid": str(number)}, _intervals(clock.of_event(event))
        actions.append(_named(event.label, number) | {"frame_intervals": intervals, "action_data": _data(event)})
        for role, uid in _participants(event).items():
            ends = {"rdf_subjects": [{"type": "object", "uid": uid}], "rdf_objects": [action]}
            relations.append(_named(role, len(relations)) | ends | {"frame_intervals": intervals})
    contexts = [
        _named("not_judged", number)
        | {"frame_intervals": _intervals(pictures), "context_data": {"text": _values({"reason": stretch.reason})}}
        for number, stretch in enumerate(footage.video.unknown)
        if (pictures := clock.of_unknown(stretch))
    ]
    groups = {"actions": actions, "relations": relations, "contexts": contexts}
    return {key: {str(uid): element for uid, element in enumerate(group)} for key, group in groups.items()}


def _participants(event: Event) -> dict[str, str]:
    """The uid of the actor and of the target, where they are known, by their relation to the action."""
    is_own = event.camera == "cabin" or (event.agent and event.agent.kind == KINDS[EGO])
    actor = _OWN_UID if is_own else event.agent and event.agent.id
    roles = {"isSubjectOfAction": actor, "isObjectOfAction": _OWN_UID if event.target == "ego" else event.target}
    return {role: str(uid) for role, uid in roles.items() if uid is not None}


def _data(event: Event) -> Element:
    times_s = {"start_s": event.start_s, "peak_s": event.peak_s, "end_s": event.end_s}
    numbers = {"confidence": event.confidence, **times_s, **event.evidence}
    texts = {"severity": event.severity, "event_id": event.id, "meaning": event.meaning}
    return {
        "num": _values({name: float(number) for name, number in numbers.items() if math.isfinite(number)}),
        "text": _values({name: text for name, text in texts.items() if text is not None}),
    }


def _objects(footage: Footage, vehicles: Mapping[int, _Vehicle]) -> dict[str, Element]:
    """Those with no box have no intervals either, which in OpenLABEL means that they exist throughout."""
    objects = {uid: _named("vehicle", uid) for event in footage.events for uid in _participants(event).values()}
    objects |= {
        str(agent.id): _named(agent.kind, agent.id)
        for event in footage.events
        if (agent := event.agent) and agent.id is not None
    }
    own = "driver" if footage.video.camera == "cabin" else KINDS[EGO]
    objects[_OWN_UID] = {"name": own, "type": own}
    for uid, vehicle in vehicles.items():
        intervals = {"frame_intervals": _intervals(*vehicle.spans)}
        pointers = {"object_data_pointers": {_BOX_NAME: {"type": "bbox", **intervals}}}
        objects[str(uid)] = _named(KINDS[vehicle.kinds.most_common(1)[0][0]], uid) | intervals | pointers
    return objects


def _boxes(footage: Footage) -> Iterator[Boxes]:
    """For every picture, with or without vehicles."""
    reached, nothing = 0, Boxes.empty()
    for picture, boxes in boxes_by_picture(footage):
        yield from [nothing] * (picture - reached)
        yield boxes
        reached = picture + 1
    yield from [nothing] * (footage.picture_count - reached)


def _present(elements: Mapping[str, Mapping[str, Element]], footage: Footage) -> Iterator[dict[str, Element]]:
    """For every picture, the actions, relations and contexts that its frame must list."""
    starting = defaultdict(list)
    for key, group in elements.items():
        for uid, element in group.items():
            (interval,) = element["frame_intervals"]
            starting[interval["frame_start"]].append((key, uid, interval["frame_end"]))
    running: list[tuple[str, str, int]] = []
    for picture in range(footage.picture_count):
        running = [one for one in running if one[2] >= picture] + starting.get(picture, [])
        present: dict[str, Element] = defaultdict(dict)
        for key, uid, _ in running:
            present[key][uid] = {}
        yield present


def _named(kind: str, number: int | str) -> Element:
    return {"name": f"{one_line(kind)} {number}", "type": one_line(kind)}


def _values(named: Mapping[str, float | str]) -> list[Element]:
    return [
        {"name": one_line(name), "val": one_line(value) if isinstance(value, str) else value}
        for name, value in named.items()
    ]


def _intervals(*spans: range) -> list[dict[str, int]]:
    return [{"frame_start": span.start, "frame_end": span.stop - 1} for span in spans]


def _centred(left: float, top: float, right: float, bottom: float) -> Sequence[float]:
    return [round(value, 2) for value in ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)]


def _json(content: object) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
