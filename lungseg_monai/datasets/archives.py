"""Unpacking archives that nobody has vouched for."""

import gzip
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from lungseg_monai.datasets.checks import file_digest
from lungseg_monai.errors import LungsegError
from lungseg_monai.io.atomic import PARTIAL_PREFIX

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MOST_FILES = 1_000_000
# Past the first gigabyte, an archive may grow this many times. Films grow about twice.
_MOST_GROWTH, _ALWAYS_ALLOWED = 100, 2**30
_ORIGIN = ".unpacked-from"
# zipfile raises RuntimeError for a password and NotImplementedError for an unknown compression.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


class BadArchive(LungsegError):
    """An archive that is damaged or unsafe, and will stay so."""


class _Member(NamedTuple):
    name: str
    size: int
    is_plain_file: bool
    open: Callable[[], Any]


def archive_stem(name: str) -> str | None:
    """Return an archive's name without its extensions, or None if it is not named as an archive."""
    return next((name[: -len(suffix)] for suffix in _SUFFIXES if name.lower().endswith(suffix)), None)


def unpack(archive: Path, folder: Path) -> None:
    """Unpack into a new folder, which appears whole or not at all. Doing it twice changes nothing."""
    digest = file_digest(archive)
    if folder.exists():
        if (folder / _ORIGIN).is_file() and (folder / _ORIGIN).read_text() == digest:
            return
        raise LungsegError(
            f"{folder} exists and was not unpacked from {archive}. Move it, or use another name"
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as scratch:
        inside = Path(scratch, "files")
        inside.mkdir()
        try:
            _extract(archive, inside)
        except (*_DAMAGE, gzip.BadGzipFile) as error:
            raise BadArchive(f"{archive} cannot be unpacked: {error}") from error
        (inside / _ORIGIN).write_text(digest)
        inside.rename(folder)


def _extract(archive: Path, folder: Path) -> None:
    allowed = max(_ALWAYS_ALLOWED, _MOST_GROWTH * archive.stat().st_size)
    free, total = shutil.disk_usage(folder).free, 0
    for count, member in enumerate(_members(archive), 1):
        name = PureWindowsPath(member.name)  # it knows both separators, and drives
        if name.anchor or ".." in name.parts or not name.parts or not member.is_plain_file:
            raise BadArchive(f"{archive} is not safe: {member.name!r} is a link or leads out of its folder")
        total += member.size
        if total > allowed or count > _MOST_FILES:
            raise BadArchive(
                f"{archive} grows over {_MOST_GROWTH} times or holds over {_MOST_FILES:,} files. "
                "If you trust it, unpack it yourself"
            )
        if total > free:
            raise LungsegError(f"the disk has too little room to unpack {archive}")
        target = folder.joinpath(*name.parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.filename.endswith(("/", "\\")):
                    is_plain = not stat.S_ISLNK(info.external_attr >> 16)
                    yield _Member(info.filename, info.file_size, is_plain, partial(zipped.open, info))
    else:
        with tarfile.open(archive) as tar:
            for item in tar:
                if not item.isdir():
                    yield _Member(item.name, item.size, item.isfile(), partial(tar.extractfile, item))
