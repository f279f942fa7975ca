"""One evaluation's files, scores.csv and summary.json, and its table for the terminal."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation import statistics
from lungseg_monai.evaluation.scores import SCORE_KEYS, SEEN_IN_TRAINING, FilmScore, Status
from lungseg_monai.io.atomic import atomic_path
from lungseg_monai.io.spreadsheet import read_csv, write_csv

FORMAT = 1  # of summary.json and of the scores.csv beside it
SCORES_FILE = "scores.csv"
SUMMARY_FILE = "summary.json"
ALL_SETS = "(all)"  # the data set's name in the row of all validation films together

Summary = dict[str, Any]

_COLUMNS = [field.name for field in fields(FilmScore)]


def write_report(scores: Iterable[FilmScore], out_dir: Path, context: Mapping[str, Any]) -> Summary:
    """Write scores.csv and then summary.json, whose presence so marks a finished evaluation."""
    scores, out_dir = list(scores), Path(out_dir)
    summary = {
        "format": FORMAT,
        "context": dict(context),
        "intervals": {
            "confidence": statistics.CONFIDENCE,
            "resamples": statistics.RESAMPLES,
            "seed": statistics.BOOTSTRAP_SEED,
        },
        "rows": summarise(scores),
    }
    text = json.dumps(summary, indent=2, default=str)
    (out_dir / SUMMARY_FILE).unlink(missing_ok=True)
    rows = ({column: _rounded(getattr(score, column)) for column in _COLUMNS} for score in scores)
    write_csv(out_dir / SCORES_FILE, _COLUMNS, rows)
    with atomic_path(out_dir / SUMMARY_FILE) as partial:
        partial.write_text(text + "\n", encoding="utf-8")
    return json.loads(text)


def read_summary(out_dir: Path) -> Summary:
    return read_versioned_json(out_dir / SUMMARY_FILE, FORMAT)


def read_scores(out_dir: Path) -> list[FilmScore]:
    path = out_dir / SCORES_FILE
    scores = []
    try:
        for row in read_csv(path):
            values: dict[str, Any] = {column: row[column] for column in _COLUMNS}
            values |= {key: float(row[key]) if row[key] else None for key in SCORE_KEYS}
            values["status"] = Status(row["status"])
            scores.append(FilmScore(**values))
    except (KeyError, ValueError) as error:
        raise LungsegError(f"{path} is not as lungseg wrote it: {error!r}.") from error
    return scores


def read_versioned_json(path: Path, newest_format: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format"] > newest_format
    except (KeyError, TypeError, ValueError) as error:
        raise LungsegError(f"{path} is not as lungseg wrote it: {error!r}.") from error
    if is_newer:
        raise LungsegError(
            f"{path} has format {content['format']}, and this lungseg reads up to {newest_format}. "
            "Upgrade lungseg_monai."
        )
    return content


def summarise(scores: Iterable[FilmScore]) -> list[dict[str, Any]]:
    """Return a row for all validation films, for each data set and split, and for each group within it."""
    films = defaultdict(list)
    for score in scores:
        if score.group:
            films[score.dataset, score.split, score.group].append(score)
        if score.group != SEEN_IN_TRAINING:
            films[score.dataset, score.split, ""].append(score)
            if score.split == "validation":
                films[ALL_SETS, score.split, ""].append(score)
    order = sorted(films, key=lambda key: (key[1] != "validation", key))
    return [_summary_row(*key, films[key]) for key in order]


def find_row(summary: Summary, dataset: str, split: str = "test", group: str = "") -> dict[str, Any] | None:
    """Return a set's headline row, or one of its groups'."""
    wanted = dataset, split, group
    return next(
        (row for row in summary["rows"] if (row["dataset"], row["split"], row["group"]) == wanted), None
    )


def _summary_row(dataset: str, split: str, group: str, films: Sequence[FilmScore]) -> dict[str, Any]:
    scored = [film for film in films if film.status != Status.BAD_REFERENCE]
    patients = [f"{film.dataset}/{film.patient}" for film in scored]
    return {
        "dataset": dataset,
        "split": split,
        "group": group,
        "n": len(scored),
        "patients": len(set(patients)),
        "failures": sum(film.status.is_failure for film in scored),
        "bad_references": len(films) - len(scored),
        "worst_dice": _rounded(min((film.dice for film in scored if film.dice is not None), default=None)),
        "metrics": _means(scored, patients) if scored else {},
    }


def _means(films: Sequence[FilmScore], patients: Sequence[str]) -> dict[str, dict[str, Any]]:
    values = np.array([[getattr(film, key) for key in SCORE_KEYS] for film in films], dtype=float)
    values[np.isinf(values)] = np.nan
    intervals = statistics.bootstrap_intervals(values, patients)
    means = {}
    for key, column, (low, high) in zip(SCORE_KEYS, values.T, intervals, strict=True):
        if len(known := column[~np.isnan(column)]):
            figures = {"mean": known.mean(), "low": low, "high": high, "n": len(known)}
            means[key] = {name: _rounded(figure) for name, figure in figures.items()}
    return means


def _rounded(value: object) -> object:
    if isinstance(value, float):
        return round(float(value), 6) if math.isfinite(value) else None
    return value


def format_summary(summary: Summary) -> str:
    """Return the main figures as a table for the terminal."""
    rows = summary["rows"]
    if sum(row["split"] == "validation" and not row["group"] for row in rows) == 2:
        rows = [row for row in rows if row["dataset"] != ALL_SETS]  # it would repeat the only set's row
    table = [["set", "films", "failed", "Dice (95% CI)", "worst", "Jaccard", "HD95", "mean distance"]]
    table += [_terminal_cells(row) for row in rows if row["n"]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in table
    ]
    lines += [
        f"{_row_name(row)}: {row['bad_references']} not scored, as the reference is empty or unreadable."
        for row in rows
        if row["bad_references"] and not row["group"] and row["dataset"] != ALL_SETS
    ]
    return "\n".join(lines)


def _row_name(row: Mapping[str, Any]) -> str:
    return f"{row['dataset']} {row['split']}".strip() + (f", {row['group']}" if row["group"] else "")


def _terminal_cells(row: Mapping[str, Any]) -> list[str]:
    metrics = row["metrics"]
    dice = metrics["dice"]
    unit = "mm" if metrics.get("hd95_mm", {}).get("n") == row["n"] else "px"
    return [
        _row_name(row),
        str(row["n"]),
        str(row["failures"]),
        f"{dice['mean']:.4f}" + ("" if dice["low"] is None else f" ({dice['low']:.4f}-{dice['high']:.4f})"),
        f"{row['worst_dice']:.4f}",
        f"{metrics['jaccard']['mean']:.4f}",
        f"{metrics[f'hd95_{unit}']['mean']:.2f} {unit}",
        f"{metrics[f'surface_distance_{unit}']['mean']:.2f} {unit}",
    ]
