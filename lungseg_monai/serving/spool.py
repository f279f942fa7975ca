"""Unfinished work, on disk. Each step is one rename, so the node may be killed at any moment.

    films/LABEL-RANDOM.ATTEMPTS   accepted, and not yet segmented
    results/LABEL-KEY/            objects that the destination has not confirmed
    delivered/LABEL-KEY           empty; tells a film that comes again
    failed/LABEL-RANDOM.dcm       films that ended every attempt with a crash

No name comes from a peer: LABEL is a hash of the film's UID, and KEY one of the film and the settings.
"""

import hashlib
import secrets
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.io.atomic import PARTIAL_PREFIX, sync_folder, write_durably
from lungseg_monai.serving.agenda import Agenda, Task

FORMAT = 1
FAILED_DAYS, DELIVERED_DAYS = 7, 30
_SPARE_BYTES = 256 * 2**20  # so that the results of accepted films can still be written


class Full(LungsegError):
    """The node can take no film now."""


def label_for(uid: str) -> str:
    """Return what the spool and the log call a film."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:12]


def label_of(path: Path) -> str:
    return path.name.partition("-")[0]


def attempts_at(film: Path) -> int:
    return int(film.suffix[1:])


class Spool:
    """`films` and `results` queue what there is to segment and to deliver. `backlog` counts both."""

    def __init__(self, root: Path, max_backlog: int) -> None:
        self.root, self._max_backlog = root, max_backlog
        self.films, self.results, self.backlog = Agenda(), Agenda(), 0
        self._lock = threading.Lock()
        for name in ("films", "results", "delivered", "failed"):
            (root / name).mkdir(mode=0o700, exist_ok=True)
        sync_folder(root)
        for partial in list(root.glob(f"*/{PARTIAL_PREFIX}*")):
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink()
        # A film that was in work goes last, in case it is what ended the node.
        films = sorted(root.glob("films/*-*.[0-9]"), key=lambda film: (attempts_at(film), _changed(film)))
        for agenda, paths in (
            (self.films, films),
            (self.results, sorted(root.glob("results/*-*/"), key=_changed)),
        ):
            for path in paths:
                agenda.put(Task(path))
                self.backlog += 1

    def accept(self, label: str, *parts: bytes | memoryview) -> None:
        """Return once the film is safely on disk."""
        if shutil.disk_usage(self.root).free < sum(map(len, parts)) + _SPARE_BYTES:
            raise Full("the disk is nearly full")
        with self._lock:
            if self.backlog >= self._max_backlog:
                raise Full(f"the backlog is at its limit of {self._max_backlog} films")
            self.backlog += 1
        film = self.root / "films" / f"{label}-{secrets.token_hex(8)}.0"
        try:
            write_durably(film, *parts)
        except OSError:
            self.discard(film)
            raise
        self.films.put(Task(film))

    def count_attempt(self, film: Path, step: int = 1) -> Path:
        """Count before the work, since a film may take the whole node down. Return its new path."""
        return film.rename(film.with_suffix(f".{attempts_at(film) + step}"))

    def finish(self, film: Path, key: str, objects: Mapping[str, bytes]) -> bool:
        """Replace a film with its objects. Return False, and drop them, if it already has a result."""
        name = f"{label_of(film)}-{key}"
        result, partial = self.root / "results" / name, self.root / "results" / f"{PARTIAL_PREFIX}{film.name}"
        try:
            for kind, content in objects.items():
                write_durably(partial / f"{kind}.dcm", content)
            with self._lock:
                is_new = not result.exists() and not (self.root / "delivered" / name).exists()
                if is_new:
                    partial.rename(result)
                    self.backlog += 1
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        if is_new:
            self.results.put(Task(result))
        sync_folder(result.parent)
        self.discard(film)
        return is_new

    def discard(self, film: Path) -> None:
        with self._lock:
            self.backlog -= 1
        film.unlink(missing_ok=True)

    def set_aside(self, film: Path) -> None:
        film.rename(self.root / "failed" / f"{film.stem}.dcm").touch()
        self.discard(film)

    def mark_delivered(self, result: Path) -> None:
        (self.root / "delivered" / result.name).touch()
        with self._lock:
            shutil.rmtree(result, ignore_errors=True)
            self.backlog -= 1

    def forget_old(self) -> None:
        for folder, days in (("failed", FAILED_DAYS), ("delivered", DELIVERED_DAYS)):
            for path in (self.root / folder).iterdir():
                if path.is_file() and _changed(path) < time.time() - days * 24 * 3600:
                    path.unlink(missing_ok=True)


@contextmanager
def open_spool(root: Path, max_backlog: int) -> Iterator[Spool]:
    """Hold a spool against other nodes. It deletes files, so a folder with other content is refused."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    version = root / "lungseg-spool"
    if not version.exists():
        if any(not path.name.startswith((".", "lost+found")) for path in root.iterdir()):
            raise UsageError(f"{root} holds other files. Give --spool a new or empty folder.")
        write_durably(version, f"{FORMAT}\n".encode())
        sync_folder(root.parent)
    if version.read_bytes().strip() != str(FORMAT).encode():
        raise UsageError(f"{root} is the spool of another version of lungseg. Let that finish it.")
    try:
        lock = filelock.FileLock(root / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(f"Another node is using {root}. Give each its own --spool.") from None
    with lock:
        yield Spool(root, max_backlog)


def _changed(path: Path) -> float:
    return path.stat().st_mtime
