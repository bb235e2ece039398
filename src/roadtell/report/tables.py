"""CSV files that a spreadsheet opens safely."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

from roadtell.files import atomic_path

Cell = float | int | str | None
WriteRow = Callable[[Iterable[Cell]], object]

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


def _text(cell: Cell, decimals: int = 4) -> str:
    if isinstance(cell, str):
        # A spreadsheet would run a file name such as "=cmd(...).mp4".
        return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
    if cell is None or not math.isfinite(cell):
        return ""
    return str(int(cell) if isinstance(cell, Integral) else round(float(cell), decimals))
