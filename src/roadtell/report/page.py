"""report.html: one static page with no scripts and no network."""

import base64
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from roadtell.assets import DEMO_VIDEO
from roadtell.events.results import SEVERITIES, Results, VideoResult
from roadtell.events.types import Event, Unknown
from roadtell.files import atomic_path
from roadtell.report import wording
from roadtell.report.pictures import picture_path
from roadtell.road.labels import LABELS

# The worst events' pictures travel inside the page. The rest are linked, so that a month of driving still opens.
EMBEDDED_PICTURES = 200
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MAX_TICKS = 6


class _Group(NamedTuple):
    camera: str
    anchor: str
    name: str
    heading: str


_GROUPS = (
    _Group("road", "others", "Other road users", "What other road users did"),
    _Group("road", "ours", "Our vehicle", "What our vehicle did"),
    _Group("cabin", "driver", "The driver", "What the driver did"),
)


@dataclass(frozen=True)
class _Video:
    result: VideoResult
    anchor: str
    name: str
    simulated: bool

    @property
    def cause(self) -> str:
        return (self.result.message or "").removeprefix(f"{Path(self.result.path)}: ")


@dataclass(frozen=True)
class _Timeline:
    """One video, or a road video and its cabin's. Its clock is the first's."""

    parts: list[tuple[_Video, float]]  # each with the time at which it starts

    @property
    def span_s(self) -> tuple[float, float]:
        return min(at_s for _, at_s in self.parts), max(at_s + one.result.duration_s for one, at_s in self.parts)

    @property
    def ticks_s(self) -> range:
        start_s, end_s = self.span_s
        length_s = end_s - start_s
        step_s = next((step for step in _TICK_STEPS_S if length_s / step <= _MAX_TICKS), int(length_s / _MAX_TICKS))
        return range(0, int(end_s - 0.08 * length_s) + 1, step_s)  # a label at the very end would not fit

    def style(self, start_s: float, end_s: float | None = None) -> str:
        """Where a moment or a stretch lies."""
        first_s, last_s = self.span_s
        left, right = (
            min(max(100 * (time_s - first_s) / max(last_s - first_s, 1e-3), 0), 100)
            for time_s in (start_s, start_s if end_s is None else end_s)
        )
        return f"left:{left:.2f}%" + ("" if end_s is None else f";width:{right - left:.2f}%")

    def unseen(self, video: _Video, at_s: float) -> list[Unknown]:
        """What was not judged, and what one camera did not film, by the timeline's clock."""
        first_s, last_s = self.span_s
        ends = Unknown(first_s, at_s, "not filmed"), Unknown(at_s + video.result.duration_s, last_s, "not filmed")
        own = (Unknown(one.start_s + at_s, one.end_s + at_s, one.reason) for one in video.result.unknown)
        return [*own, *(one for one in ends if one.end_s > one.start_s)]


@dataclass(frozen=True)
class _Card:
    event: Event
    video: _Video
    number: int
    picture: str | None


def write_report(path: Path, results: Results, picture_folders: Mapping[str, Path]) -> None:
    """`picture_folders` says, by video path, where below the page's own folder `save_pictures` wrote."""
    names = Counter(Path(video.path).name for video in results.videos)
    videos = {video.path: _video(video, number, names) for number, video in enumerate(results.videos, 1)}
    cards = [
        _Card(event, videos[event.video], number, _picture(path, picture_folders.get(event.video), event, number))
        for number, event in enumerate(results.ranked(), 1)
    ]
    environment = Environment(
        loader=PackageLoader("roadtell.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").generate(
        wording=wording,
        severities=SEVERITIES,
        videos=list(videos.values()),
        timelines=_timelines(videos),
        lanes=_lanes(cards),
        cards=cards,
        groups=[
            (group, [card for card in cards if _group(card.event) == group])
            for group in _GROUPS
            if any(video.camera == group.camera for video in results.videos if video.status != "failed")
        ],
    )
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _video(video: VideoResult, number: int, names: Counter[str]) -> _Video:
    path = Path(video.path)
    name = path.name if path.name and names[path.name] == 1 else video.path
    return _Video(video, f"video-{number}", name, path.parts[-3:] == DEMO_VIDEO.parts[-3:])


def _timelines(videos: Mapping[str, _Video]) -> list[_Timeline]:
    timelines = []
    for video in (one for one in videos.values() if one.result.status != "failed"):
        partner = video.result.partner
        if partner is None or partner.video not in videos:
            timelines.append(_Timeline([(video, 0.0)]))
        elif video.result.camera == "road":
            timelines.append(_Timeline([(video, 0.0), (videos[partner.video], partner.offset_s)]))
    return timelines


def _picture(page: Path, folder: Path | None, event: Event, rank: int) -> str | None:
    if folder is None or not (path := picture_path(folder, event)).is_file():
        return None
    if rank > EMBEDDED_PICTURES:
        return quote(path.relative_to(page.parent).as_posix())
    return f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _group(event: Event) -> _Group:
    return _GROUPS[2 if event.camera == "cabin" else wording.is_ours(event)]


def _lanes(cards: list[_Card]) -> dict[str, dict[tuple[_Group, str], list[_Card]]]:
    """For each video's anchor, its cards by who acted and by label."""

    def order(card: _Card) -> tuple[bool, int, int]:
        label = card.event.label
        # The worst comes last, so it is drawn on top.
        return wording.is_ours(card.event), LABELS.index(label) if label in LABELS else len(LABELS), -card.number

    lanes: dict[str, dict[tuple[_Group, str], list[_Card]]] = defaultdict(dict)
    for card in sorted(cards, key=order):
        lanes[card.video.anchor].setdefault((_group(card.event), card.event.label), []).append(card)
    return lanes
