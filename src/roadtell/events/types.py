"""What an analysis reports."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True)
class Agent:
    """The road user who made a manoeuvre. The camera's own vehicle has kind `ego`, no id and no box."""

    id: int | None
    kind: str
    box_xyxy: tuple[int, int, int, int] | None  # at the event's peak, in pixels of the picture as displayed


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


@dataclass(frozen=True)
class Unknown:
    """A stretch of video that could not be judged."""

    start_s: float
    end_s: float
    reason: str
