"""What runs inside a worker, and what it sends back."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from roadtell.errors import RoadtellError
from roadtell.parallel import keep_to_cores

# Does one job and writes its files in a folder. It keeps its models, and may be called from several threads.
Service = Callable[[Any, Path], Any]


class WorkerLostError(Exception):
    """Its process died."""


@dataclass(frozen=True)
class Reply:
    result: Any = None
    error: RoadtellError | None = None  # which would be every job's
    files: dict[str, bytes] = field(default_factory=dict)  # by their paths in the output folder
    messages: list[tuple[int, str]] = field(default_factory=list)  # each with its level


class Worker(Protocol):
    def wait_until_ready(self) -> None:
        """Also after it was lost."""

    def do(self, job: Any) -> Reply: ...

    def stop(self) -> None: ...


class Host:
    """A service in another process. It writes nothing in the output folder, so that its death leaves nothing there."""

    def __init__(self, make_service: Callable[[], Service], cores: int, working_folder: str) -> None:
        with suppress(OSError):  # a node may lack it, and then only relative paths fail
            os.chdir(working_folder)
        keep_to_cores(cores)
        self._make_service, self._lock = make_service, threading.Lock()
        self._service: Service | None = None
        self._records: SimpleQueue[logging.LogRecord] = SimpleQueue()
        logger = logging.getLogger("roadtell")
        logger.handlers, logger.propagate = [QueueHandler(self._records)], False
        logger.setLevel(logging.INFO)

    def is_ready(self) -> bool:
        return True

    def do(self, job: Any) -> Reply:
        with TemporaryDirectory(prefix="roadtell-") as scratch:
            try:
                with self._lock:
                    service = self._service = self._service or self._make_service()
                result = service(job, Path(scratch))
            except RoadtellError as error:
                return Reply(error=error, messages=self._messages())
            paths = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
            files = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}
        return Reply(result, None, files, self._messages())

    def _messages(self) -> list[tuple[int, str]]:
        with self._lock:
            records = [self._records.get() for _ in range(self._records.qsize())]
        return [(record.levelno, record.getMessage()) for record in records]
