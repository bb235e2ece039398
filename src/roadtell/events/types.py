"""What an analysis reports."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["info", "warning", "critical"]
NO_SPEED = "own speed unknown"  # of the reasons for not judging, the only one that leaves most labels judged


@dataclass(frozen=True)
class Agent:
    """The road user who made a manoeuvre. The camera's own vehicle has kind `ego`, no id and no box."""

    id: int | None
    kind: str
    box_xyxy: tuple[int, int, int, int] | None  # at the event's peak, in pixels of the picture as displayed


@dataclass(frozen=True)
class Influence:
    agent: Agent
    drop: float  # how far the score falls when the model does not see this vehicle; negative if it rises


@dataclass(frozen=True)
class Doing:
    """What the driver was doing for part of a road event. The times are the road video's."""

    label: str  # a cabin event's meaning or label, or `driving`, or `unknown`
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Event:
    video: str
    camera: str
    label: str
    start_s: float
    peak_s: float
    end_s: float
    confidence: float
    severity: Severity
    agent: Agent | None
    target: int | Literal["ego"] | None
    evidence: dict[str, float] = field(default_factory=dict)
    raised_s: float | None = None  # when it was recognised; `start_s` looks back from there to where it began
    influences: list[Influence] = field(default_factory=list)  # the vehicles in view at the peak, greatest first
    meaning: str | None = None  # roadtell's own word for a cabin label, such as phone_call for c2
    driver: list[Doing] | None = None  # for a road event, if a cabin video is joined to its own
    severity_alone: Severity | None = None  # what it was before the other camera changed it
    severity_reason: str | None = None
    id: str | None = None  # the same in every run that finds this event in this recording
    time: str | None = None  # of the peak by the camera's clock, as ISO 8601 with no zone
    position: tuple[float, float] | None = None  # latitude and longitude at the peak


@dataclass(frozen=True)
class AlteredScores:
    agent: Agent
    drop: float  # in the explained label
    scores: dict[str, float]  # without this vehicle, or with it alone


@dataclass(frozen=True)
class Explanation:
    """One step's scores, and what each vehicle in view has to do with them."""

    video: str
    width: int
    height: int
    time_s: float
    label: str  # the one that `vehicles` is ranked by
    threshold: float  # that label's
    method: Literal["remove", "keep_only"]
    scores: dict[str, float]
    highest: Agent | None  # who has that label's highest score, if the model scores vehicles
    vehicles: list[AlteredScores]  # the one that matters most first


@dataclass(frozen=True)
class Moment:
    start_s: float  # this and `end_s` are the times of its first and last frame
    end_s: float
    drop: float  # in log-odds, when the cells that matter most are hidden in these frames only


@dataclass(frozen=True)
class CabinExplanation:
    """One window's scores, and the places and moments that one of them depends on."""

    video: str
    width: int
    height: int
    time_s: float
    label: str
    threshold: float
    scores: dict[str, float]
    seen_xyxy: tuple[int, int, int, int]  # the part of the picture that the model sees, in pixels as displayed
    cells: list[list[float]]  # rows of a grid over that part: the fall in log-odds when each is hidden
    moments: list[Moment]
    method: Literal["occlusion"] = "occlusion"


@dataclass(frozen=True)
class Stretch:
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Partner:
    """The other camera's video of the same drive."""

    video: str
    offset_s: float  # when it starts, by the time of the video that names it


@dataclass(frozen=True)
class Trip:
    """Videos that follow one another from one vehicle, with both of its cameras. Its clock starts with the first."""

    id: str
    started: str | None  # by the camera's clock, as ISO 8601 with no zone
    duration_s: float  # from its first picture to its last, with any time between that was not filmed
    driver: str | None = None
    vehicle: str | None = None
    distance_km: float | None = None  # by GPS
    stamp: str | None = None  # changes with anything that its events rest on


@dataclass(frozen=True)
class Skipped:
    """A file that was left out on purpose."""

    path: str
    reason: str


@dataclass(frozen=True)
class Unknown:
    """A stretch of video that could not be judged."""

    start_s: float
    end_s: float
    reason: str
