"""Decides what one event's exhibit shows, and which of its files have yet to be filmed."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from roadtell.analysis.review.clips import Shot
from roadtell.analysis.review.evidence import Surroundings
from roadtell.analysis.steps import Step
from roadtell.analysis.store.folder import CLIPS
from roadtell.analysis.trips.chain import Part
from roadtell.analysis.trips.layout import Layout
from roadtell.events.types import Event
from roadtell.report.exhibit import Exhibit
from roadtell.road.labels import HARSH_BRAKING
from roadtell.storage.stamps import stamp

AROUND_S = 4.0  # on each side of the peak
_SAME_MOMENT_S = 1.5  # other thresholds move a peak a little, and its clip still serves


@dataclass(frozen=True)
class Kept:
    """One that no event has now is kept too, since the thresholds may be put back when the card is gone."""

    steps: str  # the file that `actor` is an id in
    label: str
    actor: int | None
    peak_s: float
    made_of: str
    exhibit: Exhibit


class ExhibitMaker:
    """For the events of one video. With no `shots` to add to, it makes do with the files that there are."""

    def __init__(
        self, folder: Path, layout: Layout, camera: str, place: int, shots: dict[str, list[Shot]] | None
    ) -> None:
        self._folder, self._layout, self._place, self._shots = folder, layout, place, shots
        self._camera, self._other = camera, "cabin" if camera == "road" else "road"
        self._chain = layout.chains[camera]
        self._part = self._chain.parts[place]
        self._steps: list[tuple[Part, Step]] = []
        self._read_s = 0.0, 0.0  # the time that those cover

    def exhibit(self, event: Event, kept: list[Kept]) -> Exhibit:
        """Adds to `kept` and to the shots, if it is new or has changed."""
        actor = event.agent.id if event.agent else None
        alike = (one for one in kept if (one.label, one.actor) == (event.label, actor))
        old = min(alike, key=lambda one: abs(one.peak_s - event.peak_s), default=None)
        old = old if old and abs(old.peak_s - event.peak_s) <= _SAME_MOMENT_S else None
        peak_s = old.peak_s if old else event.peak_s
        span_s = self._span_s(at_s := self._part.at_s + peak_s)
        made_of = {camera: self._made_of(camera, *span_s) for camera in (self._camera, self._other)}
        if old and old.made_of == stamp(made_of) and self._is_whole(old.exhibit, at_s):
            return old.exhibit
        if old and old.exhibit.clip and self._exists(old.exhibit) and not self._can_film(self._camera, at_s):
            return old.exhibit
        around = Surroundings(self._chain, self._place, event, self._steps_in(*span_s))
        start_s, end_s = (round(time_s - self._part.at_s, 3) for time_s in span_s)
        if event.label == HARSH_BRAKING and self._layout.fixes:
            exhibit = Exhibit(start_s, end_s, curve=around.speeds_kmh(self._layout.fixes), unit="km/h")
        else:
            exhibit = Exhibit(start_s, end_s, curve=around.scores())
        followed = around.followed()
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
        kept.append(Kept(str(self._part.entry.video.steps), event.label, actor, peak_s, stamp(made_of), exhibit))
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

    def _is_whole(self, exhibit: Exhibit, peak_s: float) -> bool:
        """Or it lacks only what cannot be had."""
        clips = {self._camera: exhibit.clip, self._other: exhibit.beside}
        return self._exists(exhibit) and not any(
            clip is None and self._can_film(camera, peak_s) for camera, clip in clips.items()
        )

    def _exists(self, exhibit: Exhibit) -> bool:
        return all((self._folder / name).is_file() for name in files_of(exhibit))

    def _can_film(self, camera: str, time_s: float) -> bool:
        chain = self._layout.chains[camera]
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

    def _steps_in(self, start_s: float, end_s: float) -> list[tuple[Part, Step]]:
        """A busy minute has many events, so what has been read serves the next."""
        if not self._read_s[0] <= start_s <= end_s <= self._read_s[1]:
            self._read_s = start_s - 2 * AROUND_S, end_s + 60
            self._steps = list(self._chain.steps(*self._read_s))
        first, last = (bisect_left(self._steps, time_s, key=lambda one: one[1].time_s) for time_s in (start_s, end_s))
        return self._steps[first:last]


def files_of(exhibit: Exhibit) -> list[str]:
    return [name for name in (exhibit.picture, exhibit.clip, exhibit.beside) if name]
