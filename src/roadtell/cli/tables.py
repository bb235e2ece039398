"""Figures as aligned text."""

from collections.abc import Iterable, Sequence


def print_table(rows: Iterable[Sequence[object]], title: str = "") -> None:
    """The first row is the heading, and the first column names the others."""
    cells = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if title:
        print(title)
    for name, *values in cells:
        print(name.ljust(widths[0]), *(value.rjust(width + 1) for value, width in zip(values, widths[1:], strict=True)))
    print()


def _text(cell: object) -> str:
    if isinstance(cell, list):
        return " to ".join(map(_text, cell))
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:.0f}"
    return "-" if cell is None else str(cell)
