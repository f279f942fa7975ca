"""A run's metrics.csv, which has a row an epoch."""

from pathlib import Path

import numpy as np

from lungseg_monai.errors import LungsegError
from lungseg_monai.io.spreadsheet import read_csv

History = dict[str, np.ndarray]


def read_history(path: Path) -> History:
    """Return each column as floats. An empty cell is NaN."""
    rows = list(read_csv(path))
    if not rows or not {"epoch", "val_dice"} <= rows[0].keys():
        raise LungsegError(f"{path} holds no finished epoch.")
    try:
        return {column: np.array([float(row[column] or "nan") for row in rows]) for column in rows[0]}
    except ValueError as error:
        raise LungsegError(f"{path} is not as lungseg wrote it: {error}.") from error


def best_index(history: History) -> int:
    """Return the index of the first epoch with the highest validation Dice."""
    return int(np.argmax(np.nan_to_num(history["val_dice"], nan=-1)))


def kl_columns(history: History) -> list[str]:
    return [column for column in history if column.startswith("kl_")]
