"""Tell the patient's right lung from the left in a mask that does not."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from lungseg_monai.processing.anatomy import LEFT, RIGHT

_LEAST_SPREAD = 0.28  # between two lungs' centres, in their height; pieces of one lung lie closer
_LEAST_PARTNER = 0.25  # of the larger lung's area; anything smaller may be a stray patch
_WIDEST_LUNG = 0.55  # of the film's width
_LEAST_PAIR_WIDTH = 0.75  # of its height
_LEAST_NOTCH = 0.05  # between two apices, in the pair's height
_SEAM_REACH = 0.2  # of the pair's width, to either side


def find_sides(logits: np.ndarray, aspect: float = 1.0) -> np.ndarray:
    """Return 1 where an upright film's logits are positive in the right lung, and 2 in the left.

    Lungs are told apart by how they lie to each other, so the chest need not be in the middle. `aspect` is
    the width over the height of the part of the film that was stretched to the logits' shape.
    """
    found = (logits > 0).view(np.uint8)
    outlines, _ = cv2.findContours(found, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return found

    def region(chosen: Iterable[int]) -> np.ndarray:
        filled = np.zeros(found.shape, np.uint8)
        cv2.drawContours(filled, [outlines[n] for n in chosen], -1, 1, cv2.FILLED)
        return found & filled

    areas, centres = map(np.array, zip(*map(_area_and_centre, outlines), strict=True))
    main = int(areas.argmax())
    across, down = (centres - centres[main]).T
    beside = np.abs(across) > np.maximum(_LEAST_SPREAD * cv2.boundingRect(found)[3], 0.75 * np.abs(down))
    seam = None
    if (areas * beside).max() < _LEAST_PARTNER * areas[main]:  # one lung, or two that touch
        in_main = region([main]).view(bool)
        seam = _find_seam(logits, in_main, aspect)
        is_left = _is_left_lung(found)
        beside &= (across < 0) == is_left
    if seam is not None:
        middle = seam.mean()
    elif beside.any():
        middle = centres[main, 0] + across[(areas * beside).argmax()] / 2
    else:
        middle = -np.inf if is_left else np.inf
    sides = RIGHT * found + (LEFT - RIGHT) * region(np.flatnonzero(centres[:, 0] > middle))
    if seam is not None:
        sides[in_main] = np.where(np.arange(found.shape[1]) > seam[:, None], LEFT, RIGHT)[in_main]
    return sides


def _area_and_centre(outline: np.ndarray) -> tuple[float, np.ndarray]:
    moments = cv2.moments(outline)
    if not moments["m00"]:  # a dot or a line
        return 1.0, outline.mean(axis=(0, 1))
    return moments["m00"], np.divide((moments["m10"], moments["m01"]), moments["m00"])


def _is_left_lung(lung: np.ndarray) -> bool:
    """Judge a lone lung by its place and its slant: the apex leans towards the spine."""
    moments = cv2.moments(lung, binaryImage=True)
    place = (moments["m10"] / moments["m00"] + 0.5) / lung.shape[1] - 0.5
    slant = moments["mu11"] / max(moments["mu20"] + moments["mu02"], 1)
    return place + 0.75 * slant > 0  # each is about 0.2 for a real left lung, and -0.2 for a right one


def _find_seam(logits: np.ndarray, region: np.ndarray, aspect: float) -> np.ndarray | None:
    """Return the column, for each row, at which a region is two lungs that touch. None if it is one."""
    first, _, width, height = cv2.boundingRect(region.view(np.uint8))
    tops = region[:, first : first + width].argmax(axis=0)
    depths = tops - np.maximum(np.minimum.accumulate(tops), np.minimum.accumulate(tops[::-1])[::-1])
    has_notch = depths.max() > _LEAST_NOTCH * height
    is_wide = width > _WIDEST_LUNG * region.shape[1]
    if aspect * width <= _LEAST_PAIR_WIDTH * height or not (has_notch or is_wide):
        return None
    centre = first + (np.flatnonzero(depths == depths.max()).mean() if has_notch else (width - 1) / 2)
    off_centre = np.abs(np.arange(region.shape[1]) - centre) / max(_SEAM_REACH * width, 1)
    lung = np.maximum(logits, 0) / logits.max()
    return _cheapest_path(np.where(off_centre > 1, np.inf, lung + 0.05 * off_centre))


def _cheapest_path(cost: np.ndarray) -> np.ndarray:
    """Return the column, for each row, of the path from top to bottom with the least sum."""
    total = np.pad(cost, ((0, 0), (1, 1)), constant_values=np.inf)
    for above, row in pairwise(total):
        row[1:-1] += np.minimum(np.minimum(above[:-2], above[1:-1]), above[2:])
    path = [int(total[-1].argmin())]
    for row in total[-2::-1]:
        path.append(path[-1] - 1 + int(row[path[-1] - 1 : path[-1] + 2].argmin()))
    return np.array(path[::-1]) - 1
