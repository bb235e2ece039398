"""The outcome of a run, and its form in events.json."""

import json
import math
from dataclasses import asdict, dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from roadtell.errors import RoadtellError
from roadtell.events.types import Agent, Doing, Event, Influence, Partner, Severity, Skipped, Stretch, Trip, Unknown
from roadtell.files import write_text

FORMAT = 1
SEVERITIES: tuple[Severity, ...] = get_args(Severity)[::-1]  # worst first

Status = Literal["ok", "partial", "failed"]


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    """How far one input could be read and judged."""

    path: str
    camera: str
    duration_s: float = 0.0
    width: int | None = None
    height: int | None = None
    status: Status  # about reading the file; what could not be judged is in `unknown`
    message: str | None = None
    scores: str | None = None  # this and `tracks` are relative to the output folder
    tracks: str | None = None
    traffic: Literal["right", "left"] | None = None
    camera_height_m: float | None = None
    unknown: list[Unknown] = field(default_factory=list)
    standing: list[Stretch] = field(default_factory=list)  # when the road camera saw our vehicle stand still
    partner: Partner | None = None
    recording: str | None = None  # names the footage, wherever its file goes
    started: str | None = None  # by the camera's clock, as ISO 8601 with no zone
    trip: str | None = None
    trip_s: float = 0.0  # when it starts, by its trip's clock
    driver: str | None = None
    vehicle: str | None = None
    gps: str | None = None  # where its speed and position came from
    steps: str | None = None  # the file that its events are rebuilt from, relative to the output folder

    @property
    def unknown_s(self) -> float:
        """The time covered by `unknown`, counting overlaps once."""
        total_s = reached_s = 0.0
        for stretch in sorted(self.unknown, key=lambda stretch: stretch.start_s):
            total_s += max(stretch.end_s - max(stretch.start_s, reached_s), 0)
            reached_s = max(reached_s, stretch.end_s)
        return total_s


Analysed = tuple[VideoResult, list[Event]]


@dataclass(frozen=True)
class Results:
    """Videos in the order they were analysed, and their events by video and then by time."""

    videos: list[VideoResult] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    trips: list[Trip] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether every input was read whole, or left out on purpose."""
        return all(video.status == "ok" for video in self.videos)

    def ranked(self) -> list[Event]:
        """The events, worst first and then most confident first."""
        return sorted(self.events, key=lambda event: (SEVERITIES.index(event.severity), -event.confidence))


def rounded(value: float) -> float:
    """A plain float to three places, which for a time is a millisecond."""
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return round(float(value), 3)


def plain_event(event: Event) -> Event:
    """The event as events.json holds it: no NumPy scalars, no false precision, and no evidence that is not finite."""
    return replace(
        event,
        start_s=rounded(event.start_s),
        peak_s=rounded(event.peak_s),
        end_s=rounded(event.end_s),
        confidence=rounded(event.confidence),
        agent=event.agent and _plain_agent(event.agent),
        target=event.target if event.target is None or event.target == "ego" else int(event.target),
        evidence={key: rounded(value) for key, value in event.evidence.items() if math.isfinite(value)},
        influences=[Influence(_plain_agent(one.agent), rounded(one.drop)) for one in event.influences],
        driver=event.driver and [Doing(one.label, rounded(one.start_s), rounded(one.end_s)) for one in event.driver],
    )


def _plain_agent(agent: Agent) -> Agent:
    box = agent.box_xyxy
    return Agent(
        None if agent.id is None else int(agent.id),
        agent.kind,
        None if box is None else (int(box[0]), int(box[1]), int(box[2]), int(box[3])),
    )


def plain_unknown(stretch: Unknown) -> Unknown:
    return Unknown(rounded(stretch.start_s), rounded(stretch.end_s), stretch.reason)


def plain_stretch(stretch: Stretch) -> Stretch:
    return Stretch(rounded(stretch.start_s), rounded(stretch.end_s))


def write_results(path: Path, results: Results) -> None:
    write_text(path, json.dumps({"format": FORMAT, **asdict(results)}, indent=1, allow_nan=False) + "\n")


def read_results(path: str | PathLike[str]) -> Results:
    """Read an events.json. Keys that this version does not know are ignored."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] > FORMAT:
            raise RoadtellError(
                f"{path}: it has format {document['format']}, and this version of roadtell reads format {FORMAT}"
            )
        return Results(
            [video_from(entry) for entry in document["videos"]],
            [_event(entry) for entry in document["events"]],
            [_record(Trip, entry) for entry in document.get("trips", [])],
            [_record(Skipped, entry) for entry in document.get("skipped", [])],
        )
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise RoadtellError(f"{path}: not an events.json from roadtell ({type(error).__name__}: {error})") from error


def video_from(entry: dict[str, Any]) -> VideoResult:
    video = _record(VideoResult, entry)
    if video.status not in get_args(Status):
        raise ValueError(f"unknown status {video.status!r}")
    unknown = [plain_unknown(_record(Unknown, stretch)) for stretch in entry["unknown"]]
    standing = [plain_stretch(_record(Stretch, stretch)) for stretch in entry.get("standing", [])]
    partner = _record(Partner, entry["partner"]) if entry.get("partner") else None
    partner = partner and Partner(str(partner.video), rounded(partner.offset_s))
    return replace(video, duration_s=rounded(video.duration_s), unknown=unknown, standing=standing, partner=partner)


def _event(entry: dict[str, Any]) -> Event:
    for severity in (entry["severity"], entry.get("severity_alone") or entry["severity"]):
        if severity not in SEVERITIES:
            raise ValueError(f"unknown severity {severity!r}")
    agent = None if entry["agent"] is None else _record(Agent, entry["agent"])
    influences = [Influence(_record(Agent, one["agent"]), one["drop"]) for one in entry.get("influences", [])]
    driver = entry.get("driver") and [_record(Doing, one) for one in entry["driver"]]
    position = tuple(map(float, entry["position"])) if entry.get("position") else None
    parts = {"agent": agent, "influences": influences, "driver": driver, "position": position}
    return plain_event(_record(Event, entry | parts))


def _record[Record: (Agent, Doing, Event, Partner, Skipped, Stretch, Trip, Unknown, VideoResult)](
    kind: type[Record], entry: dict[str, Any]
) -> Record:
    return kind(**{known.name: entry[known.name] for known in fields(kind) if known.name in entry})
