"""Where a command's jobs run: on which device, and in how many threads, processes or Ray actors."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from roadtell.arguments import check_choice
from roadtell.errors import RoadtellError, UsageError
from roadtell.parallel import cores
from roadtell.runtime.device import DEVICES, Device, choose_device
from roadtell.workers.local import ProcessWorker, ThreadWorker
from roadtell.workers.pool import run_jobs
from roadtell.workers.worker import Service, Worker

logger = logging.getLogger(__name__)


_VIDEOS_A_GPU = 8  # at a time; Python's own lock would hold back any more
_WORKER_BYTES = 1.5e9  # with the models of both cameras
_WORTH_A_PROCESS_S = 15.0  # of footage; it takes some seconds to start
_WORTH_TWO_CORES_S = 300.0  # one process keeps two cores nearly busy, by decoding ahead


@dataclass(frozen=True)
class Spread:
    asked_device: str = "auto"
    count: int | None = None  # of videos at a time
    cluster: dict[str, float] | None = None  # Ray's resources

    @cached_property
    def device(self) -> Device:
        if self.cluster is None:
            return choose_device(self.asked_device)
        if self.asked_device == "cuda" and not self.cluster.get("GPU"):
            raise UsageError("device 'cuda' was asked for, but the Ray cluster has no GPU; use auto or cpu")
        return "cuda" if self.asked_device != "cpu" and self.cluster.get("GPU") else "cpu"

    @property
    def workers_device(self) -> str:
        """For each to choose by, since only a node can tell whether its own GPU works."""
        return self.asked_device if self.device == "cuda" else "cpu"

    def count_for(self, lengths_s: Sequence[float]) -> int:
        """How many of these videos to work on at a time."""
        if self.count:
            most = self.count
        elif self.cluster is not None and self.device == "cuda":
            most = int(self.cluster["GPU"]) * _VIDEOS_A_GPU
        elif self.cluster is not None:
            most = int(self.cluster.get("CPU", 0))
        elif self.device == "cuda":
            most = min(cores(), _VIDEOS_A_GPU)
        elif cores() <= 2 and sum(lengths_s) < _WORTH_TWO_CORES_S:
            most = 1
        else:
            import psutil

            # One video cannot be split, and ends sooner with several cores than with one while the rest are idle.
            shares = round(sum(lengths_s) / max(*lengths_s, _WORTH_A_PROCESS_S) + 0.25)
            most = min(cores(), shares, int(psutil.virtual_memory().available / _WORKER_BYTES))
        return max(min(most, len(lengths_s)), 1)

    def is_alone(self, count: int) -> bool:
        """Whether the jobs run in the caller's own thread."""
        return count == 1 and self.cluster is None

    def run[Job](
        self,
        make_service: Callable[[], Service],
        runs: Sequence[Sequence[Job]],
        count: int,
        folder: Path,
        lost: Callable[[Job, RoadtellError], Any],
    ) -> Generator[tuple[Job, Any]]:
        """Each job and its result as it ends. Closing this stops the workers."""
        if self.is_alone(count):
            service = make_service()
            yield from ((job, service(job, folder)) for run in runs for job in run)
        else:
            logger.info("Working on %d at a time%s", count, "" if self.cluster is None else ", through Ray")
            yield from run_jobs(self._workers(make_service, count, folder), runs, folder, lost)

    def _workers(self, make_service: Callable[[], Service], count: int, folder: Path) -> list[Worker]:
        """One for each video at a time. On a GPU they are threads, whose calls to a network make one batch."""
        if self.cluster is not None:
            from roadtell.workers.cluster import RayWorker

            has_gpu = self.device == "cuda"
            actor_count = min(int(self.cluster["GPU"]), count) if has_gpu else count
            actors = [RayWorker(make_service, -(-count // actor_count), has_gpu) for _ in range(actor_count)]
            return [actors[number % actor_count] for number in range(count)]
        if self.device == "cuda":
            service = make_service()
            return [ThreadWorker(service, folder) for _ in range(count)]
        return [ProcessWorker(make_service, max((cores() + number) // count, 1)) for number in range(count)]


@contextmanager
def open_spread(device: str, workers: int | None, ray: str | None) -> Iterator[Spread]:
    check_choice("device", device, DEVICES)
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise UsageError(f"--workers must be a whole number from 1, not {workers}")
    if ray is None:
        yield _checked(Spread(device, workers))
        return
    from roadtell.workers.cluster import connected

    with connected(ray) as resources:
        yield _checked(Spread(device, workers, resources))


def _checked(spread: Spread) -> Spread:
    """`auto` can wait, since looking for a GPU takes seconds and a rerun may have nothing to do."""
    if spread.asked_device == "cuda":
        _ = spread.device
    return spread
