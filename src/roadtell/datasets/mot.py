"""MOT CSV: one box a line, as frame (from 1), id, left, top, width, height and optionally confidence and class."""

import csv
import logging
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats
from roadtell.datasets.labelled import MAX_BOXES_PER_PICTURE
from roadtell.datasets.tables import MAX_TITLE_ROWS, row_error
from roadtell.errors import RoadtellError
from roadtell.road.boxes import Boxes
from roadtell.road.interchange import MOT_KIND_CODES
from roadtell.road.kinds import BICYCLE, BUS, CAR, MOTORCYCLE, TRUCK
from roadtell.storage.documents import reading

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 100_000_000
MAX_LINES = 4_000_000
MAX_PICTURES = 1_000_000  # that are listed; nine hours at 30 a second
_MAX_LINE_CHARACTERS = 50_000  # some trackers add a vector of appearance
_MAX_PIXEL = 1e6
_MAX_WHOLE_NUMBER = 2**31 - 1

# The spellings of each column in a header, without case, spaces or punctuation.
_HEADINGS = {
    "frame": ("frame", "frameid", "frameidx", "frameindex", "frameno", "framenum", "framenumber"),
    "id": ("trackid", "trackerid", "objectid", "objid", "id", "track"),
    "left": ("left", "bbleft", "bboxleft", "xmin", "x1", "bboxx", "x"),
    "top": ("top", "bbtop", "bboxtop", "ymin", "y1", "bboxy", "y"),
    "width": ("width", "bbwidth", "bboxwidth", "bboxw", "w"),
    "height": ("height", "bbheight", "bboxheight", "bboxh", "h"),
    "right": ("right", "xmax", "x2"),
    "bottom": ("bottom", "ymax", "y2"),
    "confidence": ("confidence", "conf", "score"),
}
_SIZE_COLUMNS = ("frame", "id", "left", "top", "width", "height")
_CORNER_COLUMNS = ("frame", "id", "left", "top", "right", "bottom")
_NOT_A_VEHICLE = -1
KINDS_BY_WORD = {
    "car": CAR,
    **dict.fromkeys(("truck", "lorry", "van"), TRUCK),
    **dict.fromkeys(("bus", "coach"), BUS),
    **dict.fromkeys(("motorcycle", "motorbike", "scooter", "moped"), MOTORCYCLE),
    **dict.fromkeys(("bicycle", "bike", "cyclist"), BICYCLE),
    **dict.fromkeys(("person", "pedestrian", "dontcare", "traffic light", "traffic sign", "stop sign"), _NOT_A_VEHICLE),
}
# The last three cells of a line that we exported.
_KINDS_BY_ENDING: dict[tuple[str, ...], int] = {("-1", "-1", str(code)): kind for kind, code in MOT_KIND_CODES.items()}


@dataclass(frozen=True)
class _Layout:
    """Which cell holds what. The default is the order of the MOT format."""

    names: tuple[str, ...] = _SIZE_COLUMNS
    places: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    confidence: int | None = 6


def read_mot(path: str | PathLike[str]) -> dict[int, Boxes]:
    """The vehicles in each listed picture, keyed by its number from 0, in rising order."""
    path = Path(path)
    with reading(path, MAX_FILE_BYTES), path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = _rows(path, iter(partial(file.readline, _MAX_LINE_CHARACTERS + 1), ""))
        values = array("d", chain.from_iterable(_within_limits(path, rows)))
    if not values:
        raise RoadtellError(f"{path}: no boxes found; expected UTF-8 lines of {', '.join(_SIZE_COLUMNS)}")
    return _group(path, np.frombuffer(values).reshape(-1, 9))


def _rows(path: Path, lines: Iterable[str]) -> Iterator[tuple[float, ...]]:
    """Line number, frame, id, left, top, right, bottom, confidence and kind."""
    layout, in_data, titles = _Layout(), False, 0
    for number, line in enumerate(lines, 1):
        try:
            if number > MAX_LINES or len(line) > _MAX_LINE_CHARACTERS:
                raise ValueError(f"the limit is {MAX_LINES} lines of {_MAX_LINE_CHARACTERS} characters")
            cells = [] if line.isspace() else _cells(line)
            filled = [cell for cell in cells if cell]
            if not filled:
                continue
            numbers = sum(map(_is_number, filled))
            if not numbers and (header := _header(cells)):
                layout = header
            elif line.lstrip().startswith("#"):
                continue
            elif in_data or numbers > len(filled) / 2 or numbers >= 4:  # otherwise a title
                in_data = True
                yield number, *_box(cells, layout)
            elif (titles := titles + 1) > MAX_TITLE_ROWS:
                return
            elif len(filled) >= len(_SIZE_COLUMNS) and _separator(line):
                logger.warning("%s, line %d: unknown headings; assuming %s", path, number, ", ".join(layout.names))
        except (ValueError, csv.Error) as error:
            raise row_error(path, number, error) from error


