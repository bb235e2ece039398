"""Puts the road's and the cabin's events of one drive on one timeline, where each can change the other's severity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from roadtell.cabin.labels import ACCUMULATED, DRIVING, UNKNOWN
from roadtell.events.results import SEVERITIES, Analysed, VideoResult, plain_event, rounded
from roadtell.events.types import Doing, Event, Partner, Stretch

HAZARDS = {"cutting": "a cut-in", "tailgating": "tailgating", "near_collision": "a near collision"}
LEAD_S = 1.0  # a driver who looked up a moment ago has not yet taken in the road
MIN_OVERLAP_S = 0.5
MAX_MOVING_S = 1.0  # of a distraction that still counts as standing; the two cameras' edges are no finer
DISTRACTED, STANDING = "the driver was distracted", "our vehicle was standing still"


def joined(road: Analysed, cabin: Analysed, offset_s: float) -> tuple[Analysed, Analysed]:
    """The cabin video starts `offset_s` into the road's. Any earlier joining is undone first."""
    (road_video, road_events), (cabin_video, cabin_events) = alone(road), alone(cabin)
    activities = [one for one in cabin_events if one.label != ACCUMULATED]
    hazards, told = [], []
    for event in road_events:
        span = Stretch(max(event.start_s - LEAD_S, 0), event.end_s)
        doings = list(_doings(span, cabin_video, activities, offset_s))
        event = plain_event(replace(event, driver=doings))
        if event.label in HAZARDS and _involves_us(event):
            hazards.append((span, HAZARDS[event.label]))
            distracted = [Stretch(one.start_s, one.end_s) for one in doings if one.label not in (DRIVING, UNKNOWN)]
            if sum(_moving_s(one, road_video) for one in distracted) >= MIN_OVERLAP_S:
                event = _moved(event, 1, DISTRACTED)
        told.append(event)
    return (
        (replace(road_video, partner=Partner(cabin_video.path, rounded(offset_s) + 0.0)), told),
        (
            replace(cabin_video, partner=Partner(road_video.path, rounded(-offset_s) + 0.0)),
            [_weighed(event, offset_s, road_video, hazards) for event in cabin_events],
        ),
    )


def alone(analysed: Analysed) -> Analysed:
    """As it was before any joining."""
    video, events = analysed
    return replace(video, partner=None), [
        replace(
            one, driver=None, severity=one.severity_alone or one.severity, severity_alone=None, severity_reason=None
        )
        for one in events
    ]


def _doings(span: Stretch, cabin: VideoResult, activities: Sequence[Event], offset_s: float) -> Iterator[Doing]:
    """All of `span`, in order. Where activities overlap, the one that began last is the one going on."""
    known = [Doing(DRIVING, 0, cabin.duration_s), *(Doing(UNKNOWN, one.start_s, one.end_s) for one in cabin.unknown)]
    known += [
        Doing(one.meaning or one.label, one.start_s, one.end_s)
        for one in sorted(activities, key=lambda one: one.start_s)
    ]
    shifted = (Doing(one.label, rounded(one.start_s + offset_s), rounded(one.end_s + offset_s)) for one in known)
    known = [one for one in shifted if one.start_s <= span.end_s and one.end_s >= span.start_s]
    edges_s = {edge_s for one in known for edge_s in (one.start_s, one.end_s) if span.start_s < edge_s < span.end_s}

    def label_at(piece: tuple[float, float]) -> str:
        return next((one.label for one in reversed(known) if one.start_s <= sum(piece) / 2 <= one.end_s), UNKNOWN)

    for label, own in groupby(pairwise([span.start_s, *sorted(edges_s), span.end_s]), label_at):
        pieces = list(own)
        yield Doing(label, pieces[0][0], pieces[-1][1])


def _weighed(event: Event, offset_s: float, road: VideoResult, hazards: Sequence[tuple[Stretch, str]]) -> Event:
    span = Stretch(event.start_s + offset_s, event.end_s + offset_s)
    for hazard, name in hazards if event.label != ACCUMULATED else ():
        shared = Stretch(max(span.start_s, hazard.start_s), min(span.end_s, hazard.end_s))
        if _moving_s(shared, road) >= MIN_OVERLAP_S:
            return _moved(event, 1, f"it was during {name}")
    is_standing = _moving_s(span, road) <= min(MAX_MOVING_S, (span.end_s - span.start_s) / 4)
    return _moved(event, -1, STANDING) if is_standing else event


def _moving_s(span: Stretch, road: VideoResult) -> float:
    """Time that is not known to be spent standing counts as moving."""
    shared_s = (min(span.end_s, one.end_s) - max(span.start_s, one.start_s) for one in road.standing)
    return span.end_s - span.start_s - sum(max(one, 0) for one in shared_s)


def _involves_us(event: Event) -> bool:
    """A whole-frame model names no target, and it may have been us."""
    return not isinstance(event.target, int) or (event.agent is not None and event.agent.kind == "ego")


def _moved(event: Event, steps: int, reason: str) -> Event:
    severity = SEVERITIES[min(max(SEVERITIES.index(event.severity) - steps, 0), len(SEVERITIES) - 1)]
    if severity == event.severity:
        return event
    return replace(event, severity=severity, severity_alone=event.severity, severity_reason=reason)
