"""Where a run's films are now, and pictures of them."""

import hashlib
import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.batch.journal import Record
from lungseg_monai.inference.batch.plan import size_and_time
from lungseg_monai.inference.pictures import grey_picture, write_jpeg
from lungseg_monai.io import read_radiograph
from lungseg_monai.io.layout import Layout

_LONGEST_SIDE = 768


class Problem(StrEnum):
    MOVED = "moved"
    CHANGED = "changed"
    UNREADABLE = "unreadable"


class PictureJob(NamedTuple):
    source: str
    layout: Layout  # as the run saw it: the model may have turned a film that the reader leaves as it is
    shape: tuple[int, int]
    path: Path


def find_source(record: Record, places: Sequence[str], copy: str | None) -> str | Problem:
    """Return a film's path. One that has changed is never shown under the old outlines.

    The first of `places` is where it was. Only the `copy` that the user names need not have kept its time.
    """
    size, time = size_and_time(record.stamp)
    for path in places:
        if _size_and_time(path) == (size, time):
            return path
    if _size_and_time(places[0]):
        return Problem.CHANGED
    if copy and (found := _size_and_time(copy)):
        return copy if found[0] == size else Problem.CHANGED
    return Problem.MOVED


def _size_and_time(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def picture_name(record: Record) -> str:
    """A name that changes whenever the picture would, and is safe in an address."""
    return hashlib.sha256(os.fsencode(f"{record.key} {record.stamp}")).hexdigest()[:20] + ".jpg"


def make_picture(job: PictureJob) -> Problem | None:
    try:
        film = read_radiograph(job.source, _LONGEST_SIDE)
    except LungsegError:
        return Problem.UNREADABLE
    if film.shape != job.shape:
        return Problem.CHANGED
    upright = job.layout.to_upright(film.to_stored(film.pixels))
    write_jpeg(job.path, grey_picture(upright, job.layout.turn_pair(film.shape), _LONGEST_SIDE))
    return None
