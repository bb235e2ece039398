"""Rendered drives laid out as METEOR is downloaded, so that whatever reads METEOR can be tried without it."""

import shutil
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from roadtell.arrays import Floats
from roadtell.files import atomic_path, write_json
from roadtell.road import labels
from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.settings import STEP_S as MODEL_STEP_S
from roadtell.simulation.camera import Camera, view
from roadtell.simulation.motion import sample
from roadtell.simulation.render import frame_times_s
from roadtell.simulation.truth import exact_scenes, in_sight
from roadtell.simulation.world import STEP_S, World

VIDEOS, FRAME_XML, VIDEO_XML = "Raw Videos", "Frame XML Annotations", "Video XML Annotations"
_CLASSES = ("EgoVehicle", "Car", "Truck", "Bus", "MotorBike", "Bicycle")  # in the order of KINDS
_FLAGS = {
    "OverTaking": labels.OVERTAKING,
    "LaneChanging": labels.LANE_CHANGE,
    "Cutting": labels.CUTTING,
    "ZigzagMovement": labels.WEAVING,
}


@dataclass(frozen=True)
class _Box:
    track: int
    name: str
    corners: list[str]
    attributes: dict[str, str]


def write_clip(folder: Path, video: Path, world: World, camera: Camera, fps: float) -> None:
    """Both kinds of annotation and then the video, so that a video is never there without its labels."""
    listed = folder / VIDEOS / video.name
    frames = list(_boxes_by_frame(world, camera, fps))
    _write_zip(
        folder / FRAME_XML / f"{video.stem}.zip",
        ((f"Annotations/frame_{number:06d}.xml", _frame_xml(boxes, camera)) for number, boxes in enumerate(frames)),
    )
    _write_zip(folder / VIDEO_XML / f"{video.stem}.zip", [("annotations.xml", _video_xml(frames, camera))])
    with atomic_path(listed) as scratch:
        try:
            scratch.symlink_to(Path("..") / video.relative_to(folder))
        except OSError:  # Windows and memory cards have no links
            shutil.copyfile(video, scratch)


def write_split(folder: Path, parts: Iterable[str]) -> None:
    names = {part: sorted(path.stem for path in (folder / part).glob("[!.]*.mp4")) for part in parts}
    write_json(folder / "split.json", names)


def _boxes_by_frame(world: World, camera: Camera, fps: float) -> Iterator[list[_Box]]:
    seen, every, definitions = view(world, camera), round(MODEL_STEP_S / STEP_S), Rules()
    shown, scenes = in_sight(seen), list(exact_scenes(world, camera, seen, every))
    values = np.zeros((len(scenes), len(world.kinds), len(labels.LABELS)))
    for step, scene in enumerate(scenes):
        values[step, np.maximum(scene.ids, 0)] = definitions(scene).values
    bonnet = np.array([0, min(camera.bonnet_y_px, camera.height_px - 1), camera.width_px, camera.height_px])
    for position in frame_times_s(world, fps) / STEP_S + 1e-6:
        step = int(position)
        boxes = sample(seen.xyxy, np.asarray(position))
        boxes[0] = bonnet
        vehicles = np.flatnonzero(shown[step] & seen.in_view[min(step + 1, len(shown) - 1)])
        yield [
            _box(vehicle, _CLASSES[world.kinds[vehicle]], boxes[vehicle], values[step // every, vehicle])
            for vehicle in [0, *vehicles.tolist()]
        ]


def _box(track: int, name: str, xyxy: Floats, values: Floats) -> _Box:
    attributes = {flag: str(bool(values[label])) for flag, label in _FLAGS.items()}
    attributes["RuleBreak"] = "WrongLane" if values[labels.WRONG_LANE] else "false"
    return _Box(track, name, [f"{value:.2f}" for value in xyxy], attributes)


def _add(parent: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent


def _frame_xml(boxes: list[_Box], camera: Camera) -> Element:
    root = Element("annotation")
    _add(SubElement(root, "size"), width=camera.width_px, height=camera.height_px)
    for box in boxes:
        item = _add(SubElement(root, "object"), name=box.name, occluded=0)
        _add(SubElement(item, "bndbox"), **dict(zip(("xmin", "ymin", "xmax", "ymax"), box.corners, strict=True)))
        attributes = SubElement(item, "attributes")
        for name, value in {**box.attributes, "track_id": box.track}.items():
            _add(SubElement(attributes, "attribute"), name=name, value=value)
    return root


def _video_xml(frames: list[list[_Box]], camera: Camera) -> Element:
    root = Element("annotations")
    task = _add(SubElement(SubElement(root, "meta"), "task"), start_frame=0, stop_frame=len(frames) - 1)
    _add(SubElement(task, "original_size"), width=camera.width_px, height=camera.height_px)
    tracks: dict[int, Element] = {}
    for number, boxes in enumerate(frames):
        for box in boxes:
            if box.track not in tracks:
                tracks[box.track] = SubElement(root, "track", id=str(box.track), label=box.name)
            corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), box.corners, strict=True))
            item = SubElement(tracks[box.track], "box", corners, frame=str(number), outside="0")
            for name, value in box.attributes.items():
                SubElement(item, "attribute", name=name).text = value
    return root


def _write_zip(path: Path, members: Iterable[tuple[str, Element]]) -> None:
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, root in members:
            archive.writestr(name, tostring(root))
