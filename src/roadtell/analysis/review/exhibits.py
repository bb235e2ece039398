"""Each event's clips, picture, curve and traces. They are kept, so that a report outlives the dashcam card."""

import json
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from roadtell.analysis.review.blur import Blur
from roadtell.analysis.review.clips import Shot, film
from roadtell.analysis.review.evidence import Surroundings
from roadtell.analysis.store.folder import CLIPS
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.chain import Chain
from roadtell.analysis.trips.layout import Layout
from roadtell.datasets.folders import stamp
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Event
from roadtell.files import write_text
from roadtell.report.exhibit import Exhibit, Trace
from roadtell.report.pictures import picture_path
from roadtell.road.labels import HARSH_BRAKING

INDEX = "exhibits.json"
FORMAT = 1
AROUND_S = 4.0  # on each side of the peak
_SAME_MOMENT_S = 1.5  # other thresholds move a peak a little, and its clip still serves


@dataclass(frozen=True)
class _Kept:
    """One that no event has now is kept too, since the thresholds may be put back when the card is gone."""

    steps: str  # the file that `actor` is an id in
    label: str
    actor: int | None
    peak_s: float
    made_of: str
    exhibit: Exhibit


class Exhibitor:
    def __init__(self, folder: Path, limits: Thresholds, blur: Blur | None) -> None:
        self._folder, self._limits, self._blur = folder, limits, blur

    def exhibits(self, layout: Layout, may_film: bool) -> dict[str, Exhibit]:
        """By event id."""
        if not layout.has_steps:
            return {
                str(one.id): self._from_before_clips(part.entry, one)
                for part in layout.parts
                for one in part.entry.events
            }
        shots: dict[str, list[Shot]] = defaultdict(list)
        found, changed = {}, {}
        for camera, chain in layout.chains.items():
            for place, part in enumerate(chain.parts):
                if not (entry := part.entry).events:
                    continue
                before = self._read_index(entry)
                kept = [one for one in before if one.steps == entry.video.steps]
                maker = _Maker(self._folder, layout, camera, place, shots if may_film else None)
                thresholds = dict(
                    zip(part.record.scored.labels, self._limits.scores(camera, part.record.scored), strict=True)
                )
                for event in entry.events:
                    exhibit = maker.exhibit(event, kept)
                    found[str(event.id)] = replace(exhibit, threshold=thresholds.get(event.label))
                if may_film and kept != before:
                    changed[entry] = kept
        for camera, own in shots.items():
            film(layout.chains[camera], own, self._blur)
        for entry, kept in changed.items():
            self._write_index(entry, kept)
        return found

    def _from_before_clips(self, entry: Entry, event: Event) -> Exhibit:
        path = picture_path(self._folder, entry.name, event)
        return Exhibit(
            event.start_s, event.end_s, path.relative_to(self._folder).as_posix() if path.is_file() else None
        )

    def _read_index(self, entry: Entry) -> list[_Kept]:
        with suppress(OSError, LookupError, TypeError, ValueError):  # all of it can be made again from the steps
            content = json.loads((self._folder / CLIPS / entry.name / INDEX).read_bytes())
            return [_Kept(**one | {"exhibit": _exhibit(one["exhibit"])}) for one in content["exhibits"]]
        return []

    def _write_index(self, entry: Entry, kept: list[_Kept]) -> None:
        folder = self._folder / CLIPS / entry.name
        write_text(
            folder / INDEX, json.dumps({"format": FORMAT, "exhibits": kept}, default=vars, separators=(",", ":"))
        )
        used = {Path(name).name for one in kept for name in _files(one.exhibit)}
        for path in [*folder.glob("road-*"), *folder.glob("cabin-*")]:
            if path.name not in used:
                path.unlink()


