"""One film's scores."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from lungseg_monai.evaluation.metrics import (
    OVERLAP_KEYS,
    boundary_points,
    count_pixels,
    overlap_scores,
    surface_distances,
)
from lungseg_monai.processing.enlarging import restore
from lungseg_monai.processing.geometry import Box

SEEN_IN_TRAINING = "seen in training"
DISTANCE_KEYS = ("hd95_px", "surface_distance_px", "hd95_mm", "surface_distance_mm")
SCORE_KEYS = (*OVERLAP_KEYS, *DISTANCE_KEYS, "loss", "milliseconds")


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    BAD_REFERENCE = "bad reference"

    @property
    def is_failure(self) -> bool:
        """Whether the prediction is at fault. A bad reference says nothing about the prediction."""
        return self not in (Status.OK, Status.BAD_REFERENCE)


@dataclass(frozen=True, slots=True)
class FilmScore:
    """A row of scores.csv. A score that is not known is None."""

    dataset: str
    split: str
    group: str
    case: str
    patient: str
    status: Status
    dice: float | None = None
    jaccard: float | None = None
    mean_iou: float | None = None
    accuracy: float | None = None
    recall: float | None = None
    specificity: float | None = None
    precision: float | None = None
    hd95_px: float | None = None
    surface_distance_px: float | None = None
    hd95_mm: float | None = None
    surface_distance_mm: float | None = None
    loss: float | None = None
    milliseconds: float | None = None
    message: str = ""


def score_film(
    predicted: np.ndarray | None,
    reference: np.ndarray,
    spacing: tuple[float, float] | None = None,
    *,
    dataset: str = "",
    split: str | None = "",
    group: str | None = "",
    case: str = "",
    patient: str | None = "",
    loss: float | None = None,
    milliseconds: float | None = None,
) -> FilmScore:
    """Score a 2D mask at its reference's size. `spacing` is the reference's (rows, columns), in mm.

    A prediction that is None or empty has Dice 0, and the film's diagonal for each distance.
    """
    names = dataset, split or "", group or "", case, patient or case
    reference = np.asarray(reference, dtype=bool)
    if not reference.any():
        return FilmScore(*names, Status.BAD_REFERENCE, message="The reference mask is empty.")

    mask = np.zeros_like(reference) if predicted is None else np.asarray(predicted, dtype=bool)
    message = ""
    if mask.shape != reference.shape:
        message = "Resized from {}×{} to {}×{} (rows × columns).".format(*mask.shape, *reference.shape)
        mask = restore(mask - np.float32(0.5), reference.shape, Box()).pixels().view(bool)
    status = Status.MISSING if predicted is None else Status.OK if mask.any() else Status.EMPTY
    figures: dict[str, Any] = overlap_scores(*count_pixels(mask, reference))
    figures |= _distances(mask, reference, spacing)
    return FilmScore(
        *names,
        status,
        **figures,
        loss=None if loss is None else float(loss),
        milliseconds=None if milliseconds is None else float(milliseconds),
        message=message,
    )


def _distances(
    predicted: np.ndarray, reference: np.ndarray, spacing: tuple[float, float] | None
) -> dict[str, float]:
    boundaries = boundary_points(predicted), boundary_points(reference)

    def measure(step: tuple[float, float]) -> tuple[float, ...]:
        if len(boundaries[0]):
            return surface_distances(*boundaries, step)
        return (math.hypot(reference.shape[0] * step[0], reference.shape[1] * step[1]),) * 2

    distances = in_pixels = measure((1.0, 1.0))
    if spacing is not None:
        is_square = spacing[0] == spacing[1]
        distances += (
            tuple(value * float(spacing[0]) for value in in_pixels) if is_square else measure(spacing)
        )
    return dict(zip(DISTANCE_KEYS, distances, strict=False))
