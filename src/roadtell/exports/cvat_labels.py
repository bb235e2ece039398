"""The labels of a CVAT task, which must exist before annotations are uploaded to it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from roadtell.exports.text import one_line
from roadtell.files import write_json
from roadtell.road.interchange import DRIVER_TRACK, EGO_TRACK, ID_ATTRIBUTE, IGNORE_TRACK, SCENE_TRACK, VIDEO_ATTRIBUTE
from roadtell.road.kinds import KINDS


def write_cvat_labels(path: Path, labels_by_camera: Mapping[str, Sequence[str]]) -> None:
    """The JSON for CVAT's "Raw" label editor."""
    write_json(path, task_labels(labels_by_camera))


def task_labels(labels_by_camera: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    """CVAT's labels are kinds of object, and ours are checkboxes on them."""
    vehicle_id, video = ([_attribute(name, "text", "")] for name in (ID_ATTRIBUTE, VIDEO_ATTRIBUTE))
    texts_by_camera: dict[str, dict[str, list[dict[str, Any]]]] = {
        "road": dict.fromkeys(KINDS, vehicle_id) | {EGO_TRACK: video, SCENE_TRACK: []},
        "cabin": {DRIVER_TRACK: video},
    }
    attributes = {
        track: [*(_attribute(name, "checkbox", "false") for name in checkbox_names(labels)), *texts]
        for camera, labels in labels_by_camera.items()
        for track, texts in texts_by_camera[camera].items()
    }
    attributes[IGNORE_TRACK] = []
    return [{"name": track, "type": "rectangle", "attributes": own} for track, own in attributes.items()]


def checkbox_name(label: str) -> str:
    """CVAT trims names, and refuses an empty one."""
    return one_line(label).strip() or "unnamed"


def checkbox_names(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(checkbox_name, labels)))


def _attribute(name: str, input_type: str, default: str) -> dict[str, Any]:
    mutable = input_type == "checkbox"
    return {"name": name, "mutable": mutable, "input_type": input_type, "default_value": default, "values": [default]}
