"""What a reviewer made of events. Each verdict describes its moment, so it outlives the event that it was given on."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from roadtell.errors import RoadtellError
from roadtell.events.results import rounded
from roadtell.events.thresholds import CAMERAS
from roadtell.events.types import Agent
from roadtell.files import write_json
from roadtell.storage.documents import check_format, read_json_object
from roadtell.storage.typed import typed

FORMAT = 1
VERDICTS_JSON = "verdicts.json"
_MAX_BYTES = 100_000_000

Decision = Literal["confirmed", "dismissed", "relabelled", "undecided"]  # the last takes an earlier one back


@dataclass(frozen=True)
class Verdict:
    event: str  # the id of the event that it was first given on
    recording: str
    video: str
    camera: str
    label: str  # this, the times and the agent are the event's
    start_s: float
    peak_s: float
    end_s: float
    agent: Agent | None
    verdict: Decision
    new_label: str | None  # if it was relabelled
    decided: str  # when, as ISO 8601 in UTC


def read_verdicts(path: Path) -> tuple[list[Verdict], str | None]:
    """The verdicts, and the folder of the page that saved them if it is known."""
    document = read_json_object(path, _MAX_BYTES)
    try:
        check_format(path, document.get("format"), FORMAT)
        return merged(map(_verdict, document["verdicts"])), str(document.get("results") or "") or None
    except (LookupError, TypeError, ValueError) as error:
        raise RoadtellError(f"{path}: not the verdicts of a report ({type(error).__name__}: {error})") from error


def write_verdicts(path: Path, verdicts: Iterable[Verdict]) -> None:
    write_json(path, {"format": FORMAT, "verdicts": list(map(asdict, verdicts))})


def merged(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The latest for each event, oldest first."""
    latest = {one.event: one for one in sorted(verdicts, key=_decided_s)}
    return sorted(latest.values(), key=_decided_s)


def _decided_s(verdict: Verdict) -> float:
    moment = datetime.fromisoformat(verdict.decided)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _verdict(entry: dict[str, Any]) -> Verdict:
    # Results from before recordings had ids give null for one.
    one = typed(Verdict, {"new_label": None, **entry, "recording": str(entry["recording"])})
    if one.camera not in CAMERAS or not one.label.strip() or one.end_s < one.start_s:
        raise ValueError("an event needs a camera of road or cabin, a label, and an end that is not before its start")
    new_label = (one.new_label or "").strip() if one.verdict == "relabelled" else None
    if new_label == "":
        raise ValueError("a relabelled event needs its new_label")
    start_s, peak_s, end_s = map(rounded, (one.start_s, one.peak_s, one.end_s))
    return replace(one, start_s=start_s, peak_s=peak_s, end_s=end_s, new_label=new_label)
