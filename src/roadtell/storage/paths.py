"""Paths and object-store URLs, behind the few calls that reading footage takes."""

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from types import MappingProxyType, SimpleNamespace
from typing import IO, Any, Self, cast

from roadtell.arguments import StrPath, is_url, without_secrets
from roadtell.errors import UsageError

_BLOCK_BYTES = 1 << 20  # fsspec would read 50 MB ahead of a header
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")
_listed: dict[str, dict[str, Any]] = {}  # what listings told of each object, so that it takes no request of its own
_copies: ContextVar[Mapping[str, Path]] = ContextVar("copies", default=MappingProxyType({}))


class RemotePath(PurePosixPath):
    """An object or a prefix. Whatever goes wrong with it is an `OSError`, as on a disk."""

    def __str__(self) -> str:
        return re.sub(r"^([^/]+):/", r"\1://", super().__str__())

    def as_posix(self) -> str:
        """Only for a relative one, whose first part may end in a colon too."""
        return super().__str__()

    @contextmanager
    def store(self) -> Iterator[tuple[Any, str]]:
        """Its fsspec file system, and its name there."""
        try:
            # Only the root is parsed, since fsspec takes :: in a name for a chain of stores.
            store, root = _store_at(str(type(self)(*self.parts[:2])))
            yield store, "/".join([root.rstrip("/"), *self.parts[2:]]) or "/"
        except FileNotFoundError as error:
            raise FileNotFoundError(2, "no such object", str(self)) from error
        except Exception as error:  # each store's client has classes of its own
            kind = type(error) if isinstance(error, FileExistsError | PermissionError) else OSError
            raise kind(getattr(error, "errno", None), str(error) or repr(error), str(self)) from error

    def stat(self) -> Any:
        info = self._info()
        changed = next((info[key] for key in _TIME_KEYS if info.get(key)), 0)
        # To the second, since a store may list a time more finely than it states it.
        changed_s = changed.timestamp() if hasattr(changed, "timestamp") else changed
        return SimpleNamespace(
            st_size=info.get("size") or 0, st_mtime_ns=int(changed_s) * 10**9 if not isinstance(changed_s, str) else 0
        )

    def exists(self) -> bool:
        return self._kind() is not None

    def is_file(self) -> bool:
        return self._kind() == "file"

    def is_dir(self) -> bool:
        return self._kind() == "directory"

    def iterdir(self) -> Iterator[Self]:
        with self.store() as (store, name):
            listing = store.ls(name, detail=True)
        for info in listing:
            own = info["name"].rstrip("/")
            if own.strip("/") != name.strip("/") and (last := own.rpartition("/")[2]) not in ("", ".", ".."):
                _listed[str(self / last)] = info
                yield self / last

    def open(self, mode: str = "rb") -> IO[bytes]:
        assert mode == "rb"
        if copy := _copies.get().get(str(self)):
            return copy.open("rb")
        with self.store() as (store, name):
            return store.open(name, "rb", block_size=_BLOCK_BYTES)

    def read_bytes(self) -> bytes:
        with self.store() as (store, name):
            return store.cat_file(name)

    def download(self, target: Path) -> None:
        """Not by `get_file`, which in some drivers takes a pattern."""
        with (
            self.store() as (store, name),
            store.open(name, "rb", block_size=16 * _BLOCK_BYTES) as source,
            target.open("wb") as file,
        ):
            shutil.copyfileobj(source, file)

    def unlink(self) -> None:
        """Not every driver has `rm_file`, and `rm` takes a pattern."""
        with suppress(FileNotFoundError), self.store() as (store, name):
            store.rm(glob.escape(name))

    def resolve(self) -> Self:
        return type(self)(os.path.normpath(self))

    absolute = resolve

    def _info(self) -> dict[str, Any]:
        if known := _listed.get(str(self)):
            return known
        with self.store() as (store, name):
            return store.info(name)

    def _kind(self) -> str | None:
        try:
            return self._info()["type"]
        except FileNotFoundError:
            return None


@cache
def _store_at(url: str) -> tuple[Any, str]:
    """fsspec would make a client for each thread, and each takes a good part of a second."""
    import fsspec

    return fsspec.core.url_to_fs(url, use_listings_cache=False)


def locate(path: StrPath) -> Path:
    """For a URL, something that reads as a `Path` does."""
    text = os.fspath(path)
    if text.startswith("file://"):
        return Path(text.removeprefix("file://"))
    return cast(Path, RemotePath(text)) if is_url(text) else Path(text)


def is_remote(path: StrPath) -> bool:
    return isinstance(locate(path), RemotePath)


def is_there(path: StrPath) -> bool:
    try:
        return locate(path).is_file()
    except OSError:  # such as a name that is too long
        return False


def check_url(path: StrPath) -> None:
    """For what a user gives. It also forgets the listings of an earlier call."""
    if not is_remote(path):
        return
    import fsspec

    _listed.clear()
    _store_at.cache_clear()
    text = os.fspath(path)
    scheme, _, rest = text.partition("://")
    shown = without_secrets(text)
    if scheme.lower() in ("rtsp", "rtsps", "rtmp", "srt", "udp"):
        raise UsageError(f"{shown}: a live stream is for `roadtell watch`")
    if re.match(r"[^/]*:[^@]*@", rest) or (scheme.lower() in ("http", "https") and "?" in rest):
        raise UsageError(f"{shown}: results name their inputs, so give passwords through the environment, not the URL")
    try:
        fsspec.get_filesystem_class(scheme)
    except (ImportError, ValueError) as error:
        raise UsageError(f"{shown}: {error}") from error


def identity(path: StrPath) -> str:
    """The same for every way of naming one file."""
    place = locate(path)
    return str(place.resolve()) if is_remote(place) else os.path.normcase(os.path.realpath(place))


def walk(root: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`: a caller may strike out subfolders."""
    if not is_remote(root):
        yield from ((Path(folder), inner, names) for folder, inner, names in os.walk(root, onerror=on_error))
        return
    try:
        children = list(root.iterdir())
    except OSError as error:
        on_error(error)
        return
    inner = [child.name for child in children if child.is_dir()]
    yield root, inner, [child.name for child in children if child.is_file()]
    for name in inner:
        yield from walk(root / name, on_error)


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """An object is fetched once, and read from that copy until the block ends. A broken link then fails it whole."""
    if not isinstance(path, RemotePath) or str(path) in _copies.get():
        yield _copies.get().get(str(path), path)
        return
    with TemporaryDirectory(prefix="roadtell-") as scratch:
        copy = Path(scratch, f"video{path.suffix}")
        path.download(copy)
        before = _copies.set({**_copies.get(), str(path): copy})
        try:
            yield copy
        finally:
            _copies.reset(before)
