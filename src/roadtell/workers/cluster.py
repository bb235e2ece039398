"""Workers on a Ray cluster."""

import logging
import os
import secrets
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from roadtell.errors import RoadtellError, UsageError
from roadtell.parallel import cores
from roadtell.workers.worker import Host, Reply, Service, WorkerLostError

_CONNECT_S = 5.0
_LOCAL_STORE_BYTES = 1 << 30  # Ray would set aside 30% of the memory for results that take megabytes


@contextmanager
def connected(address: str) -> Iterator[dict[str, float]]:
    """Yields the cluster's resources. A connection that the caller has made is used, and left open."""
    if find_spec("ray") is None:
        raise UsageError("--ray needs Ray; install roadtell with its `scale` extra")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        if address == "local":
            raise UsageError("this process is connected to Ray already; give ray='auto' to use that cluster")
        yield sys.modules["ray"].cluster_resources()
        return
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray reports its troubles there, where results go
        options = _local_options(stack) if address == "local" else _check_reachable(address)
        import ray

        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:  # Ray has no class for these
            raise RoadtellError(f"Ray at {address}: {_last_line(error)}") from error
        yield ray.cluster_resources()


def _local_options(stack: ExitStack) -> dict[str, Any]:
    # Whoever reaches a Ray port can run code, so it listens on loopback and asks for a token that no one else has.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ.update(_token_settings())
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # With usage reporting off, this server would still ask three clouds' metadata addresses where it is running.
    stack.enter_context(patch("ray._private.node.Node.start_api_server"))
    return {"num_cpus": cores(), "include_dashboard": False, "object_store_memory": _LOCAL_STORE_BYTES}


@cache
def _token_settings() -> dict[str, str]:
    """Ray reads these once, as it is imported, and every cluster that this process starts has to agree with them."""
    return {} if "ray" in sys.modules else {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def _check_reachable(address: str) -> dict[str, Any]:
    """Ray would try for minutes."""
    if address != "auto":
        try:
            place = urlsplit(address if "://" in address else f"//{address}")
            host, port = place.hostname, place.port
        except ValueError:
            host = port = None
        if not (host and port):
            raise UsageError(f"--ray {address!r} is not known; give local, auto or HOST:PORT")
        try:
            socket.create_connection((host, port), _CONNECT_S).close()
        except OSError as error:
            raise RoadtellError(f"Ray at {address}: it cannot be reached ({error.strerror or error})") from error
    return {}


class RayWorker:
    def __init__(self, make_service: Callable[[], Service], threads: int, has_gpu: bool) -> None:
        import ray

        self._ray: Any = ray
        # With a GPU it takes no cores by name, or it would never start on a node that has fewer than it has threads.
        needs = {"num_cpus": 0, "num_gpus": 1} if has_gpu else {"num_cpus": 1}
        actor = self._ray.remote(Host).options(max_restarts=-1, max_concurrency=threads, **needs)
        self._actor = actor.remote(make_service, 1, str(Path.cwd()))

    def wait_until_ready(self) -> None:
        try:
            self._ray.get(self._actor.is_ready.options(max_task_retries=-1).remote())
        except self._ray.exceptions.RayError as error:
            raise RoadtellError(
                f"a Ray worker cannot start ({_last_line(error)}); every node needs this version of roadtell"
            ) from error

    def do(self, job: Any) -> Reply:
        errors = self._ray.exceptions
        try:
            return self._ray.get(self._actor.do.remote(job))
        except (errors.RayActorError, errors.OutOfMemoryError, errors.ObjectLostError) as error:
            raise WorkerLostError from error

    def stop(self) -> None:
        self._ray.kill(self._actor)


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2][:300]
