"""A trip's events: found on its own clock, weighed against the other camera, and given to the videos that show them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from roadtell.analysis.store.folder import OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.analysis.trips.influence import Explainer
from roadtell.analysis.trips.layout import Layout, lay_out
from roadtell.analysis.trips.replay import replay
from roadtell.events.braking import harsh_braking
from roadtell.events.joining import joined
from roadtell.events.results import VideoResult, plain_event
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Agent, Doing, Event, Stretch, Unknown
from roadtell.storage.stamps import stamp

_RECIPE = 1  # raise when the same steps and thresholds would give other events


def judge_trips(output: OutputFolder, limits: Thresholds, explainer: Explainer) -> list[Layout]:
    """Bring the folder's trips and events up to date. A trip is judged again only if something of it has changed."""
    layouts, earlier, trips = lay_out(output.path, output.entries), {one.stamp: one for one in output.trips}, []
    for layout in layouts:
        videos = [(one.entry.video, one.at_s) for one in layout.parts]
        made_of = [(one.path, one.steps, one.started, one.driver, one.vehicle, at_s) for one, at_s in videos]
        trip_stamp = stamp(_RECIPE, limits, made_of)
        is_judged = trip_stamp in earlier and all(one.trip == layout.id for one, _ in videos)
        found = _events(layout, limits) if layout.has_steps and not is_judged else None
        for part in layout.parts:
            entry = part.entry
            if found is not None:
                entry.events = explainer.explained(output.path, entry, found.get(entry, []))
            elif not layout.has_steps:
                entry.events = [replace(one, id=one.id or _event_id(entry, one)) for one in entry.events]
            entry.video = replace(entry.video, trip=layout.id, trip_s=part.at_s)
        trips.append(earlier[trip_stamp] if is_judged else layout.trip(trip_stamp))
    output.trips = trips
    return layouts


def judged_alone(folder: Path, entry: Entry, limits: Thresholds, explainer: Explainer) -> list[Event]:
    """Most of these come out the same in the video's trip, whose judging then finds their rankings made."""
    return explainer.explained(folder, entry, _events(Layout(folder, [Part(entry, 0.0)]), limits).get(entry, []))


def moved(event: Event, by_s: float, renamed: Callable[[int], int | None]) -> Event:
    """The same event by another clock, and with other ids."""

    def agent(one: Agent) -> Agent:
        return one if one.id is None else replace(one, id=renamed(one.id))

    return replace(
        event,
        start_s=event.start_s + by_s,
        peak_s=event.peak_s + by_s,
        end_s=event.end_s + by_s,
        raised_s=None if event.raised_s is None else round(event.raised_s + by_s, 3),
        agent=event.agent and agent(event.agent),
        target=renamed(event.target) if isinstance(event.target, int) else event.target,
        influences=[replace(one, agent=agent(one.agent)) for one in event.influences],
        driver=event.driver and [Doing(one.label, one.start_s + by_s, one.end_s + by_s) for one in event.driver],
    )


def _events(layout: Layout, limits: Thresholds) -> dict[Entry, list[Event]]:
    road, cabin, fixes = layout.chains["road"], layout.chains["cabin"], layout.fixes
    on_road, in_cabin = replay(road, limits, fixes), replay(cabin, limits, None)
    if fixes:  # a log runs on a little past the footage
        on_road += [
            one for one in harsh_braking(fixes, "", limits.braking) if road.between(one.peak_s, one.peak_s + 1e-3)
        ]
    if road.parts and cabin.parts:
        (_, on_road), (_, in_cabin) = joined((_as_one_video(road), on_road), (_as_one_video(cabin), in_cabin), 0.0)
    found: dict[Entry, list[Event]] = {}
    for chain, events in ((road, on_road), (cabin, in_cabin)):
        for event in sorted(events, key=lambda one: (one.start_s, one.peak_s)):
            position = fixes.position_at(event.peak_s) if fixes else None
            entry, own = _in_its_video(chain, replace(event, position=position))
            found.setdefault(entry, []).append(own)
    return found


def _in_its_video(chain: Chain, event: Event) -> tuple[Entry, Event]:
    """That is the one with its peak. It may begin or end in another."""
    place = chain.place_at(event.peak_s)
    entry = chain.parts[place].entry
    event = moved(event, -chain.parts[place].at_s, lambda track: chain.own_id(place, track))
    peak_s = max(event.peak_s, 0.0)
    event = plain_event(replace(event, video=entry.video.path, peak_s=peak_s, end_s=max(event.end_s, peak_s)))
    time = (entry.started + timedelta(seconds=int(peak_s))).isoformat() if entry.started else None
    return entry, replace(event, id=_event_id(entry, event), time=time)


def _event_id(entry: Entry, event: Event) -> str:
    return stamp(entry.video.recording, event.label, event.peak_s, event.agent and event.agent.id)[:12]


def _as_one_video(chain: Chain) -> VideoResult:
    def stretches(name: str) -> Iterator[tuple[float, float]]:
        for part, start_s in zip(chain.parts, chain.starts_s, strict=True):
            own: Sequence[Stretch | Unknown] = getattr(part.entry.video, name)
            # One that a file begins with also fills the hole before it.
            spans = (
                (max(one.start_s + part.at_s, start_s) if one.start_s else start_s, one.end_s + part.at_s)
                for one in own
            )
            yield from (span for span in spans if span[1] > span[0])

    not_filmed = zip([0.0, *(part.end_s for part in chain.parts)], chain.starts_s, strict=False)
    return VideoResult(
        path="",
        camera=chain.parts[0].entry.video.camera,
        duration_s=chain.parts[-1].end_s,
        status="ok",
        unknown=[Unknown(*span, "") for span in (*stretches("unknown"), *not_filmed) if span[1] > span[0]],
        standing=[Stretch(*span) for span in stretches("standing")],
    )
