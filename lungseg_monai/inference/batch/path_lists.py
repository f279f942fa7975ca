"""Lists of films: a table with a column of paths, or just a path on each line."""

import csv
import os
import re
from contextlib import suppress
from itertools import dropwhile, product
from pathlib import Path

from lungseg_monai.datasets.tables import NoHeader, read_table, resolve_path
from lungseg_monai.errors import LungsegError
from lungseg_monai.io.spreadsheet import as_text

_NAMES = ("imagepath", "path", "filepath", "input", "image", "imageindex", "img", "film", "dicom", "xray")
_HEADINGS = [name + plural for name in (*_NAMES, "filename", "file") for plural in ("", "s")]
_WHOLE_LINE = ""
_PLACES = [(_WHOLE_LINE, 0), *product(",;\t| ", range(8))]  # a separator and a column
_FOLDER, _FILE = 1, 100
_SAMPLE_LINES = 30
_LONGEST_LINE = 2**16
_LIKE_A_PATH = re.compile(r"[./\\\d]")


def read_path_list(file: Path) -> list[Path]:
    """Return the paths in a list, in its order, whether or not they exist."""
    cells = None
    if not _starts_with_a_path(file):
        with suppress(NoHeader):
            cells = [row.cells["path"] for row in read_table(file, {"path": _HEADINGS})]
    if cells is None:
        cells = _read_without_header(file)
    return [resolve_path(_without_guard(cell, file), file) for cell in cells if cell]


def _without_guard(cell: str, file: Path) -> str:
    """lungseg's own tables put an apostrophe before a name that looks like a formula."""
    return cell if "'" not in cell or _score(cell, file) else as_text(cell)


def _starts_with_a_path(file: Path) -> bool:
    """In such a list, a film or folder that is named like a column is no header."""
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as text:
        line = text.readline(_LONGEST_LINE).strip()
    is_folder = _score(line, file) == _FOLDER and line.casefold() not in _HEADINGS
    return is_folder or any(_score(_cell(line, *place), file) == _FILE for place in _PLACES)


def _read_without_header(file: Path) -> list[str]:
    """Take the whole line or one column of it: whichever names the most files that exist."""
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as text:
        lines = [line for line in map(str.strip, text) if line and (line[0] != "#" or _score(line, file))]
    if "\0" in "".join(lines) or max(map(len, lines), default=0) > _LONGEST_LINE:
        raise LungsegError(f"{file} is not a list of paths in plain text.")
    sample = lines[:: 1 + len(lines) // _SAMPLE_LINES]
    best = max(_PLACES, key=lambda place: sum(_score(_cell(line, *place), file) for line in sample))
    cells = (_cell(line, *best) for line in lines)
    return list(dropwhile(lambda title: not _LIKE_A_PATH.search(title) and not _score(title, file), cells))


def _cell(line: str, separator: str, column: int) -> str:
    if separator == _WHOLE_LINE:
        cells = [line[1:-1] if line[:1] == line[-1:] == '"' else line]
    else:
        cells = next(csv.reader([line], delimiter=separator))
    return cells[column].strip() if column < len(cells) else ""


def _score(cell: str, file: Path) -> int:
    """One file outweighs a column of folders, whose names may also be the films' classes."""
    if not cell:
        return 0
    path = resolve_path(cell, file)
    return _FILE if os.path.isfile(path) else _FOLDER * os.path.isdir(path)  # noqa: PTH112, PTH113
