"""The running node: threads that segment and deliver what the receiver has spooled."""

import logging
import signal
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import cv2

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.segmenter import Segmenter
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io.quiet import quiet
from lungseg_monai.serving import tls
from lungseg_monai.serving.agenda import Task
from lungseg_monai.serving.delivery import Destination, Folder, Remote, Undelivered
from lungseg_monai.serving.network import describe
from lungseg_monai.serving.receiver import listen
from lungseg_monai.serving.settings import Settings, address
from lungseg_monai.serving.spool import FAILED_DAYS, Spool, attempts_at, label_of, open_spool
from lungseg_monai.serving.worker import Crash, Outcome, Worker

log = logging.getLogger(__name__)

_MOST_CRASHES = 3
_MOST_ATTEMPTS = 9  # with those that the node did not outlive, which are seldom the film's fault
_RESULTS_A_CONNECTION = 4
_IDLE_SECONDS = 1  # before the association with the destination is released
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30  # seconds, while the destination is down


def serve(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM. If a thread fails, raise, so that a supervisor starts the node again."""
    segment = _load_model(settings)
    tls_in, destinations = tls.context_for("in", settings), _destinations(settings)
    with ExitStack() as stack:
        stack.enter_context(quiet)
        spool = stack.enter_context(open_spool(settings.spool.expanduser().absolute(), settings.max_backlog))
        if settings.output:
            settings.output.mkdir(parents=True, exist_ok=True)
        _take_over_the_process()
        workers = _start_workers(segment, settings, stack)
        node = Node(spool, workers)
        # Two threads for each worker: one waits for the disk while the other keeps the worker busy.
        loops: list[Callable[[], None]] = [node.segment_films] * 2 * len(workers)
        loops += [node.tidy, *(partial(node.deliver_results, *ranked) for ranked in enumerate(destinations))]
        threads = stack.enter_context(ThreadPoolExecutor(len(loops)))
        stack.callback(node.stop)
        found = spool.backlog
        port = stack.enter_context(listen(settings, spool, tls_in))
        try:
            _announce(settings, segment, port, spool.root, found)
            ended, _ = wait([threads.submit(loop) for loop in loops], return_when=FIRST_COMPLETED)
        except KeyboardInterrupt:
            for stop in (signal.SIGINT, signal.SIGTERM):  # a second one ends the node at once, which is safe
                signal.signal(stop, signal.SIG_DFL)
            log.info("Stopping")
        else:
            error = ended.pop().exception() or RuntimeError()
            raise error if isinstance(error, LungsegError) else LungsegError(f"Stopped: {describe(error)}.")
    log.info("Stopped. Unfinished films, for the next start: %d", spool.backlog)


class Node:
    def __init__(self, spool: Spool, workers: list[Worker]) -> None:
        self._spool = spool
        self._stopping = threading.Event()
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def stop(self) -> None:
        self._stopping.set()
        self._spool.films.close()
        self._spool.results.close()

    def tidy(self) -> None:
        self._spool.forget_old()
        while not self._stopping.wait(3600):
            self._spool.forget_old()

    def segment_films(self) -> None:
        while task := self._spool.films.take():
            film, label = task.path, label_of(task.path)
            if not film.exists():
                log.warning("Film %s: removed from the spool", label)
                self._spool.discard(film)
            elif attempts_at(film) >= _MOST_ATTEMPTS:
                self._give_up(film)
            else:
                self._attempt(task)

    def _attempt(self, task: Task) -> None:
        film, label = task.path, label_of(task.path)
        worker = self._idle.get()
        try:
            worker.prepare()
            film = self._spool.count_attempt(film)
            outcome = worker(film)
        except Crash as crash:
            log.warning("Film %s: the worker failed: %s", label, crash)
            if task.failures + 1 < _MOST_CRASHES:
                self._spool.films.put(Task(film, task.failures + 1))
            else:
                self._give_up(film)
            return
        finally:
            self._idle.put(worker)
        try:
            self._record(film, outcome)
        except OSError as error:
            delay = self._spool.films.put_off(Task(self._spool.count_attempt(film, -1), task.failures))
            log.error(
                "Film %s: the result cannot be saved (%s); again in %d s", label, describe(error), delay
            )

    def _give_up(self, film: Path) -> None:
        self._spool.set_aside(film)
        log.error("Film %s: given up, and kept in failed/ for %d days", label_of(film), FAILED_DAYS)

    def _record(self, film: Path, outcome: Outcome) -> None:
        verdict = ": ".join(filter(None, (outcome.status, outcome.message)))
        if not outcome.objects:
            self._spool.discard(film)
            level = logging.ERROR if outcome.status == Status.ERROR else logging.WARNING
            log.log(level, "Film %s: no result: %s", label_of(film), verdict)
        elif self._spool.finish(film, outcome.key, outcome.objects):
            log.info("Film %s: %s", label_of(film), verdict)
        else:
            log.info("Film %s: no result: it has one already", label_of(film))

    def deliver_results(self, rank: int, destination: Destination) -> None:
        """Connections after the first join in only while results pile up. A destination may refuse them."""
        results, pause = self._spool.results, _FIRST_PAUSE
        while not self._stopping.is_set():
            if not (task := results.take(_IDLE_SECONDS, leave=rank * _RESULTS_A_CONNECTION)):
                destination.close()
                continue
            try:
                destination.open()
            except Undelivered as error:
                results.put(task)
                if not rank:
                    log.warning(
                        "The destination is down: %s. Unfinished films: %d", error, self._spool.backlog
                    )
                self._stopping.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                pause = _FIRST_PAUSE
                self._deliver(task, destination)
        destination.close()

    def _deliver(self, task: Task, destination: Destination) -> None:
        """An object that is refused holds up neither the other of its film nor other films."""
        causes = []
        for file in sorted(task.path.glob("*.dcm")):  # the SEG before the SR that refers to it
            try:
                destination.send(file)
                file.unlink()
            except Exception as error:
                causes.append(f"{file.stem}: {error if isinstance(error, Undelivered) else describe(error)}")
        if causes:
            delay = self._spool.results.put_off(task)
            log.warning(
                "Film %s: not delivered (%s); again in %d s", label_of(task.path), "; ".join(causes), delay
            )
        else:
            self._spool.mark_delivered(task.path)
            log.info("Film %s: delivered", label_of(task.path))


def _take_over_the_process() -> None:
    # The usual hook prints the error's words, which may quote a film.
    threading.excepthook = lambda failure: log.warning("A connection failed: %s", failure.exc_type.__name__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _start_workers(segment: Segmenter, settings: Settings, stack: ExitStack) -> list[Worker]:
    workers = [Worker(segment, settings) for _ in range(settings.workers or cv2.getNumberOfCPUs())]
    for worker in workers:
        worker.start()
        stack.callback(worker.stop)
    for worker in workers:
        worker.prepare()
    return workers


def _load_model(settings: Settings) -> Segmenter:
    segment = Segmenter(settings.model, threads=1)
    segment.refuse_demo(None)
    model = segment.model.info
    if lacking := [mask for mask in settings.outputs if mask not in model.outputs]:
        raise UsageError(f"The model {model.name} gives no {' or '.join(lacking).replace('_', '-')} mask.")
    return segment


def _destinations(settings: Settings) -> list[Destination]:
    if settings.output:
        return [Folder(settings.output)] * settings.connections
    assert settings.destination
    context = tls.context_for("out", settings)
    return [Remote(settings.destination, settings.title, context) for _ in range(settings.connections)]


def _announce(settings: Settings, segment: Segmenter, port: int, spool: Path, unfinished: int) -> None:
    def secured(way: str) -> str:
        return " with TLS" if settings.uses_tls(way) else ""

    target = settings.output or f"{settings.destination}{secured('out')}"
    log.info("Model: %s %s. Results go to %s", segment.model.info.name, segment.model.info.version, target)
    log.info("Spool: %s. Unfinished films: %d", spool, unfinished)
    log.info("Listening as %s@%s%s", settings.title, address(settings.host, port), secured("in"))
