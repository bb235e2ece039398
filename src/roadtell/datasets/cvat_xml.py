"""One CVAT file or zip, read into tracks as it lists them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from roadtell.datasets.names import word_key
from roadtell.datasets.zipped_xml import Refused, Unreadable, XmlZip, check_crowd, number_in, records, whole_in
from roadtell.errors import RoadtellError
from roadtell.road.interchange import DRIVER_TRACK, EGO_TRACK, ID_ATTRIBUTE, IGNORE_TRACK, SCENE_TRACK, VIDEO_ATTRIBUTE
from roadtell.storage.documents import read_bytes

MAX_XML_BYTES = 250_000_000
MAX_FRAMES = 500_000
MAX_LISTED_BOXES = 1_000_000
MAX_BOXES = 3_000_000  # once the frames between keyframes are filled in
MAX_CHECKBOXES = 128
_MAX_PIXEL = 1e6
_WHOLE_PICTURE = (EGO_TRACK, SCENE_TRACK, DRIVER_TRACK, IGNORE_TRACK)
_AS_VIDEO = "export it as 'CVAT for video 1.1'"


class Box(NamedTuple):
    picture: int
    outside: bool
    xyxy: tuple[float, ...]
    stated: int  # a bit for each of the document's checkboxes; one that is not stated stays as it was
    ticked: int


@dataclass(frozen=True)
class Track:
    label: str
    boxes: list[Box] = field(default_factory=list)  # by picture

    def spans(self, pictures: range) -> Iterator[tuple[Box, range]]:
        """Each box in view, with those of the pictures that follow it before the next box does."""
        edges = [*(box.picture for box in self.boxes), pictures.stop]
        for box, (start, stop) in zip(self.boxes, pairwise(edges), strict=True):
            if not box.outside:
                yield box, range(max(start, pictures.start), min(stop, pictures.stop))


@dataclass
class Document:
    path: Path
    video_names: list[str] = field(default_factory=list)  # whatever may name its video, the surest first
    size: tuple[int, int] | None = None
    pictures: range = range(0)  # those that it labels
    checkboxes: dict[str, int] = field(default_factory=dict)  # the bit of each that can change along a track
    tracks: list[Track] = field(default_factory=list)
    is_from_cvat: bool = False
    problems: Counter[str] = field(default_factory=Counter)

    @property
    def camera(self) -> str:
        labels = {word_key(track.label) for track in self.tracks}
        return "cabin" if DRIVER_TRACK in labels and EGO_TRACK not in labels else "road"

    @property
    def ticked(self) -> set[str]:
        states = {box.ticked for track in self.tracks for box in track.boxes if not box.outside}
        return {name for name, bit in self.checkboxes.items() if any(state & bit for state in states)}


def read_document(path: Path) -> Document:
    try:
        return _Reader(path).read(_content(path))
    except (Unreadable, Refused) as error:
        raise RoadtellError(f"{path}: {error}") from error


def _content(path: Path) -> bytes:
    if path.suffix.lower() == ".zip":
        return XmlZip(path).annotations(MAX_XML_BYTES)
    return read_bytes(path, MAX_XML_BYTES)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._document = Document(path)
        self._meta = Element("meta")
        self._tracks: dict[object, Track] = {}
        self._fixed: set[str] = set()  # attributes that describe an object, such as "parked", and not what it does
        self._stated_name = ""
        self._box_count = 0

    def read(self, content: bytes) -> Document:
        for parent, element in records(content):
            if parent.tag == "meta":
                self._read_meta(element)
            elif parent.tag in ("track", "image") and element.tag == "box":
                self._read_box(parent, element)
            elif parent.tag in ("track", "image"):
                self._document.problems["shapes that are not boxes"] += 1
        return self._finished()

    def _read_meta(self, element: Element) -> None:
        if element.tag == "project":
            raise Unreadable(f"it holds a whole project, whose frames are not its videos'; for each task, {_AS_VIDEO}")
        if element.tag not in ("task", "job", "source", "original_size", "dumped"):
            return
        if self._meta.find(element.tag) is None:
            self._meta.append(element)
        for attribute in element.iter("attribute"):
            if attribute.findtext("mutable", "").lower() == "false":
                self._fixed.add(attribute.findtext("name", ""))
            elif attribute.findtext("input_type") == "checkbox":
                self._bit(attribute.findtext("name", ""))
        self._fixed -= self._document.checkboxes.keys()

    def _read_box(self, parent: Element, box: Element) -> None:
        self._box_count += 1
        if self._box_count > MAX_LISTED_BOXES:
            raise Refused(f"it lists more than {MAX_LISTED_BOXES} boxes")
        values = {attribute.get("name", ""): (attribute.text or "").strip() for attribute in box.iter("attribute")}
        self._stated_name = self._stated_name or values.get(VIDEO_ATTRIBUTE, "")
        stated = ticked = 0
        for name, value in values.items():
            if value.lower() in ("true", "false") and name not in self._fixed:
                bit = self._bit(name)
                stated, ticked = stated | bit, ticked | bit * (value.lower() == "true")
            elif name in self._document.checkboxes:
                self._document.problems["checkboxes that are neither true nor false"] += 1
        track, frame = self._track_of(parent, box, values.get(ID_ATTRIBUTE) or values.get("track_id"))
        picture = whole_in(frame, default=-1)
        xyxy = tuple(number_in(box.get(side)) for side in ("xtl", "ytl", "xbr", "ybr"))
        if picture < 0 or not all(abs(side) <= _MAX_PIXEL for side in xyxy):
            raise Unreadable(f"a box of {track.label[:60]!r} lacks a number for its frame or for one of its sides")
        if xyxy[2] < xyxy[0] or xyxy[3] < xyxy[1]:
            raise Unreadable(f"a box of {track.label[:60]!r} in frame {picture} has a negative width or height")
        track.boxes.append(Box(picture, box.get("outside") == "1", xyxy, stated, ticked))

    def _track_of(self, parent: Element, box: Element, stated_id: str | None) -> tuple[Track, str | None]:
        """And the box's frame. Datumaro rewrites tracks as images, where only an attribute tells whose a box is."""
        if parent.tag == "track":
            return self._tracks.setdefault(parent, Track(parent.get("label", ""))), box.get("frame")
        label = box.get("label", "")
        if box.get("outside") is None or not (stated_id or label in _WHOLE_PICTURE):
            raise Unreadable(f"it is in CVAT's format for images, and its boxes are in no tracks; {_AS_VIDEO}")
        if all(size := _size(parent.get("width"), parent.get("height"))):
            self._document.size = size
        return self._tracks.setdefault((label, stated_id), Track(label)), parent.get("id")

    def _bit(self, name: str) -> int:
        checkboxes = self._document.checkboxes
        if name not in checkboxes and len(checkboxes) == MAX_CHECKBOXES:
            raise Refused(f"it has more than {MAX_CHECKBOXES} checkboxes")
        return checkboxes.setdefault(name, 1 << len(checkboxes))

    def _finished(self) -> Document:
        document, meta = self._document, self._meta
        document.tracks = [self._in_order(track) for track in self._tracks.values()]
        document.pictures = self._pictures()
        if not document.checkboxes:
            raise Unreadable(
                "it has no mutable checkbox attribute, which is where labels are kept"
                " (Datumaro drops them all when it writes with use_track)"
            )
        self._count_boxes()
        if all(size := _size(meta.findtext(".//original_size/width"), meta.findtext(".//original_size/height"))):
            document.size = size
        names = (meta.findtext(".//source"), self._stated_name, meta.findtext("task/name"))
        document.video_names = [name for name in names if name]
        document.is_from_cvat = meta.find("dumped") is not None
        return document

    def _count_boxes(self) -> None:
        document, total = self._document, 0
        arrivals = [0] * (document.pictures.stop + 1)  # less those that leave, in each picture
        for track in document.tracks:
            is_object = word_key(track.label) not in _WHOLE_PICTURE
            for box, span in track.spans(document.pictures):
                total += len(span)
                if span:
                    arrivals[span.start] += is_object
                    arrivals[span.stop] -= is_object
                elif box.picture not in document.pictures:
                    document.problems["boxes out of range"] += 1
        if total > MAX_BOXES:
            raise Refused(f"its tracks come to more than {MAX_BOXES} boxes")
        check_crowd(*max(enumerate(accumulate(arrivals)), key=itemgetter(1)))

    @staticmethod
    def _in_order(track: Track) -> Track:
        boxes = {box.picture: box for box in track.boxes}
        if len(boxes) < len(track.boxes):
            raise Unreadable(f"a track of {track.label[:60]!r} has two boxes in one frame")
        return Track(track.label, sorted(boxes.values()))

    def _pictures(self) -> range:
        """Frames are numbered as the video's pictures are, whatever the task's first frame and step."""
        listed = [box.picture for track in self._tracks.values() for box in track.boxes]
        first, last = min(listed, default=0), max(listed, default=-1)
        if self._meta.findtext("*/mode") != "annotation":
            first = whole_in(self._meta.findtext("*/start_frame"), default=first)
            last = whole_in(self._meta.findtext("*/stop_frame"), default=last)
        elif self._meta.findtext("*/id"):  # Datumaro's has that mode, no id, and a count of images as its stop_frame
            raise Unreadable("its task was made from images, so its frames are not a video's; upload the video itself")
        if last < first:
            raise Unreadable("it has no frames")
        if last >= MAX_FRAMES:
            raise Refused(f"it has frame {last}, and the limit is {MAX_FRAMES} frames")
        return range(first, last + 1)


def _size(width: str | None, height: str | None) -> tuple[int, int]:
    return whole_in(width, default=0), whole_in(height, default=0)
