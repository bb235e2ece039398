"""MOT Challenge CSV: frame (from 1), id, left, top, width, height, confidence, -1, -1 and a code for the kind."""

from collections.abc import Iterator
from pathlib import Path

from roadtell.exports.footage import Footage
from roadtell.exports.pictures import boxes_by_picture
from roadtell.exports.text import write_lines
from roadtell.road.interchange import MOT_KIND_CODES

_LEAST_CONFIDENCE = 0.001  # 0 tells readers to ignore the box


def write_mot(path: Path, footage: Footage) -> None:
    write_lines(path, _lines(footage))


def _lines(footage: Footage) -> Iterator[str]:
    for picture, boxes in boxes_by_picture(footage):
        rows = zip(*(column.tolist() for column in (boxes.ids, boxes.xyxy, boxes.confidence, boxes.kinds)), strict=True)
        for vehicle, (left, top, right, bottom), confidence, kind in sorted(rows):
            yield (
                f"{picture + 1},{vehicle},{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f},"
                f"{max(confidence, _LEAST_CONFIDENCE):.3f},-1,-1,{MOT_KIND_CODES[kind]}"
            )
