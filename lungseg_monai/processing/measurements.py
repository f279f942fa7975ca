"""Areas, the lung box and the cardiothoracic ratio."""

from dataclasses import dataclass

import cv2
import numpy as np

from lungseg_monai.processing.anatomy import LEFT, RIGHT
from lungseg_monai.processing.runs import Runs

_MM2_PER_CM2 = 100
_WIDTH_STEPS = 4096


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


def measure(
    lungs: Runs, spacing: tuple[float, float] | None = None, ratio: float | None = None
) -> Measurements:
    """Measure a mask. The cardiothoracic `ratio` holds only if there are two lungs."""
    right, left = lungs.area(RIGHT), lungs.area(LEFT)
    cm2 = spacing and spacing[0] * spacing[1] / _MM2_PER_CM2
    return Measurements(
        right, left, cm2 and right * cm2, cm2 and left * cm2, ratio if right and left else None, *lungs.box()
    )


def cardiothoracic_ratio(lungs: np.ndarray, heart: np.ndarray) -> float | None:
    """Return the heart's width over that of both lungs, from the logits of an upright film."""
    heart_width, chest_width = _width(heart), _width(lungs)
    return heart_width / chest_width if heart_width and chest_width else None


def _width(logits: np.ndarray) -> int:
    profile = cv2.resize(logits.max(axis=0, keepdims=True), (_WIDTH_STEPS, 1), interpolation=cv2.INTER_LINEAR)
    return cv2.boundingRect((profile > 0).view(np.uint8))[2]
