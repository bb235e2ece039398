"""Keeps the exports in step with the events, and never writes over one that someone has corrected."""

import json
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from roadtell.analysis.review.annotated import write_annotated
from roadtell.analysis.review.blur import Blur
from roadtell.analysis.store.folder import EXPORTS, OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.store.step_file import read_steps
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.analysis.trips.judging import moved
from roadtell.analysis.trips.layout import Layout
from roadtell.errors import RoadtellError
from roadtell.events.results import plain_event
from roadtell.events.types import Event
from roadtell.exports.cvat import write_cvat
from roadtell.exports.cvat_labels import write_cvat_labels
from roadtell.exports.footage import Footage, Sighting
from roadtell.exports.mot import write_mot
from roadtell.exports.openlabel import write_openlabel
from roadtell.exports.webvtt import write_webvtt
from roadtell.files import write_json
from roadtell.report import wording
from roadtell.road.boxes import Boxes
from roadtell.road.labels import HARSH_BRAKING
from roadtell.runtime.model_folder import digest
from roadtell.storage.stamps import stamp
from roadtell.video.finding import EXPORT_NOTES

logger = logging.getLogger(__name__)

SUFFIXES = {"cvat": ".cvat.xml", "openlabel": ".openlabel.json", "mot": ".mot.txt", "vtt": ".vtt", "mp4": ".mp4"}
_CVAT_LABELS = "cvat-labels.json"
_TEXT_WRITERS: dict[str, Callable[[Path, Footage], None]] = {
    "cvat": write_cvat,
    "openlabel": write_openlabel,
    "mot": write_mot,
    "vtt": partial(write_webvtt, words=lambda one: f"{one.severity.capitalize()}: {wording.sentence(one)}"),
}


class Exporter:
    def __init__(self, output: OutputFolder, blur: Blur | None) -> None:
        self._output, self._folder, self._blur = output, output.path / EXPORTS, blur

    def export(self, layouts: Sequence[Layout], kinds: Collection[str], entries: Collection[Entry]) -> None:
        """These kinds for these videos, and any that were written earlier and are now out of date."""
        labels: dict[str, dict[str, None]] = {}
        for layout in layouts:
            for part in layout.parts:
                entry = part.entry
                asked = [kind for kind in kinds if entry in entries]
                due = [kind for kind, suffix in SUFFIXES.items() if kind in asked or self._is_ours(entry.name + suffix)]
                if entry.record is None and asked:
                    logger.warning("%s: analyse it again to export it, since it has no saved steps", entry.video.path)
                elif entry.record and due:
                    footage = _footage(layout, part)
                    for kind in due:
                        self._write(kind, entry, footage)
                    if "cvat" in due:
                        labels.setdefault(entry.video.camera, {}).update(dict.fromkeys(footage.labels))
        if labels:
            write_cvat_labels(self._folder / _CVAT_LABELS, {camera: [*names] for camera, names in labels.items()})

    def _is_ours(self, name: str) -> bool:
        return (self._folder / name).exists() and self._note_path(name).exists()

    def _write(self, kind: str, entry: Entry, footage: Footage) -> None:
        path = self._folder / (entry.name + SUFFIXES[kind])
        shows = stamp(footage.video.path, footage.video.steps, footage.events, kind == "mp4" and bool(self._blur))
        shown, states = self._noted(path.name)
        if (kind == "mot" and entry.video.camera != "road") or (path.exists() and shown == shows):
            return
        # A video may have been blurred since.
        is_untouched = bool(states) if kind == "mp4" else bool({stamp(path), _state(path)} & {*states})
        if self._output.is_input(path) or (path.exists() and not is_untouched):
            logger.warning("%s is left as it is, since roadtell did not write it so; move it to get a new one", path)
            return
        if kind == "mp4" and not (source := entry.source):
            logger.warning("%s cannot be written without its video, %s", path, entry.video.path)
            return
        scratch = path.with_name(f".{'0' * 32}{SUFFIXES[kind]}")  # the next run clears it away
        try:
            if kind == "mp4":
                assert source is not None
                write_annotated(scratch, footage, source, self._blur)
            else:
                _TEXT_WRITERS[kind](scratch, footage)
        except RoadtellError as error:
            logger.warning("%s; %s was not written", error, path)
            return
        # Both are noted as ours before the one replaces the other, so that a kill cannot leave a stranger.
        self._note(path.name, "", [_state(path), _state(scratch)])
        scratch.replace(path)
        self._note(path.name, shows, [_state(path)])

    def _note(self, name: str, shows: str, states: list[str]) -> None:
        """Digests of what an export shows, and of the file as it was written."""
        write_json(self._note_path(name), [shows, states])

    def _note_path(self, name: str) -> Path:
        return self._folder / EXPORT_NOTES / f"{name}.note"

    def _noted(self, name: str) -> tuple[str, list[str]]:
        with suppress(OSError, TypeError, ValueError):
            shows, states = json.loads(self._note_path(name).read_bytes())
            return shows, states
        return "", []


def _state(path: Path) -> str:
    """By content, since a copied folder has other times. Notes of earlier releases have only size and time."""
    return digest(path) if path.suffix != ".mp4" and path.is_file() else stamp(path)


def _footage(layout: Layout, part: Part) -> Footage:
    entry, record = part.entry, part.record
    labels = [one for one in record.scored.labels if one not in record.scored.normal_labels]
    events = sorted(_overlapping(layout.chains[entry.video.camera], part), key=lambda one: one.start_s)
    labels = [*dict.fromkeys([*labels, *[HARSH_BRAKING] * bool(record.fixes), *(one.label for one in events)])]
    sightings = partial(_sightings, entry.steps_path(layout.folder))
    return Footage(entry.video, record.picture_count, tuple(labels), events, sightings)


def _overlapping(chain: Chain, part: Part) -> Iterator[Event]:
    if part not in chain.parts:  # other files show all of it
        return
    place = chain.parts.index(part)
    for at, other in enumerate(chain.parts):
        for event in other.entry.events:
            if at == place:
                yield event
            elif event.start_s + other.at_s < part.end_s and event.end_s + other.at_s > part.at_s:
                yield plain_event(moved(event, other.at_s - part.at_s, partial(_id_in, chain, at, place)))


def _id_in(chain: Chain, source: int, place: int, track: int) -> int | None:
    return chain.own_id(place, chain.chain_id(source, track))


def _sightings(path: Path) -> Iterator[Sighting]:
    for step in read_steps(path, start_s=0):
        scene = step.scene
        boxes = Boxes(scene.xyxy[1:], scene.kinds[1:], scene.confidence[1:], scene.ids[1:]) if scene else None
        yield Sighting(step.time_s, step.picture, boxes)
