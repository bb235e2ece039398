"""Workers on this machine."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loky import BrokenProcessPool

from roadtell.parallel import Helper
from roadtell.workers.worker import Host, Reply, Service, WorkerLostError

_this_thread = threading.local()
_host: Host | None = None  # of this process, if it is a worker


def raise_if_stopped() -> None:
    """A thread cannot be killed, so a long job calls this now and then."""
    if (stopping := getattr(_this_thread, "stopping", None)) and stopping.is_set():
        raise KeyboardInterrupt


class ThreadWorker:
    def __init__(self, service: Service, folder: Path) -> None:
        self._service, self._folder = service, folder
        self._stopping, self._working = threading.Event(), threading.Lock()

    def wait_until_ready(self) -> None:
        _this_thread.stopping = self._stopping

    def do(self, job: Any) -> Reply:
        with self._working:
            raise_if_stopped()
            return Reply(self._service(job, self._folder))

    def stop(self) -> None:
        self._stopping.set()
        with self._working:
            pass


class ProcessWorker:
    def __init__(self, make_service: Callable[[], Service], cores: int) -> None:
        self._arguments = make_service, cores, str(Path.cwd())
        self._helper: Helper | None = None
        self._is_stopped, self._lock = False, threading.Lock()

    def wait_until_ready(self) -> None:
        with self._lock:
            if self._helper is None and not self._is_stopped:
                self._helper = Helper()

    def do(self, job: Any) -> Reply:
        assert self._helper is not None
        try:
            return self._helper.call(_do, self._arguments, job)
        except BrokenProcessPool as error:
            self._end_process()
            raise WorkerLostError from error

    def stop(self) -> None:
        self._is_stopped = True
        self._end_process()

    def _end_process(self) -> None:
        with self._lock:
            if self._helper:
                self._helper.stop()
            self._helper = None


def _do(arguments: Any, job: Any) -> Reply:
    global _host
    _host = _host or Host(*arguments)
    return _host.do(job)
