"""Running an iterator ahead of its consumer."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetch[T](items: Iterator[T], queue_length: int) -> Generator[T]:
    """Yield `items`, none of which is None, making up to `queue_length` in advance on another thread.

    Errors reach the consumer in their turn. Once this generator ends or is closed, the thread has stopped.
    """
    worker = ThreadPoolExecutor(1, thread_name_prefix="roadtell-decode")

    def advance() -> T | None:
        return next(items, None)

    try:
        pending = deque(worker.submit(advance) for _ in range(queue_length))
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(advance))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
