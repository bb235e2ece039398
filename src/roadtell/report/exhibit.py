"""What the page shows of one event besides its facts. Times are those of the event's own video."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Trace:
    """One vehicle from above, with our camera at the origin, looking up."""

    id: int | None  # None for one that only another file shows
    kind: str
    role: Literal["actor", "target", "other"]
    points: list[tuple[float, float, float]]  # time_s, its centre's metres to the right, its near end's metres ahead


@dataclass(frozen=True)
class Exhibit:
    start_s: float  # the moment at which both clips begin
    end_s: float
    # These three are relative to the output folder, and None if the video could not be read again.
    picture: str | None = None
    clip: str | None = None
    beside: str | None = None  # the other camera's clip, if there is one
    curve: list[tuple[float, float]] = field(default_factory=list)  # time_s, and the actor's score or our speed
    unit: Literal["score", "km/h"] = "score"
    threshold: float | None = None
    traces: list[Trace] = field(default_factory=list)  # the ego has none, since it stays at the origin
    ego_lateral_m: list[tuple[float, float]] = field(default_factory=list)  # time_s, and how far right it has moved


class RoutePoint(NamedTuple):
    """From the trip's first fix, so that a page does not say where on earth it was."""

    trip_s: float
    east_m: float
    north_m: float
    speed_kmh: float | None
