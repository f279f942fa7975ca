"""The CSV files that lungseg writes: safe to open in a spreadsheet, and read back unchanged."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lungseg_monai.errors import LungsegError
from lungseg_monai.io.atomic import atomic_path

# A spreadsheet set to another separator also starts a cell after a semicolon, a tab or a line break.
_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
# Text that already starts with an apostrophe gets a second one, so that reading can always remove one.
_NEEDS_APOSTROPHE = re.compile(_CELL_START + r"""(?=[ "]*[=+\-@]|')""")
_ADDED_APOSTROPHE = re.compile(_CELL_START + "'")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as they come. None is an empty cell; text that looks like a formula gets an apostrophe.

    Pass numbers as numbers: the text "-1" would get the apostrophe too.
    """
    with (
        atomic_path(path) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_cell, columns))
        writer.writerows([_as_cell(row.get(column)) for column in columns] for row in rows)


def read_csv(path: Path) -> Iterator[dict[str, str]]:
    """Yield the rows of a file from `write_csv`, with its text as it was given."""
    with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        try:
            rows = ([as_text(cell) for cell in row] for row in csv.reader(file) if row)
            columns = next(rows, [])
            for number, row in enumerate(rows, start=1):
                if len(row) != len(columns):
                    raise csv.Error(f"row {number} has {len(row)} cells, and the header {len(columns)}")
                yield dict(zip(columns, row, strict=True))
        except csv.Error as error:
            raise LungsegError(f"{path} is not as lungseg wrote it: {error}.") from error


def _as_cell(value: object) -> object:
    return _NEEDS_APOSTROPHE.sub("'", str(value)) if isinstance(value, str | Path) else value


def as_text(cell: str) -> str:
    return _ADDED_APOSTROPHE.sub("", cell) if "'" in cell else cell
