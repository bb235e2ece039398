"""Writing files so that a reader sees the old content or the new, never a part."""

import errno
import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from roadtell.errors import RoadtellError, UsageError

_SCRATCH = f".{'[0-9a-f]' * 32}*"


@contextmanager
def atomic_path(path: Path, keeps_suffix: bool = False) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` if the block succeeds.

    What a kill leaves of it does not pass for a result, unless it `keeps_suffix` for a writer that goes by that.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix if keeps_suffix else '.part'}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if is_out_of_space(error) and (error.filename is None or scratch.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(folder: Path) -> None:
    """What a killed run left of files that it was writing. Only for a folder that is held."""
    for path in folder.glob(_SCRATCH):
        if path.is_file():
            path.unlink()


def is_scratch(path: Path) -> bool:
    return path.match(_SCRATCH)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def is_out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def held_folder(path: Path, subfolders: Iterable[str] = ()) -> Iterator[None]:
    """Check that a folder can be written, and hold it against other runs."""
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            # First, so that a run which is turned away leaves nothing in the folder of the one that has it.
            stack.enter_context(FileLock(path / ".lock", timeout=0))
            for folder in (path, *(path / name for name in subfolders)):
                folder.mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        except Timeout:
            raise UsageError(f"{path}: another run is writing to this folder") from None
        except OSError as error:
            raise UsageError(f"{path}: cannot be used as the output folder ({error.strerror})") from error
        try:
            yield
        except OSError as error:
            raise RoadtellError(f"{error.filename or path}: {error.strerror or error}") from error
