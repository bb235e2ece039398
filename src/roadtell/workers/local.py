"""Workers on this machine."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loky import BrokenProcessPool

from roadtell.parallel import helper_process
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
        self._process: Any = None
        self._is_stopped, self._lock = False, threading.Lock()

    def wait_until_ready(self) -> None:
        with self._lock:
            if self._process is None and not self._is_stopped:
                self._process = helper_process(_become_host, *self._arguments)

    def do(self, job: Any) -> Reply:
        try:
            return self._process.submit(_do, job).result()
        except BrokenProcessPool as error:
            self._process = None
            raise WorkerLostError from error

    def stop(self) -> None:
        with self._lock:
            self._is_stopped, process = True, self._process
        if process:
            process.shutdown(kill_workers=True)


def _become_host(*arguments: Any) -> None:
    global _host
    _host = Host(*arguments)


def _do(job: Any) -> Reply:
    assert _host is not None
    return _host.do(job)