def _within_limits(path: Path, rows: Iterable[tuple[float, ...]]) -> Iterator[tuple[float, ...]]:
    vehicles: Counter[float] = Counter()
    for row in rows:
        line, frame, kind = row[0], row[1], row[-1]
        vehicles[frame] += kind != _NOT_A_VEHICLE
        if vehicles[frame] > MAX_BOXES_PER_PICTURE:
            raise row_error(path, int(line), f"this frame has too many boxes, and the limit is {MAX_BOXES_PER_PICTURE}")
        if len(vehicles) > MAX_PICTURES:
            raise row_error(path, int(line), f"it lists more than {MAX_PICTURES} frames")
        yield row


def _separator(line: str) -> str | None:
    # The comma comes last because beside any other separator it is a decimal mark.
    return next((mark for mark in "\t;|," if line.count(mark) >= len(_SIZE_COLUMNS) - 1), None)


def _cells(line: str) -> list[str]:
    if (separator := _separator(line)) is None:
        words = line.replace(",", ".").split()
        # A line too short for any separator is split at all of them, for the sake of the error message.
        return words if len(words) >= len(_SIZE_COLUMNS) else re.findall(r"[^\s,;|]+", line)
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return cells if separator == "," else [cell.replace(",", ".") for cell in cells]


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _header(cells: list[str]) -> _Layout | None:
    """The layout that a line of headings describes, or None if it is some other text."""
    words = [re.sub(r"[(\[].*|[\W_]", "", cell.lower()) for cell in (cells[1:] if cells[0] == "#" else cells)]
    places = {
        name: words.index(found)
        for name, spellings in _HEADINGS.items()
        if (found := next((spelling for spelling in spellings if spelling in words), None))
    }
    for names in (_SIZE_COLUMNS, _CORNER_COLUMNS):
        if places.keys() >= set(names):
            return _Layout(names, tuple(places[name] for name in names), places.get("confidence"))
    if len(places) >= 3:
        missing = ", ".join(name for name in _SIZE_COLUMNS if name not in places)
        raise ValueError(f"the header has no column for {missing}; expected {', '.join(_SIZE_COLUMNS)}")
    return None


def _box(cells: list[str], layout: _Layout) -> tuple[float, ...]:
    if len(cells) <= max(layout.places):
        raise ValueError(f"{len(cells)} values where {', '.join(layout.names)} are needed")
    frame, track, left, top, right, bottom = (
        _number(name, cells[place]) for name, place in zip(layout.names, layout.places, strict=True)
    )
    if layout.names == _SIZE_COLUMNS:
        right, bottom = left + right, top + bottom
    if right < left or bottom < top:
        raise ValueError("the box has a negative width or height")
    confidence = "" if layout.confidence is None or layout.confidence >= len(cells) else cells[layout.confidence]
    stated = bool(confidence) and confidence.lower() not in KINDS_BY_WORD
    named = (KINDS_BY_WORD[name] for cell in cells if (name := cell.lower()) in KINDS_BY_WORD)
    kind = next(named, _KINDS_BY_ENDING.get(tuple(cells[7:]), CAR))
    return frame, track, left, top, right, bottom, _number("confidence", confidence) if stated else -1, kind


def _number(name: str, cell: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        raise ValueError(f"{name} is {cell[:30]!r}, not a number") from None
    if name == "id" and value == -1:
        raise ValueError("id is -1, which marks a detection with no track; run a tracker over the boxes first")
    if name in ("frame", "id"):
        if not (value.is_integer() and 0 <= value <= _MAX_WHOLE_NUMBER):
            raise ValueError(f"{name} is {cell[:30]}, not a whole number from 0 to {_MAX_WHOLE_NUMBER}")
    elif not abs(value) <= _MAX_PIXEL:
        raise ValueError(f"{name} is {cell[:30]}, which is out of range")
    return value


def _group(path: Path, table: Floats) -> dict[int, Boxes]:
    table = table[np.lexsort((table[:, 2], table[:, 1]))]
    lines, frames, ids, kinds = (table[:, column].astype(int) for column in (0, 1, 2, 8))
    xyxy, confidence = table[:, 3:7], table[:, 7]
    if np.abs(xyxy).max() <= 2:
        raise RoadtellError(f"{path}: the boxes look like fractions of the picture; give them in pixels")
    if frames[0] == 0:
        logger.warning("%s, line %d: frame 0 is listed, so frames are counted from 0 and not from 1", path, lines[0])
    else:
        frames -= 1

    # MOT ground truth marks boxes to ignore with confidence 0; other writers fill the whole column with 0 or -1.
    ignored = (confidence == 0) & (confidence > 0).any()
    kept = ~ignored & (kinds != _NOT_A_VEHICLE) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
    if not kept.any():
        raise RoadtellError(f"{path}: none of its {len(table)} boxes is a vehicle with a size")
    boxes = Boxes(xyxy, kinds, np.where(confidence > 0, np.minimum(confidence, 1), 1), ids)[kept]
    lines, frames = lines[kept], frames[kept]

    if len(repeats := np.flatnonzero((np.diff(frames) == 0) & (np.diff(boxes.ids) == 0))):
        row = repeats[0]
        cause = f"id {boxes.ids[row]} already has a box in this frame, on line {lines[row]}"
        raise row_error(path, lines[row + 1], cause)
    pictures, starts, counts = np.unique(frames, return_index=True, return_counts=True)
    return {
        int(picture): boxes[np.arange(start, start + count)]
        for picture, start, count in zip(pictures, starts, counts, strict=True)
    }
