"""Keeps workers busy, and gives a lost worker's job to another."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.workers.schedule import Schedule
from roadtell.workers.worker import Reply, Worker, WorkerLostError

logger = logging.getLogger(__name__)


_ATTEMPTS = 3
_LOST = f"its worker died {_ATTEMPTS} times, as when memory runs out; try fewer --workers"


def run_jobs[Job, Result](
    workers: Sequence[Worker], runs: Sequence[Sequence[Job]], folder: Path, lost: Callable[[Job, RoadtellError], Result]
) -> Iterator[tuple[Job, Result]]:
    """Each job once, as it ends, with its files in `folder`. A worker that is listed twice does two at a time.

    `lost` makes the result of a job that kills every worker that tries it.
    """
    schedule, losses = Schedule(runs), Counter[int]()
    replies: SimpleQueue[tuple[Any, Reply] | BaseException] = SimpleQueue()

    def keep_busy(taker: int, worker: Worker) -> None:
        try:
            worker.wait_until_ready()
            while (job := schedule.take(taker)) is not None:
                try:
                    replies.put((job, worker.do(job)))
                except WorkerLostError:
                    losses[id(job)] += 1
                    if is_hopeless := losses[id(job)] == _ATTEMPTS:
                        replies.put((job, Reply(lost(job, RoadtellError(_LOST)))))
                    else:
                        replies.put(
                            (None, Reply(messages=[(logging.WARNING, f"{job}: its worker died; trying again")]))
                        )
                    schedule.give_back(taker, None if is_hopeless else job)
                    worker.wait_until_ready()
        except BaseException as error:
            replies.put(error)

    try:
        for taker, worker in enumerate(workers):
            # One may be waiting for a node that never comes.
            threading.Thread(target=keep_busy, args=(taker, worker), name="roadtell-worker", daemon=True).start()
        left = sum(map(len, runs))
        while left:
            if isinstance(news := replies.get(), BaseException):
                raise news
            job, reply = news
            _take_in(reply, folder)
            if job is not None:
                left -= 1
                yield job, reply.result
    finally:
        schedule.close()
        for worker in dict.fromkeys(workers):
            worker.stop()


def _take_in(reply: Reply, folder: Path) -> None:
    for level, message in reply.messages:
        logger.log(level, "%s", message)
    if reply.error:
        raise reply.error
    for name, content in reply.files.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(content)
