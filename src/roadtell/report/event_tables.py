"""Events as one flat table, in CSV and in Parquet."""

from pathlib import Path
from typing import Any

from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from roadtell.events.results import Results
from roadtell.events.types import Agent
from roadtell.files import atomic_path
from roadtell.report.tables import Cell, open_table
from roadtell.report.wording import EVIDENCE_KEYS

_EVENT_COLUMNS = ("video", "camera", "label", "start_s", "peak_s", "end_s", "confidence", "severity")
_WHOLE_NUMBERS = ("agent_id", "box_left", "box_top", "box_right", "box_bottom")
_ACTOR_COLUMNS = (_WHOLE_NUMBERS[0], "agent_kind", *_WHOLE_NUMBERS[1:], "target")
_JOINED_COLUMNS = ("driver", "severity_alone", "severity_reason")
_TRIP_COLUMNS = ("id", "time", "trip", "driver_name", "vehicle_name", "latitude", "longitude")
_TEXTS = ("video", "camera", "label", "severity", "agent_kind", "target", *_JOINED_COLUMNS, *_TRIP_COLUMNS[:-2])


def write_events_csv(path: Path, results: Results) -> None:
    columns, rows = _table(results)
    with open_table(path, columns, 6) as write_row:
        for row in rows:
            write_row(row)


def write_events_parquet(path: Path, results: Results) -> None:
    """Each column has its type even with no events, so that the files of many folders can be read as one."""
    columns, rows = _table(results)
    arrays: Any = {name: _array(name, [row[place] for row in rows]) for place, name in enumerate(columns)}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        write_parquet(Table.from_pydict(arrays), file, compression="snappy")


def _array(column: str, cells: list[Cell]) -> Array:
    if column not in _TEXTS:
        return Array(cells, DataType.int64() if column in _WHOLE_NUMBERS else DataType.float64())
    # A file's name need not be valid Unicode.
    texts = [None if cell in (None, "") else str(cell).encode(errors="backslashreplace").decode() for cell in cells]
    array = Array(texts, DataType.string())
    return array.cast(DataType.timestamp("ms")) if column == "time" else array


def _table(results: Results) -> tuple[list[str], list[list[Cell]]]:
    events, videos = results.events, {video.path: video for video in results.videos}
    evidence_keys = dict.fromkeys([*EVIDENCE_KEYS, *(key for event in events for key in event.evidence)])
    rows = []
    for event in events:
        agent, video = event.agent or Agent(None, "", None), videos[event.video]
        driver = "; ".join(dict.fromkeys(one.label for one in event.driver or ()))
        rows.append(
            [
                *(getattr(event, column) for column in _EVENT_COLUMNS),
                *(agent.id, agent.kind, *(agent.box_xyxy or (None,) * 4), event.target),
                *map(event.evidence.get, evidence_keys),
                *(driver, event.severity_alone, event.severity_reason),
                *(event.id, event.time, video.trip, video.driver, video.vehicle, *(event.position or (None, None))),
            ]
        )
    return [*_EVENT_COLUMNS, *_ACTOR_COLUMNS, *evidence_keys, *_JOINED_COLUMNS, *_TRIP_COLUMNS], rows
