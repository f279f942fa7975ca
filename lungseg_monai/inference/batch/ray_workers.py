"""The same jobs on Ray: on a cluster, or on an instance of their own that stays on this machine."""

import importlib.util
import logging
import os
import secrets
import socket
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.workers import JOBS_AHEAD, Crash, Job, prepare_to_decode, usable_cores

LOCAL = "local"

_RETRIES = 3  # Ray does not tell a film that kills its worker from a node that was taken away
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 5  # of the cluster's cores
# Ray reads these when it is imported, and hands them to the processes that it starts.
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this holds on Linux too. Ray then takes the loopback address for its own, and does
    # not find one by connecting a socket to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would upload the current folder, films and all.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


def check_ray(address: str) -> None:
    """Raise at once what Ray would take minutes to find out."""
    if not importlib.util.find_spec("ray"):
        raise UsageError("--ray needs Ray: pip install 'lungseg_monai[ray]'")
    if address in (LOCAL, "auto"):
        return
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError
        socket.create_connection((place.hostname, place.port), _SECONDS_TO_CONNECT).close()
    except ValueError:
        raise UsageError(
            f"--ray takes auto, HOST:PORT or ray://HOST:PORT, not '{address}'. Put the inputs before it."
        ) from None
    except OSError as error:
        raise LungsegError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from error


def run_jobs_on_ray(
    work: Callable[[Job], Any], jobs: Iterable[Job], count: int | None, address: str, shared: Path
) -> Generator[tuple[Job, Any], None, None]:
    """Like `run_jobs`. Every worker must see the folder `shared`. Without jobs, Ray is not started."""
    jobs = iter(jobs)
    if not (first := list(islice(jobs, 1))):
        return
    jobs = chain(first, jobs)
    with _connected(address, count) as ray:
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_do_job)
        stored = [ray.put(work)]  # in a list, which Ray does not fetch for each task
        running: dict[Any, Job] = {}
        while True:
            # More jobs than cores keep the workers busy, and tell an autoscaler to add nodes.
            cores = count or int(ray.cluster_resources().get("CPU", 1))
            limit = count if count and address != LOCAL else JOBS_AHEAD * max(1, cores)
            counted = time.monotonic()
            while time.monotonic() < counted + _SECONDS_BETWEEN_COUNTS:
                for job in islice(jobs, max(0, limit - len(running))):
                    running[task.remote(stored, __version__, shared, job)] = job
                if not running:
                    return
                for ready in ray.wait(list(running), timeout=1)[0]:
                    yield running.pop(ready), _outcome(ray, ready)


@contextmanager
def _connected(address: str, count: int | None) -> Iterator[Any]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _SETTINGS))
        import ray

        settings = _private_instance(stack, count) if address == LOCAL else {}
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **settings)
        except Exception as error:  # Ray's errors at the start share no narrower base
            raise LungsegError(f"Ray ({address}) cannot be used: {_last_line(error)}") from error
        yield ray


def _private_instance(stack: ExitStack, count: int | None) -> dict[str, Any]:
    """Return the settings of an instance that contacts nothing, and that no other user can join."""
    # Even with no dashboard and no usage reports, Ray's API server asks three clouds' metadata services
    # where it runs. No setting stops that, and tasks need neither that server nor the autoscaler.
    for start in ("start_api_server", "start_monitor"):
        stack.enter_context(patch(f"ray._private.node.Node.{start}"))
    stack.enter_context(patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)))
    return {
        "num_cpus": count or usable_cores(),
        "num_gpus": 0,
        "resources": {"TPU": 0},  # Ray asks Google's metadata service about any that it finds
        "include_dashboard": False,
        "_temp_dir": stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
    }


def _outcome(ray: Any, ready: Any) -> Any:
    try:
        outcome = ray.get(ready)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
        return Crash("its Ray worker died")
    except ray.exceptions.OutOfMemoryError:
        return Crash("Ray ended it for lack of memory")
    except ray.exceptions.RayError as error:
        raise LungsegError(
            f"A Ray worker failed: {_last_line(error)}. Each needs lungseg_monai {__version__}."
        ) from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].rstrip(".") or type(error).__name__


def _do_job(stored: list[Any], version: str, shared: Path, job: Any) -> Any:
    try:
        return _load_work(stored[0], version, shared)(job)
    except (LungsegError, OSError) as error:
        return error


@lru_cache(maxsize=1)
def _load_work(stored: Any, version: str, shared: Path) -> Callable[[Any], Any]:
    """Load the model once in each worker."""
    import ray

    worker = f"The Ray worker on {socket.gethostname()}"
    if version != __version__:
        raise LungsegError(f"{worker} has lungseg_monai {__version__}, and needs {version}.")
    if not shared.is_dir():
        raise LungsegError(f"{worker} does not see {shared}. Films and results need a shared file system.")
    prepare_to_decode()
    return ray.get(stored)
