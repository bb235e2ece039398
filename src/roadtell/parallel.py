"""How many cores this process may use, and other processes to use them."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

_share = 0


def cores() -> int:
    """Unlike `os.cpu_count`, this heeds a container's quota and the process's affinity."""
    return _share or loky.cpu_count()


def share_of_cores() -> int:
    """0, unless this process is one worker of several."""
    return _share


def keep_to_cores(count: int) -> None:
    import cv2
    import scipy.linalg  # noqa: F401, since only a library that is loaded can be limited

    global _share
    _share = count
    cv2.setNumThreads(count)
    threadpool_limits(count)


class Helper:
    """A process that ends with this one, leaves Ctrl-C to it, and does not run the caller's script again."""

    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="roadtell-"))  # has its temporary files, and goes when it does
        # loky would replace a process that has grown by 300 MB since its first call, and with it all that it holds.
        environment = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
        self._process = loky.ProcessPoolExecutor(
            1, initializer=_begin_helping, initargs=(os.getpid(), self.scratch), env=environment
        )

    def call[R](self, work: Callable[..., R], *arguments: Any) -> R:
        """Raises `loky.BrokenProcessPool` if it has died."""
        return self._process.submit(work, *arguments).result()

    def stop(self) -> None:
        self._process.shutdown(kill_workers=True)
        shutil.rmtree(self.scratch, ignore_errors=True)


def _begin_helping(parent_id: int, scratch: Path) -> None:
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = str(scratch)
    # A terminal or a service manager signals the whole group.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore of the system's, which a kill would leave behind
    threading.Thread(target=end_with_parent, daemon=True).start()


def in_parallel[T, R](work: Callable[[T], R], items: Sequence[T], title: str, chunk: int = 4) -> Iterator[R]:
    """Results in order. `chunk` is how many items are worth starting a process for."""
    workers = min(cores(), len(items) // chunk)
    if workers < 2:
        yield from tqdm(map(work, items), title, len(items), disable=None)
        return
    # Unlike Python's own pool, loky does not run the caller's script again in each process.
    pool = loky.ProcessPoolExecutor(workers, initializer=threadpool_limits, initargs=(1,))
    try:
        yield from tqdm(pool.map(work, items), title, len(items), disable=None)
    finally:
        pool.shutdown(kill_workers=True)
