"""How many cores this process may use, and other processes to use them."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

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


def helper_process(begin: Callable[..., None], *arguments: Any) -> Executor:
    """It does not outlive this process, leaves Ctrl-C to it, and does not run the caller's script again."""
    return loky.ProcessPoolExecutor(1, initializer=_begin_helping, initargs=(os.getpid(), begin, arguments))


def _begin_helping(parent_id: int, begin: Callable[..., None], arguments: Sequence[Any]) -> None:
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore of the system's, which a kill would leave behind
    threading.Thread(target=end_with_parent, daemon=True).start()
    begin(*arguments)


def in_parallel(work: Callable[[T], R], items: Sequence[T], title: str, chunk: int = 10) -> Iterator[R]:
    """Results in order. `chunk` is how many items are worth starting a process for."""
    workers = min(cores(), len(items) // chunk)
    if workers < 2:
        yield from tqdm(map(work, items), title, len(items), disable=None)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), threadpool_limits, (1,)) as pool:
        try:
            yield from tqdm(pool.map(work, items, chunksize=chunk), title, len(items), disable=None)
        finally:
            pool.shutdown(cancel_futures=True)
