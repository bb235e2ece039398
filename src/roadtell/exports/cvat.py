"""CVAT for video 1.1."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from roadtell.exports.cvat_labels import task_labels
from roadtell.exports.cvat_tracks import Track, tracks
from roadtell.exports.footage import Footage
from roadtell.exports.text import one_line, write_lines
from roadtell.road.interchange import ID_ATTRIBUTE


def write_cvat(path: Path, footage: Footage) -> None:
    write_lines(path, _lines(footage))


def _lines(footage: Footage) -> Iterator[str]:
    labels = task_labels({footage.video.camera: [*footage.labels, *(event.label for event in footage.events)]})
    checkboxes = {
        label["name"]: [attribute["name"] for attribute in label["attributes"] if attribute["mutable"]]
        for label in labels
    }
    yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>'
    yield from _element("meta", _meta(footage, labels), "  ")
    for track in tracks(footage):
        yield from _track(track, checkboxes[track.label], footage.picture_count)
    yield "</annotations>"


def _meta(footage: Footage, labels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    video, name = footage.video, PurePath(footage.video.path).name
    task = {
        "name": name,
        "size": footage.picture_count,
        "mode": "interpolation",
        "start_frame": 0,
        "stop_frame": footage.picture_count - 1,
        "frame_filter": "",
        "labels": {"label": [{**label, "attributes": {"attribute": label["attributes"]}} for label in labels]},
        "original_size": {"width": video.width, "height": video.height},
        "source": name,
    }
    return {"task": task}


def _element(tag: str, content: object, indent: str) -> Iterator[str]:
    """A list repeats the tag."""
    if isinstance(content, list):
        for item in content:
            yield from _element(tag, item, indent)
    elif isinstance(content, dict):
        yield f"{indent}<{tag}>"
        for child in content.items():
            yield from _element(*child, indent + "  ")
        yield f"{indent}</{tag}>"
    else:
        yield f"{indent}<{tag}>{escape(one_line(str(content)))}</{tag}>"


def _track(track: Track, checkboxes: Sequence[str], picture_count: int) -> Iterator[str]:
    openings = {name: f"      <attribute name={quoteattr(name)}>" for name in (*checkboxes, *track.texts)}
    texts = [f"{openings[name]}{escape(one_line(text))}</attribute>" for name, text in track.texts.items()]
    z_order = 0 if ID_ATTRIBUTE in track.texts else -1  # or a box around the whole picture would take every click
    yield f'  <track id="{track.id}" label="{track.label}" source="auto">'
    for keyframe in track.keyframes(picture_count):
        left, top, right, bottom = keyframe.xyxy
        yield (
            f'    <box frame="{keyframe.picture}" keyframe="1" outside="{keyframe.outside:d}" occluded="0"'
            f' xtl="{left:.2f}" ytl="{top:.2f}" xbr="{right:.2f}" ybr="{bottom:.2f}" z_order="{z_order}">'
        )
        for name in checkboxes:
            yield f"{openings[name]}{'true' if name in keyframe.ticked else 'false'}</attribute>"
        yield from texts
        yield "    </box>"
    yield "  </track>"
