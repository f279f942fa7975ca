"""The files under a folder."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from lungseg_monai.errors import LungsegError


def find_files(
    root: Path | str,
    exclude: Iterable[Path | str] = (),
    on_error: Callable[[Path, OSError], None] | None = None,
) -> list[Path]:
    """Return every regular file under `root`, sorted by the parts of its path.

    Links are followed. A folder is listed once, under a path with as few links as possible. Hidden files
    and folders, and so partial outputs, are left out, as is whatever lies in the `exclude` folders.

    A folder that cannot be listed, or a broken link, goes to `on_error`. Without one, the folder is an
    error and the link is left out.
    """
    root = Path(root)
    real_root = os.path.realpath(root)
    # A folder that holds the root cannot be meant to hide all of it.
    reals = (os.path.realpath(folder) for folder in exclude)
    excluded = tuple(real + os.sep for real in reals if not Path(real_root).is_relative_to(real))
    found: list[Path] = []
    seen = set()
    waiting = deque([(root, real_root)])
    while waiting:
        folder, real = waiting.popleft()
        if real in seen:
            continue
        seen.add(real)
        for entry in _visible_entries(folder, on_error):
            linked = entry.is_symlink()
            target = os.path.realpath(entry) if linked else real + os.sep + entry.name
            if (target + os.sep).startswith(excluded):
                continue
            try:
                if linked:
                    entry.stat()
                if entry.is_file():
                    found.append(folder / entry.name)
                elif entry.is_dir() and not linked:
                    waiting.appendleft((folder / entry.name, target))
                # A link to a folder above the root is a loop, and would take in the root's neighbours.
                elif entry.is_dir() and not Path(real_root).is_relative_to(target):
                    waiting.append((folder / entry.name, target))
            except OSError as error:
                if on_error:
                    on_error(folder / entry.name, error)
    return sorted(found, key=lambda path: path.parts)


def _visible_entries(folder: Path, on_error: Callable[[Path, OSError], None] | None) -> list[os.DirEntry]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda entry: entry.name)
    except OSError as error:
        if on_error is None:
            raise LungsegError(f"Cannot list {folder}: {error.strerror}.") from error
        on_error(folder, error)
        return []
