"""What a reviewer made of events. Each verdict describes its moment, so it outlives the event that it was given on."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, get_args

from roadtell.errors import RoadtellError
from roadtell.events.results import agent_from, rounded
from roadtell.events.types import Agent
from roadtell.files import write_json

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
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise RoadtellError(f"{path}: a file of verdicts may be at most {_MAX_BYTES // 10**6} MB")
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise RoadtellError(f"{path}: format {document['format']} is newer than format {FORMAT}; upgrade roadtell")
        return merged(map(_verdict, document["verdicts"])), str(document.get("results") or "") or None
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise RoadtellError(f"{path}: not the verdicts of a report ({type(error).__name__}: {error})") from error


def write_verdicts(path: Path, verdicts: Iterable[Verdict]) -> None:
    write_json(path, {"format": FORMAT, "verdicts": list(map(asdict, verdicts))})


def merged(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The latest for each event, oldest first."""
    latest = {one.event: one for one in sorted(verdicts, key=_decided_s)}
    return sorted(latest.values(), key=_decided_s)


def _decided_s(verdict: Verdict) -> float:
    return datetime.fromisoformat(verdict.decided).timestamp()


def _verdict(entry: dict[str, Any]) -> Verdict:
    if entry["verdict"] not in get_args(Decision):
        raise ValueError(f"unknown verdict {entry['verdict']!r}")
    is_relabelled = entry["verdict"] == "relabelled"
    if is_relabelled and not entry["new_label"].strip():
        raise ValueError("a relabelled event needs its new_label")
    return Verdict(
        **{key: str(entry[key]) for key in ("event", "recording", "video", "camera", "label", "decided")},  # type: ignore[arg-type]
        **{key: rounded(entry[key]) for key in ("start_s", "peak_s", "end_s")},  # type: ignore[arg-type]
        agent=entry["agent"] and agent_from(entry["agent"]),
        verdict=entry["verdict"],
        new_label=entry["new_label"].strip() if is_relabelled else None,
    )
