"""CSV files that a spreadsheet opens safely."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

from roadtell.events.results import Results
from roadtell.events.types import Agent
from roadtell.files import atomic_path
from roadtell.report.wording import EVIDENCE_KEYS

Cell = float | int | str | None
WriteRow = Callable[[Iterable[Cell]], object]

_EVENT_COLUMNS = ("video", "camera", "label", "start_s", "peak_s", "end_s", "confidence", "severity")
_ACTOR_COLUMNS = ("agent_id", "agent_kind", "box_left", "box_top", "box_right", "box_bottom", "target")
_JOINED_COLUMNS = ("driver", "severity_alone", "severity_reason")
_TRIP_COLUMNS = ("id", "time", "trip", "driver_name", "vehicle_name", "latitude", "longitude")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def open_table(path: Path, columns: Iterable[str], decimals: int = 4) -> Iterator[WriteRow]:
    """Yield a function that appends a row. The file appears when the block succeeds."""
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_text, columns))
        yield lambda row: writer.writerow([_text(cell, decimals) for cell in row])


def write_events_csv(path: Path, results: Results) -> None:
    events, videos = results.events, {video.path: video for video in results.videos}
    evidence_keys = dict.fromkeys([*EVIDENCE_KEYS, *(key for event in events for key in event.evidence)])
    with open_table(
        path, [*_EVENT_COLUMNS, *_ACTOR_COLUMNS, *evidence_keys, *_JOINED_COLUMNS, *_TRIP_COLUMNS], 6
    ) as write_row:
        for event in events:
            agent = event.agent or Agent(None, "", None)
            facts = [getattr(event, column) for column in _EVENT_COLUMNS]
            box = agent.box_xyxy or (None,) * 4
            driver = "; ".join(dict.fromkeys(one.label for one in event.driver or ()))
            later = *map(event.evidence.get, evidence_keys), driver, event.severity_alone, event.severity_reason
            video = videos[event.video]
            whereabouts = (
                event.id,
                event.time,
                video.trip,
                video.driver,
                video.vehicle,
                *(event.position or (None, None)),
            )
            write_row([*facts, agent.id, agent.kind, *box, event.target, *later, *whereabouts])


def _text(cell: Cell, decimals: int = 4) -> str:
    if isinstance(cell, str):
        # A spreadsheet would run a file name such as "=cmd(...).mp4".
        return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
    if cell is None or not math.isfinite(cell):
        return ""
    return str(int(cell) if isinstance(cell, Integral) else round(float(cell), decimals))
