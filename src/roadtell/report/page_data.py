"""Results as the page's script takes them, with every sentence already worded."""

import base64
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roadtell.assets import DEMO_VIDEO
from roadtell.events.results import Results, VideoResult
from roadtell.events.types import NO_SPEED, Event, Unknown
from roadtell.events.verdicts import FORMAT, Verdict
from roadtell.report import wording
from roadtell.report.exhibit import Exhibit, RoutePoint
from roadtell.storage.paths import locate

EMBEDDED_PICTURES = 40  # the worst events' travel inside the page, so that it says something when it is sent alone
_MOST_INFLUENCES, _LEAST_DROP = 5, 0.02


@dataclass(frozen=True)
class Extras:
    exhibits: Mapping[str, Exhibit] = field(default_factory=dict)  # by event id
    routes: Mapping[str, Sequence[RoutePoint]] = field(default_factory=dict)  # by trip id
    verdicts: Sequence[Verdict] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by camera, to relabel with
    is_blurred: bool = False


def page_data(folder: Path, results: Results, extras: Extras) -> dict[str, Any]:
    names = _short_names(results.videos)
    places = {video.path: place for place, video in enumerate(results.videos)}
    counted_from_s = _counted_from_s(results.videos)
    events = [
        _event(folder, event, places[event.video], extras.exhibits.get(str(event.id)), rank < EMBEDDED_PICTURES)
        for rank, event in enumerate(results.ranked())
    ]
    return {
        "videos": [_video(video, names[video.path], counted_from_s[video.path]) for video in results.videos],
        "events": events,
        "trips": [vars(trip) | {"route": extras.routes.get(trip.id, [])} for trip in results.trips],
        "skipped": results.skipped,
        "verdicts": extras.verdicts,
        "verdicts_format": FORMAT,
        "labels": extras.labels,
        "blurred": extras.is_blurred,
    }


def _short_names(videos: Sequence[VideoResult]) -> dict[str, str]:
    """By path: the file's name, after any of its folders that tell it from its namesakes."""
    namesakes: dict[str, list[str]] = defaultdict(list)
    names: dict[str, str] = {}
    for video in videos:
        namesakes[Path(video.path).name].append(video.path)
    for name, paths in namesakes.items():
        shared = set.intersection(*({*Path(path).parts} for path in paths))
        names |= {
            path: "/".join([*(one for one in Path(path).parts if one not in shared), name]) or path for path in paths
        }
    return names


def _counted_from_s(videos: Sequence[VideoResult]) -> dict[str, float]:
    """Where in each video its hours begin to count, so that what two files show counts once."""
    reached_s: dict[tuple[str, str], float] = {}
    counted = {}
    for video in sorted(videos, key=lambda video: (video.trip_s, -video.duration_s)):
        key = video.trip or video.path, video.camera
        before_s = reached_s.get(key, -math.inf)
        counted[video.path] = min(max(before_s - video.trip_s, 0), video.duration_s)
        reached_s[key] = max(before_s, video.trip_s + video.duration_s)
    return counted


def _video(video: VideoResult, name: str, counted_from_s: float) -> dict[str, Any]:
    path = locate(video.path)
    # Without our own speed most manoeuvres are still found, so that time counts towards the rates.
    blind = [Unknown(0, counted_from_s, ""), *(one for one in video.unknown if one.reason != NO_SPEED)]
    shown = ("path", "camera", "status", "duration_s", "recording", "started", "trip", "trip_s", "driver", "vehicle")
    return {key: getattr(video, key) for key in (*shown, "gps", "traffic", "unknown", "standing")} | {
        "name": name,
        "cause": (video.message or "").removeprefix(f"{path}: "),
        "counted_s": round(video.duration_s - counted_from_s, 3),
        "judged_s": round(max(video.duration_s - replace(video, unknown=blind).unknown_s, 0), 3),
        "simulated": path.parts[-3:] == DEMO_VIDEO.parts[-3:],
    }


def _event(folder: Path, event: Event, video: int, exhibit: Exhibit | None, embeds: bool) -> dict[str, Any]:
    shown = ("id", "camera", "label", "severity", "confidence", "start_s", "peak_s", "end_s", "time", "agent")
    ranked = event.influences[:1] + [one for one in event.influences[1:_MOST_INFLUENCES] if one.drop >= _LEAST_DROP]
    return {key: getattr(event, key) for key in shown} | {
        "video": video,
        "group": _group(event),
        "sentence": wording.sentence(event),
        "change": wording.change_of_severity(event),
        "evidence": wording.evidence(event),
        "doings": [(one.start_s, one.end_s, wording.doing(one.label)) for one in event.driver or ()],
        "influences": [(one.agent.kind, one.agent.id, one.drop) for one in ranked],
        "in_view": len(event.influences),
        "exhibit": exhibit and _linked(folder, exhibit, embeds),
    }


def _group(event: Event) -> str:
    if event.camera == "cabin":
        return "cabin"
    return "ours" if wording.is_ours(event) else "to_us" if event.target == "ego" else "around"


def _linked(folder: Path, exhibit: Exhibit, embeds: bool) -> Exhibit:
    picture, clip, beside = (name and quote(name) for name in (exhibit.picture, exhibit.clip, exhibit.beside))
    if embeds and exhibit.picture:
        picture = f"data:image/jpeg;base64,{base64.b64encode((folder / exhibit.picture).read_bytes()).decode()}"
    return replace(exhibit, picture=picture, clip=clip, beside=beside)
