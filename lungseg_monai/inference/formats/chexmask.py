"""One table for a run, like those of the CheXmask database (Gaggion et al. 2024)."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np

from lungseg_monai.inference.formats.run_lengths import run_edges
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.io.spreadsheet import write_csv
from lungseg_monai.processing.anatomy import LEFT, LUNGS, RIGHT, WHOLE_LUNGS

_FROM_ROW = {
    "Image ID": "input",
    "Height": "rows",
    "Width": "columns",
    "Status": "status",
    "Quality": "quality",
}
_COLUMNS = ("Image ID", "Left Lung", "Right Lung", "Heart", "Height", "Width", "Status", "Quality")


def encode(inside: np.ndarray) -> str:
    """Return the start and the length of each run, counted from 1, row by row."""
    numbers = run_edges(inside)
    numbers[1::2] -= numbers[::2]
    numbers[::2] += 1
    return " ".join(map(str, numbers.tolist()))


def mask_cells(result: Result, masks: Collection[str]) -> dict[str, str]:
    """CheXmask means the lung fields, so whole lungs are written only in their stead."""
    lungs = result.whole_lungs if WHOLE_LUNGS in masks and LUNGS not in masks else result.lungs
    columns = {"Left Lung": (lungs, LEFT), "Right Lung": (lungs, RIGHT), "Heart": (result.heart, 1)}
    return {name: encode(labels == label) for name, (labels, label) in columns.items() if labels is not None}


def gather(path: Path, films: Callable[[], Iterator[tuple[dict, Path]]], masks: Collection[str]) -> None:
    """Write the table from each film's row and `mask_cells`, holding one film at a time."""
    rows = (
        {column: row[cell] for column, cell in _FROM_ROW.items()} | json.loads(part.read_bytes())
        for row, part in films()
    )
    write_csv(path, _COLUMNS, rows)
