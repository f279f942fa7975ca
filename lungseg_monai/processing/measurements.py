"""Areas, the lung box and the cardiothoracic ratio."""

from dataclasses import dataclass

import cv2
import numpy as np

_MM2_PER_CM2 = 100


@dataclass(frozen=True)
class Measurements:
    """What cannot be measured is None. Sides are the patient's.

    The lungs lie in `mask[box_top:box_bottom, box_left:box_right]`.
    """

    right_area_px: int | None = None
    left_area_px: int | None = None
    right_area_cm2: float | None = None
    left_area_cm2: float | None = None
    cardiothoracic_ratio: float | None = None
    box_top: int | None = None
    box_left: int | None = None
    box_bottom: int | None = None
    box_right: int | None = None


def side_areas(labels: np.ndarray) -> tuple[int, int]:
    """Return the pixels of the right lung (1) and of the left (2)."""
    both = cv2.countNonZero(labels)
    left = int(cv2.sumElems(labels)[0]) - both
    return both - left, left


def measure(
    lungs: np.ndarray,
    spacing: tuple[float, float] | None = None,
    heart: np.ndarray | None = None,
    transposed: bool = False,
) -> Measurements:
    """Measure uint8 masks. In `transposed` ones, the patient's width runs down the rows."""
    right, left = side_areas(lungs)
    cm2 = spacing and spacing[0] * spacing[1] / _MM2_PER_CM2
    x, y, width, height = cv2.boundingRect(lungs)
    ratio = None
    if heart is not None and right and left:
        _, _, heart_width, heart_height = cv2.boundingRect(heart)
        ratio = (heart_height / height if transposed else heart_width / width) or None
    box = (y, x, y + height, x + width) if width else ()
    return Measurements(right, left, cm2 and right * cm2, cm2 and left * cm2, ratio, *box)
