"""Each event's clips, picture, curve and traces. They are kept, so that a report outlives the dashcam card."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from roadtell.analysis.review.blur import Blur
from roadtell.analysis.review.clips import Shot, film
from roadtell.analysis.review.exhibit_maker import AROUND_S, ExhibitMaker, Kept, files_of
from roadtell.analysis.store.folder import CLIPS
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.layout import Layout
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Event
from roadtell.files import write_text
from roadtell.report.exhibit import Exhibit, Trace
from roadtell.report.pictures import picture_path

INDEX = "exhibits.json"
FORMAT = 1


class Exhibitor:
    def __init__(self, folder: Path, limits: Thresholds, blur: Blur | None, films_info: bool) -> None:
        self._folder, self._limits, self._blur, self._films_info = folder, limits, blur, films_info

    def exhibits(self, layout: Layout, may_film: bool, is_final: bool) -> dict[str, Exhibit]:
        """By event id. Until it `is_final`, the next file may change the events at the trip's end, so those wait."""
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
                maker, looker = (ExhibitMaker(self._folder, layout, camera, place, own) for own in (shots, None))
                thresholds = dict(
                    zip(part.record.scored.labels, self._limits.scores(camera, part.record.scored), strict=True)
                )
                for event in entry.events:
                    waits = not is_final and part.at_s + event.peak_s + AROUND_S > chain.parts[-1].end_s
                    own_maker = maker if self._films_info or event.severity != "info" else looker
                    exhibit = (
                        looker.exhibit(event, [*kept]) if waits or not may_film else own_maker.exhibit(event, kept)
                    )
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

    def _read_index(self, entry: Entry) -> list[Kept]:
        with suppress(OSError, LookupError, TypeError, ValueError):  # all of it can be made again from the steps
            content = json.loads((self._folder / CLIPS / entry.name / INDEX).read_bytes())
            return [Kept(**one | {"exhibit": _exhibit(one["exhibit"])}) for one in content["exhibits"]]
        return []

    def _write_index(self, entry: Entry, kept: list[Kept]) -> None:
        folder = self._folder / CLIPS / entry.name
        write_text(
            folder / INDEX, json.dumps({"format": FORMAT, "exhibits": kept}, default=vars, separators=(",", ":"))
        )
        used = {Path(name).name for one in kept for name in files_of(one.exhibit)}
        for path in [*folder.glob("road-*"), *folder.glob("cabin-*")]:
            if path.name not in used:
                path.unlink()


def _exhibit(content: dict[str, Any]) -> Exhibit:
    return replace(Exhibit(**content), traces=[Trace(**one) for one in content["traces"]])
