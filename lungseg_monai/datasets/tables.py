"""Tables as people save them: any common separator, a title above the header, empty rows."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from lungseg_monai.errors import LungsegError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # rows
_MOST_BYTES = 512 * 2**20
# Words that add nothing to a column's name, as in "image_file_path".
_FILLER = re.compile(r"(?<=.)(?:file|path|name)+$")


class NoHeader(LungsegError):
    """A text file in which no row names the wanted column."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """By column, for the columns that the table has. Cells may be empty."""


def read_table(path: Path, columns: Mapping[str, Sequence[str]]) -> list[Row]:
    """Return the rows below the header, which must name the first of `columns`.

    `columns` gives the names that each may go by, best first, as bare lower-case letters.
    """
    if path.stat().st_size > _MOST_BYTES:
        raise LungsegError(f"{path} is over the limit of {_MOST_BYTES >> 20} MB for a table")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return _read_rows(text, columns)
    except UnicodeDecodeError:
        raise LungsegError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise LungsegError(f"{path}: {error}") from error
    except NoHeader as error:
        raise NoHeader(f"{path}: {error}") from None


def resolve_path(cell: str, listed_in: Path) -> Path:
    """Return the file that a list means: beside the list if it is there, else from the current folder."""
    places = [*spellings(listed_in.parent, cell), *spellings(Path(), cell)]
    return next(filter(os.path.exists, places), places[0])


def spellings(folder: Path, name: str) -> list[Path]:
    """Return what a path may mean that was written on Windows (backslashes) or a Mac (split accents)."""
    slashed = name.replace("\\", "/")
    names = (slashed, name, normalize("NFC", slashed), normalize("NFD", slashed))
    return [folder / name for name in dict.fromkeys(names)]


def _read_rows(text: str, columns: Mapping[str, Sequence[str]]) -> list[Row]:
    if "\0" in text:
        raise csv.Error("it is not plain text. Save it as 'CSV UTF-8'")
    separator, header_line, header = _find_header(text, columns)
    places = _place_columns(header, columns)
    for place in places.values():
        if [_bare(name) for name in header].count(_bare(header[place])) > 1:
            raise csv.Error(f"two columns are named '{header[place]}'")
    rows = []
    for line, cells in _split(text, separator):
        if line <= header_line or cells == header:
            continue
        if any(cells[len(header) :]):
            raise csv.Error(
                f"line {line} has more cells than the header. Quote cells that hold '{separator}'"
            )
        cells += [""] * (len(header) - len(cells))
        picked = {column: cells[place] for column, place in places.items()}
        if any("\n" in cell for cell in picked.values()):
            raise csv.Error(f"the row that ends on line {line} has a line break in a cell, or an open quote")
        rows.append(Row(line, picked))
    return rows


def _find_header(text: str, columns: Mapping[str, Sequence[str]]) -> tuple[str, int, list[str]]:
    key = next(iter(columns))
    headers = [
        (len(places), -line, separator, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_split(text, separator), _HEADER_WITHIN)
        if key in (places := _place_columns(cells, columns))
    ]
    if not headers:
        raise NoHeader(f"no row names the columns. One must be called '{key}'")
    _, line, separator, cells = max(headers, key=lambda header: header[:2])
    return separator, -line, cells


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _place_columns(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    names = [_bare(name) for name in header]
    short = [_FILLER.sub("", name) for name in names]
    places: dict[str, int] = {}
    for column, aliases in columns.items():
        for alias, among in product(aliases, (names, short)):
            if alias in among:
                places.setdefault(column, among.index(alias))
    return places


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name[:100].casefold())
