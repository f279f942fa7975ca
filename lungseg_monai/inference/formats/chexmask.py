"""One table for a run, like those of the CheXmask database (Gaggion et al. 2024)."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np

from lungseg_monai.inference.segmenter import Result
from lungseg_monai.io.spreadsheet import write_csv
from lungseg_monai.processing.anatomy import HEART, LEFT, LUNGS, RIGHT, WHOLE_LUNGS
from lungseg_monai.processing.runs import Runs

_FROM_ROW = {
    "Image ID": "input",
    "Height": "rows",
    "Width": "columns",
    "Status": "status",
    "Quality": "quality",
}
_COLUMNS = ("Image ID", "Left Lung", "Right Lung", "Heart", "Height", "Width", "Status", "Quality")


def encode(mask: Runs, label: int) -> str:
    """Return the start and the length of each run, counted from 1, row by row."""
    # Edges cancel in pairs, where a run is empty or meets the next, as it may across a row's end.
    places, counts = np.unique(mask.flat_edges()[mask.labels == label], return_counts=True)
    numbers = places[counts % 2 == 1]
    numbers[1::2] -= numbers[::2]
    numbers[::2] += 1
    return " ".join(map(str, numbers.tolist()))


def mask_cells(result: Result, masks: Collection[str]) -> dict[str, str]:
    """CheXmask means the lung fields, so whole lungs are written only in their stead."""
    lungs = result.runs.get(WHOLE_LUNGS if WHOLE_LUNGS in masks and LUNGS not in masks else LUNGS)
    columns = {"Left Lung": (lungs, LEFT), "Right Lung": (lungs, RIGHT), "Heart": (result.runs.get(HEART), 1)}
    return {name: encode(mask, label) for name, (mask, label) in columns.items() if mask is not None}


def gather(path: Path, films: Callable[[], Iterator[tuple[dict, Path]]], masks: Collection[str]) -> None:
    """Write the table from each film's row and `mask_cells`, holding one film at a time."""
    rows = (
        {column: row[cell] for column, cell in _FROM_ROW.items()} | json.loads(part.read_bytes())
        for row, part in films()
    )
    write_csv(path, _COLUMNS, rows)
