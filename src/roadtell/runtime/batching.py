"""Gathers the calls that threads make at the same time."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


class Batcher[Item, Result]:
    """No call waits for others to come: a batch is whatever arrived while the last one ran."""

    def __init__(self, run: Callable[[list[Item]], list[Result]], most: int) -> None:
        self._run, self.most = run, most
        self._waiting: list[tuple[Item, Future[Result]]] = []
        self._listing, self._running = threading.Lock(), threading.Lock()

    def __call__(self, item: Item) -> Result:
        own: Future[Result] = Future()
        with self._listing:
            self._waiting.append((item, own))
        while not own.done():
            with self._running:
                if not own.done():
                    self._run_next()
        return own.result()

    def _run_next(self) -> None:
        with self._listing:
            batch, self._waiting = self._waiting[: self.most], self._waiting[self.most :]
        try:
            for (_, future), result in zip(batch, self._run([item for item, _ in batch]), strict=True):
                future.set_result(result)
        except BaseException as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
