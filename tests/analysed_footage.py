"""Footage as an analysis would hand it to the exports."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from roadtell.events.results import VideoResult
from roadtell.events.types import Agent, Event, Unknown
from roadtell.exports.footage import Footage, Sighting
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import BUS, CAR, KINDS
from roadtell.road.labels import HARSH_BRAKING, LABELS

EGO_AGENT, CAR_AGENT, BUS_AGENT = Agent(None, "ego", None), Agent(7, "car", None), Agent(9, "bus", None)
ODD_TEXT = "=1+1 <img src=x onerror=alert(1)> a --> b\n\n]]> &amp; \"'\x00\x1b\udcff\uffff é"
ODD_TEXT_SHOWN = "=1+1 <img src=x onerror=alert(1)> a --> b  ]]> &amp; \"'\ufffd\ufffd\ufffd\ufffd é"
ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("<>&\"'\n\r-]\0\udcff"), max_size=12)


def event(label, start_s, end_s, agent=None, **more):
    return replace(Event("a.mp4", "road", label, start_s, start_s, end_s, 0.9, "warning", agent, None), **more)


def box_at(vehicle, picture):
    return [vehicle + picture, 40.0, vehicle + picture + 30.0, 60.0 + picture / 4]


def boxes_at(picture, kinds):
    xyxy = np.array([box_at(vehicle, picture) for vehicle in kinds], float).reshape(-1, 4)
    return Boxes(xyxy, np.array([*kinds.values()], int), np.full(len(kinds), 0.8), np.array([*kinds], int))


def footage_of(sightings, events, picture_count, duration_s, labels=(*LABELS, HARSH_BRAKING), **video):
    usual = {"path": "a.mp4", "camera": "road", "width": 160, "height": 96, "status": "ok"}
    result = VideoResult(duration_s=duration_s, **usual | video)
    return Footage(result, picture_count, labels, events, lambda: iter(sightings))


def drive(**video):
    """Six seconds at 10 a second. Car 7 is seen throughout, but for pictures 40 to 45, which are too dark.

    Bus 9 is seen in pictures 10 to 20 and 26 to 30.
    """

    def seen(picture):
        bus = {9: BUS} if 10 <= picture <= 20 or 26 <= picture <= 30 else {}
        return None if 40 <= picture < 46 else boxes_at(picture, {7: CAR} | bus)

    events = [
        event("tailgating", -3.0, 0.4, EGO_AGENT, target=7),
        event("cutting", 1.1, 2.4, CAR_AGENT, target="ego", id="e1", evidence={"gap_m": 6.5}),
        event("overtaking", 0.6, 1.6, BUS_AGENT),
        event(HARSH_BRAKING, 2.0, 2.2, EGO_AGENT),
        event("weaving", 3.2, 3.4),
        event("lane_change", 5.6, 9.0, Agent(None, "car", None)),
    ]
    sightings = [Sighting(picture / 10, picture, seen(picture)) for picture in range(0, 60, 2)]
    return footage_of(sightings, events, 60, 6.0, unknown=[Unknown(4.0, 4.6, "too dark")], **video)


def cabin(**video):
    spans_s = {"drinking": (1.0, 2.0), "accumulated_distraction": (1.5, 3.0), "phone_call": (3.0, 3.5)}
    events = [event(label, *span_s, camera="cabin") for label, span_s in spans_s.items()]
    sightings = [Sighting(picture / 10, picture, None) for picture in range(0, 60, 5)]
    unknown = [Unknown(5.0, 6.0, "no driver")]
    return footage_of(sightings, events, 60, 6.0, (*spans_s, "eating"), camera="cabin", unknown=unknown, **video)


def odd_drive():
    plain = drive(path=ODD_TEXT + ".mp4")
    video = replace(plain.video, unknown=[Unknown(4.0, 4.6, ODD_TEXT)])
    return replace(plain, video=video, labels=(ODD_TEXT,), events=[event(ODD_TEXT, 1, 2, CAR_AGENT, id=ODD_TEXT)])


@st.composite
def any_drive(draw, labels=LABELS[:2]):
    """Uneven steps, pauses in the recording, vehicles that come and go, and events that overlap or overhang."""
    sightings, picture, time_s = [], 0, 0.0
    for _ in range(draw(st.integers(1, 12))):
        ids = draw(st.none() | st.sets(st.integers(0, 3)) | st.just({1, 2}))
        boxes = None if ids is None else boxes_at(picture, {vehicle: 1 + vehicle for vehicle in ids})
        sightings.append(Sighting(time_s, picture, boxes))
        picture, time_s = picture + draw(st.integers(1, 4)), time_s + draw(st.sampled_from([0.2, 1 / 3, 0.5, 3.0]))
    times_s = st.sampled_from([round(sighting.time_s, 3) for sighting in sightings])
    agents = st.sampled_from([None, EGO_AGENT, *(Agent(vehicle, KINDS[1 + vehicle], None) for vehicle in range(4))])
    events = [
        event(draw(st.sampled_from(labels)), *sorted([draw(times_s | st.just(-5)), draw(times_s)]), draw(agents))
        for _ in range(draw(st.integers(0, 5)))
    ]
    return footage_of(sightings, events, picture, time_s, labels)
