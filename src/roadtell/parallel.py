"""The same work on many items, one process a core."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Sequence[T], title: str, chunk: int = 10) -> Iterator[R]:
    """Results in order. `chunk` is how many items are worth starting a process for."""
    workers = min(os.cpu_count() or 1, len(items) // chunk)
    if workers < 2:
        yield from tqdm(map(work, items), title, len(items), disable=None)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), threadpool_limits, (1,)) as pool:
        try:
            yield from tqdm(pool.map(work, items, chunksize=chunk), title, len(items), disable=None)
        finally:
            pool.shutdown(cancel_futures=True)
