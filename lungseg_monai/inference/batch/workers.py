"""Worker processes that may crash, and that never outlive their parent.

The standard library's pools fail every job, or hang, when one worker dies.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

import cv2

from lungseg_monai.memory import keep_freed_memory

Job = TypeVar("Job")

# Forking saves each worker its imports and its copy of the model. Only Linux does it safely.
PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
JOBS_AHEAD = 2  # so that a worker never waits for its parent
_ATTEMPTS = 2  # a worker may also be killed through no fault of its job


class Crash(NamedTuple):
    cause: str


def usable_cores() -> int:
    """OpenCV's count respects CPU affinity and container limits, unlike the standard library's."""
    return cv2.getNumberOfCPUs()


def prepare_to_decode() -> None:
    """For a process that does nothing but films, on one core."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # what native decoders print may quote a patient's details
    cv2.setNumThreads(1)
    keep_freed_memory(megabytes=250)


def run_jobs(
    work: Callable[[Job], Any], jobs: Iterable[Job], count: int | None = None
) -> Generator[tuple[Job, Any], None, None]:
    """Yield each job with what `work` returned for it, or with a `Crash`, in the order they finish.

    Jobs are drawn only as workers have room. What `work` raises is raised here. Closing the generator
    ends the workers.
    """
    count = count or usable_cores()
    fresh = ((job, 1) for job in jobs)
    again: deque[tuple[Job, int]] = deque()
    workers: list[_Worker] = []
    # End OpenCV's threads before the fork: a worker would wait for ever for its copy of them.
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        while True:
            while len(workers) < count or any(len(worker.jobs) < JOBS_AHEAD for worker in workers):
                again.extend(islice(fresh, 0 if again else 1))
                if not again:
                    break
                if len(workers) < count:
                    workers.append(_Worker(work))
                min(workers, key=lambda worker: len(worker.jobs)).give(*again.popleft())
            busy = {worker.pipe: worker for worker in workers if worker.jobs}
            if not busy:
                return
            ready = wait(busy)
            for worker in (worker for pipe, worker in busy.items() if pipe in ready):
                job, attempt = worker.jobs.popleft()
                outcome = worker.receive()
                if isinstance(outcome, Exception):
                    raise outcome
                if isinstance(outcome, Crash):
                    workers.remove(worker)
                    again.extend(worker.jobs)
                    if attempt < _ATTEMPTS:
                        again.append((job, attempt + 1))
                        continue
                yield job, outcome
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.end()
        cv2.setNumThreads(threads)


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.jobs: deque[tuple[Any, int]] = deque()
        self.pipe, far_end = PROCESSES.Pipe()
        self.process = PROCESSES.Process(target=_serve, args=(work, far_end), daemon=True)
        self.process.start()
        far_end.close()

    def give(self, job: Any, attempt: int) -> None:
        self.jobs.append((job, attempt))
        with suppress(OSError):  # it has died, which `receive` reports
            self.pipe.send(job)

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            code = self.end()
            return Crash((code < 0 and signal.strsignal(-code)) or f"exit status {code}")

    def end(self) -> int:
        self.process.join()
        self.pipe.close()
        return self.process.exitcode


def become_child() -> None:
    # Ctrl-C reaches every process, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    prepare_to_decode()


def _serve(work: Callable[[Any], Any], pipe: Connection) -> None:
    become_child()
    with suppress(EOFError, OSError):
        while True:
            job = pipe.recv()
            try:
                outcome = work(job)
            except Exception as error:
                outcome = error
            pipe.send(outcome)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
