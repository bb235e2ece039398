"""The rows of an interval CSV, as people type them and spreadsheets save them."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from roadtell.datasets.names import word_key
from roadtell.datasets.tables import MAX_ROWS, lines, openings, read_table_text, read_text, row_error
from roadtell.errors import RoadtellError

logger = logging.getLogger(__name__)

MAX_TIME_S = 1_000_000
_COLUMNS = ("video", "label", "start_s", "end_s")
_EXPECTED = f"expected the columns {', '.join(_COLUMNS)}"

# Each column's headings without case, spaces or punctuation, the likeliest first.
_IN_SECONDS = "(time|timestamp)?(in)?(s|sec|secs|seconds|m?mss|h?hmmss)?"
_HEADINGS = {
    "video": [f"{word}(file)?(name|path|id)?" for word in ("video", "file", "clip", "path", "recording", "name")],
    "label": [
        f"{word}(s|name|type)?"
        for word in ("label", "class", "man(oeuvre|euver)", "behaviou?r", "action", "event", "category", "type")
    ],
    "start_s": [word + _IN_SECONDS for word in ("(t|time)?start", "begin", "from", "onset")],
    "end_s": [word + _IN_SECONDS for word in ("(t|time)?end", "stop", "finish", "to", "until", "offset")],
    "part": ["part", "split", "subset", "partition", "set"],
    "person": [f"{word}(id|name)?" for word in ("person", "driver", "subject", "participant")],
}
_PATTERNS = {name: [re.compile(heading) for heading in headings] for name, headings in _HEADINGS.items()}
_SECONDS = re.compile(r"\+?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*(?:s|secs?)?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([., '])\d{3}(?!\1)[.,]\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?!\d)")


@dataclass(frozen=True)
class Row:
    line: int
    video: str
    label: str
    span_s: tuple[float, float] | None
    part: str
    person: str


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_line: int
    places: dict[str, int]
    width: int | None = None  # of the header, if there is one


def has_intervals(path: Path, is_video: Callable[[str], bool]) -> bool:
    """Whether a table is meant to hold intervals, even if it has faults."""
    try:
        text = read_text(path)
    except RoadtellError:
        return False
    # Without a header, a list of videos and their properties could look like intervals, if it were not for the times.
    return bool(_headed(path, text) or _headless(path, text, lambda cells: is_video(cells[0]) and _has_times(cells)))


def read_rows(path: Path, is_video: Callable[[str], bool]) -> list[Row]:
    text = read_table_text(path)
    layout = _headed(path, text) or _headless(path, text, lambda cells: is_video(cells[0]) or _has_times(cells))
    if layout is None:
        raise RoadtellError(f"{path}: no intervals found; {_EXPECTED}")
    if missing := [name for name in _COLUMNS if name not in layout.places]:
        cause = f"the header has no column for {missing[0]}; {_EXPECTED}, with times in seconds"
        raise row_error(path, layout.first_line, cause)
    table = list(islice(_table(path, text, layout, is_video), MAX_ROWS + 1))
    if not 0 < len(table) <= MAX_ROWS:
        raise RoadtellError(f"{path}: {f'more than {MAX_ROWS}' if table else 'no'} rows below the header")
    marks = _decimal_marks([cells[name] for _, cells in table for name in _COLUMNS[2:]], layout.separator)
    rows = []
    for line, cells in table:
        try:
            extras = cells.get("part", ""), cells.get("person", "")
            rows.append(Row(line, cells["video"], cells["label"], _span_s(cells, marks), *extras))
        except ValueError as error:
            raise row_error(path, line, error) from error
    return rows


def _headed(path: Path, text: str) -> _Layout | None:
    """The row with the most known headings, if at most one is missing."""
    layouts = (_Layout(mark, line, _places(cells), len(cells)) for mark, line, cells in openings(path, text))
    best = max(layouts, key=lambda layout: len(layout.places.keys() & _COLUMNS), default=None)
    return best if best and len(best.places.keys() & _COLUMNS) >= len(_COLUMNS) - 1 else None


def _headless(path: Path, text: str, is_data: Callable[[list[str]], bool]) -> _Layout | None:
    for separator, line, cells in openings(path, text):
        indent = next(place for place, cell in enumerate(cells) if cell)
        if len(cells) - indent >= len(_COLUMNS) and is_data(cells[indent:]):
            return _Layout(separator, line, {name: indent + place for place, name in enumerate(_COLUMNS)})
    return None


def _places(cells: list[str]) -> dict[str, int]:
    words = [(place, word_key(cell)) for place, cell in enumerate(cells) if cell]
    places: dict[str, int] = {}
    for name, patterns in _PATTERNS.items():
        fitting = (place for pattern in patterns for place, word in words if pattern.fullmatch(word))
        if (place := next(fitting, None)) is not None:
            places[name] = place
    return places


def _table(
    path: Path, text: str, layout: _Layout, is_video: Callable[[str], bool]
) -> Iterator[tuple[int, dict[str, str]]]:
    header = None
    for line, cells in lines(path, text, layout.separator):
        named = {name: cells[place] if place < len(cells) else "" for name, place in layout.places.items()}
        needed = [cell for name, cell in named.items() if name != "person"]  # a person's name need only be distinct
        # With no header, a short row that names a video is data even above the first full row.
        if line < layout.first_line and (layout.width or not is_video(named["video"])):
            if layout.width is None and sum(map(bool, cells)) >= len(_COLUMNS):
                logger.warning("%s, line %d: unknown headings; assuming %s", path, line, ", ".join(_COLUMNS))
        elif line == layout.first_line and layout.width:
            header = named
            if twice := [cell for cell in needed if list(map(word_key, cells)).count(word_key(cell)) > 1]:
                raise row_error(path, line, f"two columns are headed {twice[0]!r}; rename or remove one")
        elif named != header and not _is_remark(cells, named):
            if _overflows(cells, layout):
                cause = f"{layout.separator.join(cells)[:80]!r} has too many cells to tell which is which"
                raise row_error(path, line, f"{cause}; write decimals with a point, and put quotes around text")
            if damaged := [cell for cell in needed if "\ufffd" in cell]:
                raise row_error(path, line, f"{damaged[0][:60]!r} is not UTF-8; save the file as 'CSV UTF-8'")
            yield line, named


def _is_remark(cells: list[str], named: dict[str, str]) -> bool:
    """A comment, or a row of units below the header."""
    if cells[0].startswith("#"):
        return not _is_time(named["start_s"])
    return not named["video"] and bool(named["start_s"] and re.fullmatch(_IN_SECONDS, word_key(named["start_s"])))


def _overflows(cells: list[str], layout: _Layout) -> bool:
    """As a row does when a decimal comma is taken for a separator."""
    if layout.width is not None:
        return any(cells[layout.width :])
    start, end, extra = [*cells[layout.places["start_s"] :], "", "", ""][:3]
    return layout.separator == "," and end.isdigit() and (extra.isdigit() or (start.isdigit() and _is_time(extra)))


def _is_time(cell: str) -> bool:
    return bool(_SECONDS.fullmatch(cell) or _CLOCK.fullmatch(cell))


def _has_times(cells: list[str]) -> bool:
    return _is_time(cells[2]) and _is_time(cells[3])


def _decimal_marks(times: list[str], separator: str) -> set[str]:
    """The marks that the file clearly uses for decimals, by which to judge a time such as 1,234."""
    clear = {mark for time in times if not _MAYBE_THOUSANDS.match(time) for mark in ".," if mark in time}
    return clear or set(".," if separator == ";" else ".")


def _span_s(cells: dict[str, str], marks: set[str]) -> tuple[float, float] | None:
    if not cells["start_s"] and not cells["end_s"]:
        return None
    start_s, end_s = (_time_s(name, cells[name], marks) for name in _COLUMNS[2:])
    if end_s < start_s:
        raise ValueError(f"it ends at {cells['end_s']}, before it starts at {cells['start_s']}; correct or swap them")
    return start_s, end_s


def _time_s(name: str, cell: str, marks: set[str]) -> float:
    cell = unicodedata.normalize("NFKC", cell)
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, seconds = clock.groups("0")
    elif grouped := _THOUSANDS.fullmatch(cell):
        hours, minutes, seconds = "0", "0", cell.replace(grouped[1], "")
    elif plain := _SECONDS.fullmatch(cell):
        hours, minutes, seconds = "0", "0", plain[1]
        if (grouped := _MAYBE_THOUSANDS.match(seconds)) and grouped[1] not in marks:
            whole, decimal = (seconds.replace(grouped[1], mark) for mark in ("", min(marks)))
            raise ValueError(f"{name} is {cell!r}, which can be read in two ways; write {whole} or {decimal}")
    else:
        raise ValueError(f"{name} is {cell[:30]!r}; write a time from the video's start as 75.5, 1:15.5 or 0:01:15.5")
    if (time_s := 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))) > MAX_TIME_S:
        raise ValueError(
            f"{name} is {cell[:30]!r}, past the limit of {MAX_TIME_S}; give seconds from the video's start"
        )
    return time_s
