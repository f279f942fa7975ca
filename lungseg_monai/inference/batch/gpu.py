"""One process that holds the GPU, and runs the films of all workers in batches."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from multiprocessing.connection import Client, Connection, Listener, wait
from typing import Any

import numpy as np

from lungseg_monai.errors import LungsegError, MachineFault
from lungseg_monai.inference.batch.workers import PROCESSES, become_child
from lungseg_monai.inference.runtime import Session

WORKERS_A_CORE = 2  # one decodes while the other waits for the GPU

_LARGEST_BATCH = 32
_SECONDS_TO_NOTICE = 0.05  # a worker that has just connected
_ENDED = "The process that runs the network on the GPU has ended. The same command finishes the job."


@contextmanager
def shared_session(content: bytes, device: str) -> Iterator["_StandIn"]:
    """Yield a stand-in for a model's `Session`, which any process that is started meanwhile can call."""
    control, far_end = PROCESSES.Pipe()
    process = PROCESSES.Process(target=_serve, args=(content, device, far_end), daemon=True)
    process.start()
    far_end.close()
    try:
        yield _StandIn(_receive(control))
    finally:
        with suppress(OSError):
            control.send(None)
        process.join()


class _StandIn:
    def __init__(self, address: str) -> None:
        self._address = address

    def __reduce__(self) -> tuple[Any, ...]:
        return _StandIn, (self._address,)

    @cached_property
    def _connection(self) -> Connection:
        return Client(self._address, authkey=multiprocessing.current_process().authkey)

    def __call__(self, images: np.ndarray) -> dict[str, np.ndarray]:
        try:
            self._connection.send(images)
        except (EOFError, OSError):
            raise MachineFault(_ENDED) from None
        return _receive(self._connection)


def _receive(connection: Connection) -> Any:
    try:
        answer = connection.recv()
    except (EOFError, OSError):
        raise MachineFault(_ENDED) from None
    if isinstance(answer, LungsegError):
        raise answer
    return answer


def _serve(content: bytes, device: str, control: Connection) -> None:
    become_child()
    try:
        session = Session(content, 1, device)
    except LungsegError as error:
        control.send(error)
        return
    workers: list[Connection] = []
    # A file socket or a named pipe, and no port.
    with Listener(backlog=1024, authkey=multiprocessing.current_process().authkey) as listener:
        threading.Thread(target=_accept, args=(listener, workers), daemon=True).start()
        control.send(listener.address)
        while control not in (ready := wait([control, *workers], _SECONDS_TO_NOTICE)):
            requests = {}
            for worker in [worker for worker in workers if worker in ready][:_LARGEST_BATCH]:
                workers.remove(worker)
                with suppress(EOFError, OSError):  # it has died
                    requests[worker] = worker.recv()
                    workers.append(worker)  # at the end of the queue
            if requests:
                _answer(session, requests)


def _accept(listener: Listener, workers: list[Connection]) -> None:
    while True:
        with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError):
            workers.append(listener.accept())


def _answer(session: Session, requests: dict[Connection, np.ndarray]) -> None:
    answers: list[Any]
    try:
        outputs = session(np.concatenate(list(requests.values())))
        answers = [
            {name: values[n : n + 1] for name, values in outputs.items()} for n in range(len(requests))
        ]
    except Exception as error:  # such as a lack of memory, which may pass
        answers = [LungsegError(f"the network failed on the GPU ({type(error).__name__})")] * len(requests)
    for worker, answer in zip(requests, answers, strict=True):
        with suppress(OSError):
            worker.send(answer)
