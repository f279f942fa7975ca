"""A table that is shown as Markdown and saved as CSV."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lungseg_monai.io.spreadsheet import write_csv

Row = Mapping[str, object]

_HEADINGS = {
    "mean_iou": "Mean IoU",
    "milliseconds": "ms a film",
    "hd95_px": "HD95 px",
    "hd95_mm": "HD95 mm",
    "surface_distance_px": "Mean distance px",
    "surface_distance_mm": "Mean distance mm",
    "dice_interval": "Dice, 95% CI",
    "difference_interval": "95% CI",
    "worst_dice": "Worst Dice",
    "t": "t",
    "p": "p",
    "p_holm": "p (Holm)",
}
_NUMBER_FORMATS = {
    **dict.fromkeys(("hd95_px", "hd95_mm", "surface_distance_px", "surface_distance_mm", "t"), ".2f"),
    "milliseconds": ".1f",
    **dict.fromkeys(("p", "p_holm", "kl"), ".2g"),
    **dict.fromkeys(("difference", "difference_interval"), "+.4f"),
    "learning_rate": "g",
}


class OverSeeds(NamedTuple):
    """A figure's mean over runs, and its sample standard deviation if there are several."""

    mean: float
    sd: float | None

    @classmethod
    def of(cls, values: Iterable[float]) -> "OverSeeds":
        figures = list(values)
        return cls(float(np.mean(figures)), float(np.std(figures, ddof=1)) if len(figures) > 1 else None)


class Interval(NamedTuple):
    low: float
    high: float


def as_markdown(rows: Sequence[Row]) -> str:
    columns = _columns(rows)
    lines = [[heading(column) for column in columns], ["---"] * len(columns)]
    lines += [[_cell(row.get(column), _number_format(column)) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def save_table(rows: Sequence[Row], path: Path) -> None:
    """Write plain numbers: a spread is a column `_sd`, and an interval two, `_low` and `_high`."""
    flat_rows = [{name: plain for cell in row.items() for name, plain in _flatten(*cell)} for row in rows]
    write_csv(path, _columns(flat_rows), flat_rows)


def escape(text: str) -> str:
    """Keep names from becoming Markdown or HTML. An underscore inside a word has no meaning there."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _columns(rows: Sequence[Row]) -> list[str]:
    widest_first = sorted(rows, key=len, reverse=True)
    return list(dict.fromkeys(column for row in widest_first for column in row))


def heading(column: str) -> str:
    if column.startswith("kl_"):
        return f"Level {escape(column.removeprefix('kl_'))}"
    is_users_name = " " in column  # such as "jsrt even (123)"
    return _HEADINGS.get(column) or escape(column if is_users_name else column.replace("_", " ").capitalize())


def _number_format(column: str) -> str:
    return _NUMBER_FORMATS.get("kl" if column.startswith("kl_") else column, ".4f")


def _cell(value: object, number_format: str) -> str:
    if isinstance(value, OverSeeds | Interval):
        parts = (_cell(part, number_format) for part in value)
        return (" ± " if isinstance(value, OverSeeds) else " to ").join(filter(None, parts))
    if isinstance(value, float):
        return "" if np.isnan(value) else format(value, number_format)
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else escape(str(value))


def _flatten(column: str, value: object) -> Iterable[tuple[str, object]]:
    parts: dict[str, object] = {column: value}
    if isinstance(value, OverSeeds):
        parts = {column: value.mean, f"{column}_sd": value.sd}
    elif isinstance(value, Interval):
        stem = column.removesuffix("_interval")
        parts = {f"{stem}_low": value.low, f"{stem}_high": value.high}
    for name, part in parts.items():
        if isinstance(part, float):
            part = None if np.isnan(part) else float(f"{part:.6g}")
        yield name, part
