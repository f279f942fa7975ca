"""The files that the command's arguments mean."""

# Paths are text here: for a long list, Path objects cost several times the time and the memory.
# ruff: noqa: PTH112, PTH118, PTH120, PTH206

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.folder import OWN_NAMES, ResultFolder, is_result_folder
from lungseg_monai.io import find_files, read_shape
from lungseg_monai.io.formats import is_named_as_image

_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list")


class Inputs(NamedTuple):
    paths: dict[str, str]  # each file as it was given, by its absolute path, in the table's order
    tree: str  # the deepest folder that holds all that was given, with a closing separator
    problems: dict[str, str]  # why a folder or a link among `paths` cannot be read


def find_inputs(arguments: Sequence[Path], out: ResultFolder) -> Inputs:
    """Return the files in folders and lists, and those given by name, each once."""
    paths: dict[str, str] = {}
    problems: dict[str, str] = {}
    folders = set()
    absolute = cache(absolute_folder)

    def add(path: Path) -> str:
        folder, name = os.path.split(path)
        found = absolute(folder) + name
        paths.setdefault(found, str(path))
        return found

    for given in _expand_lists(arguments, out):
        if os.path.isdir(given):
            out.refuse_as_input(str(given))
            folders.add(absolute(str(given)))
            failures: dict[Path, OSError] = {}
            found = find_files(given, out.own_paths, failures.__setitem__)
            for path in _without_results(sorted([*found, *failures]) if failures else found):
                added = add(path)
                if failures and path in failures:
                    kind = "folder cannot be listed" if os.path.isdir(path) else "link cannot be followed"
                    problems[added] = f"the {kind}: {str(failures[path].strerror).lower()}"
        else:
            add(given)
            if os.path.lexists(given):
                folders.add(absolute(os.path.dirname(given)))
    if not paths:
        raise UsageError(
            f"There are no files in {arguments[0]}. Hidden files and predict's own are left out."
        )
    return Inputs(paths, common_folder(list(folders)), problems)


def common_folder(paths: Sequence[str]) -> str:
    """Unlike `os.path.commonpath`, this keeps the closing separator, and gives "" across drives."""
    return "".join(os.path.commonprefix(paths).rpartition(os.sep)[:2])  # noqa: RUF071


def absolute_folder(folder: str) -> str:
    # Links keep their names, but only the file system knows where ".." leads from one.
    absolute = os.path.realpath if os.pardir in folder.split(os.sep) else os.path.abspath
    return os.path.join(absolute(folder), "")


def _expand_lists(arguments: Sequence[Path], out: ResultFolder) -> Iterator[Path]:
    for argument in arguments:
        if not os.path.lexists(argument):
            raise UsageError(f"{argument} does not exist.")
        if argument.suffix.lower() not in _LIST_SUFFIXES or not argument.is_file() or _is_image(argument):
            yield argument
            continue
        from lungseg_monai.inference.batch.path_lists import read_path_list

        out.refuse_as_input(str(argument))
        listed = read_path_list(argument)
        if any(map(os.path.exists, listed)) or (len(arguments) > 1 and any(map(is_named_as_image, listed))):
            yield from listed
        elif len(arguments) > 1:
            yield argument  # a read-me that came with `folder/*`
        else:
            raise UsageError(
                f"{argument} names no file that exists. List a path on each line or in a column called "
                "'path', from the list's folder or from the current one."
            )


def _is_image(path: Path) -> bool:
    try:
        return bool(read_shape(path))
    except LungsegError:
        return False


def _without_results(paths: list[Path]) -> Iterator[Path]:
    """Leave out what predict wrote into other result folders."""
    holds_results = cache(lambda parts: is_result_folder(Path(*parts)))
    for path in paths:
        parts = path.parts
        if not any(part in OWN_NAMES and holds_results(parts[:depth]) for depth, part in enumerate(parts)):
            yield path
