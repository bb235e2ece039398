"""An output folder in an object store, worked on as a copy on disk."""

import logging
import math
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import cast

from roadtell.arguments import StrPath
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import is_scratch
from roadtell.storage.paths import RemotePath, check_url, locate, walk

logger = logging.getLogger(__name__)

_LEASE = ".lease"
_RENEW_S, _RENEWALS_MISSED = 4.0, 3
_PUSH_EVERY_S, _TRANSFERS = 15.0, 16


class Mirror:
    """With no `remote`, the folder is on disk and there is nothing to do."""

    def __init__(self, path: Path, remote: RemotePath | None = None) -> None:
        self.path, self._remote = path, remote
        self._pushed: dict[str, tuple[int, int]] = {}
        self._due_s = -math.inf

    def pull(self, patterns: Sequence[str]) -> None:
        """Only what matches at the top, since footage may lie beside it."""
        remote = cast(Path, self._object(""))

        def unless_missing(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        names = []
        for folder, inner, files in walk(remote, unless_missing):
            if folder == remote:
                inner[:], files[:] = ([one for one in own if _matches(one, patterns)] for own in (inner, files))
            names += [(folder / name).relative_to(remote).as_posix() for name in files]
        _for_each(self._get, names)
        self._pushed = self._states()

    def push_if_due(self) -> None:
        if time.monotonic() >= self._due_s:
            self.push()

    def push(self) -> None:
        """A file goes after those that it vouches for or points to, and nothing is deleted before the rest is there."""
        if self._remote is None:
            return
        states = self._states()
        changed = [name for name, state in states.items() if self._pushed.get(name) != state]
        for turn in sorted({*map(_turn, changed)}):
            _for_each(self._put, [name for name in changed if _turn(name) == turn])
        _for_each(lambda name: self._object(name).unlink(), self._pushed.keys() - states.keys())
        self._pushed, self._due_s = states, time.monotonic() + _PUSH_EVERY_S

    def _states(self) -> dict[str, tuple[int, int]]:
        states = {}
        for path in self.path.rglob("*"):
            if not is_scratch(path) and path.name != ".lock" and path.is_file():
                with suppress(FileNotFoundError):  # a worker's thread may be replacing it
                    states[path.relative_to(self.path).as_posix()] = (status := path.stat()).st_size, status.st_mtime_ns
        return states

    def _get(self, name: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        self._object(name).download(self.path / name)

    def _put(self, name: str) -> None:
        with self._object(name).store() as (store, key):
            _make_parents(store, key)
            store.put_file(str(self.path / name), key)

    def _object(self, name: str) -> RemotePath:
        assert self._remote is not None
        return self._remote / name


@contextmanager
def mirrored(out: StrPath, patterns: Sequence[str]) -> Iterator[Mirror]:
    """`patterns` match what a run keeps at the top of `out`. What it has done is pushed however it ends."""
    check_url(out)
    if not isinstance(remote := locate(out), RemotePath):
        yield Mirror(remote)
        return
    with _leased(remote):
        mirror = Mirror(Path(tempfile.mkdtemp(prefix="roadtell-")), remote)
        try:
            mirror.pull(patterns)
        except BaseException as error:
            shutil.rmtree(mirror.path)
            if isinstance(error, OSError):
                raise RoadtellError(f"{error.filename}: {error.strerror}") from error
            raise
        try:
            yield mirror
        finally:
            try:
                mirror.push()
            except OSError as error:
                raise RoadtellError(f"{error.filename}: {error.strerror}; the results are in {mirror.path}") from error
            shutil.rmtree(mirror.path)


@contextmanager
def _leased(folder: RemotePath) -> Iterator[None]:
    """A store has no locks. A run keeps changing one object, and a lease that stands still is a dead run's."""
    lease, ending = folder / _LEASE, threading.Event()

    def write(mode: str = "overwrite") -> None:
        with lease.store() as (store, key):
            _make_parents(store, key)
            store.pipe_file(key, uuid.uuid4().hex.encode(), mode=mode)

    def renew() -> None:
        while not ending.wait(_RENEW_S):
            with suppress(OSError):  # pushing will say what is wrong
                write()

    try:
        if lease.exists():
            _wait_out(lease)
        write("create")
    except FileExistsError:
        raise UsageError(f"{folder}: another run is writing to this folder") from None
    except OSError as error:
        raise UsageError(f"{folder}: cannot be used as the output folder ({error.strerror})") from error
    (renewer := threading.Thread(target=renew, name="roadtell-lease", daemon=True)).start()
    try:
        yield
    finally:
        ending.set()
        renewer.join()
        with suppress(OSError):  # the next run waits it out
            lease.unlink()


def _wait_out(lease: RemotePath) -> None:
    logger.info("Checking whether the last run in %s is still going", lease.parent)
    with suppress(FileNotFoundError):
        seen = lease.read_bytes()
        for _ in range(2 * _RENEWALS_MISSED):
            time.sleep(_RENEW_S / 2)
            if lease.read_bytes() != seen:
                raise FileExistsError
        lease.unlink()


def _make_parents(store: object, key: str) -> None:
    """For a store that has real folders. In the others this would create a bucket that was only mistyped."""
    if not getattr(store, "async_impl", False):
        store.makedirs(key.rpartition("/")[0], exist_ok=True)  # type: ignore[attr-defined]


def _for_each(transfer: Callable[[str], None], names: Iterable[str]) -> None:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(transfer, names))


def _turn(name: str) -> tuple[bool, bool, bool]:
    return "/" not in name, name.endswith(".json"), name.startswith("steps/")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
