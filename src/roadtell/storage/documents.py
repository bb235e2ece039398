"""Reading a file whole, in bounded time and memory, with errors that name it."""

import json
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from roadtell.errors import RoadtellError

MAX_JSON_BYTES = 20_000_000
MAX_JSON_VALUES = 5_000_000  # each takes up to 200 bytes of memory, and as few as 3 of the file
MAX_TOML_BYTES = 100_000
MAX_ARRAYS_BYTES = 500_000_000
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
NPY_ERRORS = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)  # its header is read as Python


@contextmanager
def reading(path: Path, max_bytes: int) -> Iterator[None]:
    """Around any reading of a file. A pipe or a device is refused, since it may never end."""
    try:
        if not path.is_file():
            raise RoadtellError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        if path.stat().st_size > max_bytes:
            limit = f"{max_bytes // 10**6} MB" if max_bytes >= 10**6 else f"{max_bytes // 1000} kB"
            raise RoadtellError(f"{path}: such a file may be at most {limit}")
        yield
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with reading(path, max_bytes):
        return path.read_bytes()


def read_json_object(path: Path, max_bytes: int = MAX_JSON_BYTES) -> dict[str, Any]:
    content = read_bytes(path, max_bytes)
    if sum(map(content.count, b",[{")) > MAX_JSON_VALUES:
        raise RoadtellError(f"{path}: it holds more than {MAX_JSON_VALUES} values")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise RoadtellError(f"{path}: not JSON in UTF-8 ({error})") from error
    if not isinstance(document, dict):
        raise RoadtellError(f"{path}: expected a JSON object, in braces")
    return document


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path, MAX_TOML_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RoadtellError(f"{path}: not TOML in UTF-8 ({error})") from error


def read_arrays(path: Path) -> dict[str, Any]:
    """Those of an .npz file, with each single value as a plain one. Nothing is unpickled."""
    with reading(path, MAX_ARRAYS_BYTES), path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
                if stored.zip and sum(member.file_size for member in stored.zip.infolist()) > MAX_ARRAYS_BYTES:
                    raise RoadtellError(f"{path}: it unpacks to more than {MAX_ARRAYS_BYTES // 10**6} MB")
                return {name: array if array.ndim else array.item() for name, array in stored.items()}
        # A member that is no array comes as bytes, and a header may claim any size.
        except (*ZIP_ERRORS, *NPY_ERRORS, AttributeError, MemoryError) as error:
            raise RoadtellError(f"{path}: damaged, or not an .npz file of plain arrays") from error


def check_format(path: Path, found: object, newest: int) -> None:
    """Raises `ValueError` if `found` is no format's number, which means that the file is something else."""
    if isinstance(found, bool) or not isinstance(found, int | float) or not 1 <= found < 10**6:
        raise ValueError("it does not give its format's number")
    if found > newest:
        raise RoadtellError(f"{path}: format {found} is newer than format {newest}; upgrade roadtell")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The decoder would keep the last, and drop the others unseen."""
    if len(table := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:60]!r} is given twice")
    return table
