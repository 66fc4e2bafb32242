"""Workers on a Ray cluster. Jobs and results travel through Ray, so its nodes need no disk in common."""

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

import tankppo
from tankppo.errors import UserError
from tankppo.extras import import_extra
from tankppo.training.workers.jobs import J, R, do_job

_RETRIES = 3  # Of a job whose worker or node died.
_CONNECT_SECONDS = 10.0
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def _do_job(version: str, plugins: bytes, function: Callable[[J], R], job: J) -> R:
    if version != tankppo.__version__:
        raise UserError(f"the node {socket.gethostname()} has tankppo {tankppo.__version__}, and this is {version}")
    return do_job(plugins, function, job)


def reason_for(error: BaseException) -> str:
    """Why a job failed, in one line and in the same words wherever it ran. Ray wraps the error in a traceback."""
    cause = getattr(error, "cause", error)
    return str(cause).strip().rpartition("\n")[2] or type(cause).__name__


class RayWorkers:
    threads = 1

    def __init__(self, ray: Any, plugins: bytes) -> None:
        self._ray, self._task = ray, ray.remote(max_retries=_RETRIES)(_do_job)
        self._needs = tankppo.__version__, plugins

    @property
    def slots(self) -> int:
        return max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    def play(self, function: Callable[[J], R], jobs: Sequence[J]) -> list[R]:
        try:
            return list(self._ray.get([self._task.remote(*self._needs, function, job) for job in jobs]))
        except self._ray.exceptions.RayError as error:
            cause = reason_for(error)
            raise UserError(f"a job on the Ray cluster failed (every node needs this tankppo): {cause}") from error

    def train(self, function: Callable[[J], R], job: J, threads: int) -> Future[R]:
        """A job that asked for more cores than any node has would wait for ever."""
        largest = max((node["Resources"].get("CPU", 0) for node in self._ray.nodes() if node["Alive"]), default=0)
        task = self._task.options(num_cpus=max(1, min(threads, int(largest))))
        future: Future[R] = task.remote(*self._needs, function, job).future()
        return future


@contextlib.contextmanager
def ray_workers(address: str, plugins: bytes) -> Iterator[RayWorkers]:
    """Join a cluster that is already running. This never starts one."""
    if address != "auto" and _reach(address) in _LOOPBACK:
        # Otherwise Ray swaps a loopback address for the one by which this machine reaches a public DNS server.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray")
    with _output_to_stderr():
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
            raise UserError(f"cannot join the Ray cluster at {address}: {error}") from error
        try:
            yield RayWorkers(ray, plugins)
        finally:
            ray.shutdown()


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Ray announces a lost node on standard output, which would spoil the command's JSON."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def _reach(address: str) -> str:
    """The address's host, if it answers. Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(f"//{address.removeprefix('ray://')}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError as error:
        raise UserError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not {address!r}") from error
    except OSError as error:
        raise UserError(f"no Ray cluster answers at {address}: {error.strerror or error}") from error
    return parts.hostname
