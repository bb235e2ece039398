"""Text files, and names that are safe to put in them."""

import re
from collections.abc import Iterable
from pathlib import Path

from roadtell.files import atomic_path

_BREAKS = re.compile("[\t\n\r\x85\u2028\u2029]")
_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """Without the characters that XML or UTF-8 cannot hold, however they are escaped."""
    return _NOT_TEXT.sub("\ufffd", _BREAKS.sub(" ", text))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