class _Maker:
    """For the events of one video."""

    def __init__(
        self, folder: Path, layout: Layout, camera: str, place: int, shots: dict[str, list[Shot]] | None
    ) -> None:
        self._folder, self._layout, self._place, self._shots = folder, layout, place, shots
        self._camera, self._other = camera, "cabin" if camera == "road" else "road"
        self._chain = layout.chains[camera]
        self._part = self._chain.parts[place]
        self._steps: list[Any] | None = None

    def exhibit(self, event: Event, kept: list[_Kept]) -> Exhibit:
        """Adds to `kept` and to the shots, if it is new or has changed."""
        actor = event.agent.id if event.agent else None
        alike = (one for one in kept if (one.label, one.actor) == (event.label, actor))
        old = min(alike, key=lambda one: abs(one.peak_s - event.peak_s), default=None)
        old = old if old and abs(old.peak_s - event.peak_s) <= _SAME_MOMENT_S else None
        peak_s = old.peak_s if old else event.peak_s
        span_s = self._span_s(self._part.at_s + peak_s)
        made_of = {camera: self._made_of(camera, *span_s) for camera in (self._camera, self._other)}
        if old and old.made_of == stamp(made_of) and self._is_whole(old.exhibit, span_s):
            return old.exhibit
        if (
            old
            and old.exhibit.clip
            and self._exists(old.exhibit)
            and not self._can_film(self._camera, self._part.at_s + peak_s)
        ):
            return old.exhibit
        around = Surroundings(self._chain, self._place, event, self._steps_in(*span_s))
        start_s, end_s = (round(time_s - self._part.at_s, 3) for time_s in span_s)
        if event.label == HARSH_BRAKING and self._layout.fixes:
            exhibit = Exhibit(start_s, end_s, curve=around.speeds_kmh(self._layout.fixes), unit="km/h")
        else:
            exhibit = Exhibit(start_s, end_s, curve=around.scores())
        followed, at_s = around.followed(), self._part.at_s + peak_s
        name = self._name(self._camera, made_of, start_s, end_s, peak_s, [one.agent.id for one in followed])
        shot = Shot(self._folder / f"{name}.mp4", *span_s, self._folder / f"{name}.jpg", at_s, followed)
        if self._order(self._camera, shot):
            exhibit = replace(exhibit, clip=f"{name}.mp4", picture=f"{name}.jpg")
        name = self._name(self._other, made_of, start_s, end_s)
        if made_of[self._other] and self._order(self._other, Shot(self._folder / f"{name}.mp4", *span_s, peak_s=at_s)):
            exhibit = replace(exhibit, beside=f"{name}.mp4")
        exhibit = replace(exhibit, traces=around.traces(), ego_lateral_m=around.ego_lateral_m())
        if old:
            kept.remove(old)
        kept.append(_Kept(str(self._part.entry.video.steps), event.label, actor, peak_s, stamp(made_of), exhibit))
        return exhibit

    def _span_s(self, peak_s: float) -> tuple[float, float]:
        """By the trip's clock, and within footage that has no break."""
        chain, first, last = self._chain, self._place, self._place
        while chain.starts_s[first] > peak_s - AROUND_S and chain.is_unbroken_before(first):
            first -= 1
        while (
            chain.parts[last].end_s < peak_s + AROUND_S
            and last + 1 < len(chain.parts)
            and chain.is_unbroken_before(last + 1)
        ):
            last += 1
        return max(peak_s - AROUND_S, chain.starts_s[first]), min(peak_s + AROUND_S, chain.parts[last].end_s)

    def _made_of(self, camera: str, start_s: float, end_s: float) -> list[tuple[str | None, float]]:
        chain = self._layout.chains[camera]
        parts = (chain.parts[place] for place in chain.between(start_s, end_s))
        return [(one.entry.video.steps, round(one.at_s - self._part.at_s, 2) + 0.0) for one in parts]

    def _name(self, camera: str, made_of: dict[str, Any], *shown: object) -> str:
        return f"{CLIPS}/{self._part.entry.name}/{camera}-{stamp(made_of[camera], shown)[:10]}"

    def _is_whole(self, exhibit: Exhibit, span_s: tuple[float, float]) -> bool:
        """Or it lacks only what cannot be had."""
        clips = {self._camera: exhibit.clip, self._other: exhibit.beside}
        peak_s = sum(span_s) / 2
        return self._exists(exhibit) and not any(
            clip is None and self._can_film(camera, peak_s) for camera, clip in clips.items()
        )

    def _exists(self, exhibit: Exhibit) -> bool:
        return all((self._folder / name).is_file() for name in _files(exhibit))

    def _can_film(self, camera: str, time_s: float) -> bool:
        chain: Chain = self._layout.chains[camera]
        return self._shots is not None and any(
            chain.parts[at].entry.source for at in chain.between(time_s, time_s + 1e-3)
        )

    def _order(self, camera: str, shot: Shot) -> bool:
        """Whether its files are there, or will be."""
        if all(path.is_file() for path in (shot.clip, shot.picture) if path):
            return True
        if can_film := self._can_film(camera, shot.peak_s):
            assert self._shots is not None
            self._shots[camera].append(shot)
        return can_film

    def _steps_in(self, start_s: float, end_s: float) -> list[Any]:
        """A busy minute has many events, so what has been read serves the next."""
        if not self._steps or not self._read_s[0] <= start_s <= end_s <= self._read_s[1]:
            self._read_s: tuple[float, float] = start_s - 2 * AROUND_S, end_s + 60
            self._steps = list(self._chain.steps(*self._read_s))
        first, last = (bisect_left(self._steps, time_s, key=lambda one: one[1].time_s) for time_s in (start_s, end_s))
        return self._steps[first:last]


def _files(exhibit: Exhibit) -> list[str]:
    return [name for name in (exhibit.picture, exhibit.clip, exhibit.beside) if name]


def _exhibit(content: dict[str, Any]) -> Exhibit:
    return replace(Exhibit(**content), traces=[Trace(**one) for one in content["traces"]])
