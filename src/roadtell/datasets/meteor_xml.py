"""METEOR's two kinds of annotation zip, read into one table."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import ZipInfo

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.datasets.extent import Extent
from roadtell.datasets.meteor_terms import class_number, label_bits
from roadtell.datasets.zipped_xml import Refused, Unreadable, XmlZip, check_crowd, number_in, parse, records, whole_in

MAX_FRAMES = 100_000
MAX_FRAME_XML_BYTES = 1_000_000
MAX_VIDEO_XML_BYTES = 250_000_000
MAX_OBJECTS = 1_000_000
NO_TRACK = -1
# How far the labels' length may be from the video's: a share of it, or a few pictures if that is more.
_LENGTH_SLACK = 0.1
_LENGTH_SLACK_PICTURES = 8
_METEOR_SIZE = (1920, 1080)
_FRAME_NAME = re.compile(r"frame_(\d{1,18})\.xml")
_COLUMNS = 8  # picture, class, track, label bits and the four sides


class Misplaced(Exception):
    """Labels so much shorter or longer than the video that their numbers cannot be its pictures'."""


@dataclass(frozen=True)
class Objects:
    """One row for each labelled object in each picture."""

    pictures: Ints
    classes: Ints  # index into CLASSES, or UNKNOWN_CLASS
    tracks: Ints
    bits: Ints  # as `label_bits` gives them
    xyxy: Floats  # as fractions of the picture; NaN where the file has no number
    known: Bools  # for each picture of the video
    problems: Counter[str]


def read_frame_zip(path: Path, video: Extent) -> Objects:
    """A frame file that is missing or damaged leaves its picture unknown."""
    archive = XmlZip(path)
    files: dict[int, list[ZipInfo]] = defaultdict(list)
    for name, member in archive.members:
        if match := _FRAME_NAME.fullmatch(name):
            files[int(match[1])].append(member)
    if not files:
        raise Unreadable("it has no file like Annotations/frame_000000.xml")
    _check_frame(max(files))
    known = np.zeros(_picture_count(files.keys(), video), bool)
    problems = Counter({"missing frame files": len(known) - sum(picture < len(known) for picture in files)})
    values = array("d")
    for picture, members in sorted(files.items()):
        if picture >= len(known):
            problems["frame files past the video's end"] += 1
        elif len({member.CRC for member in members}) > 1:
            problems["frames with conflicting files"] += 1
        else:
            try:
                if not (document := archive.read(members[0], MAX_FRAME_XML_BYTES)).strip():
                    problems["empty frame files"] += 1
                    continue
                values.extend(_frame_values(parse(document), picture, video))
                known[picture] = True
            except Unreadable:
                problems["unreadable frame files"] += 1
            _check_count(values)
    return _objects(np.array(values).reshape(-1, _COLUMNS), known, problems)


def read_video_zip(path: Path, video: Extent) -> Objects:
    """Every picture up to the task's last is known, with or without boxes."""
    task, values = Element("task"), array("d")
    for parent, element in records(XmlZip(path).annotations(MAX_VIDEO_XML_BYTES)):
        if parent.tag == "meta" and element.find("stop_frame") is not None:
            task = element
        elif parent.tag == "track" and element.tag == "box" and element.get("outside") != "1":
            values.extend(_box_values(parent, element))
            _check_count(values)
        elif parent.tag == "image":
            raise Unreadable("it is in CVAT's format for images, not for video")
    table = np.array(values).reshape(-1, _COLUMNS)
    boxes = np.bincount(table[:, 0].astype(int), minlength=1)
    check_crowd(int(boxes.argmax()), int(boxes.max()))
    table[:, 4:] /= np.tile(_size(task.find("original_size"), video), 2)
    last = whole_in(task.findtext("stop_frame"), default=int(table[:, 0].max(initial=-1)))
    if last < 0:
        raise Unreadable("it has neither boxes nor a stop_frame")
    labelled = range(whole_in(task.findtext("start_frame"), default=0), _check_frame(last) + 1)
    known = np.zeros(_picture_count(labelled, video), bool)
    known[labelled.start : labelled.stop] = True
    inside = np.isin(table[:, 0], np.flatnonzero(known))
    problems = Counter(
        {"pictures that the video XML omits": int((~known).sum()), "boxes out of range": int((~inside).sum())}
    )
    return _objects(table[inside], known, problems)


def _frame_values(root: Element, picture: int, video: Extent) -> Iterator[float]:
    if root.tag != "annotation":
        raise Unreadable("not an annotation")
    width, height = _size(root.find("size"), video)
    check_crowd(picture, len(items := root.findall("object")))
    for item in items:
        track, bits = NO_TRACK, 0
        # Only plain tags are looked up in C; a path such as "attributes/attribute" is several times slower.
        for attribute in item.iter("attribute"):
            name, value = attribute.findtext("name"), attribute.findtext("value")
            if name == "track_id":
                track = whole_in(value, default=NO_TRACK)
            else:
                bits |= label_bits(name, value)
        box = next(item.iter("bndbox"), item)
        yield from (picture, class_number(item.findtext("name", "")), track, bits)
        for side, length in (("xmin", width), ("ymin", height), ("xmax", width), ("ymax", height)):
            yield number_in(box.findtext(side)) / length


def _box_values(track: Element, box: Element) -> tuple[float, ...]:
    if (picture := whole_in(box.get("frame"), default=-1)) < 0:
        raise Unreadable("it has a box with no frame number")
    bits = 0
    for attribute in box.iter("attribute"):
        bits |= label_bits(attribute.get("name"), attribute.text)
    sides = (number_in(box.get(side)) for side in ("xtl", "ytl", "xbr", "ybr"))
    return (
        _check_frame(picture),
        class_number(track.get("label", "")),
        whole_in(track.get("id"), NO_TRACK),
        bits,
        *sides,
    )


def _picture_count(labelled: Collection[int], video: Extent) -> int:
    """The video's length, provided that the labelled pictures reach about as far."""
    if not video.pictures:
        return max(labelled, default=-1) + 1
    slack = max(_LENGTH_SLACK * video.pictures, _LENGTH_SLACK_PICTURES)
    reach = max((picture + 1 for picture in labelled if picture < video.pictures), default=0)
    if reach < video.pictures - slack or len(labelled) > video.pictures + slack:
        raise Misplaced(f"its {len(labelled)} frames cannot be placed among the video's {video.pictures}")
    return video.pictures


def _objects(table: Floats, known: Bools, problems: Counter[str]) -> Objects:
    pictures, classes, tracks, bits = table[:, :4].astype(np.int64).T
    return Objects(pictures, classes, tracks, bits, table[:, 4:], known, +problems)


def _size(size: Element | None, video: Extent) -> tuple[int, int]:
    stated = (0, 0) if size is None else (whole_in(size.findtext("width"), 0), whole_in(size.findtext("height"), 0))
    return next(pair for pair in (stated, (video.width, video.height), _METEOR_SIZE) if all(pair))


def _check_frame(picture: int) -> int:
    if picture >= MAX_FRAMES:
        raise Refused(f"it has frame {picture}, and the limit is {MAX_FRAMES} frames")
    return picture


def _check_count(values: array[float]) -> None:
    if len(values) > MAX_OBJECTS * _COLUMNS:
        raise Refused(f"it has more than {MAX_OBJECTS} boxes")
