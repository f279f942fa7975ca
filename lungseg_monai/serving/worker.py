"""The work on one film, in a process that may crash or hang without harm to the node."""

import faulthandler
import hashlib
import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.batch.workers import prepare_to_decode
from lungseg_monai.inference.dicom_results import encode_report, encode_segmentation
from lungseg_monai.inference.dicom_results.source import read_source
from lungseg_monai.inference.segmenter import Result, Segmenter
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import NotAnImage, NotARadiograph
from lungseg_monai.serving.settings import SEG, SR, Settings


class Outcome(NamedTuple):
    status: Status
    message: str
    key: str = ""  # the same whenever this film comes to a node with these settings
    objects: dict[str, bytes] | None = None


class Crash(Exception):
    """The film gave no outcome, and may give one at another attempt."""


class Worker:
    """For one thread at a time. The process writes no file, and ends by itself if the node is killed."""

    def __init__(self, segment: Segmenter, settings: Settings) -> None:
        self._job = segment, settings
        self._process: Any = None

    def start(self) -> None:
        # A fork would copy the other threads' locks, and keep the port and the spool's lock open.
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self._ready = False

    def prepare(self) -> None:
        """Wait for a live process with the model, so that no film is blamed for the lack of one."""
        if self._pipe.closed or not self._process.is_alive():
            self.stop()
            self.start()
        if not self._ready:
            try:
                self._ready = self._ask(self._job)
            except Crash as crash:
                raise LungsegError(f"A worker could not start: {crash}. Try fewer --workers.") from None

    def __call__(self, film: Path) -> Outcome:
        outcome = self._ask(film)
        if isinstance(outcome, Crash):
            raise outcome
        return outcome

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _ask(self, question: object) -> Any:
        try:
            self._pipe.send(question)
            return self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            self._pipe.close()
            code = self._process.exitcode or 0  # None if another thread has just reaped it
            raise Crash(signal.strsignal(-code) if code < 0 else "it took too long, or gave up") from None


def _serve(pipe: Connection) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # they reach every process, and are the node's to handle
        signal.signal(stop, signal.SIG_IGN)
    prepare_to_decode()
    with suppress(EOFError, OSError):
        segment, settings = pipe.recv()
        pipe.send(True)
        while True:
            film = pipe.recv()
            # This timer needs no Python thread, so it also ends a decoder that never returns.
            faulthandler.dump_traceback_later(settings.max_seconds, exit=True)
            try:
                outcome: Outcome | Crash = _work(film, segment, settings)
            except Exception as error:  # its own words may quote the film
                outcome = Crash(type(error).__name__)
            faulthandler.cancel_dump_traceback_later()
            pipe.send(outcome)


def _work(film: Path, segment: Segmenter, settings: Settings) -> Outcome:
    try:
        result = segment(film, settings.outputs)
    except NotAnImage as error:
        return Outcome(Status.SKIPPED, str(error))
    except NotARadiograph as error:
        return Outcome(Status.REJECTED, str(error))
    except LungsegError as error:
        cause = error.__cause__
        if isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno):
            raise cause from None  # the machine's fault, not the film's
        return Outcome(Status.ERROR, str(error))
    if result.status == Status.REJECTED:
        return Outcome(result.status, result.message)
    masks, model = settings.outputs, segment.model.info
    objects = {}
    if SEG in settings.format:
        objects["SEG"] = encode_segmentation(result, model, masks)
    if SR in settings.format:
        objects["SR"] = encode_report(result, model, masks, with_segmentation=SEG in settings.format)
    return Outcome(result.status, result.message, _key(result, segment, settings), objects)


def _key(result: Result, segment: Segmenter, settings: Settings) -> str:
    """Go by identity: a film may come again in another transfer syntax, or with an archive's tags."""
    source = read_source(result.film)
    film = source.reference, source.study["StudyInstanceUID"], source.study["PatientID"]
    method = __version__, segment.model.digest, sorted(settings.masks), sorted(settings.format)
    target = (
        settings.destination.title if settings.destination else settings.output and settings.output.absolute()
    )
    return hashlib.sha256(ascii((film, method, target)).encode()).hexdigest()[:32]
