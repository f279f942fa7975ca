"""A finished run's rows, worst first, each with its record in the journal."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.folder import ResultFolder, is_result_folder
from lungseg_monai.inference.batch.inputs import absolute_folder
from lungseg_monai.inference.batch.journal import Journal, Record
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io.spreadsheet import read_csv

# Films with masks come first: the others have nothing to judge by eye.
STATUS_ORDER = (Status.REVIEW, Status.OK, Status.REJECTED, Status.ERROR, Status.SKIPPED)


class Row(NamedTuple):
    input: str
    status: Status
    message: str
    quality: float | None
    key: str  # in the journal


class Results:
    """The table of a result folder.

    Attributes:
        start: the folder from which the table's relative paths start.
        tree: the folder of films that the journal's keys start from.
    """

    def __init__(self, out: ResultFolder) -> None:
        if not out.path.exists():
            raise UsageError(f"{out.path} does not exist.")
        if not is_result_folder(out.path):
            raise UsageError(
                f"{out.path} is not a result folder of lungseg predict, which has a hidden {out.state.name}/."
            )
        start = out.read_start()
        if start is None or not out.table.is_file():
            raise LungsegError(f"The run in {out.path} has not finished. Run lungseg predict again.")
        self.start, self.tree, self.model = start, out.read_tree() or "", ""
        try:
            self.rows = sorted(
                self._read(out), key=lambda row: (STATUS_ORDER.index(row.status), row.quality or 0)
            )
        except (KeyError, ValueError) as error:
            raise LungsegError(
                f"{out.table} is not as lungseg wrote it. Run lungseg predict again."
            ) from error

    def _read(self, out: ResultFolder) -> Iterator[Row]:
        absolute = cache(lambda folder: absolute_folder(os.path.join(self.start, folder)))  # noqa: PTH118
        for cells in read_csv(out.table):
            self.model = f"{cells['model_name']} {cells['model_version']}"
            folder, name = os.path.split(cells["input"])
            key = (absolute(folder) + name).removeprefix(self.tree)
            quality = float(cells["quality"]) if cells["quality"] else None
            yield Row(cells["input"], Status(cells["status"]), sys.intern(cells["message"]), quality, key)


def record_of(row: Row, journal: Journal) -> Record | None:
    """Return the record of a film that the model saw, unless a later run has replaced it."""
    record = journal.get(row.key) if row.quality is not None else None
    return record if record and record.cells and record.cells.get("quality") == row.quality else None
