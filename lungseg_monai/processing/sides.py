"""Tell the patient's right lung from the left in a mask that does not."""

import cv2
import numpy as np

from lungseg_monai.processing.geometry import Box, restore

RIGHT, LEFT = 1, 2
_LEAST_SHARE_OF_A_JOINED_LUNG = 0.2


def left_side_map(logits: np.ndarray) -> np.ndarray:
    """Return a map that is positive on the left lung's side of an upright film, and negative on the other."""
    count, regions = cv2.connectedComponents((logits > 0).astype(np.uint8), connectivity=8)
    columns = np.broadcast_to(np.arange(logits.shape[1]), logits.shape)
    middle = (logits.shape[1] - 1) / 2
    parts = sorted((regions == region for region in range(1, count)), key=lambda part: columns[part].mean())
    joined = [_straddles(columns[part], middle) for part in parts]
    if len(parts) == 2 and _side_by_side(*parts):
        right, left = parts
    else:  # one lung, perhaps in pieces, or two that touch
        left = np.zeros(logits.shape, dtype=bool)
        for part, is_joined in zip(parts, joined, strict=True):
            left |= part & (columns > _seam(logits)[:, None] if is_joined else columns[part].mean() > middle)
        right = (regions > 0) & ~left
    return _distance_to(right) - _distance_to(left)


def label_sides(logits: np.ndarray, shape: tuple[int, int], box: Box) -> np.ndarray:
    """Return `restore`'s mask with 1 for the patient's right lung and 2 for the left."""
    lungs = restore(logits, shape, box)
    return lungs.view(np.uint8) + (lungs & restore(left_side_map(logits), shape, box))


def _straddles(columns: np.ndarray, middle: float) -> bool:
    return _LEAST_SHARE_OF_A_JOINED_LUNG < (columns > middle).mean() < 1 - _LEAST_SHARE_OF_A_JOINED_LUNG


def _side_by_side(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two regions are two lungs, and not a lung and a speck or one lung cut across."""
    sizes = sorted([first.sum(), second.sum()])
    a, b = first.any(axis=0), second.any(axis=0)
    return bool(sizes[0] > 0.1 * sizes[1] and (a & b).sum() < 0.5 * min(a.sum(), b.sum()))


def _seam(logits: np.ndarray) -> np.ndarray:
    """Return the column, for each row, of the path from top to bottom that crosses the least lung."""
    width = logits.shape[1]
    off_centre = np.abs(np.linspace(-1, 1, width))
    cost = np.maximum(logits, 0) + 0.1 * off_centre + 1e3 * (off_centre > 1 / 3)
    for row in range(1, len(cost)):
        above = np.pad(cost[row - 1], 1, constant_values=np.inf)
        cost[row] += np.minimum(np.minimum(above[:-2], above[1:-1]), above[2:])
    path = [int(cost[-1].argmin())]
    for row in cost[-2::-1]:
        first = max(path[-1] - 1, 0)
        path.append(first + int(row[first : path[-1] + 2].argmin()))
    return np.array(path[::-1])


def _distance_to(part: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform((~part).astype(np.uint8), cv2.DIST_L2, 3)
    return np.minimum(distance, sum(part.shape))
