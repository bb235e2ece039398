"""CSV files as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from roadtell.datasets.names import word_key
from roadtell.errors import RoadtellError
from roadtell.storage.documents import read_bytes

MAX_TEXT_BYTES = 20_000_000
MAX_ROWS = 200_000
MAX_LINES, MAX_COLUMNS = 2_000_000, 16_384  # with the empty ones, of which a spreadsheet may save all that it has
MAX_TITLE_ROWS = 50
_OPENING_CHARACTERS = 200_000
_ROW_SEPARATORS = 3  # a line inside quotes that has so many is a row


def row_error(path: Path, line: int, cause: object) -> RoadtellError:
    return RoadtellError(f"{path}, line {line}: {cause}")


def read_text(path: Path) -> str:
    content = read_bytes(path, MAX_TEXT_BYTES)
    if max(map(content.count, b"\r\n")) > MAX_LINES:
        raise RoadtellError(f"{path}: more than {MAX_LINES} lines")
    return content.decode("utf-8-sig", errors="replace")


def read_table_text(path: Path) -> str:
    text = read_text(path)
    if "\0" in text:
        raise RoadtellError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'")
    return text


def lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise row_error(path, line, f"it has more than {MAX_COLUMNS} cells")
            # A quote that is never closed swallows the rows after it.
            inner = (rest for cell in cells for rest in cell.splitlines()[1:])
            if any(rest.count(separator) >= _ROW_SEPARATORS for rest in inner):
                raise row_error(path, line, "a quote is opened and not closed; close it or remove it")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise row_error(path, line, f"{error}; is a quote left open?") from error


def openings(path: Path, text: str) -> Iterator[tuple[str, int, list[str]]]:
    """The first rows by each separator that the file could have."""
    stated = re.match(r'"?sep=([^\w\r\n" ])', text, re.IGNORECASE)
    # The comma comes last because beside any other separator it is a decimal mark.
    for separator in stated[1] if stated else "\t;|,":
        with suppress(RoadtellError):  # reported later, if this is the right separator
            for line, cells in islice(lines(path, text[:_OPENING_CHARACTERS], separator), MAX_TITLE_ROWS):
                yield separator, line, cells


def named_rows(path: Path, columns: Sequence[str]) -> list[tuple[int, list[str]]]:
    """The line of each row below the header, and its cells in these columns."""
    text, keys = read_table_text(path), [word_key(column) for column in columns]
    headers = (opening for opening in openings(path, text) if {*keys} <= {*map(word_key, opening[2])})
    if (found := next(headers, None)) is None:
        raise RoadtellError(f"{path}: no header found; expected the columns {', '.join(columns)}")
    separator, first_line, header = found
    headings = [word_key(cell) for cell in header]
    if twice := [column for column, key in zip(columns, keys, strict=True) if headings.count(key) > 1]:
        raise row_error(path, first_line, f"two columns are headed {twice[0]!r}; rename or remove one")
    places, rows = [headings.index(key) for key in keys], []
    for line, cells in lines(path, text, separator):
        if line <= first_line or cells == header or cells[0].startswith("#"):
            continue
        if any(cells[len(header) :]):
            raise row_error(path, line, "it has more cells than the header; put quotes around text")
        wanted = [cells[place] if place < len(cells) else "" for place in places]
        if any("\n" in cell or "\ufffd" in cell for cell in wanted):
            raise row_error(path, line, "a quote is left open, or the file is not saved as 'CSV UTF-8'")
        rows.append((line, wanted))
        if len(rows) > MAX_ROWS:
            raise RoadtellError(f"{path}: more than {MAX_ROWS} rows below the header")
    if not rows:
        raise RoadtellError(f"{path}: no rows below the header")
    return rows
