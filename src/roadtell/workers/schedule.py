"""Hands out jobs that are cheapest when one worker does them in order."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence


class Schedule[Job]:
    """Each taker keeps to one run. One that would be idle takes over the later half of the longest."""

    def __init__(self, runs: Iterable[Sequence[Job]]) -> None:
        self._waiting = deque(deque(run) for run in runs if run)
        self._held: dict[int, deque[Job]] = {}
        self._changed, self._is_closed = threading.Condition(), False

    def take(self, taker: int) -> Job | None:
        """Waits while there is nothing, since another taker may give its job back. None once it is closed."""
        with self._changed:
            while not self._is_closed:
                if run := self._held.get(taker) or self._another_run():
                    self._held[taker] = run
                    return run.popleft()
                self._changed.wait()
            return None

    def give_back(self, taker: int, job: Job | None) -> None:
        """The rest of the taker's run is free for anyone, after `job` if that is to be done again."""
        with self._changed:
            run = self._held.pop(taker)
            run.extendleft([] if job is None else [job])
            self._waiting.extendleft([run] if run else [])
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _another_run(self) -> deque[Job]:
        if self._waiting:
            return self._waiting.popleft()
        longest = max(self._held.values(), key=len, default=deque())
        return deque([longest.pop() for _ in range((len(longest) + 1) // 2)][::-1])
