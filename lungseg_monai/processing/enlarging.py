"""From the network's logits to masks at the film's own size."""

from collections.abc import Iterable

import cv2
import numpy as np

from lungseg_monai.processing.anatomy import HEART, LEFT, LUNGS, RIGHT, WHOLE_LUNGS, Logits
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.sides import find_sides


def shared_sides(logits: Logits, shape: tuple[int, int], box: Box) -> np.ndarray:
    """Return the sides of the widest mask, by which both meanings of lung are labelled."""
    aspect = shape[1] * (box.right - box.left) / (shape[0] * (box.bottom - box.top))
    return find_sides(logits[WHOLE_LUNGS if WHOLE_LUNGS in logits else LUNGS], aspect)


def enlarge(
    logits: Logits, names: Iterable[str], sides: np.ndarray | None, shape: tuple[int, int], box: Box
) -> dict[str, np.ndarray]:
    return {name: restore(logits[name], shape, box, None if name == HEART else sides) for name in names}


def restore(
    logits: np.ndarray, shape: tuple[int, int], box: Box, sides: np.ndarray | None = None
) -> np.ndarray:
    """Return the uint8 mask of a film of `shape`, from the logits of its part `box`.

    It is 1, or with `sides` 1 and 2, where the logits are positive after bilinear enlargement, which gives
    smooth edges at any size. Only the rows are really enlarged: along each, the zero crossings are solved
    for, and the runs between them filled.
    """
    rows, columns = box.slices(shape)
    cells, width = logits.shape[1], columns.stop - columns.start
    size = (cells, rows.stop - rows.start)
    tall = cv2.resize(logits.astype(np.float32, copy=False), size, interpolation=cv2.INTER_LINEAR)
    labels = np.zeros((size[1], cells + 2), np.uint8)
    labels[:, 1:-1] = tall > 0
    if sides is not None:
        labels[:, 1:-1] <<= (cv2.resize(_leftness(sides), size, interpolation=cv2.INTER_LINEAR) > 127).view(
            "u1"
        )
    row, cell = np.divmod(np.flatnonzero(labels[:, 1:] != labels[:, :-1]), cells + 1)
    before, after = tall[row, np.maximum(cell - 1, 0)], tall[row, np.minimum(cell, cells - 1)]
    crosses = (before > 0) != (after > 0)
    share = np.divide(before, before - after, out=np.full(len(row), 0.5), where=crosses)
    column = np.ceil((cell - 0.5 + share) * (width / cells) - 0.5).astype(np.intp)
    starts = (rows.start + row) * shape[1] + columns.start + column
    lengths = np.diff(starts, prepend=0, append=shape[0] * shape[1])
    return np.repeat(np.append(np.uint8(0), labels[row, cell + 1]), lengths).reshape(shape)


def _leftness(sides: np.ndarray) -> np.ndarray:
    """Each side votes one pixel beyond its edge, which is as far as enlarging can move that edge."""
    right, left = ((sides == side).view(np.uint8) for side in (RIGHT, LEFT))
    right, left = (63 * (side + cv2.dilate(side, np.ones((3, 3), np.uint8))) for side in (right, left))
    return 127 + left - right
